"""One alternating-direction sweep of a relative total variation (RTV) round.

A round solves `(1 + L_x + L_y) S = I`, where `L` is the Laplacian of a grid whose links have the
resistance `u = 2 max(|grad S|, 0.02) max(|d (G * S)|, 0.001) / mu`. Along one line, `(d + L) x = r`
is tridiagonal. With resistances in place of weights, the Thomas algorithm needs one division:

    forward   c[i] = 1 / (1 + u[i] e[i])    e[i+1] = d + c[i] e[i]    f[i+1] = r[i+1] + c[i] f[i]
    backward  x[i] = c[i] (u[i] f[i] + x[i+1])

The image is taken in bands of `LANES` rows that stay in cache. A band's rows are solved side by
side in transposed tiles and go straight into the forward pass down the columns.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vif_saa.fusion.memory import (
    WIDE,
    Plane,
    load,
    load_tile,
    load_wide,
    new_plane,
    store,
    store_tile,
    store_wide,
    transpose,
)
from vif_saa.fusion.pixels import BORDER, mirror_ends, mirror_row, reflect
from vif_saa.fusion.simd import LANES, Vector, maximum, splat, sqrt
from vif_saa.jit import vector_helper, vector_kernel

_CUT = 1e15  # the resistance of a link that leaves the image
_TINY = 1e-20  # keeps `f` from decaying into denormal numbers on black


class Links(NamedTuple):
    """How a round turns the gradients of its guide, in grey levels, into resistances."""

    taps: NDArray[np.float32]  # G, from its centre outwards
    scale: float
    total_floor: float  # of |grad S|
    inherent_floor: float  # of |d (G * S)|


class Scratch(NamedTuple):
    """Working memory of `sweep`."""

    blurred: Plane  # G * S for two rows, then G down the columns only
    across: Plane  # a band's resistances to the right
    down: Plane  # and downwards
    band: Plane  # its right-hand side, then its solution along the rows
    row_c: Plane  # c and c u f of the band, transposed
    row_g: Plane
    carry: Plane  # per column: e, c f, and the flux from the row above
    c: Plane  # c and c u f down the columns
    g: Plane


def new_scratch(height: int, width: int) -> Scratch:
    """Allocate the working memory for one image size."""
    rows = (3, LANES, LANES, LANES, LANES, LANES, 3, height, height)
    return Scratch(*(new_plane(count, width) for count in rows))


@vector_helper
def _blur_row(guide: Plane, y: int, taps: NDArray, blurred: Plane) -> None:
    height, width = guide.shape
    centre = reflect(y, height)
    for x in range(0, width, WIDE):
        total = taps[0] * load_wide(guide, centre, x)
        for i in range(1, len(taps)):
            above, below = reflect(y - i, height), reflect(y + i, height)
            total += taps[i] * (load_wide(guide, above, x) + load_wide(guide, below, x))
        store_wide(blurred, 2, x, total)
    mirror_row(blurred, 2, len(taps))
    for x in range(0, width, WIDE):
        total = taps[0] * load_wide(blurred, 2, x)
        for i in range(1, len(taps)):
            total += taps[i] * (load_wide(blurred, 2, x - i) + load_wide(blurred, 2, x + i))
        store_wide(blurred, y % 2, x, total)


@vector_helper
def _link_row(guide: Plane, y: int, links: Links, work: Scratch) -> None:
    """Find the resistances of row `y`, given the blur of that row and the next."""
    height, width = guide.shape
    row, now, after = y % LANES, y % 2, (y + 1) % 2
    scale, total_floor, floor = splat(links.scale), links.total_floor**2, links.inherent_floor
    for x in range(0, width, LANES):
        here, smooth = load(guide, y, x), load(work.blurred, now, x)
        dx, dy = load(guide, y, x + 1) - here, load(guide, y + 1, x) - here
        total = scale * sqrt(maximum(dx * dx + dy * dy, total_floor))
        inherent_x = maximum(abs(load(work.blurred, now, x + 1) - smooth), floor)
        inherent_y = maximum(abs(load(work.blurred, after, x) - smooth), floor)
        store(work.across, row, x, total * inherent_x)
        store(work.down, row, x, total * inherent_y if y < height - 1 else splat(_CUT))
    store(work.across, row, width - 1, splat(_CUT))


@vector_helper
def _residual_row(image: Plane, estimate: Plane, y: int, work: Scratch) -> None:
    """Put row `y` of `I - (1 + L_x + L_y) S` into the band."""
    row, width = y % LANES, image.shape[1]
    store(work.across, row, -LANES, splat(_CUT))
    for x in range(0, width, LANES):
        here = load(estimate, y, x)
        right = (load(estimate, y, x + 1) - here) / load(work.across, row, x)
        left = (here - load(estimate, y, x - 1)) / load(work.across, row, x - 1)
        below = (load(estimate, y + 1, x) - here) / load(work.down, row, x)
        above = load(work.carry, 2, x)
        store(work.band, row, x, load(image, y, x) - here + right - left + below - above)
        store(work.carry, 2, x, below)


@vector_helper
def _eliminate(u: Vector, r: Vector, d: Vector, e: Vector, passed: Vector) -> Vector:
    """One forward step: return c, c u f, and the next step's e and c f."""
    loaded = 1 + u * e
    c = 1 / loaded
    passed = c * (r + _TINY + passed)
    return c, u * passed, d + c * e, passed


@vector_helper
def _solve_rows(source: Plane, top: int, diagonal: float, work: Scratch) -> None:
    """Solve the band that starts at row `top` of `source` along its rows, into `work.band`."""
    width, row_c, row_g = source.shape[1], work.row_c, work.row_g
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
def _eliminate_columns(y: int, diagonal: float, work: Scratch) -> None:
    row, d, carry = y % LANES, splat(diagonal), work.carry
    for x in range(0, carry.shape[1], LANES):
        u, r = load(work.down, row, x), load(work.band, row, x)
        c, g, e, passed = _eliminate(u, r, d, load(carry, 0, x), load(carry, 1, x))
        store(work.c, y, x, c)
        store(work.g, y, x, g)
        store(carry, 0, x, e)
        store(carry, 1, x, passed)


@vector_kernel
def sweep(
    image: Plane, guide: Plane, links: Links, shift: float, out: Plane, work: Scratch
) -> None:
    """Improve the structure layer `out` of `image`, with the links that `guide` gives.

    With `shift` 0, `out = (1 + L_y)^-1 (1 + L_x)^-1 I`: a direct estimate, and `out` may be the
    guide. Otherwise `out` takes one Peaceman-Rachford step with that shift.
    """
    height, width = image.shape
    diagonal = shift + 0.5 if shift else 1.0
    for x in range(0, width, LANES):
        store(work.carry, 0, x, splat(diagonal))
        store(work.carry, 1, x, splat(0))
        store(work.carry, 2, x, splat(0))
    _blur_row(guide, 0, links.taps, work.blurred)
    for top in range(0, height, LANES):
        bottom = min(top + LANES, height)
        for y in range(top, bottom):
            _blur_row(guide, y + 1, links.taps, work.blurred)
            _link_row(guide, y, links, work)
            if shift:
                _residual_row(image, out, y, work)
        _solve_rows(work.band if shift else image, 0 if shift else top, diagonal, work)
        for y in range(top, bottom):
            _eliminate_columns(y, diagonal, work)
    for y in range(height - 1, -1, -1):
        for x in range(0, width, LANES):
            solution = load(work.g, y, x) + load(work.c, y, x) * load(work.carry, 0, x)
            store(work.carry, 0, x, solution)
            store(out, y, x, load(out, y, x) + 2 * shift * solution if shift else solution)
        mirror_row(out, y, BORDER)
    mirror_ends(out)
