"""One camera's geometry: the fields of CameraInfo, and the passage between pixels and rays."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from vif_saa.errors import InputError

Size = tuple[int, int]  # width, height
_COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 200, 1e-6)


def same_shape(one: Size, other: Size) -> bool:
    """Tell whether one size is the other scaled, within a pixel of the smaller."""
    return abs(one[0] * other[1] - one[1] * other[0]) <= max(one[0], other[0])


def scaling(source: Size, target: Size) -> np.ndarray:
    """Return the matrix that takes a pixel of an image to its place in the resized image."""
    x, y = target[0] / source[0], target[1] / source[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 3x3 matrix to (n, 2) points. Points behind the camera land far outside any image."""
    mapped = points @ matrix[:, :2].T + matrix[:, 2]
    behind = mapped[:, 2:] < 1e-9
    return np.where(behind, 1e6, mapped[:, :2] / np.where(behind, 1, mapped[:, 2:]))


def border(size: Size, count: int) -> np.ndarray:
    """Return `count` points along each edge of an image, clockwise from its top left."""
    right, bottom = size[0] - 1, size[1] - 1
    steps = np.arange(4 * count) / count
    x = np.interp(steps, range(5), [0, right, right, 0, 0])
    return np.column_stack([x, np.interp(steps, range(5), [0, 0, bottom, bottom, 0])])


@dataclass(frozen=True)
class Lens:
    """The fields of sensor_msgs CameraInfo. A `k` of zeros means uncalibrated, as it does there."""

    width: int
    height: int
    distortion_model: str = ""
    d: tuple[float, ...] = ()
    k: tuple[float, ...] = (0.0,) * 9
    r: tuple[float, ...] = (0.0,) * 9
    p: tuple[float, ...] = (0.0,) * 12

    @classmethod
    def calibrated(cls, size: Size, k: Any, d: Any = (), model: str = "") -> "Lens":
        """Make a lens from a camera matrix and distortion coefficients, or raise InputError."""
        matrix, d = np.array(k, float).reshape(3, 3), _floats(d)
        if not (np.isfinite([*matrix.flat, *d]).all() and min(matrix[0, 0], matrix[1, 1]) > 0):
            raise InputError("the camera matrix needs positive focal lengths; calibrate the camera")
        if matrix[1, 0] or matrix[2, 0] or matrix[2, 1]:
            raise InputError("the camera matrix must be [fx, 0, cx, 0, fy, cy, 0, 0, 1]")
        matrix[2, 2] = 1
        model = {"fisheye": "equidistant"}.get(model, model)
        if model in ("", "plumb_bob") or not (any(d) or model == "equidistant"):
            model, d = (
                ("rational_polynomial", d)
                if len(d) > 5
                else ("plumb_bob", (*d, *[0.0] * (5 - len(d))))
            )
        if len(d) not in _COEFFICIENTS.get(model, ()):
            raise InputError(
                f"the distortion model {model!r} with {len(d)} coefficients is unknown; "
                "use plumb_bob (5), rational_polynomial (8) or equidistant (4)"
            )
        projection = np.column_stack([matrix, np.zeros(3)])
        return cls(*size, model, d, _floats(matrix), _floats(np.eye(3)), _floats(projection))

    @classmethod
    def from_message(cls, message: Any) -> "Lens | None":
        """Read a ROS 1 or ROS 2 CameraInfo, with binning and region; None if it is invalid."""
        d, k, r, p = (
            _floats(getattr(message, name if hasattr(message, name) else name.upper()))
            for name in "dkrp"
        )
        size = int(message.width), int(message.height)
        try:
            lens = cls.calibrated(size, k, d, message.distortion_model)
        except InputError:
            return None
        # Some drivers fill in the identity matrix where there is no calibration.
        if min(size) < 1 or min(k[0], k[4]) < 0.05 * size[0]:
            return None
        if r[8] and p[0] and all(map(math.isfinite, r + p)):
            lens = dataclasses.replace(lens, r=r, p=p)
        roi = message.roi
        if roi.width and roi.height:
            lens = lens.cropped(roi.x_offset, roi.y_offset, (int(roi.width), int(roi.height)))
        x, y = max(1, int(message.binning_x)), max(1, int(message.binning_y))
        return lens.resized((max(1, lens.width // x), max(1, lens.height // y)))

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def known(self) -> bool:
        """Whether the camera matrix is known."""
        return self.k[0] > 0

    @property
    def matrix(self) -> np.ndarray:
        return np.reshape(self.k, (3, 3))

    def _moved(self, move: np.ndarray, size: Size) -> "Lens":
        k, p = _floats(move @ self.matrix), _floats(move @ np.reshape(self.p, (3, 4)))
        return dataclasses.replace(self, width=size[0], height=size[1], k=k, p=p)

    def resized(self, size: Size) -> "Lens":
        """Return the lens of the image scaled to `size`."""
        return self._moved(scaling(self.size, size), size)

    def cropped(self, left: int, top: int, size: Size) -> "Lens":
        """Return the lens of a part of the image."""
        return self._moved(np.array([[1, 0, -float(left)], [0, 1, -float(top)], [0, 0, 1]]), size)

    @property
    def _straight(self) -> bool:
        return not any(self.d) and self.distortion_model != "equidistant"

    def undistort(self, pixels: np.ndarray) -> np.ndarray:
        """Return where (n, 2) pixels would lie without distortion."""
        if self._straight:
            return pixels
        points, k, d = pixels.reshape(-1, 1, 2).astype(float), self.matrix, np.array(self.d)
        if self.distortion_model == "equidistant":
            return cv2.fisheye.undistortPoints(points, k, d, P=k).reshape(-1, 2)
        solve: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # merged in OpenCV 5
        return solve(points, k, d, R=np.eye(3), P=k, criteria=_UNTIL_EXACT).reshape(-1, 2)

    def distort(self, pixels: np.ndarray) -> np.ndarray:
        """Invert `undistort`. Beyond the image, where the polynomial folds back, go straight on."""
        if self._straight:
            return pixels
        k, d = self.matrix, np.array(self.d)
        rays = transform(np.linalg.inv(k), pixels)
        excess = np.maximum(1, np.hypot(*rays.T) / self._widest_ray())[:, None]
        return (self._project(rays / excess, d) - k[:2, 2]) * excess + k[:2, 2]

    def _project(self, rays: np.ndarray, d: np.ndarray) -> np.ndarray:
        if self.distortion_model == "equidistant":
            return cv2.fisheye.distortPoints(rays[:, None], self.matrix, d).reshape(-1, 2)
        points, still = np.column_stack([rays, np.ones(len(rays))]), np.zeros(3)
        return cv2.projectPoints(points, still, still, self.matrix, d)[0].reshape(-1, 2)

    def _widest_ray(self) -> float:
        """Return the tangent at which a ray leaves the image's corners, or the model turns back."""
        tangents = np.tan(np.radians(np.linspace(0.1, 89, 900)))
        rays = np.column_stack([tangents, np.zeros_like(tangents)])
        radii = self._project(rays, np.array(self.d))[:, 0] - self.k[2]
        corner = np.hypot(*(border(self.size, 1) - self.matrix[:2, 2]).T).max()
        stop = np.append((radii[:-1] > 1.05 * corner) | (np.diff(radii) <= 0), True)
        return float(tangents[stop.argmax()])


def _floats(values: Any) -> tuple[float, ...]:
    return tuple(np.asarray(values, float).ravel().tolist())
