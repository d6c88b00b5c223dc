"""One alternating-direction sweep of a relative total variation (RTV) round.

A round solves `(1 + L_x + L_y) S = I`, where `L` is the Laplacian of a grid whose links have the
resistance `u = 2 max(|grad S|, 0.02) max(|d (G * S)|, 0.001) / mu`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vif_saa.fusion.lines import (
    CUT,
    Lines,
    eliminate_columns,
    eliminate_rows,
    substitute_columns,
    substitute_rows,
)
from vif_saa.fusion.memory import (
    WIDE,
    Plane,
    load,
    load_rows,
    peek,
    peek_rows,
    poke,
    poke_rows,
    store,
)
from vif_saa.fusion.pixels import BORDER, mirror_ends, mirror_row, reflect
from vif_saa.fusion.simd import (
    LANES,
    Vector,
    align_stack,
    join,
    maximum,
    slide_back,
    splat,
    split,
    sqrt,
)
from vif_saa.jit import stage_kernel, vector_helper, vector_kernel

_BLOCK = 4  # rows whose links are found together, so that they share loads
# The scratch plane has a block of G down the columns only, then a row of G * S, then one of flux.
_SMOOTH, _FLUX, SCRATCH_ROWS = _BLOCK, _BLOCK + 1, _BLOCK + 2
# When `Lines` keeps only a ring of rows, the columns' backward pass runs every so many, and leaves
# the last few unfinished: more than the Gaussian reaches in a round that overwrites its guide.
_STRIDE, _LOOKAHEAD = 16, 8
RING_ROWS = _STRIDE + _LOOKAHEAD


class Links(NamedTuple):
    """How a round turns the gradients of its guide, in grey levels, into resistances."""

    taps: NDArray[np.float32]  # G, from its centre outwards
    scale: float
    total_floor: float  # of |grad S|
    inherent_floor: float  # of |d (G * S)|


@vector_helper
def _block(plane: Plane, y: int, x: int, inside: bool) -> Vector:
    if inside:
        return load_rows(plane, y, x)
    height = len(plane)
    upper = load(plane, reflect(y, height), x), load(plane, reflect(y + 1, height), x)
    lower = load(plane, reflect(y + 2, height), x), load(plane, reflect(y + 3, height), x)
    return join(*upper, *lower)


@vector_helper
def _blur_down(guide: Plane, y: int, taps: NDArray, count: int, inside: bool, out: Plane) -> None:
    for x in range(0, guide.shape[1], LANES):
        total = taps[0] * _block(guide, y, x, inside)
        for i in range(1, count):
            total += taps[i] * (_block(guide, y - i, x, inside) + _block(guide, y + i, x, inside))
        poke_rows(out, 0, x, total)
    for row in range(_BLOCK):
        mirror_row(out, row, count)


@vector_helper
def _blur_across(rows: Plane, x: int, taps: NDArray, count: int) -> Vector:
    total = taps[0] * peek_rows(rows, 0, x)
    for i in range(1, count):
        total += taps[i] * (peek_rows(rows, 0, x - i) + peek_rows(rows, 0, x + i))
    return total


@vector_helper
def _row_above(first: Vector, rows: Vector) -> Vector:
    a, b, c, _ = split(rows)
    return join(first, a, b, c)


@vector_helper
def _link(
    guide: Plane, y: int, links: Links, count: int, inside: bool, scratch: Plane, work: Lines
) -> None:
    """Find the resistances of the block at `y`, given G * S of that row. Leave the next block's."""
    row, slot, width = y % LANES, y % len(work.down), guide.shape[1]
    scale, total_floor, floor = splat(links.scale), links.total_floor**2, links.inherent_floor
    _blur_down(guide, y + 1, links.taps, count, inside, scratch)
    following = _blur_across(scratch, 0, links.taps, count)
    for x in range(0, width, LANES):
        below, following = following, _blur_across(scratch, x + LANES, links.taps, count)
        smooth = _row_above(peek(scratch, _SMOOTH, x), below)
        right = _row_above(peek(scratch, _SMOOTH, x + 1), slide_back(below, following))
        here = load_rows(guide, y, x)
        dx, dy = load_rows(guide, y, x + 1) - here, load_rows(guide, y + 1, x) - here
        total = scale * sqrt(maximum(dx * dx + dy * dy, total_floor))
        poke(scratch, _SMOOTH, x, split(below)[3])
        poke_rows(work.across, row, x, total * maximum(abs(right - smooth), floor))
        poke_rows(work.down, slot, x, total * maximum(abs(below - smooth), floor))
    poke_rows(work.across, row, width - 1, splat(CUT))
    if y + _BLOCK >= len(guide):
        for x in range(0, width, LANES):
            poke(work.down, (len(guide) - 1) % len(work.down), x, splat(CUT))


@vector_kernel
def _link_block(guide: Plane, y: int, links: Links, scratch: Plane, work: Lines) -> None:
    """The default schedules' tap counts are constants here, so that their loops unroll."""
    align_stack()
    count = len(links.taps)
    inside = count <= y <= len(guide) - count - _BLOCK
    if inside and count == 2:
        _link(guide, y, links, 2, True, scratch, work)
    elif inside and count == 4:
        _link(guide, y, links, 4, True, scratch, work)
    elif inside and count == 7:
        _link(guide, y, links, 7, True, scratch, work)
    else:
        _link(guide, y, links, count, inside, scratch, work)


@vector_helper
def _residual_row(image: Plane, estimate: Plane, y: int, flux: Plane, work: Lines) -> None:
    """Put row `y` of `I - (1 + L_x + L_y) S` into `work.sums`."""
    row, slot, width = y % LANES, y % len(work.down), image.shape[1]
    store(work.across, row, -LANES, splat(CUT))
    for x in range(0, width, LANES):
        here = load(estimate, y, x)
        right = (load(estimate, y, x + 1) - here) / load(work.across, row, x)
        left = (here - load(estimate, y, x - 1)) / load(work.across, row, x - 1)
        below = (load(estimate, y + 1, x) - here) / load(work.down, slot, x)
        above = load(flux, _FLUX, x) if y else splat(0)
        store(work.sums, slot, x, load(image, y, x) - here + right - left + below - above)
        store(flux, _FLUX, x, below)


@stage_kernel
def sweep(
    image: Plane, guide: Plane, links: Links, shift: float, out: Plane, scratch: Plane, work: Lines
) -> None:
    """Improve the structure layer `out` of `image`, with the links that `guide` gives.

    With `shift` 0, `out = (1 + L_y)^-1 (1 + L_x)^-1 I`: a direct estimate, and `out` may be the
    guide. Otherwise `out` takes one Peaceman-Rachford step with that shift.

    With a ring of rows in `work`, the result follows the input down the image and stays in cache.
    """
    align_stack()
    height, width = image.shape
    diagonal = shift + 0.5 if shift else 1.0
    ring, done = len(work.down) < height, 0
    _link_block(guide, -_BLOCK, links, scratch, work)  # for G * S of the first row
    for top in range(0, height, LANES):
        bottom = min(top + LANES, height)
        for y in range(top, bottom, _BLOCK):
            _link_block(guide, y, links, scratch, work)
        if shift:
            for y in range(top, bottom):
                _residual_row(image, out, y, scratch, work)
        eliminate_rows(work.sums if shift else image, top, diagonal, out, work)
        stop = bottom - _LOOKAHEAD if ring and bottom % _STRIDE == 0 else done
        stop, solution = height if bottom == height else stop, splat(0)
        for x in range((width - 1) // WIDE * WIDE, -1, -WIDE):
            solution = substitute_rows(top, x, solution, work)
            eliminate_columns(top, bottom, x, diagonal, work)
            if stop > done:
                substitute_columns((done, stop), bottom, x, 2 * shift, out, work)
        for y in range(done, stop):
            mirror_row(out, y, BORDER)
        done = stop
    mirror_ends(out)
