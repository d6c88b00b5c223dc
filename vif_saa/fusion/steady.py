"""Keep a still part of the picture from flickering more than the cameras do.

The fused picture has the noise of both cameras. So where nothing nearby has changed by more than
its camera's noise, the fused luma may move only by a noise-sized step. Anywhere else, and
everywhere after a cut or under a pan, the past plays no part.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vif_saa.fusion.memory import Plane, load, store
from vif_saa.fusion.pixels import clip
from vif_saa.fusion.simd import LANES, Vector, maximum, splat, where
from vif_saa.jit import stage_kernel, vector_helper

_TILE = 32  # pixels
_MOVING = 0.25  # the share of changed tiles from which the whole frame is free
_NOISIEST = 4.0  # grey levels; a rougher picture is taken for texture

# In standard deviations of noise:
_PIXEL_CHANGE = 6.0  # frees a pixel
_TILE_CHANGE = 10.0  # frees its tile and the eight around it
_STEP = 2.2


class History(NamedTuple):
    """The last frame, and which tiles of this one are held to it."""

    visible: Plane
    thermal: Plane
    fused: Plane
    still: NDArray[np.bool_]  # per tile, with a rim of one
    visible_noise: float
    thermal_noise: float


def new_tiles(height: int, width: int) -> NDArray[np.bool_]:
    """Allocate `History.still` for an image size."""
    return np.zeros((-(-height // _TILE) + 2, -(-width // _TILE) + 2), bool)


@vector_helper
def _moved(history: History, visible: Plane, thermal: Plane, y: int, x: int) -> Vector:
    """Return the larger of the cameras' changes, each in standard deviations of its noise."""
    first = abs(load(visible, y, x) - load(history.visible, y, x))
    second = abs(load(thermal, y, x) - load(history.thermal, y, x))
    noise = min(history.visible_noise, _NOISIEST), min(history.thermal_noise, _NOISIEST)
    return maximum(first * (1 / noise[0]), second * (1 / noise[1]))


@stage_kernel
def find_still(history: History, visible: Plane, thermal: Plane, peaks: Plane) -> None:
    """Set `history.still` for this frame. `peaks` is a scratch row."""
    (height, width), still, changed = visible.shape, history.still, 0
    still[:] = True
    for row in range(still.shape[0] - 2):
        for y in range(row * _TILE, min(row * _TILE + _TILE, height)):
            for x in range(0, width, LANES):
                peak = load(peaks, 0, x) if y % _TILE else splat(0)
                store(peaks, 0, x, maximum(peak, _moved(history, visible, thermal, y, x)))
        for column in range(still.shape[1] - 2):
            for x in range(column * _TILE, min(column * _TILE + _TILE, width)):
                if peaks[0, x] > _TILE_CHANGE:
                    still[row : row + 3, column : column + 3] = False
                    changed += 1
                    break
        if changed > _MOVING * (still.shape[0] - 2) * (still.shape[1] - 2):
            still[:] = False
            return


@vector_helper
def steady_row(
    history: History, visible: Plane, thermal: Plane, y: int, fused: Plane, row: int
) -> None:
    """Limit the change of row `y`, which is in `fused[row]`, and remember it."""
    step = splat(_STEP * min(max(history.visible_noise, history.thermal_noise), _NOISIEST))
    for x in range(0, fused.shape[1], LANES):
        luma = clip(load(fused, row, x), 0, 255)
        if history.still[y // _TILE + 1, x // _TILE + 1]:
            last = load(history.fused, y, x)
            free = _moved(history, visible, thermal, y, x) > _PIXEL_CHANGE
            luma = where(free, luma, clip(luma, last - step, last + step))
            store(fused, row, x, luma)
        store(history.fused, y, x, luma)
