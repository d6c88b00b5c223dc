"""Fit a calibration to point pairs, some of which are wrong."""

from dataclasses import dataclass

import numpy as np

from vif_saa.cameras.calibration import MAX_BEND, Calibration
from vif_saa.cameras.lens import transform

# What is plausible before any point is seen, as standard deviations in half diagonals. Scale, turn
# and shift are free; stretch, shear, tilt and bend stay near zero unless the points demand them.
_PRIOR = np.array([1e3, 1e3, 1e3, 1e3, 0.01, 0.005, 0.02, 0.02, 0.04])


@dataclass(frozen=True)
class Points:
    """(n, 2) pixels of the same things in both cameras, and an (n, 2, 2) weight on each error."""

    visible: np.ndarray
    infrared: np.ndarray
    weights: np.ndarray
    frames: np.ndarray  # the pair of pictures that each comes from

    def __len__(self) -> int:
        return len(self.visible)

    def __getitem__(self, chosen: np.ndarray) -> "Points":
        return Points(
            self.visible[chosen], self.infrared[chosen], self.weights[chosen], self.frames[chosen]
        )

    def errors(self, calibration: Calibration) -> np.ndarray:
        """Return how far `calibration` misses each pair, in thermal pixels."""
        return np.hypot(*(calibration.to_infrared(self.visible) - self.infrared).T)


def fit(points: Points, start: Calibration, tolerance: float, noise: float) -> Calibration:
    """Refine `start` by reweighted Gauss-Newton steps.

    Pairs that miss by well over `tolerance` count for little, and `noise` is what a pair's error
    is taken to be when it is weighed against the prior. Both are in thermal pixels.
    """
    visible, infrared = start.visible, start.infrared
    radius = np.hypot(*infrared.size) / 2
    to_unit = np.diag([1 / radius, 1 / radius, 1])
    to_unit[:2, 2] = (1 - np.array(infrared.size)) / 2 / radius
    target = transform(to_unit, infrared.undistort(points.infrared))
    # Work between the thermal view and the visible one brought onto it by a similarity, so that
    # the parameters are small and mean the same for every rig.
    base = _nearest_similarity(to_unit @ start.homography)
    x, y = transform(base, visible.undistort(points.visible)).T
    r2 = np.sum(target**2, axis=1, keepdims=True)
    m = to_unit @ start.homography @ np.linalg.inv(base)
    m /= m[2, 2]
    p = (
        np.array(
            [
                m[0, 0] + m[1, 1],
                m[1, 0] - m[0, 1],
                0,
                0,
                m[0, 0] - m[1, 1],
                m[1, 0] + m[0, 1],
                0,
                0,
                0,
            ]
        )
        / 2
    )
    p[[2, 3, 6, 7, 8]] = m[0, 2], m[1, 2], m[2, 0], m[2, 1], start.bend
    prior = noise / radius / _PRIOR
    if visible.known and infrared.known:
        prior[8] *= 1e4  # both distortions are known
    source, one = np.column_stack([x, y]), np.ones_like(x)
    for _ in range(12):
        mapped, straight = transform(_matrix(p), source), target / (1 + p[8] * r2)
        u, v = mapped.T
        jacobian = (
            np.array(
                [
                    [x, -y, one, 0 * x, x, y, -u * x, -u * y, 0 * x],
                    [y, x, 0 * x, one, -y, x, -v * x, -v * y, 0 * x],
                ]
            ).transpose(2, 0, 1)
            / (1 + p[6] * x + p[7] * y)[:, None, None]
        )
        jacobian[:, :, 8] = straight * r2 / (1 + p[8] * r2)
        error = points.weights @ (mapped - straight)[..., None]
        trust = 1 / (1 + np.sum(error**2, axis=1, keepdims=True) * (radius / tolerance) ** 2)
        rows = np.vstack([(trust * points.weights @ jacobian).reshape(-1, 9), np.diag(prior)])
        p -= np.linalg.lstsq(rows, np.append(trust * error, prior * p), rcond=None)[0]
        p[8] = np.clip(p[8], -MAX_BEND, MAX_BEND)
    homography = np.linalg.inv(to_unit) @ _matrix(p) @ base
    return Calibration(visible, infrared, homography, round(float(p[8]), 6))


def _matrix(p: np.ndarray) -> np.ndarray:
    scale, turn, right, down, stretch, shear, tilt_x, tilt_y = p[:8]
    return np.array(
        [
            [scale + stretch, shear - turn, right],
            [shear + turn, scale - stretch, down],
            [tilt_x, tilt_y, 1],
        ]
    )


def similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the scale, turn and shift that best take the (n, 2) `source` to `target`."""
    z, w = source @ [1, 1j], target @ [1, 1j]
    a, b = np.linalg.lstsq(np.column_stack([z, np.ones_like(z)]), w, rcond=None)[0]
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag], [0, 0, 1]])


def _nearest_similarity(homography: np.ndarray) -> np.ndarray:
    around = np.array([[0.2, 0], [-0.2, 0], [0, 0.2], [0, -0.2]])
    return similarity(transform(np.linalg.inv(homography), around), around)
