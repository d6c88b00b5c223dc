"""How the pixels of the two cameras correspond, and the file that stores it."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from vif_saa.cameras.lens import Lens, Size, same_shape, scaling, transform
from vif_saa.errors import InputError
from vif_saa.limits import check_size
from vif_saa.settings.files import Section, read_yaml

VERSION = 1
MAX_BEND = 0.5
_ANGLES = ("yaw", "pitch", "roll")


@dataclass(frozen=True, eq=False)
class Calibration:
    """Two lenses, and the homography from undistorted visible to undistorted thermal pixels.

    `bend` is a radial term for lenses of unknown distortion: a thermal point at radius r from the
    centre, in half diagonals, would lie at r / (1 + bend r^2) in the visible camera's geometry.
    """

    visible: Lens
    infrared: Lens
    homography: np.ndarray
    bend: float = 0.0

    @classmethod
    def from_rotation(
        cls, visible: Lens, infrared: Lens, yaw: float, pitch: float, roll: float
    ) -> "Calibration":
        """Calibrate for distant scenes: the thermal camera is turned right, up, then clockwise."""
        pose = np.eye(3)
        for axis, degrees in ((1, yaw), (0, pitch), (2, roll)):  # optical: x right, y down, z ahead
            pose = pose @ cv2.Rodrigues(np.eye(3)[axis] * math.radians(degrees))[0]
        return cls(visible, infrared, infrared.matrix @ pose.T @ np.linalg.inv(visible.matrix))

    def resized(self, visible: Size, infrared: Size) -> "Calibration":
        """Return the calibration of the same views at other resolutions."""
        for name, lens, size in (
            ("visible", self.visible, visible),
            ("thermal", self.infrared, infrared),
        ):
            if not same_shape(lens.size, size):
                raise InputError(
                    f"the {name} image is {size[0]}x{size[1]} but was calibrated at "
                    f"{lens.width}x{lens.height}; set the camera to that shape, or calibrate again"
                )
        homography = (
            scaling(self.infrared.size, infrared)
            @ self.homography
            @ scaling(visible, self.visible.size)
        )
        return Calibration(
            self.visible.resized(visible), self.infrared.resized(infrared), homography, self.bend
        )

    def _radial(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return thermal points about the centre, and their squared radius in half diagonals."""
        centred = points - (np.array(self.infrared.size) - 1) / 2
        return centred, 4 * np.sum(centred**2, 1, keepdims=True) / np.sum(
            np.square(self.infrared.size)
        )

    def to_infrared(self, pixels: np.ndarray) -> np.ndarray:
        """Return the thermal pixels that show what the (n, 2) visible `pixels` show."""
        points = transform(self.homography, self.visible.undistort(pixels))
        if self.bend:
            centred, r2 = self._radial(points)
            points = points + centred * (
                2 / (1 + np.sqrt(np.maximum(1 - 4 * self.bend * r2, 0))) - 1
            )
        return self.infrared.distort(points)

    def to_visible(self, pixels: np.ndarray) -> np.ndarray:
        """Invert `to_infrared`."""
        points = self.infrared.undistort(pixels)
        if self.bend:
            centred, r2 = self._radial(points)
            points = points + centred * (1 / np.maximum(1 + self.bend * r2, 0.1) - 1)
        return self.visible.distort(transform(np.linalg.inv(self.homography), points))

    def overlap(self) -> float:
        """Return the share of the narrower view that the other camera sees too."""
        lattice = (np.mgrid[:24, :24].reshape(2, -1).T + 0.5) / 24
        return max(
            float(
                np.mean(np.all(np.abs(move(lattice * own.size) / other.size - 0.5) < 0.5, axis=1))
            )
            for move, own, other in (
                (self.to_infrared, self.visible, self.infrared),
                (self.to_visible, self.infrared, self.visible),
            )
        )

    def to_yaml(self) -> str:
        """Return the text of a calibration file."""
        lines = [f"version: {VERSION}"]
        for name, lens in (("visible", self.visible), ("infrared", self.infrared)):
            lines += [f"{name}:", f"  width: {lens.width}", f"  height: {lens.height}"]
            if lens.known:
                lines += [
                    f"  camera_matrix: {list(lens.k)}",
                    f"  distortion_model: {lens.distortion_model}",
                    f"  distortion_coefficients: {list(lens.d)}",
                ]
        lines += ["homography:  # from visible to thermal pixels"]
        lines += [f"  - [{', '.join(f'{value:.9e}' for value in row)}]" for row in self.homography]
        return "\n".join([*lines, f"bend: {self.bend:.6f}", ""])


def _numbers(section: Section, key: str, count: int | None) -> np.ndarray:
    """Read a number, a list, a list of rows, or ROS camera_calibration's rows, cols and data."""
    value = section[key]
    if isinstance(value, Section):
        value = value.get("data")
    rows = value if isinstance(value, list) else [value]
    items = [item for row in rows[:32] for item in (row[:32] if isinstance(row, list) else [row])]
    for item in items:
        if type(item) not in (int, float) or not abs(item) < 1e15:
            shown = "a list" if isinstance(item, list | dict) else repr(item)
            raise section.error(
                key, f"{key} holds {shown}; write unquoted numbers such as 1.5 or 1e-3"
            )
    if count is not None and len(items) != count:
        raise section.error(
            key, f"{key} has {len(items)} numbers; it needs {count}, with a point for decimals"
        )
    return np.array(items, float)


def _section(parent: Section, key: str) -> Section:
    section = parent[key]
    if not isinstance(section, Section):
        raise parent.error(key, f"{key} must hold indented 'name: value' lines")
    return section


def _read_lens(section: Section) -> Lens:
    intrinsics = ("camera_matrix", "distortion_model", "distortion_coefficients")
    unused = ("camera_name", "rectification_matrix", "projection_matrix")
    # A file of ROS camera_calibration can be pasted in, with its own names for the size.
    sides = ("image_width", "image_height") if "image_width" in section else ("width", "height")
    section.check_keys(sides, intrinsics + unused)
    width, height = (round(_numbers(section, side, 1)[0]) for side in sides)
    with section.at(sides[0]):
        check_size("the image", width, height)
    if not any(key in section for key in intrinsics):
        return Lens(width, height)
    section.check_keys([*sides, "camera_matrix"], intrinsics + unused)
    k = _numbers(section, "camera_matrix", 9)
    d = _numbers(section, intrinsics[2], None) if intrinsics[2] in section else ()
    with section.at("camera_matrix"):
        Lens.calibrated((width, height), k)
    with section.at(intrinsics[2]):
        return Lens.calibrated((width, height), k, d, str(section.get("distortion_model") or ""))


def read_calibration(path: str | Path) -> Calibration:
    """Read a calibration file, or raise InputError with the line at fault."""
    file = read_yaml(path)
    file.check_version("version", VERSION)
    file.check_keys(["version", "visible", "infrared"], ["homography", "bend", "rotation"])
    visible, infrared = (_read_lens(_section(file, name)) for name in ("visible", "infrared"))
    if ("homography" in file) == ("rotation" in file):
        raise file.error("rotation", "give either homography or rotation")
    if "rotation" in file:
        key, rotation = "rotation", _section(file, "rotation")
        rotation.check_keys([], _ANGLES)
        if not (visible.known and infrared.known):
            raise file.error(key, "rotation needs a camera_matrix for both cameras; add them")
        angles = (_numbers(rotation, name, 1)[0] if name in rotation else 0.0 for name in _ANGLES)
        homography = Calibration.from_rotation(visible, infrared, *angles).homography
    else:
        key, homography = "homography", _numbers(file, "homography", 9).reshape(3, 3)
        # Any multiple is the same homography; `transform` wants a positive depth.
        depth = homography[2] @ [visible.width / 2, visible.height / 2, 1]
        if not depth or np.linalg.matrix_rank(homography) < 3:
            raise file.error(key, "homography cannot be inverted; run vif-saa calibrate again")
        homography = homography / depth
    bend = float(_numbers(file, "bend", 1)[0]) if "bend" in file else 0.0
    if abs(bend) > MAX_BEND:
        raise file.error("bend", f"bend is {bend:g}; it must be from {-MAX_BEND} to {MAX_BEND}")
    calibration = Calibration(visible, infrared, homography, bend)
    if not calibration.overlap():
        raise file.error(key, f"with this {key} the two views do not overlap; check it")
    return calibration
