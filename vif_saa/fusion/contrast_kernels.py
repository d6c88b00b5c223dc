"""The fine half of the default rule: mix the sparse codes of each patch, and keep lone points."""

from typing import NamedTuple

from vif_saa.fusion.cells import at_patches, start_row
from vif_saa.fusion.frame_kernels import (
    FILTERS,
    Frame,
    Rows,
    analyse,
    flat_part,
    nothing_carried,
    shrink,
    start_analysis,
    synthesise,
    total,
    with_flat_part,
)
from vif_saa.fusion.memory import Plane, load, load_rows, store
from vif_saa.fusion.objects import Maps, follow, trusted_slope
from vif_saa.fusion.pixels import BORDER, Bytes, clip, ramp, write_row
from vif_saa.fusion.simd import LANES, Vector, copysign, maximum, minimum, splat, split, sqrt, where
from vif_saa.fusion.steady import History, steady_row
from vif_saa.fusion.tuning import Tuning
from vif_saa.jit import vector_helper, vector_kernel

_BACKGROUND, _STRENGTH, _POLARITY, _BRIGHT_GAIN, _DARK_GAIN, _CLUTTER, _OFFSET = range(7)
_STRUCTURE_ROW = 8  # of `Rows.columns`: the thermal structure, summed down the columns


class Sources(NamedTuple):
    """The cameras in grey levels, and the thresholds that their noise asks for."""

    visible: Plane
    thermal: Plane
    thermal_structure: Plane
    visible_threshold: float  # of the elastic net
    thermal_threshold: float
    point_floor: float


@vector_helper
def _mix(k: Tuning, frame: Frame, sources: Sources, rows: Rows, maps: Plane, x: int) -> Vector:
    """Return the fused coefficients of the patches at `x`."""
    visible = analyse(frame, rows, 0, x)
    brightness = 0.25 * flat_part(visible) + at_patches(maps, _OFFSET, x)
    v = with_flat_part(shrink(visible, splat(sources.visible_threshold)), splat(0))
    t = with_flat_part(
        shrink(analyse(frame, rows, 1, x), splat(sources.thermal_threshold)), splat(0)
    )
    vv, tt = total(v * v) * (1 / FILTERS) + 0.01, total(t * t) * (1 / FILTERS) + 0.01
    vt = total(v * t) * (1 / FILTERS)
    slope = trusted_slope(vv, tt, vt, k.patch_chance, k.patch_trust)

    # Thermal detail enters where it beats the visible detail, or stands out from its own clutter.
    rival = minimum(k.rival * vv, k.clutter * at_patches(maps, _CLUTTER, x) + k.standout)
    enters = ramp((tt / (k.detail_floor + rival) - 1) * k.steepness + 0.5)
    replaces = enters * ramp(tt / (k.takeover * abs(vv - slope * vt) + 1e-3) - 0.5)

    # A patch follows its object, unless it is all there is of the object.
    room = ramp((45 - brightness) * 0.04) - ramp((brightness - 215) * 0.04)
    vote = (
        k.patch_vote * follow(slope, k.patch_slope) * ramp(tt * 0.1) + k.room_vote * enters * room
    )
    size = k.large * at_patches(maps, _STRENGTH, x)
    size *= size
    sign = copysign(splat(1), at_patches(maps, _POLARITY, x) * (1 + size * size) + vote)
    agreed = sign * slope
    gain = k.detail_gain * ramp(1 - agreed) + clip(-agreed, 0, k.detail_refill)
    detail = visible - replaces * v + (enters * sign * gain + replaces * slope) * t

    sums, y = rows.columns, _STRUCTURE_ROW
    heat = load(sums, y, x) + load(sums, y, x + 1) + load(sums, y, x + 2) + load(sums, y, x + 3)
    heat = maximum(heat * (1 / FILTERS) - at_patches(maps, _BACKGROUND, x) - k.heat_floor, 0)
    gain = where(sign > 0, at_patches(maps, _BRIGHT_GAIN, x), at_patches(maps, _DARK_GAIN, x))
    change = gain * heat / (1 + k.heat_knee * heat)
    used = k.room_use * change / (abs(where(sign > 0, 255 - brightness, brightness)) + 5)
    return with_flat_part(detail, 4 * (brightness + sign * change / sqrt(1 + used * used)))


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
def _keep_points(k: Tuning, sources: Sources, y: int, fused: Plane, maps: Plane) -> None:
    """Top up row `y`, in `fused[0]`, wherever a pixel is warmer than all of a ring around it."""
    for x in range(0, fused.shape[1], LANES):
        thermal, (around, warmest) = load(sources.thermal, y, x), _ring(sources.thermal, y, x)
        lone = ramp((thermal - warmest - sources.point_floor) * k.point_steepness)
        visible = load(sources.visible, y, x)
        heat, seen = thermal - around, visible - _ring(sources.visible, y, x)[0]
        lone *= ramp(2 - 1.25 * k.large * at_patches(maps, _STRENGTH, x))
        lone *= ramp(abs(seen - heat) * 0.5)  # the visible camera may show the very same point
        visible += at_patches(maps, _OFFSET, x)
        vote = where(abs(seen) > k.point_slope * heat, seen, at_patches(maps, _POLARITY, x))
        vote = where(255 - visible + maximum(seen, 0) < k.point_room * heat, -1, vote)
        vote = where(visible - minimum(seen, 0) < k.point_room * heat, 1, vote)
        sign, result = copysign(splat(1), vote), load(fused, 0, x)
        missing = k.point_gain * heat + maximum(-sign * seen, 0) - sign * (result - visible)
        store(fused, 0, x, result + lone * sign * maximum(missing, 0))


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
    rows: Rows,
    map_rows: Plane,
) -> None:
    """Write rows `strip[0]` to `strip[1] - 1` of the fused picture."""
    width = sources.visible.shape[1]
    for y in range(strip[0] - BORDER, strip[1]):
        for index, cells in enumerate(maps):
            start_row(cells, y, map_rows, index)
        for x in range(-LANES, width + BORDER, LANES):
            start_analysis(frame, load_rows(sources.visible, y, x), rows, 0, x)
            start_analysis(frame, load_rows(sources.thermal, y, x), rows, 1, x)
            a, b, c, d = split(load_rows(sources.thermal_structure, y, x))
            store(rows.columns, _STRUCTURE_ROW, x, a + b + c + d)
        carried = nothing_carried()
        for x in range(-LANES, width, LANES):
            carried = synthesise(
                frame, _mix(k, frame, sources, rows, map_rows, x), carried, rows, x
            )
        if y >= strip[0]:
            _keep_points(k, sources, y, rows.sums, map_rows)
            steady_row(history, sources.visible, sources.thermal, y, rows.sums)
            write_row(rows.sums, 0, visible, out, y)
