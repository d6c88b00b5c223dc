"""Tridiagonal solves `(d + L) x = r` along the rows and down the columns of a plane.

`L` is the Laplacian of a chain whose links have the resistances `u`. With resistances in place of
weights, the Thomas algorithm needs one division a pixel:

    forward   c[i] = 1 / (1 + u[i] e[i])    e[i+1] = d + c[i] e[i]    f[i+1] = r[i+1] + c[i] f[i]
    backward  x[i] = c[i] (u[i] f[i] + x[i+1])

A plane is taken in bands of `LANES` rows that stay in the second-level cache. A band's rows are
solved side by side in transposed tiles. On the way back along them, each `WIDE` columns go through
both passes of the column solve while they are in the first-level cache.
"""

from typing import NamedTuple

from vif_saa.fusion.memory import (
    WIDE,
    Plane,
    load_tile,
    load_wide,
    new_scratch,
    peek,
    peek_tile,
    peek_wide,
    poke,
    poke_tile,
    poke_wide,
    prefetch,
    store_wide,
    transpose,
)
from vif_saa.fusion.simd import LANES, Vector, join, maximum, splat
from vif_saa.jit import vector_helper

CUT = 1e12  # the resistance of a link that leaves the image
_TINY = 1e-20  # keeps `f` from decaying into denormal numbers on black


class Lines(NamedTuple):
    """The working memory. The caller fills `across` and `down` for each band; solves reuse them."""

    across: Plane  # the band's resistances to the right, and then c along the rows
    down: Plane  # the resistances downwards, and then c down the columns, as a ring of rows
    sums: Plane  # c u f along the rows, and then down the columns, as a ring too
    carry: Plane  # e and c f of each column


def new_lines(kept: int, width: int) -> Lines:
    """Allocate the working memory for planes of one width, to go back over `kept` rows at most."""
    kept = -(-kept // LANES) * LANES
    return Lines(*(new_scratch(rows, width) for rows in (LANES, kept, kept, 2)))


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
def eliminate_rows(source: Plane, top: int, diagonal: float, out: Plane, work: Lines) -> None:
    """Take the band that starts at row `top` of `source` forward along its rows.

    The next band of `source` and `out` is fetched while the divisions take their time.
    """
    width, slot = source.shape[1], top % len(work.sums)
    d = e = splat(diagonal)
    passed = splat(0)
    for x in range(0, width, LANES):
        poke_tile(work.across, 0, x, transpose(peek_tile(work.across, 0, x)))
        poke_tile(work.sums, slot, x, transpose(load_tile(source, top, x)))
        for i in range(width - x, LANES):  # what lies past the last column must not leak back
            poke(work.sums, slot + i, x, splat(0))
        for i in range(0, LANES, 2):
            u, next_u, row = peek(work.across, i, x), peek(work.across, i + 1, x), slot + i
            c, g, between, passed = _eliminate(u, peek(work.sums, row, x), d, e, passed)
            poke(work.across, i, x, c)
            poke(work.sums, row, x, g)
            c, g, _, passed = _eliminate(next_u, peek(work.sums, row + 1, x), d, between, passed)
            poke(work.across, i + 1, x, c)
            poke(work.sums, row + 1, x, g)
            e = _leap(u, next_u, d, e)
            for ahead in range(top + LANES + i, top + LANES + i + 2):
                prefetch(source, ahead + 4, x)
                prefetch(out, ahead + 2, x)


@vector_helper
def substitute_rows(top: int, left: int, solution: Vector, work: Lines) -> Vector:
    """Go back along the band from the column that has `solution` to `left`; return that one's."""
    slot, last = top % len(work.sums), min(left + WIDE, work.sums.shape[1]) - 1
    for x in range(last // LANES * LANES, left - 1, -LANES):
        for i in range(LANES - 1, -1, -1):
            solution = peek(work.sums, slot + i, x) + peek(work.across, i, x) * solution
            poke(work.sums, slot + i, x, solution)
        poke_tile(work.sums, slot, x, transpose(peek_tile(work.sums, slot, x)))
    return solution


@vector_helper
def eliminate_columns(top: int, bottom: int, x: int, diagonal: float, work: Lines) -> None:
    """Take the solved rows `top` to `bottom - 1` down the `WIDE` columns from `x`."""
    slot, d, zero = top % len(work.sums), splat(diagonal), splat(0)
    e = peek_wide(work.carry, 0, x) if top else join(d, d, d, d)
    passed = peek_wide(work.carry, 1, x) if top else join(zero, zero, zero, zero)
    for row in range(slot, slot + bottom - top):
        u, r = peek_wide(work.down, row, x), peek_wide(work.sums, row, x)
        c, g, e, passed = _eliminate(u, r, d, e, passed)
        poke_wide(work.down, row, x, c)
        poke_wide(work.sums, row, x, g)
    poke_wide(work.carry, 0, x, e)
    poke_wide(work.carry, 1, x, passed)


@vector_helper
def substitute_columns(
    rows: tuple[int, int], ahead: int, x: int, step: float, out: Plane, work: Lines
) -> None:
    """Write the solution into a range of `rows` of `out`; or, given a `step`, add `step` times it.

    The backward pass starts above row `ahead`, as if the columns ended there. If they do not, the
    error dies away before it reaches `rows`.
    """
    slot = (ahead - 1) % len(work.sums)
    solution = peek_wide(work.sums, slot, x) / maximum(1 - peek_wide(work.down, slot, x), 1e-6)
    for y in range(ahead - 1, rows[0] - 1, -1):
        solution = peek_wide(work.sums, slot, x) + peek_wide(work.down, slot, x) * solution
        slot = (slot or len(work.sums)) - 1
        if y < rows[1]:
            store_wide(out, y, x, step * solution + load_wide(out, y, x) if step else solution)
