"""The default rule at full resolution: add each layer by its gain."""

from vif_saa.fusion.arithmetic import clip, ramp
from vif_saa.fusion.cells import CELL, between_cells
from vif_saa.fusion.gate import (
    COLD,
    HEAT,
    THERMAL_EDGES,
    THERMAL_TEXTURE,
    VISIBLE_EDGES,
    VISIBLE_TEXTURE,
)
from vif_saa.fusion.memory import Plane, load_rows, prefetch, store_rows
from vif_saa.fusion.pixels import BORDER, Bytes, write_row
from vif_saa.fusion.points import keep_points
from vif_saa.fusion.simd import LANES, Vector, align_stack, maximum, minimum
from vif_saa.fusion.steady import History, steady_row
from vif_saa.fusion.survey import Scene, lifted
from vif_saa.fusion.tensors import Tensor, row_of
from vif_saa.jit import stage_kernel, vector_helper

HEAT_FLOOR = 3.0  # grey levels; thermal contrast below this is no object's
MOST_EDGE = 40.0  # grey levels; a greater thermal step would get a halo
SLIGHT, ONSET = 3.0, 5.0  # grey levels of change: dropped at the usual noise, and then coming in
CLUTTER, OBJECT = 5.0, 21.0  # grey levels of thermal contrast, between which it comes in at night
HIDDEN = 0.75  # the share of a fainter change that is dropped; in a clear sky the gains make it up
CRISPNESS = 1.5  # the amount of unsharp masking in the heat layer


@vector_helper
def _gain(gains: Tensor, channel: int, band: int, x: int) -> Vector:
    above, below = row_of(gains, band) + channel, row_of(gains, band + 1) + channel
    return between_cells(gains.plane, above, below, x)


@vector_helper
def _crisp(plane: Plane, y: int, x: int) -> Vector:
    """Steepen the soft edges of a thermal picture, and let none overshoot. Return four rows."""
    here = load_rows(plane, y, x)
    above, below = load_rows(plane, y - 2, x), load_rows(plane, y + 2, x)
    left, right = load_rows(plane, y, x - 2), load_rows(plane, y, x + 2)
    sharp = here + CRISPNESS * (here - 0.25 * (above + below + left + right))
    low = minimum(minimum(minimum(above, below), minimum(left, right)), here)
    return clip(sharp, low, maximum(maximum(maximum(above, below), maximum(left, right)), here))


@vector_helper
def _mix(scene: Scene, gains: Tensor, band: int, out: Plane) -> None:
    """Fuse the four rows of pixels between the middles of the cells `band` and `band + 1`."""
    y = CELL * band + CELL // 2
    for x in range(0, out.shape[1], LANES):
        visible = load_rows(scene.visible, y, x)
        structure = load_rows(scene.visible_structure, y, x)
        thermal = load_rows(scene.thermal_structure, y, x)

        around = between_cells(scene.visible_view.soft, band, band + 1, x)
        change = _gain(gains, VISIBLE_EDGES, band, x) * (structure - around)
        change += _gain(gains, VISIBLE_TEXTURE, band, x) * (visible - structure)

        around = between_cells(scene.thermal_view.soft, band, band + 1, x)
        edges = clip(thermal - around, -MOST_EDGE, MOST_EDGE)
        texture = load_rows(scene.denoised, y, x) - thermal
        change += _gain(gains, THERMAL_EDGES, band, x) * edges
        change += _gain(gains, THERMAL_TEXTURE, band, x) * texture

        background = between_cells(scene.background, band, band + 1, x)
        heat = maximum(_crisp(scene.denoised, y, x) - background - HEAT_FLOOR, 0)
        change += _gain(gains, HEAT, band, x) * heat
        change += _gain(gains, COLD, band, x) * minimum(thermal - background + HEAT_FLOOR, 0)
        change *= ramp((abs(change) - SLIGHT * scene.noisiness[1]) * (1 / ONSET))
        if scene.lift.night:  # in the dark, faint thermal clutter would look like objects
            clutter = ramp((OBJECT - maximum(heat, -edges)) * (1 / (OBJECT - CLUTTER)))
            change *= 1 - (HIDDEN * scene.lift.night) * clutter
        store_rows(out, 0, x, lifted(scene.lift, visible, thermal) + change)

        for row in range(y + CELL, y + 2 * CELL):  # too many rows for the processor to foresee
            for plane in (scene.visible_structure, scene.thermal_structure, scene.denoised):
                prefetch(plane, row, x)
            for plane in (scene.visible, scene.thermal):
                prefetch(plane, row + BORDER, x)


@stage_kernel
def fuse_strip(
    scene: Scene,
    gains: Tensor,
    history: History,
    visible: Bytes,
    out: Bytes,
    strip: tuple[int, int],
    scratch: Plane,
) -> None:
    """Write the fused picture over the rows of cells `strip[0]` to `strip[1] - 1`."""
    align_stack()
    for band in range(strip[0] - 1, strip[1]):
        _mix(scene, gains, band, scratch)
        top = CELL * band + CELL // 2
        for y in range(max(top, CELL * strip[0]), min(top + CELL, CELL * strip[1], len(out))):
            keep_points(scene, gains, y, scratch, y - top)
            steady_row(history, scene.visible, scene.thermal, y, scratch, y - top)
            write_row(scratch, y - top, scene.visible, visible, out, y)
