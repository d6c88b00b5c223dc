"""What the default rule knows of each cell of 4x4 pixels: levels, contrasts and activities."""

from typing import NamedTuple

import numpy as np

from vif_saa.fusion.arithmetic import clip, largest, summed
from vif_saa.fusion.cells import CELL, blur, cell_count, extreme, into_cells
from vif_saa.fusion.coding import threshold
from vif_saa.fusion.dictionary import Frame
from vif_saa.fusion.frame_kernels import (
    FILTERS,
    SCRATCH_ROWS,
    add_coded_texture,
    analyse_patch,
    shrink,
    total,
    without_flat_part,
)
from vif_saa.fusion.memory import (
    Plane,
    load,
    load_rows,
    load_wide,
    load_wide_rows,
    new_plane,
    new_scratch,
    store,
)
from vif_saa.fusion.noise import RUNS, noise_level
from vif_saa.fusion.pixels import mirror
from vif_saa.fusion.rtv import Decomposition
from vif_saa.fusion.simd import LANES, Vector, every_fourth, maximum, splat, sqrt
from vif_saa.fusion.tensors import Tensor, row_of
from vif_saa.jit import stage_kernel, vector_helper, vector_kernel

FEATURES = 12
_USUAL_NOISE = 2.0  # grey levels; a noisier camera's thresholds rise in proportion

# Whatever cannot hold a square of 2 * reach + 1 cells is an object, and not background. The reach
# is 6 up to an image width of about 1100 pixels, and then grows with the width.
_LEAST_REACH, _MOST_REACH, _CELLS_PER_REACH = 6, 12, 40

LIFT = 0.4  # the share of the thermal structure that is added to a dark frame
_LIFT_REACH = 1.5  # from this many deviations under the mean thermal level upwards
_NIGHT, _DAY = 25.0, 55.0  # mean visible brightness at which all and none of it is added
_DIM, _MOST_BLACK = 85.0, 64.0  # a darker frame is brought up to this mean, by raising its black
_ALIKE = 8.0  # less structure is added if the cameras' pictures differ by less than this
_SAME = 1.0  # and black stays if by less than this: a wide ramp would let a target move it


class View(NamedTuple):
    """One camera on cells."""

    plain: Plane  # the picture
    sharp: Plane  # its structure layer
    soft: Plane  # and that blurred
    activity: Plane  # the mean square of the texture layer's sparse code
    spare: Plane


class Lift(NamedTuple):
    """How a dark frame is brightened all over. Neither part has any noise."""

    night: float  # 0 to 1: how much of the thermal structure above `floor` is added
    floor: float
    black: float  # the grey level that black becomes; white stays white


class Scene(NamedTuple):
    """Both cameras in grey levels, and their views."""

    visible: Plane
    visible_structure: Plane
    thermal: Plane
    thermal_structure: Plane
    denoised: Plane  # the thermal structure, plus its texture as coded
    visible_view: View
    thermal_view: View
    background: Plane  # the thermal cells without their warm objects
    lift: Lift
    noisiness: tuple[float, float]  # each camera's noise as a multiple of the usual, at least 1


@stage_kernel
def _look(frame: Frame, image: Plane, structure: Plane, limit: float, view: View) -> None:
    for row in range(view.sharp.shape[0]):
        for column in range(0, view.sharp.shape[1], LANES):
            y, x = CELL * row, CELL * column
            smooth = load_wide_rows(structure, y, x)
            texture = into_cells(load_wide_rows(image, y, x) - smooth)
            code = without_flat_part(shrink(analyse_patch(frame, texture), splat(limit)))
            level = summed(every_fourth(summed(smooth))) * (1 / CELL**2)
            store(view.plain, row, column, level + total(texture) * (1 / CELL**2))
            store(view.sharp, row, column, level)
            store(view.activity, row, column, total(code * code) * (1 / FILTERS))
    blur(view.sharp, view.soft, view.spare)


@stage_kernel
def _find_background(thermal: View, out: Plane) -> None:
    """A morphological opening: unlike a blur, it leaves no halo around what it removes."""
    reach = min(max(out.shape[1] // _CELLS_PER_REACH, _LEAST_REACH), _MOST_REACH)
    extreme(thermal.soft, reach, False, out, thermal.spare)
    extreme(out, reach, True, out, thermal.spare)
    blur(out, out, thermal.spare)


@vector_kernel
def night_lift(visible: Plane, thermal: Plane, background: Plane) -> Lift:
    """None by day, or if the thermal picture is nothing new."""
    brightness, distance, warmth, square, count = 0.0, 0.0, 0.0, 0.0, 0
    for y in range(0, visible.shape[0], 4):
        for x in range(0, visible.shape[1], 4):
            v, t = visible[y, x], background[y, x]
            brightness, distance = brightness + v, distance + abs(v - thermal[y, x])
            warmth, square, count = warmth + t, square + t * t, count + 1
    brightness, warmth, distance = brightness / count, warmth / count, distance / count
    night = min(max((_DAY - brightness) / (_DAY - _NIGHT), 0.0), distance / _ALIKE, 1.0)
    reach = _LIFT_REACH * max(square / count - warmth * warmth, 0.0) ** 0.5
    brightness = min(brightness + LIFT * night * reach, _DIM)
    black = min(255 * (_DIM - brightness) / (255 - brightness), _MOST_BLACK)
    return Lift(night, warmth - reach, black * min(max(distance / _SAME - 1, 0.0), 1.0))


@vector_helper
def lifted(lift: Lift, visible: Vector, thermal: Vector) -> Vector:
    """Return the visible level as the lift leaves it."""
    level = visible + (LIFT * lift.night) * maximum(thermal - lift.floor, 0)
    return lift.black + (1 - lift.black / 255) * level


@vector_helper
def _gradient(plane: Plane, y: int, x: int) -> tuple:
    here = load_rows(plane, y, x)
    return here - load_rows(plane, y, x - 1), here - load_rows(plane, y - 1, x)


@vector_helper
def _contrast(levels: Vector) -> Vector:
    return 0.25 * levels / sqrt(abs(levels) + 4)


@vector_helper
def _strength(energy: Vector) -> Vector:
    return 0.5 * sqrt(sqrt(energy + 0.05))


@vector_kernel
def describe(scene: Scene, y: int, out: Tensor, scratch: Plane) -> None:
    """Compute row `y` of the cells' features, each compressed to a range of a few units."""
    for x in range(0, CELL * out.plane.shape[1], LANES):
        vx, vy = _gradient(scene.visible, CELL * y, x)
        tx, ty = _gradient(scene.denoised, CELL * y, x)
        store(scratch, 0, x, summed(vx * vx + vy * vy))
        store(scratch, 1, x, summed(tx * tx + ty * ty))
        store(scratch, 2, x, summed(vx * tx + vy * ty))
        store(scratch, 3, x, largest(load_rows(scene.denoised, CELL * y, x)))
    visible, thermal, row = scene.visible_view, scene.thermal_view, row_of(out, y)
    for x in range(0, out.plane.shape[1], LANES):
        vv = summed(every_fourth(load_wide(scratch, 0, CELL * x))) * (1 / CELL**2)
        tt = summed(every_fourth(load_wide(scratch, 1, CELL * x))) * (1 / CELL**2)
        vt = summed(every_fourth(load_wide(scratch, 2, CELL * x))) * (1 / CELL**2)
        peak = largest(every_fourth(load_wide(scratch, 3, CELL * x)))
        v, t = load(visible.sharp, y, x), load(thermal.sharp, y, x)
        around = load(thermal.soft, y, x)
        features = (
            lifted(scene.lift, v, t) * (1 / 64) - 2,  # brightness
            _contrast(t - load(scene.background, y, x)),  # heat
            _contrast(t - around),
            _contrast(v - load(visible.soft, y, x)),
            _strength(vv) - 0.7,
            _strength(tt) - 0.7,
            2 * vt / sqrt((vv + 2) * (tt + 2)),  # how well the cameras' edges agree
            clip(vt / (tt + 3), -2, 2),  # visible contrast per unit of thermal contrast
            _strength(load(visible.activity, y, x)),
            _strength(load(thermal.activity, y, x)),
            _contrast(peak - around),
            splat(scene.lift.night),
        )
        for index in range(FEATURES):
            store(out.plane, row + index, x, features[index])


class Survey:
    """Makes the `Scene` of two decomposed cameras, for one image size."""

    def __init__(self, frame: Frame, cameras: list[Decomposition]) -> None:
        height, width = cameras[0].image.shape
        self.shape = cell_count(height), cell_count(width)
        self.noise = [0.0, 0.0]  # in grey levels
        self._frame, self._cameras = frame, cameras
        self._views = [View(*(new_plane(*self.shape) for _ in View._fields)) for _ in cameras]
        self._background, self._denoised = new_plane(*self.shape), new_plane(height, width)
        self._scratch = new_scratch(SCRATCH_ROWS, width)
        self._roughness = np.empty((len(cameras), RUNS), np.float32)

    def _noisiness(self, index: int) -> float:
        return max(self.noise[index] / _USUAL_NOISE, 1.0)

    def prepare(self, index: int, lam: float) -> None:
        """Do what needs only camera `index`."""
        camera, view = self._cameras[index], self._views[index]
        layers = camera.image, camera.structure
        self.noise[index] = noise_level(camera.image, self._roughness[index])
        limit = 255 * threshold(lam) * self._noisiness(index)
        _look(self._frame, *layers, limit, view)
        if index == 1:
            _find_background(view, self._background)
            add_coded_texture(self._frame, *layers, limit, self._denoised, self._scratch)
            mirror(self._denoised)

    def scene(self) -> Scene:
        """Return the scene, once both cameras are prepared."""
        (visible, thermal), (first, second) = self._cameras, self._views
        layers = visible.image, visible.structure, thermal.image, thermal.structure, self._denoised
        lift = night_lift(first.soft, second.soft, self._background)
        noisiness = self._noisiness(0), self._noisiness(1)
        return Scene(*layers, first, second, self._background, lift, noisiness)
