"""Keep a still part of the picture from flickering more than the cameras do.

The fused picture has the noise of both cameras. So where nothing nearby has changed by more than
its camera's noise, the fused luma may move only by a noise-sized step. Anywhere else, and
everywhere after a cut or under a pan, the past plays no part.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vif_saa.fusion.arithmetic import clip
from vif_saa.fusion.memory import Plane, load, load_grey, store, store_grey
from vif_saa.fusion.pixels import Bytes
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
    fused: Bytes  # its luma, rounded
    still: NDArray[np.bool_]  # per tile, with a rim of one
    visible_noise: float
    thermal_noise: float


def new_past(height: int, width: int) -> tuple[Bytes, NDArray[np.bool_]]:
    """Allocate `History.fused` and `History.still` for an image size."""
    rows, columns = -(-height // _TILE), -(-width // _TILE)
    return np.zeros((height, columns * _TILE), np.uint8), np.zeros((rows + 2, columns + 2), bool)


def new_history(visible: Plane, thermal: Plane, past: tuple, noise: list[float]) -> History:
    """Return the history, from the last images, what `new_past` made, and the cameras' noise."""
    return History(visible, thermal, past[0], past[1], *(min(n, _NOISIEST) for n in noise))


@vector_helper
def _moved(history: History, visible: Plane, thermal: Plane, y: int, x: int) -> Vector:
    """Return the larger of the cameras' changes, each in standard deviations of its noise."""
    first = abs(load(visible, y, x) - load(history.visible, y, x))
    second = abs(load(thermal, y, x) - load(history.thermal, y, x))
    return maximum(first * (1 / history.visible_noise), second * (1 / history.thermal_noise))


@stage_kernel
def find_still(history: History, visible: Plane, thermal: Plane, peaks: Plane) -> None:
    """Clear `history.still` wherever this frame has changed. `peaks` is a scratch row."""
    (height, width), still, changed = visible.shape, history.still, 0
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
    step = splat(_STEP * max(history.visible_noise, history.thermal_noise))
    for x in range(0, fused.shape[1], LANES):
        luma = clip(load(fused, row, x), 0, 255)
        if history.still[y // _TILE + 1, x // _TILE + 1]:
            (last,) = load_grey(history.fused, y, x)
            free = _moved(history, visible, thermal, y, x) > _PIXEL_CHANGE
            luma = where(free, luma, clip(luma, last - step, last + step))
            store(fused, row, x, luma)
        store_grey(history.fused, y, x, (luma + 0.5,))
