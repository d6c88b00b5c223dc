"""Keep lone points: a far aircraft is one faint pixel, which either camera's clutter can hide."""

import math

from vif_saa.fusion.arithmetic import largest, least, ramp, summed
from vif_saa.fusion.cells import CELL, along_cells
from vif_saa.fusion.gate import POLARITY
from vif_saa.fusion.memory import Plane, load, store
from vif_saa.fusion.simd import (
    LANES,
    Vector,
    any_lane,
    copysign,
    join,
    maximum,
    minimum,
    slide,
    slide_back,
    splat,
    where,
)
from vif_saa.fusion.survey import Scene, lifted
from vif_saa.fusion.tensors import Tensor, row_of
from vif_saa.jit import vector_helper

_FLOOR = 3.5  # grey levels beyond all of a ring around it, at the usual noise
_ONSET = 3.0  # grey levels over which a point comes in
_RIVAL = 0.3  # a warm point beats the warmest pixel of its ring by this share of the ring's range
_GAIN = 1.7
_CLUTTER = 1.7  # the share of the visible ring's range that a clear warm point gets on top
_SLOPE = 0.64  # of visible against thermal, from which a point follows the visible
_EDGE = 0.25  # the share of the visible ring's range that may be an edge and not the point
_ROOM = 0.72  # the share of its contrast that must fit before black or white
_OBJECT = 24.0  # grey levels by which a ring is warmer than the background
_LAMP = 45.0  # grey levels by which a ring is brighter than its surroundings
_BOOST = 0.7  # of a visible point's contrast, where the thermal picture may change its backdrop


@vector_helper
def _cross(plane: Plane, y: int, x: int) -> Vector:
    """Return the four pixels that are three away along the axes: half of a ring."""
    above, below = load(plane, y - 3, x), load(plane, y + 3, x)
    return join(above, below, load(plane, y, x - 3), load(plane, y, x + 3))


@vector_helper
def _ring(plane: Plane, y: int, x: int) -> tuple[Vector, Vector, Vector]:
    """Return the least, the mean and the largest of eight pixels about three away."""
    upper = load(plane, y - 2, x - 2), load(plane, y - 2, x + 2)
    lower = load(plane, y + 2, x - 2), load(plane, y + 2, x + 2)
    axes, corners = _cross(plane, y, x), join(*upper, *lower)
    mean = 0.125 * summed(axes + corners)
    return least(minimum(axes, corners)), mean, largest(maximum(axes, corners))


@vector_helper
def _lead(level: Vector, low: Vector, high: Vector) -> Vector:
    """How far a level lies outside low..high, less most of the width of that range."""
    return maximum(level - high, low - level) - 0.6 * (high - low)


@vector_helper
def _at_peak(levels: tuple, values: tuple) -> Vector:
    """Of three neighbours' values, take the one where the level is highest."""
    beside = where(levels[0] > levels[2], values[0], values[2])
    return where(maximum(levels[0], levels[2]) > levels[1], beside, values[1])


@vector_helper
def _polarity_along(gains: Tensor, y: int, x: int, levels: tuple) -> Vector:
    row = row_of(gains, y // CELL) + POLARITY
    before, here = along_cells(gains.plane, row, x - LANES), along_cells(gains.plane, row, x)
    after = along_cells(gains.plane, row, x + LANES)
    return _at_peak(levels, (slide(before, here), here, slide_back(here, after)))


@vector_helper
def _polarity(thermal: Plane, gains: Tensor, y: int, x: int) -> Vector:
    """Return the gate's polarity at the warmest neighbour, or a border could cut a point in two."""
    along = load(thermal, y, x - 1), load(thermal, y, x), load(thermal, y, x + 1)
    above, below = _polarity_along(gains, y - 1, x, along), _polarity_along(gains, y + 1, x, along)
    down = load(thermal, y - 1, x), along[1], load(thermal, y + 1, x)
    return _at_peak(down, (above, _polarity_along(gains, y, x, along), below))


@vector_helper
def _top_up(scene: Scene, gains: Tensor, floor: float, y: int, x: int, fused: Vector) -> Vector:
    """Return what a pixel that is warmer than a ring around it still lacks."""
    thermal = load(scene.thermal, y, x)
    if not any_lane(thermal > largest(_cross(scene.thermal, y, x)) + floor):
        return splat(0)
    coldest, around, warmest = _ring(scene.thermal, y, x)
    lead = (thermal - warmest - floor - _RIVAL * (warmest - coldest)) * (1 / _ONSET)
    darkest, backdrop, brightest = _ring(scene.visible, y, x)
    heat, seen = thermal - around, load(scene.visible, y, x) - backdrop
    clear = ramp(lead - (warmest - coldest) * (_RIVAL / _ONSET))
    wanted = _GAIN * heat + _CLUTTER * clear * (brightest - darkest)
    glare = backdrop - along_cells(scene.visible_view.soft, y // CELL, x)
    backdrop = lifted(scene.lift, backdrop, around)
    polarity = _polarity(scene.thermal, gains, y, x)
    vote = where(abs(seen) > _SLOPE * heat + _EDGE * (brightest - darkest), seen, polarity)
    vote = where(255 - backdrop < _ROOM * heat, -1, where(backdrop < _ROOM * heat, 1, vote))
    sign = copysign(splat(1), vote)
    other = ramp(abs(seen - heat) * 0.5)  # 0 for the very same point in both pictures
    inside = around - along_cells(scene.background, y // CELL, x)
    other *= ramp(2 - inside * (2 / _OBJECT))  # no speck in a warm object
    other *= where(sign > 0, 1, ramp(3 - glare * (3 / _LAMP)))  # no dark speck in a lamp
    return ramp(lead) * other * sign * maximum(wanted - sign * (fused - backdrop), 0)


@vector_helper
def _boost(scene: Scene, floors: tuple[float, float], y: int, x: int, fused: Vector) -> Vector:
    """Return what a visible point on a smooth backdrop gains against the thermal clutter."""
    visible, axes = load(scene.visible, y, x), _cross(scene.visible, y, x)
    if not any_lane(_lead(visible, least(axes), largest(axes)) > floors[0]):
        return splat(0)
    darkest, backdrop, brightest = _ring(scene.visible, y, x)
    lead = _lead(visible, darkest, brightest) - floors[0]
    coldest, around, warmest = _ring(scene.thermal, y, x)
    seen, heat = visible - backdrop, load(scene.thermal, y, x) - around
    clutter = minimum(warmest - coldest - 2 * floors[1], abs(seen - heat))
    changed = ramp(maximum(abs(fused - visible), clutter) * (1 / _ONSET))
    return _BOOST * seen * ramp(lead * (1 / _ONSET)) * changed


@vector_helper
def keep_points(scene: Scene, gains: Tensor, y: int, fused: Plane, row: int) -> None:
    """Strengthen the points of row `y`, which is in `fused[row]`."""
    visible, thermal = scene.noisiness
    floors = _FLOOR * visible * math.sqrt(visible), _FLOOR * thermal * math.sqrt(thermal)
    for x in range(0, fused.shape[1], LANES):
        luma = load(fused, row, x)
        luma += _boost(scene, floors, y, x, luma)
        store(fused, row, x, luma + _top_up(scene, gains, floors[1], y, x, luma))
