"""The coarse half of the default rule: find thermal objects, and give each one polarity.

Everything here is on cells of the two structure layers, so noise and texture have no vote.
"""

from typing import NamedTuple

from vif_saa.fusion.cells import blur, cell_count, extreme, spread, to_cells
from vif_saa.fusion.frame_kernels import shrink
from vif_saa.fusion.lines import Lines
from vif_saa.fusion.memory import Plane, load, new_plane, store
from vif_saa.fusion.pixels import clip, mirror, mirror_row, ramp, reflect
from vif_saa.fusion.simd import LANES, Vector, maximum, minimum, splat, where
from vif_saa.fusion.tuning import Tuning
from vif_saa.jit import vector_helper, vector_kernel

REACH = 5  # cells: whatever cannot hold a square of 44 pixels is an object, and not background
_COLD_REACH = 7


class View(NamedTuple):
    """One camera on cells."""

    sharp: Plane
    soft: Plane
    background: Plane  # thermal without its warm objects, or visible without its dark ones
    spare: Plane


class Moments(NamedTuple):
    """Local means of the products of visible (v) and thermal (t) gradients."""

    vv: Plane
    tt: Plane
    vt: Plane


class Maps(NamedTuple):
    """What the patches need to know of the objects."""

    background: Plane  # thermal
    strength: Plane  # the thermal contrast of the object here
    polarity: Plane  # positive for white-hot, negative for black-hot
    bright_gain: Plane  # of the thermal contrast, if it is added
    dark_gain: Plane  # and if it is subtracted
    clutter: Plane  # the thermal energy around
    offset: Plane  # the lift of shadows, and cold objects


def new_cells(kind: type, height: int, width: int) -> tuple:
    """Allocate a `View`, `Moments` or `Maps` for an image size."""
    return kind(*(new_plane(cell_count(height), cell_count(width)) for _ in kind._fields))


@vector_kernel
def look(structure: Plane, thermal: bool, view: View) -> None:
    """Reduce one camera's structure layer to a `View`."""
    to_cells(structure, view.sharp)
    blur(view.sharp, 1, view.soft, view.spare)
    extreme(view.soft, REACH, not thermal, view.background, view.spare)
    extreme(view.background, REACH, thermal, view.background, view.spare)
    blur(view.background, 1 if thermal else 3, view.background, view.spare)


@vector_helper
def _gradient(cells: Plane, y: int, x: int, step: int) -> tuple:
    across = load(cells, y, x + step) - load(cells, y, x - step)
    return 0.35 * across, 0.35 * (load(cells, y + step, x) - load(cells, y - step, x))


@vector_kernel
def _correlate(visible: Plane, thermal: Plane, step: int, out: Moments, spare: Plane) -> None:
    for y in range(visible.shape[0]):
        for x in range(0, visible.shape[1], LANES):
            (vx, vy), (tx, ty) = _gradient(visible, y, x, step), _gradient(thermal, y, x, step)
            store(out.vv, y, x, vx * vx + vy * vy)
            store(out.tt, y, x, tx * tx + ty * ty)
            store(out.vt, y, x, vx * tx + vy * ty)
    for plane in out:
        blur(plane, step, plane, spare)


@vector_kernel
def _find_contrast(k: Tuning, thermal: View, heat: Plane, power: Plane, cold: Plane) -> None:
    """Heat is the excess over the background; cold, the deficit under all of a ring around."""
    cells, far, near = thermal.sharp, _COLD_REACH, _COLD_REACH * 5 // 7
    height, width = cells.shape
    for y in range(height):
        mirror_row(cells, y, far)
    for y in range(height):
        for x in range(0, width, LANES):
            here = load(cells, y, x)
            ring = minimum(load(cells, y, x - far), load(cells, y, x + far))
            for side in (-1, 1):
                row = reflect(y + side * near, height)
                ring = minimum(ring, load(cells, reflect(y + side * far, height), x))
                ring = minimum(
                    ring, minimum(load(cells, row, x - near), load(cells, row, x + near))
                )
            excess = maximum(here - load(thermal.background, y, x), 0)
            store(heat, y, x, excess)
            store(power, y, x, excess * excess)
            store(cold, y, x, maximum(ring - here - k.cold_floor, 0))


@vector_helper
def trusted_slope(vv: Vector, tt: Vector, vt: Vector, chance: float, trust: float) -> Vector:
    """Visible contrast per unit of thermal contrast, or 0 where the two are unrelated."""
    slope = vt / tt
    return slope * ramp((slope * vt / vv - chance) * trust)


@vector_helper
def follow(slope: Vector, least: float) -> Vector:
    """A vote of up to 1 for the polarity that the visible camera shows, if it shows enough."""
    return clip(3 * shrink(slope, splat(least)), -1, 1)


@vector_helper
def _advantage(k: Tuning, slope: Vector, peak: Vector, backdrop: Vector) -> Vector:
    """How much more contrast an object has bright than dark, after clipping, per unit of its own."""
    bright = minimum((k.trial_gain + slope) * peak, 255 - backdrop)
    dark = minimum((k.trial_gain - slope) * peak, backdrop)
    return (bright - dark) / peak + k.dusk_vote * clip((k.dusk - backdrop) * (1 / 30), -1, 1)


@vector_kernel
def survey(
    k: Tuning,
    lift: float,
    visible: View,
    thermal: View,
    fine: Moments,
    coarse: Moments,
    maps: Maps,
    lines: Lines,
) -> None:
    """Fill `maps` from the two views, whose `soft` and `spare` planes are overwritten."""
    height, width = maps.polarity.shape
    _correlate(visible.sharp, thermal.sharp, 1, fine, visible.spare)
    _correlate(visible.soft, thermal.soft, 2, coarse, visible.spare)
    blur(fine.tt, 2, maps.clutter, visible.spare)
    blur(maps.clutter, 3, maps.clutter, visible.spare)
    heat, power, cold = thermal.spare, thermal.soft, visible.soft
    _find_contrast(k, thermal, heat, power, cold)
    blur(heat, 1, maps.strength, visible.spare)
    blur(power, 1, power, visible.spare)

    # Each cell votes with its thermal energy. The votes replace the moments that they come from.
    votes, energy, shared, product, conductance = maps.polarity, fine.tt, fine.vv, fine.vt, power
    own_vote = coarse.vv
    for y in range(height):
        for x in range(0, width, LANES):
            wide = load(coarse.vv, y, x), load(coarse.tt, y, x), load(coarse.vt, y, x)
            vv = load(fine.vv, y, x) + k.coarse_weight * wide[0] + k.energy_floor
            tt = load(fine.tt, y, x) + k.coarse_weight * wide[1] + k.energy_floor
            vt = load(fine.vt, y, x) + k.coarse_weight * wide[2]
            slope, trusted = clip(vt / tt, -2, 2), trusted_slope(vv, tt, vt, k.chance, k.trust)
            lamp = trusted_slope(wide[0] + 2, wide[1] + 2, wide[2], 0.3, 1.4)
            excess, behind = load(heat, y, x), load(visible.background, y, x)
            raised = lift * maximum(load(thermal.background, y, x) - behind, 0)
            raised *= ramp(1.5 - behind * (1 / 60))
            peak = load(power, y, x) / (load(maps.strength, y, x) + 1) * k.peak_gain + 1
            backdrop = load(visible.sharp, y, x) + raised - slope * excess * k.backdrop
            vote = _advantage(k, slope, minimum(peak, k.peak_limit), clip(backdrop, 0, 255))
            store(votes, y, x, (vote + k.lamp_vote * clip(lamp, -2, 2)) * tt)
            store(energy, y, x, tt)
            store(shared, y, x, trusted * tt)
            store(product, y, x, vt)
            store(own_vote, y, x, k.object_vote * follow(trusted, k.object_slope))
            store(conductance, y, x, k.cohesion * excess * excess)
            store(maps.offset, y, x, raised)
    for plane in (votes, energy, shared, product):
        spread(plane, conductance, lines)

    for y in range(height):
        for x in range(0, width, LANES):
            weight = 1 / maximum(load(energy, y, x), 1e-3)
            trusted, slope = load(shared, y, x) * weight, load(product, y, x) * weight
            polarity = clip(load(votes, y, x) * weight, -1, 1) + load(own_vote, y, x)
            store(maps.polarity, y, x, polarity)
            store(
                maps.bright_gain, y, x, k.heat_gain * ramp(1 - trusted) + clip(-slope, 0, k.refill)
            )
            store(maps.dark_gain, y, x, k.heat_gain * ramp(1 + trusted) + clip(slope, 0, k.refill))
            gain = k.cold_gain * where(polarity > 0, ramp(1 - trusted), -ramp(1 + trusted))
            store(maps.offset, y, x, load(maps.offset, y, x) - gain * load(cold, y, x))
    for plane in (maps.polarity, maps.bright_gain, maps.dark_gain, maps.offset):
        mirror(plane)
