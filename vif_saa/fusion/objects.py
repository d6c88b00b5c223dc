"""The coarse half of the default rule: find thermal objects, and give each one polarity.

Everything here is on cells of the two structure layers, so noise and texture have no vote.
"""

from typing import NamedTuple

from vif_saa.fusion.cells import blur, cell_count, extreme, spread, to_cells
from vif_saa.fusion.frame_kernels import shrink
from vif_saa.fusion.lines import Lines, new_lines
from vif_saa.fusion.memory import Plane, load, new_plane, store
from vif_saa.fusion.pixels import clip, mirror, mirror_row, ramp, reflect
from vif_saa.fusion.simd import LANES, Vector, copysign, maximum, minimum, splat, sqrt, where
from vif_saa.fusion.tuning import Tuning
from vif_saa.jit import vector_helper, vector_kernel

# Whatever cannot hold a square of 2 * reach + 1 cells is an object, and not background. The reach
# is 5 up to an image width of about 900 pixels, and then grows with the width.
_LEAST_REACH, _MOST_REACH, _CELLS_PER_REACH = 5, 12, 40
_COLD_REACH = 7


class View(NamedTuple):
    """One camera on cells."""

    sharp: Plane
    soft: Plane
    spare: Plane


class Moments(NamedTuple):
    """Local means of the products of visible (v) and thermal (t) gradients."""

    vv: Plane
    tt: Plane
    vt: Plane


class Sums(NamedTuple):
    """Quantities weighted by thermal energy, to be pooled over each object."""

    energy: Plane
    votes: Plane
    shared: Plane  # the trusted slope
    product: Plane  # the plain slope
    edges: Plane  # the energy itself


class Work(NamedTuple):
    """The working memory of `survey`."""

    heat: Plane  # thermal contrast above the background
    power: Plane  # its square; later, the object's peak contrast
    cold: Plane
    conductance: Plane
    fine: Moments
    coarse: Moments
    sums: Sums
    lines: Lines


class Maps(NamedTuple):
    """What the patches need to know of the objects."""

    background: Plane  # the thermal structure without its warm objects
    strength: Plane  # the thermal contrast of the object here
    polarity: Plane  # positive for white-hot, negative for black-hot
    bright_gain: Plane  # of the thermal contrast, if it is added
    dark_gain: Plane  # and if it is subtracted
    clutter: Plane  # the thermal energy around
    offset: Plane  # of cold objects


class Lift(NamedTuple):
    """At night, a share of the thermal structure above a floor is added all over."""

    share: float
    floor: float


def allocate(height: int, width: int) -> tuple[list[View], Work, Maps]:
    """Return the two cameras' views, the working memory and the maps for an image size."""
    shape = cell_count(height), cell_count(width)

    def planes(count: int) -> list[Plane]:
        return [new_plane(*shape) for _ in range(count)]

    views = [View(*planes(3)), View(*planes(3))]
    groups = Moments(*planes(3)), Moments(*planes(3)), Sums(*planes(5)), new_lines(*shape)
    return views, Work._make([*planes(4), *groups]), Maps(*planes(7))


@vector_kernel
def look(structure: Plane, view: View) -> None:
    """Reduce one camera's structure layer to a `View`."""
    to_cells(structure, view.sharp)
    blur(view.sharp, 1, view.soft, view.spare)


@vector_helper
def _gradient(cells: Plane, y: int, x: int, step: int) -> tuple:
    across = load(cells, y, x + step) - load(cells, y, x - step)
    return 0.35 * across, 0.35 * (load(cells, y + step, x) - load(cells, y - step, x))


@vector_kernel
def _correlate(first: Plane, second: Plane, step: int, out: Plane, spare: Plane) -> None:
    """Find the local mean of the product of two gradients."""
    for y in range(out.shape[0]):
        for x in range(0, out.shape[1], LANES):
            (ax, ay), (bx, by) = _gradient(first, y, x, step), _gradient(second, y, x, step)
            store(out, y, x, ax * bx + ay * by)
    blur(out, step, out, spare)


@vector_kernel
def _find_contrast(k: Tuning, thermal: View, work: Work, maps: Maps) -> None:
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
            excess = maximum(here - load(maps.background, y, x), 0)
            store(work.heat, y, x, excess)
            store(work.power, y, x, excess * excess)
            store(work.cold, y, x, maximum(ring - here - k.cold_floor, 0))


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
    """The contrast that an object keeps if bright, less that if dark, per unit of its own."""
    bright = minimum((k.trial_gain + slope) * peak, 255 - backdrop)
    dark = minimum((k.trial_gain - slope) * peak, backdrop)
    return (bright - dark) / peak + k.dusk_vote * clip((k.dusk - backdrop) * (1 / 30), -1, 1)


@vector_helper
def _night_lift(k: Tuning, visible: Plane, thermal: Plane, background: Plane) -> Lift:
    """None by day, or if the thermal picture is nothing new. Its cold parts stay black."""
    brightness, distance, warmth, square, count = 0.0, 0.0, 0.0, 0.0, 0
    for y in range(0, visible.shape[0], 4):
        for x in range(0, visible.shape[1], 4):
            v, t = visible[y, x], background[y, x]
            brightness, distance = brightness + v, distance + abs(v - thermal[y, x])
            warmth, square, count = warmth + t, square + t * t, count + 1
    night, mean = (k.day - brightness / count) / (k.day - k.night), warmth / count
    share = k.lift * min(max(night, 0.0), distance / count / k.alike, 1.0)
    return Lift(share, mean - k.lift_reach * max(square / count - mean * mean, 0.0) ** 0.5)


@vector_helper
def lifted(lift: Lift, thermal: Vector) -> Vector:
    """What the lift adds for this thermal level."""
    return lift.share * maximum(thermal - lift.floor, 0)


@vector_helper
def _vote(k: Tuning, visible: View, work: Work, maps: Maps, lift: Lift) -> None:
    """Let each cell vote for a polarity, with its thermal energy as the weight."""
    fine, coarse, sums = work.fine, work.coarse, work.sums
    for y in range(work.heat.shape[0]):
        for x in range(0, work.heat.shape[1], LANES):
            wide = load(coarse.vv, y, x), load(coarse.tt, y, x), load(coarse.vt, y, x)
            vv = load(fine.vv, y, x) + k.coarse_weight * wide[0] + k.energy_floor
            tt = load(fine.tt, y, x) + k.coarse_weight * wide[1] + k.energy_floor
            vt = load(fine.vt, y, x) + k.coarse_weight * wide[2]
            slope, trusted = clip(vt / tt, -2, 2), trusted_slope(vv, tt, vt, k.chance, k.trust)
            lamp = trusted_slope(wide[0] + 2, wide[1] + 2, wide[2], 0.3, 1.4)
            heat = load(work.heat, y, x)
            raised = lifted(lift, load(maps.background, y, x))
            power = load(work.power, y, x)
            peak = power / (load(maps.strength, y, x) + 1) * k.peak_gain + 1
            backdrop = load(visible.sharp, y, x) + raised - slope * heat * k.backdrop
            vote = _advantage(k, slope, minimum(peak, k.peak_limit), clip(backdrop, 0, 255))
            store(
                sums.votes,
                y,
                x,
                (vote + k.night_vote * lift.share + k.lamp_vote * clip(lamp, -2, 2)) * tt,
            )
            store(sums.energy, y, x, tt)
            store(sums.shared, y, x, trusted * tt)
            store(sums.product, y, x, vt)
            store(sums.edges, y, x, load(fine.tt, y, x) * tt)
            store(maps.polarity, y, x, k.object_vote * follow(trusted, k.object_slope))
            store(work.power, y, x, peak)
            heat = maximum(heat - k.cohesion_floor, 0)
            store(work.conductance, y, x, k.cohesion * heat * heat + k.least_cohesion)


@vector_helper
def _decide(k: Tuning, work: Work, maps: Maps) -> None:
    """Give each cell a polarity of 1 or -1: its object's, unless the visible camera insists."""
    sums = work.sums
    for y in range(work.heat.shape[0]):
        for x in range(0, work.heat.shape[1], LANES):
            vote = clip(load(sums.votes, y, x) / load(sums.energy, y, x), -1, 1)
            weight = load(work.heat, y, x) + 1
            sign = copysign(weight, vote + load(maps.polarity, y, x))
            store(maps.polarity, y, x, sign)
            store(sums.votes, y, x, weight)
            store(work.conductance, y, x, k.blending * load(work.conductance, y, x))


@vector_helper
def _conclude(k: Tuning, work: Work, maps: Maps) -> None:
    sums = work.sums
    for y in range(work.heat.shape[0]):
        for x in range(0, work.heat.shape[1], LANES):
            weight = 1 / load(sums.energy, y, x)
            trusted, slope = load(sums.shared, y, x) * weight, load(sums.product, y, x) * weight
            polarity = load(maps.polarity, y, x) / load(sums.votes, y, x)
            # Aircraft and people have edges. Clouds and warm ground are soft, and are left out.
            sharpness = sqrt(abs(load(sums.edges, y, x) * weight)) / load(work.power, y, x)
            solid = ramp((sharpness - k.softness) * k.solidity) * ramp(abs(polarity) * k.majority)
            bright = k.heat_gain * ramp(1 - trusted) + clip(-slope, 0, k.refill)
            dark = k.heat_gain * ramp(1 + trusted) + clip(slope, 0, k.refill)
            cold = k.cold_gain * where(polarity > 0, ramp(1 - trusted), -ramp(1 + trusted))
            store(maps.polarity, y, x, polarity)
            store(maps.bright_gain, y, x, solid * bright)
            store(maps.dark_gain, y, x, solid * dark)
            store(maps.offset, y, x, -cold * load(work.cold, y, x))


@vector_kernel
def find_objects(k: Tuning, thermal: View, work: Work, maps: Maps) -> None:
    """Do the part of `survey` that needs only the thermal camera."""
    spare = thermal.spare
    _correlate(thermal.sharp, thermal.sharp, 1, work.fine.tt, spare)
    _correlate(thermal.soft, thermal.soft, 2, work.coarse.tt, spare)
    blur(work.fine.tt, 2, maps.clutter, spare)
    blur(maps.clutter, 3, maps.clutter, spare)
    reach = min(max(spare.shape[1] // _CELLS_PER_REACH, _LEAST_REACH), _MOST_REACH)
    extreme(thermal.soft, reach, False, maps.background, spare)
    extreme(maps.background, reach, True, maps.background, spare)
    blur(maps.background, 1, maps.background, spare)
    _find_contrast(k, thermal, work, maps)
    blur(work.heat, 1, maps.strength, spare)
    blur(work.power, 1, work.power, spare)


@vector_kernel
def survey(k: Tuning, visible: View, thermal: View, work: Work, maps: Maps) -> Lift:
    """Fill `maps`, after `find_objects`, and return the lift of the night."""
    spare = visible.spare
    _correlate(visible.sharp, visible.sharp, 1, work.fine.vv, spare)
    _correlate(visible.sharp, thermal.sharp, 1, work.fine.vt, spare)
    _correlate(visible.soft, visible.soft, 2, work.coarse.vv, spare)
    _correlate(visible.soft, thermal.soft, 2, work.coarse.vt, spare)
    lift = _night_lift(k, visible.soft, thermal.soft, maps.background)
    _vote(k, visible, work, maps, lift)
    for plane in work.sums:
        spread(plane, work.conductance, work.lines)
    _decide(k, work, maps)
    for plane in (maps.polarity, work.sums.votes):
        spread(plane, work.conductance, work.lines)
    _conclude(k, work, maps)
    for plane in (maps.polarity, maps.bright_gain, maps.dark_gain, maps.offset):
        mirror(plane)
    return lift
