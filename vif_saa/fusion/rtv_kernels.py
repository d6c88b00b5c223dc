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
from vif_saa.fusion.memory import WIDE, Plane, load, load_wide, store, store_wide
from vif_saa.fusion.pixels import BORDER, mirror_ends, mirror_row, reflect
from vif_saa.fusion.simd import LANES, align_stack, maximum, splat, sqrt
from vif_saa.jit import stage_kernel, vector_helper, vector_kernel

# Of the scratch plane: G * S for an even and an odd row, G down the columns only, and the flux
# into the next row.
SCRATCH_ROWS = 4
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
def _convolve(
    guide: Plane, y: int, taps: NDArray, count: int, inside: bool, blurred: Plane
) -> None:
    height, width = guide.shape
    for x in range(0, width, WIDE):
        total = taps[0] * load_wide(guide, y if inside else reflect(y, height), x)
        for i in range(1, count):
            above = y - i if inside else reflect(y - i, height)
            below = y + i if inside else reflect(y + i, height)
            total += taps[i] * (load_wide(guide, above, x) + load_wide(guide, below, x))
        store_wide(blurred, 2, x, total)
    mirror_row(blurred, 2, count)
    for x in range(0, width, WIDE):
        total = taps[0] * load_wide(blurred, 2, x)
        for i in range(1, count):
            total += taps[i] * (load_wide(blurred, 2, x - i) + load_wide(blurred, 2, x + i))
        store_wide(blurred, y % 2, x, total)


@vector_kernel
def _blur_row(guide: Plane, y: int, taps: NDArray, blurred: Plane) -> None:
    """Blur row `y`. The default schedule's tap counts are constants here, so their loops unroll."""
    count = len(taps)
    inside = count <= y < guide.shape[0] - count
    if inside and count == 2:
        _convolve(guide, y, taps, 2, True, blurred)
    elif inside and count == 4:
        _convolve(guide, y, taps, 4, True, blurred)
    elif inside and count == 7:
        _convolve(guide, y, taps, 7, True, blurred)
    else:
        _convolve(guide, y, taps, count, False, blurred)


@vector_helper
def _link_row(guide: Plane, y: int, links: Links, blurred: Plane, work: Lines) -> None:
    """Find the resistances of row `y`, given the blur of that row and the next."""
    height, width = guide.shape
    row, slot, now, after = y % LANES, y % len(work.down), y % 2, (y + 1) % 2
    scale, total_floor, floor = splat(links.scale), links.total_floor**2, links.inherent_floor
    for x in range(0, width, LANES):
        here, smooth = load(guide, y, x), load(blurred, now, x)
        dx, dy = load(guide, y, x + 1) - here, load(guide, y + 1, x) - here
        total = scale * sqrt(maximum(dx * dx + dy * dy, total_floor))
        inherent_x = maximum(abs(load(blurred, now, x + 1) - smooth), floor)
        inherent_y = maximum(abs(load(blurred, after, x) - smooth), floor)
        store(work.across, row, x, total * inherent_x)
        store(work.down, slot, x, total * inherent_y if y < height - 1 else splat(CUT))
    store(work.across, row, width - 1, splat(CUT))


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
        above = load(flux, 3, x) if y else splat(0)
        store(work.sums, slot, x, load(image, y, x) - here + right - left + below - above)
        store(flux, 3, x, below)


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
    _blur_row(guide, 0, links.taps, scratch)
    for top in range(0, height, LANES):
        bottom = min(top + LANES, height)
        for y in range(top, bottom):
            _blur_row(guide, y + 1, links.taps, scratch)
            _link_row(guide, y, links, scratch, work)
            if shift:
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
