"""From the decoded frames of two cameras to two 8-bit pictures on one grid."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from vif_saa.cameras.calibration import Calibration, read_calibration
from vif_saa.cameras.conditioning import TelemetryCrop, VisibleDepth
from vif_saa.cameras.gain import ThermalGain
from vif_saa.cameras.lens import Lens, Size, same_shape, scaling, transform
from vif_saa.cameras.warp import Warp, fade_out, resize
from vif_saa.colour import as_bgr
from vif_saa.errors import InputError
from vif_saa.limits import MAX_SIDE, MIN_SIDE
from vif_saa.settings.cameras import CameraSettings
from vif_saa.settings.schema import Settings

CAMERAS = ("visible", "infrared")


@dataclass(frozen=True)
class Registered:
    """The frames on the output grid, None where none was given. They may be the inputs themselves.

    `alignment` is what the registration rests on:

    - `calibration`: the calibration file.
    - `camera_info`: both cameras' CameraInfo and the rotation parameters.
    - `assumed`: the pictures have one shape, or `assume_aligned` is set.
    - `unaligned`: nothing. One picture is centred in the other, and `problem` says what to do.
    """

    visible: np.ndarray | None  # grey or BGR
    infrared: np.ndarray | None  # grey, white-hot
    grid: Lens  # the CameraInfo fields of the output
    alignment: str
    problem: str  # one line with cause and fix, or empty
    overlap: np.ndarray | None  # True where both cameras see; None if that is everywhere
    _handover: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None  # picture, and two weights

    @property
    def aligned(self) -> bool:
        return self.alignment != "unaligned"

    def compose(self, fused: np.ndarray) -> np.ndarray:
        """Return `fused` with the grid's own camera, unchanged, away from the overlap."""
        if self._handover is None:
            return fused
        alone, weight, rest = self._handover
        if alone.ndim < fused.ndim:
            alone = as_bgr(alone)
        return cv2.blendLinear(fused, alone, weight, rest)


@dataclass(frozen=True)
class _Plan:
    grid: Lens
    place: dict[str, Callable[[np.ndarray], np.ndarray]]
    alignment: str = "assumed"
    problem: str = ""
    overlap: np.ndarray | None = None
    weights: tuple[np.ndarray, np.ndarray] | None = None


class Registration:
    """The telemetry crop, thermal gain and warp of one pair of cameras.

    `settings` may be any group that inherits CameraSettings. A bad calibration file raises
    InputError here; one that does not fit the frames gives `unaligned` results.
    """

    def __init__(self, settings: CameraSettings | None = None) -> None:
        self._settings = _own(settings or CameraSettings())
        path = self._settings.calibration
        self._calibration = read_calibration(path) if path else None
        self._crop = TelemetryCrop(self._settings.telemetry_top, self._settings.telemetry_bottom)
        self._gain = ThermalGain(self._settings.black_hot)
        self._depth = VisibleDepth()
        self._sizes: dict[str, Size] = {}
        self._lenses: dict[str, Lens | None] = dict.fromkeys(CAMERAS)
        self._plans: dict[object, _Plan] = {}

    def tune(self, settings: CameraSettings) -> None:
        """Take over the parameters that may change while running."""
        self._settings = _own(settings)
        if self._gain.black_hot != settings.black_hot:
            self._gain = ThermalGain(settings.black_hot)

    def reset(self) -> None:
        """Forget the brightness of past frames. The grid stays."""
        self._gain.reset()
        self._depth = VisibleDepth()

    def set_camera_info(self, camera: str, message: Any) -> None:
        """Note the CameraInfo of "visible" or "infrared". One without a calibration is ignored."""
        self._lenses[camera] = Lens.from_message(message)

    def condition(
        self, visible: np.ndarray | None, infrared: np.ndarray | None
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Return decoded frames as 8-bit pictures, each still in its own camera's geometry."""
        if visible is not None:
            visible = self._depth.apply(visible)
            self._sizes["visible"] = visible.shape[1], visible.shape[0]
        if infrared is not None:
            infrared = self._gain.apply(self._crop.apply(infrared, self._sizes.get("visible")))
            self._sizes["infrared"] = infrared.shape[1], infrared.shape[0]
        return visible, infrared

    def apply(self, visible: np.ndarray | None, infrared: np.ndarray | None) -> Registered:
        """Register frames as `decode` or `read_image` gives them; either may be None.

        The grid follows the last size seen of each camera, so it stays when a camera stops.
        """
        frames = dict(zip(CAMERAS, self.condition(visible, infrared), strict=True))
        if not self._sizes:
            raise InputError("there is no frame to register; give at least one")
        key = self._settings, self._crop.top, *map(self._sizes.get, CAMERAS), *self._lenses.values()
        if key not in self._plans:
            self._plans = {key: self._plan()}
        plan = self._plans[key]
        visible, infrared = (
            None if frame is None else plan.place[camera](frame) for camera, frame in frames.items()
        )
        alone = visible if self._settings.grid == "visible" else infrared
        handover = (alone, *plan.weights) if plan.weights and alone is not None else None
        return Registered(
            visible, infrared, plan.grid, plan.alignment, plan.problem, plan.overlap, handover
        )

    def lens(self, camera: str) -> Lens | None:
        """Return what is known of a camera's conditioned picture; None if not even its size."""
        filed: Lens | None = getattr(self._calibration, camera, None)
        told, size = self._lenses[camera], self._sizes.get(camera)
        top, rows = self._crop.top, self._crop.top + self._crop.bottom
        if told and camera == "infrared" and size and told.size == (size[0], size[1] + rows):
            told = told.cropped(0, top, size)
        size = size or (filed.size if filed else told.size if told else None)
        if size is None:
            return None
        for lens in (filed, told):
            if lens and lens.known and same_shape(lens.size, size):
                return lens.resized(size)
        return Lens(*size)

    def _plan(self) -> _Plan:
        visible, infrared = map(self.lens, CAMERAS)
        lenses = {"visible": visible or infrared, "infrared": infrared or visible}
        reference = lenses[self._settings.grid]
        assert reference is not None
        width = self._settings.output_width or reference.width
        height = round(reference.height * width / reference.width)
        grid = reference.resized(
            (min(max(width, MIN_SIDE), MAX_SIDE), min(max(height, MIN_SIDE), MAX_SIDE))
        )
        place: dict[str, Callable[[np.ndarray], np.ndarray]]
        place = dict.fromkeys(CAMERAS, functools.partial(resize, size=grid.size))
        if visible is None or infrared is None:
            return _Plan(grid, place)

        calibration, alignment, problem = self._align(visible, infrared)
        if calibration is None:
            return _Plan(grid, place, alignment, problem)
        other, source, move = "infrared", infrared, calibration.to_infrared
        if self._settings.grid == "infrared":
            other, source, move = "visible", visible, calibration.to_visible
        to_reference = scaling(grid.size, reference.size)
        warp = Warp(lambda pixels: move(transform(to_reference, pixels)), source.size, grid.size)
        place[other] = warp.apply
        if warp.covered.all():
            return _Plan(grid, place, alignment, problem)
        weight = fade_out(warp.covered)
        # A sliver without the other camera is not worth a pass over the picture.
        weights = (weight, 1 - weight) if weight.min() < 0.9 else None
        return _Plan(grid, place, alignment, problem, warp.covered, weights)

    def _align(self, visible: Lens, infrared: Lens) -> tuple[Calibration | None, str, str]:
        """Return the best calibration there is (None to scale only), its kind, and any problem."""
        settings = self._settings
        angles = settings.infrared_yaw, settings.infrared_pitch, settings.infrared_roll
        if self._calibration:
            try:
                return self._calibration.resized(visible.size, infrared.size), "calibration", ""
            except InputError as error:
                problem = str(error)
        elif settings.assume_aligned:
            return None, "assumed", ""
        elif visible.known and infrared.known:
            calibration = Calibration.from_rotation(visible, infrared, *angles)
            if visible == infrared and not any(angles):
                return None, "camera_info", ""
            if calibration.overlap():
                return calibration, "camera_info", ""
            problem = "the views do not overlap; check CameraInfo, infrared_yaw and infrared_pitch"
        elif any(angles):
            problem = (
                "the rotation needs valid CameraInfo from both cameras; publish it or calibrate"
            )
        elif same_shape(visible.size, infrared.size):
            return None, "assumed", ""
        else:
            problem = (
                f"the visible image is {visible.width}x{visible.height} and the thermal "
                f"{infrared.width}x{infrared.height}, with no calibration; run vif-saa calibrate"
            )
        return _centred(visible.size, infrared.size, settings.grid), "unaligned", problem


def _own(settings: Settings) -> CameraSettings:
    return CameraSettings(**settings.values(CameraSettings))


def _centred(visible: Size, infrared: Size, grid: str) -> Calibration:
    """Fit the whole of one picture, unstretched, in the middle of the grid's."""
    ratios = infrared[0] / visible[0], infrared[1] / visible[1]
    scale = max(ratios) if grid == "visible" else min(ratios)
    x, y = (np.array(infrared) - 1 - scale * (np.array(visible) - 1)) / 2
    return Calibration(
        Lens(*visible), Lens(*infrared), np.array([[scale, 0, x], [0, scale, y], [0, 0, 1]])
    )
