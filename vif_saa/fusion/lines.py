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
    WIDE,
    Plane,
    load_tile,
    load_wide,
    new_plane,
    new_scratch,
    peek,
    peek_tile,
    poke,
    poke_tile,
    prefetch,
    store_wide,
    transpose,
)
from vif_saa.fusion.pixels import BORDER, mirror_row
from vif_saa.fusion.simd import LANES, Vector, join, maximum, splat
from vif_saa.jit import vector_helper

CUT = 1e12  # the resistance of a link that leaves the image
_TINY = 1e-20  # keeps `f` from decaying into denormal numbers on black


class Lines(NamedTuple):
    """The working memory. The caller fills `across` and `down` for each band."""

    across: Plane  # the band's resistances to the right; `solve_rows` overwrites them
    down: Plane  # and downwards
    band: Plane  # its solution along the rows
    carry: Plane  # e and c f of each column
    c: Plane  # c and c u f down the columns, as a ring of rows
    g: Plane


def new_lines(kept: int, width: int) -> Lines:
    """Allocate the working memory for planes of one width, to go back over `kept` rows at most."""
    bands = [new_scratch(LANES, width) for _ in range(3)]
    return Lines(*bands, *(new_plane(rows, width) for rows in (2, kept, kept)))


@vector_helper
def _eliminate(u: Vector, r: Vector, d: Vector, e: Vector, passed: Vector) -> tuple:
    """One forward step: return c, c u f, and the next step's e and c f."""
    c = 1 / (1 + u * e)
    passed = c * (r + _TINY + passed)
    return c, u * passed, d + c * e, passed


@vector_helper
def _leap(u: Vector, next_u: Vector, d: Vector, e: Vector) -> Vector:
    """Return e two steps on, after waiting for one division in place of two."""
    first = 1 + d * u
    offset, slope = 1 + d * next_u, u + next_u * first
    return (d * (offset + 1) + (d * slope + first) * e) / (offset + slope * e)


@vector_helper
def solve_rows(source: Plane, top: int, diagonal: float, out: Plane, work: Lines) -> None:
    """Solve the band that starts at row `top` of `source` along its rows, into `work.band`.

    The next band of `source` and `out` is fetched while the divisions take their time.
    """
    width, row_c, row_g = source.shape[1], work.across, work.band
    d = e = splat(diagonal)
    passed = solution = splat(0)
    for x in range(0, width, LANES):
        poke_tile(row_c, 0, x, transpose(peek_tile(work.across, 0, x)))
        poke_tile(row_g, 0, x, transpose(load_tile(source, top, x)))
        for i in range(width - x, LANES):  # what lies past the last column must not leak back
            poke(row_g, i, x, splat(0))
        for i in range(0, LANES, 2):
            u, next_u = peek(row_c, i, x), peek(row_c, i + 1, x)
            c, g, between, passed = _eliminate(u, peek(row_g, i, x), d, e, passed)
            poke(row_c, i, x, c)
            poke(row_g, i, x, g)
            c, g, _, passed = _eliminate(next_u, peek(row_g, i + 1, x), d, between, passed)
            poke(row_c, i + 1, x, c)
            poke(row_g, i + 1, x, g)
            e = _leap(u, next_u, d, e)
            for row in range(top + LANES + i, top + LANES + i + 2):
                prefetch(source, row + 4, x)
                prefetch(out, row + 2, x)
    for x in range((width - 1) // LANES * LANES, -1, -LANES):
        for i in range(LANES - 1, -1, -1):
            solution = peek(row_g, i, x) + peek(row_c, i, x) * solution
            poke(row_g, i, x, solution)
        poke_tile(work.band, 0, x, transpose(peek_tile(row_g, 0, x)))


@vector_helper
def eliminate_columns(top: int, bottom: int, diagonal: float, work: Lines) -> None:
    """Take rows `top` to `bottom - 1`, which are in `work.band`, down the columns."""
    kept, d, zero = work.c.shape[0], splat(diagonal), splat(0)
    for x in range(0, work.c.shape[1], WIDE):
        e = load_wide(work.carry, 0, x) if top else join(d, d, d, d)
        passed = load_wide(work.carry, 1, x) if top else join(zero, zero, zero, zero)
        slot = top % kept
        for row in range(bottom - top):
            u, r = load_wide(work.down, row, x), load_wide(work.band, row, x)
            c, g, e, passed = _eliminate(u, r, d, e, passed)
            store_wide(work.c, slot, x, c)
            store_wide(work.g, slot, x, g)
            slot = slot + 1 if slot < kept - 1 else 0
        store_wide(work.carry, 0, x, e)
        store_wide(work.carry, 1, x, passed)


@vector_helper
def substitute(first: int, stop: int, ahead: int, step: float, out: Plane, work: Lines) -> None:
    """Write x into rows `first` to `stop - 1` of `out`; or, given a `step`, add `step * x`.

    The backward pass starts above row `ahead`, as if the columns ended there. If they do not, the
    error dies away over the rows between `ahead` and `stop`.
    """
    kept, width = work.c.shape
    for x in range(0, width, WIDE):
        slot = (ahead - 1) % kept
        solution = load_wide(work.g, slot, x) / maximum(1 - load_wide(work.c, slot, x), 1e-6)
        for y in range(ahead - 1, first - 1, -1):
            solution = load_wide(work.g, slot, x) + load_wide(work.c, slot, x) * solution
            slot = slot - 1 if slot else kept - 1
            if y < stop:
                store_wide(out, y, x, step * solution + load_wide(out, y, x) if step else solution)
    for y in range(first, stop):
        mirror_row(out, y, BORDER)
