"""Metrics of grey levels alone. All follow from the joint histograms of the three pairs."""

import math

import cv2
import numpy as np

from vif_saa.quality.metrics.triple import Triple, shared

LEVELS = np.arange(256.0)
MAX_PSNR = 100.0


def _joint(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    counts = cv2.calcHist([x, y], [0, 1], None, [256, 256], [0, 256, 0, 256])
    return counts.astype(np.float64) / x.size


@shared
def _with_fused(triple: Triple) -> list[np.ndarray]:
    """Return p(A, F) and p(B, F)."""
    return [_joint(source, triple.f) for source in (triple.a, triple.b)]


def _nats(p: np.ndarray) -> float:
    p = p[p > 0]
    return max(0.0, -float((p * np.log(p)).sum()))


@shared
def _information(triple: Triple) -> list[tuple[float, float]]:
    """Return I(X; F) and H(X) + H(F) for each source.

    The toolkits stretch first. That only renames 8-bit levels, which changes no entropy.
    """
    apart = [_nats(p.sum(axis=0)) + _nats(p.sum(axis=1)) for p in _with_fused(triple)]
    return [(max(0.0, h - _nats(p)), h) for h, p in zip(apart, _with_fused(triple), strict=True)]


@shared
def _covariance(triple: Triple) -> np.ndarray:
    """Return the 3x3 covariance of A, B and F."""
    matrix = np.zeros((3, 3))
    joints = [*_with_fused(triple), _joint(triple.a, triple.b)]
    for (x, y), p in zip([(0, 2), (1, 2), (0, 1)], joints, strict=True):
        px, py = p.sum(axis=1), p.sum(axis=0)
        dx, dy = LEVELS - px @ LEVELS, LEVELS - py @ LEVELS
        matrix[x, x], matrix[y, y] = px @ dx**2, py @ dy**2
        matrix[x, y] = matrix[y, x] = np.einsum("i,ij,j", dx, p, dy)
    return matrix


_A, _B, _F = np.eye(3)


def _correlation(triple: Triple, x: np.ndarray, y: np.ndarray) -> float:
    """Correlate two linear combinations of A, B and F; 0 if either is flat."""
    matrix = _covariance(triple)
    var_x, var_y = x @ matrix @ x, y @ matrix @ y
    return x @ matrix @ y / math.sqrt(var_x * var_y) if min(var_x, var_y) > 1e-9 else 0.0


@shared
def _squared_errors(triple: Triple) -> np.ndarray:
    squares = np.subtract.outer(LEVELS, LEVELS) ** 2
    return np.array([(p * squares).sum() for p in _with_fused(triple)])


def _decibels(error: float) -> float:
    return min(MAX_PSNR, 10 * math.log10(255**2 / error)) if error else MAX_PSNR


def en(triple: Triple) -> float:
    """Entropy of the fused image, in bits."""
    return _nats(_with_fused(triple)[0].sum(axis=0)) / math.log(2)


def mi(triple: Triple) -> float:
    """Mutual information with the two sources, in nats."""
    return sum(information for information, _ in _information(triple))


def q_mi(triple: Triple) -> float:
    """Normalised mutual information with the two sources (Hossny)."""
    return sum(2 * information / h for information, h in _information(triple) if h > 1e-12)


def psnr(triple: Triple) -> float:
    """Peak signal-to-noise ratio against both sources, in dB."""
    return _decibels(_squared_errors(triple).mean())


def psnr_vifb(triple: Triple) -> float:
    """PSNR with the misplaced root of the VIFB toolkit."""
    return _decibels(np.sqrt(_squared_errors(triple) / triple.f.size).mean())


def sd(triple: Triple) -> float:
    """Standard deviation of the fused image."""
    return math.sqrt(_covariance(triple)[2, 2])


def cc(triple: Triple) -> float:
    """Mean correlation with the two sources."""
    return (_correlation(triple, _A, _F) + _correlation(triple, _B, _F)) / 2


def scd(triple: Triple) -> float:
    """Sum of the correlations of differences."""
    return _correlation(triple, _F - _B, _A) + _correlation(triple, _F - _A, _B)
