"""Tridiagonal solves `(d + L) x = r` along the rows and down the columns of a plane.

`L` is the Laplacian of a chain whose links have the resistances `u`. With resistances in place of
weights, the Thomas algorithm needs one division a pixel:

    forward   c[i] = 1 / (1 + u[i] e[i])    e[i+1] = d + c[i] e[i]    f[i+1] = r[i+1] + c[i] f[i]
    backward  x[i] = c[i] (u[i] f[i] + x[i+1])

A plane is taken in bands of `LANES` rows that stay in cache. A band's rows are solved side by side
in transposed tiles, and go straight into the forward pass down the columns.
"""

from typing import NamedTuple

from vif_saa.fusion.memory import (
    Plane,
    load,
    load_tile,
    new_plane,
    store,
    store_tile,
    transpose,
)
from vif_saa.fusion.pixels import BORDER, mirror_row
from vif_saa.fusion.simd import LANES, Vector, maximum, splat
from vif_saa.jit import vector_helper

CUT = 1e15  # the resistance of a link that leaves the image
_TINY = 1e-20  # keeps `f` from decaying into denormal numbers on black


class Lines(NamedTuple):
    """The working memory. The caller fills `across` and `down` for each band."""

    across: Plane  # the band's resistances to the right; `solve_rows` overwrites them
    down: Plane  # and downwards
    band: Plane  # its solution along the rows
    carry: Plane  # of each column: e and c f going down, and x going up
    c: Plane  # c and c u f down the columns, as a ring of rows
    g: Plane


def new_lines(kept: int, width: int) -> Lines:
    """Allocate the working memory for planes of one width, to go back over `kept` rows at most."""
    return Lines(*(new_plane(rows, width) for rows in [LANES] * 3 + [3, kept, kept]))


@vector_helper
def _eliminate(u: Vector, r: Vector, d: Vector, e: Vector, passed: Vector) -> tuple:
    """One forward step: return c, c u f, and the next step's e and c f."""
    c = 1 / (1 + u * e)
    passed = c * (r + _TINY + passed)
    return c, u * passed, d + c * e, passed


@vector_helper
def solve_rows(source: Plane, top: int, diagonal: float, work: Lines) -> None:
    """Solve the band that starts at row `top` of `source` along its rows, into `work.band`."""
    width, row_c, row_g = source.shape[1], work.across, work.band
    d = e = splat(diagonal)
    passed = solution = splat(0)
    for x in range(0, width, LANES):
        store_tile(row_c, 0, x, transpose(load_tile(work.across, 0, x)))
        store_tile(row_g, 0, x, transpose(load_tile(source, top, x)))
        for i in range(LANES):
            c, g, e, passed = _eliminate(load(row_c, i, x), load(row_g, i, x), d, e, passed)
            store(row_c, i, x, c)
            store(row_g, i, x, g)
    for x in range((width - 1) // LANES * LANES, -1, -LANES):
        for i in range(LANES - 1, -1, -1):
            solution = load(row_g, i, x) + load(row_c, i, x) * solution
            store(row_g, i, x, solution)
        store_tile(work.band, 0, x, transpose(load_tile(row_g, 0, x)))


@vector_helper
def eliminate_columns(y: int, diagonal: float, work: Lines) -> None:
    """Take row `y`, which is in `work.band`, into the forward pass down the columns."""
    row, d, carry = y % LANES, splat(diagonal), work.carry
    slot = y % work.c.shape[0]
    for x in range(0, carry.shape[1], LANES):
        e, passed = (load(carry, 0, x), load(carry, 1, x)) if y else (d, splat(0))
        c, g, e, passed = _eliminate(load(work.down, row, x), load(work.band, row, x), d, e, passed)
        store(work.c, slot, x, c)
        store(work.g, slot, x, g)
        store(carry, 0, x, e)
        store(carry, 1, x, passed)


@vector_helper
def substitute(first: int, stop: int, ahead: int, step: float, out: Plane, work: Lines) -> None:
    """Write x into rows `first` to `stop - 1` of `out`; or, given a `step`, add `step * x`.

    The backward pass starts above row `ahead`, as if the columns ended there. If they do not, the
    error dies away over the rows between `ahead` and `stop`.
    """
    kept, width = work.c.shape
    for x in range(0, width, LANES):
        c, g = load(work.c, (ahead - 1) % kept, x), load(work.g, (ahead - 1) % kept, x)
        store(work.carry, 2, x, g / maximum(1 - c, 1e-6))
    for y in range(ahead - 1, first - 1, -1):
        slot = y % kept
        for x in range(0, width, LANES):
            solution = load(work.g, slot, x) + load(work.c, slot, x) * load(work.carry, 2, x)
            store(work.carry, 2, x, solution)
            if y < stop:
                store(out, y, x, step * solution + load(out, y, x) if step else solution)
        if y < stop:
            mirror_row(out, y, BORDER)
