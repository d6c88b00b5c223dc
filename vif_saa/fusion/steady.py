"""Keep a still part of the picture from flickering more than the cameras do.

Noise can tip the rule's decisions from frame to frame. So where nothing nearby has changed by more
than noise, the fused luma may move only by a noise-sized step, or by most of what a camera moved at
that pixel. Anywhere else, and everywhere after a cut or under a pan, the past plays no part.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vif_saa.fusion.memory import Plane, load, new_plane, store
from vif_saa.fusion.pixels import clip
from vif_saa.fusion.simd import LANES, maximum, splat
from vif_saa.jit import vector_helper, vector_kernel

TILE = 32  # pixels; a change frees its own tile and the eight around it
_CHANGE = 10.0  # standard deviations of noise
_STEP = 2.5  # standard deviations of noise
_NOISIEST = 4.0  # grey levels; a rougher picture is taken for texture
_FOLLOW = 0.8
_MOVING = 0.25  # the share of changed tiles from which the whole frame is free


class History(NamedTuple):
    """The last frame, and how far each tile of this one may move from it."""

    visible: Plane
    thermal: Plane
    fused: Plane
    steps: NDArray[np.float32]  # per tile, with a rim of one; infinite where free


def new_history(height: int, width: int) -> History:
    """Allocate a history in which every tile is free. The caller replaces the camera planes."""
    fused = new_plane(height, width)
    steps = np.full((-(-height // TILE) + 2, -(-width // TILE) + 2), np.inf, np.float32)
    return History(fused, fused, fused, steps)


@vector_helper
def _moved(history: History, visible: Plane, thermal: Plane, y: int, x: int) -> float:
    first = abs(load(visible, y, x) - load(history.visible, y, x))
    return maximum(first, abs(load(thermal, y, x) - load(history.thermal, y, x)))


@vector_kernel
def find_still(
    history: History, visible: Plane, thermal: Plane, noise: float, peaks: Plane
) -> None:
    """Set `history.steps` for this frame. `peaks` is a scratch row."""
    (height, width), steps, changed = visible.shape, history.steps, 0
    noise = min(noise, _NOISIEST)
    steps[:] = _STEP * noise
    for row in range(steps.shape[0] - 2):
        for y in range(row * TILE, min(row * TILE + TILE, height)):
            for x in range(0, width, LANES):
                peak = load(peaks, 0, x) if y % TILE else splat(0)
                store(peaks, 0, x, maximum(peak, _moved(history, visible, thermal, y, x)))
        for column in range(steps.shape[1] - 2):
            for x in range(column * TILE, min(column * TILE + TILE, width)):
                if peaks[0, x] > _CHANGE * noise:
                    steps[row : row + 3, column : column + 3] = np.inf
                    changed += 1
                    break
        if changed > _MOVING * (steps.shape[0] - 2) * (steps.shape[1] - 2):
            steps[:] = np.inf
            return


@vector_helper
def steady_row(history: History, visible: Plane, thermal: Plane, y: int, fused: Plane) -> None:
    """Limit the change of row `y`, which is in `fused[0]`, and remember it."""
    for x in range(0, fused.shape[1], LANES):
        luma, step = clip(load(fused, 0, x), 0, 255), history.steps[y // TILE + 1, x // TILE + 1]
        if step < np.inf:
            last = load(history.fused, y, x)
            reach = maximum(_FOLLOW * _moved(history, visible, thermal, y, x), step)
            luma = clip(luma, last - reach, last + reach)
            store(fused, 0, x, luma)
        store(history.fused, y, x, luma)
