"""The fine half of the default rule: mix the sparse codes of each patch, and keep lone points.

A row of patches is measured, decided on and synthesised in three short loops, whose iterations the
processor can overlap. Each skips only work whose result would be zero.
"""

from typing import NamedTuple

from vif_saa.fusion.cells import at_patches, start_row
from vif_saa.fusion.dictionary import Frame
from vif_saa.fusion.frame_kernels import (
    FILTERS,
    LAYER_ROWS,
    SCRATCH_ROWS,
    analyse,
    nothing_carried,
    shrink,
    start_analysis,
    synthesise,
    total,
    with_flat_part,
)
from vif_saa.fusion.memory import Plane, load, load_rows, peek, poke
from vif_saa.fusion.objects import Lift, Maps, follow, lifted, trusted_slope
from vif_saa.fusion.pixels import BORDER, Bytes, clip, ramp, write_row
from vif_saa.fusion.simd import (
    LANES,
    Vector,
    align_stack,
    any_lane,
    copysign,
    join,
    maximum,
    minimum,
    splat,
    split,
    sqrt,
    where,
)
from vif_saa.fusion.steady import History, steady_row
from vif_saa.fusion.tuning import Tuning
from vif_saa.jit import vector_helper, vector_kernel

# The scratch rows after those of the two cameras: the thermal structure summed down the columns,
# one for each of `Maps`, the patches' energies, and what is decided from them.
_ROWS = range(LAYER_ROWS + 8, SCRATCH_ROWS)
_STRUCTURE, _BACKGROUND, _STRENGTH, _POLARITY = _ROWS[:4]
_BRIGHT, _DARK, _CLUTTER, _OFFSET = _ROWS[4:8]
_VV, _TT, _VT, _REMOVE, _ADD, _RAISE = _ROWS[8:]
_VISIBLE, _THERMAL = 0, 1
_LEAST = 0.01  # energy; keeps ratios finite


class Sources(NamedTuple):
    """The cameras in grey levels, and the thresholds that their noise asks for."""

    visible: Plane
    thermal: Plane
    thermal_structure: Plane
    visible_threshold: float  # of the elastic net
    thermal_threshold: float
    point_floor: float
    lift: Lift


@vector_helper
def _code(frame: Frame, scratch: Plane, layer: int, threshold: float, x: int) -> Vector:
    """Return the sparse code of the patches' detail: all of it but their brightness."""
    return with_flat_part(shrink(analyse(frame, scratch, layer, x), splat(threshold)), splat(0))


@vector_helper
def _measure(k: Tuning, frame: Frame, sources: Sources, scratch: Plane, x: int) -> None:
    """Find the codes' energies. Most thermal codes are empty, and need no visible one."""
    t = _code(frame, scratch, _THERMAL, sources.thermal_threshold, x)
    vv, tt, vt = splat(1), total(t * t) * (1 / FILTERS), splat(0)
    if any_lane(tt > k.detail_floor):
        v = _code(frame, scratch, _VISIBLE, sources.visible_threshold, x)
        vv, vt = total(v * v) * (1 / FILTERS) + _LEAST, total(v * t) * (1 / FILTERS)
    poke(scratch, _VV, x, vv)
    poke(scratch, _TT, x, tt)
    poke(scratch, _VT, x, vt)


@vector_helper
def _patch_sum(scratch: Plane, row: int, x: int) -> Vector:
    left = peek(scratch, row, x) + peek(scratch, row, x + 1)
    return left + (peek(scratch, row, x + 2) + peek(scratch, row, x + 3))


@vector_helper
def _decide_detail(k: Tuning, brightness: Vector, scratch: Plane, x: int) -> Vector:
    """Set how much of each code to remove and to add, and return the patches' polarity."""
    vv, tt, vt = peek(scratch, _VV, x), peek(scratch, _TT, x) + _LEAST, peek(scratch, _VT, x)
    present = ramp((tt - _LEAST - k.detail_floor) * k.onset)
    slope = trusted_slope(vv, tt, vt, k.patch_chance, k.patch_trust)

    # Thermal detail enters where it beats the visible detail, or stands out from its own clutter.
    rival = minimum(k.rival * vv, k.clutter * at_patches(scratch, _CLUTTER, x) + k.standout)
    enters = present * ramp((tt / rival - 1) * k.steepness + 0.5)
    replaces = enters * ramp(tt / (k.takeover * abs(vv - slope * vt) + _LEAST) - 0.5)

    # A patch follows its object, unless it is all there is of the object.
    room = ramp((45 - brightness) * 0.04) - ramp((brightness - 215) * 0.04)
    vote = k.patch_vote * follow(slope, k.patch_slope) * ramp(20 * present)
    vote += k.room_vote * enters * room
    size = k.large * at_patches(scratch, _STRENGTH, x)
    size *= size
    sign = copysign(splat(1), at_patches(scratch, _POLARITY, x) * (1 + size * size) + vote)
    gain = k.detail_gain * ramp(1 - sign * slope)
    gain += clip(-sign * slope, 0, k.detail_refill)
    poke(scratch, _REMOVE, x, replaces)
    poke(scratch, _ADD, x, enters * sign * gain + replaces * slope)
    return sign


@vector_helper
def _decide(k: Tuning, lift: Lift, scratch: Plane, x: int) -> None:
    """Decide on the patches' detail, and on how far their thermal contrast moves their mean."""
    visible = 0.25 * _patch_sum(scratch, LAYER_ROWS, x)
    background = at_patches(scratch, _BACKGROUND, x)
    raised = lifted_heat = splat(0)
    if lift.share:
        raised = lifted(lift, _patch_sum(scratch, _STRUCTURE, x) * (1 / FILTERS))
        lifted_heat = maximum(raised - lifted(lift, background), 0)
    brightness, offset = visible + raised - lifted_heat, raised + at_patches(scratch, _OFFSET, x)
    if any_lane(peek(scratch, _TT, x) > k.detail_floor):
        sign = _decide_detail(k, brightness, scratch, x)
    else:
        sign = copysign(splat(1), at_patches(scratch, _POLARITY, x))
        poke(scratch, _REMOVE, x, splat(0))
        poke(scratch, _ADD, x, splat(0))
    # RTV flattens a faint, blurred target, so its heat is read from both layers.
    heat = 0.25 * _patch_sum(scratch, LAYER_ROWS + 4 * _THERMAL, x) - background
    heat = maximum(heat - k.heat_floor, 0)
    if any_lane(heat):
        gain = where(sign > 0, at_patches(scratch, _BRIGHT, x), at_patches(scratch, _DARK, x))
        room = (abs(where(sign > 0, 255 - brightness, brightness)) + 5) * k.room_share
        change = gain * heat
        change *= room / sqrt(room * room + change * change)
        undone = lifted_heat * ramp(gain) * ramp(heat * 0.25)
        offset += where(sign > 0, maximum(change - lifted_heat, 0), -change - undone)
    poke(scratch, _RAISE, x, offset)


@vector_helper
def _apply(frame: Frame, sources: Sources, carried: tuple, scratch: Plane, x: int) -> tuple:
    """Synthesise what the decisions change in the visible picture."""
    remove, add = peek(scratch, _REMOVE, x), peek(scratch, _ADD, x)
    flat = 4 * peek(scratch, _RAISE, x)
    if any_lane(remove + abs(add)):
        change = add * _code(frame, scratch, _THERMAL, sources.thermal_threshold, x)
        change -= remove * _code(frame, scratch, _VISIBLE, sources.visible_threshold, x)
        return synthesise(frame, with_flat_part(change, flat), carried, scratch, x)
    zero = carried[0] * 0
    return synthesise(
        frame, with_flat_part(join(zero, zero, zero, zero), flat), carried, scratch, x
    )


@vector_helper
def _ring(plane: Plane, y: int, x: int) -> tuple:
    """Return the mean and the largest of eight pixels about three away."""
    a, b = load(plane, y - 3, x), load(plane, y + 3, x)
    c, d = load(plane, y, x - 3), load(plane, y, x + 3)
    e, f = load(plane, y - 2, x - 2), load(plane, y - 2, x + 2)
    g, h = load(plane, y + 2, x - 2), load(plane, y + 2, x + 2)
    largest = maximum(maximum(maximum(a, b), maximum(c, d)), maximum(maximum(e, f), maximum(g, h)))
    return 0.125 * (a + b + c + d + e + f + g + h), largest


@vector_helper
def _keep_points(k: Tuning, sources: Sources, y: int, scratch: Plane) -> None:
    """Add the visible row `y` to `scratch[0]`, and top up pixels warmer than a ring around them."""
    for x in range(0, scratch.shape[1], LANES):
        thermal, (around, warmest) = load(sources.thermal, y, x), _ring(sources.thermal, y, x)
        lone = ramp((thermal - warmest - sources.point_floor) * k.point_steepness)
        visible = load(sources.visible, y, x)
        result = visible + peek(scratch, 0, x)
        if not any_lane(lone):
            poke(scratch, 0, x, result)
            continue
        heat, seen = thermal - around, visible - _ring(sources.visible, y, x)[0]
        lone *= ramp(2 - 1.25 * k.large * at_patches(scratch, _STRENGTH, x))
        wanted = k.point_gain * heat * ramp(abs(seen - heat) * 0.5)  # none for the very same point
        visible += lifted(sources.lift, around)
        vote = where(abs(seen) > k.point_slope * heat, seen, at_patches(scratch, _POLARITY, x))
        vote = where(255 - visible + maximum(seen, 0) < k.point_room * heat, -1, vote)
        vote = where(visible - minimum(seen, 0) < k.point_room * heat, 1, vote)
        sign = copysign(splat(1), vote)
        missing = wanted + maximum(-sign * seen, 0) - sign * (result - visible)
        poke(scratch, 0, x, result + lone * sign * maximum(missing, 0))


@vector_kernel
def fuse_strip(
    k: Tuning,
    frame: Frame,
    sources: Sources,
    maps: Maps,
    history: History,
    visible: Bytes,
    out: Bytes,
    strip: tuple[int, int],
    scratch: Plane,
) -> None:
    """Write rows `strip[0]` to `strip[1] - 1` of the fused picture."""
    align_stack()
    width = sources.visible.shape[1]
    for y in range(strip[0] - BORDER, strip[1]):
        for index, cells in enumerate(maps):
            start_row(cells, y, scratch, _BACKGROUND + index)
        start_analysis(frame, sources.visible, y, scratch, _VISIBLE)
        start_analysis(frame, sources.thermal, y, scratch, _THERMAL)
        if sources.lift.share:
            for x in range(-LANES, width + BORDER, LANES):
                a, b, c, d = split(load_rows(sources.thermal_structure, y, x))
                poke(scratch, _STRUCTURE, x, a + b + c + d)
        for x in range(-LANES, width, LANES):
            _measure(k, frame, sources, scratch, x)
        for x in range(-LANES, width, LANES):
            _decide(k, sources.lift, scratch, x)
        carried = nothing_carried()
        for x in range(-LANES, width, LANES):
            carried = _apply(frame, sources, carried, scratch, x)
        if y >= strip[0]:
            _keep_points(k, sources, y, scratch)
            steady_row(history, sources.visible, sources.thermal, y, scratch)
            write_row(scratch, 0, sources.visible, visible, out, y)
