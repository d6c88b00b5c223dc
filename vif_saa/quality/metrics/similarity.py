"""Metrics built on structural similarity: SSIM, Q_S and Q_C."""

import numpy as np

from vif_saa.jit import helper, kernel
from vif_saa.quality.metrics.arithmetic import HALF, ONE, TWO, ZERO, f32
from vif_saa.quality.metrics.triple import Triple, at_least, planes, shared
from vif_saa.quality.metrics.windows import (
    COV_AF,
    COV_BF,
    MEAN_A,
    MEAN_F,
    VAR_A,
    VAR_B,
    VAR_F,
    gaussian,
    row_moments,
)


@helper
def _ssim(m: np.ndarray, source: int, x: int, c1: f32, c2: f32) -> f32:
    mean_x, mean_f = m[MEAN_A + source, x], m[MEAN_F, x]
    light = (TWO * mean_x * mean_f + c1) / (mean_x * mean_x + mean_f * mean_f + c1)
    return light * (TWO * m[COV_AF + source, x] + c2) / (m[VAR_A + source, x] + m[VAR_F, x] + c2)


@helper
def _share(a: f32, b: f32) -> f32:
    """Return a / (a + b) within 0..1, and a half where that is undefined."""
    return HALF if a + b == ZERO else min(max(a / (a + b), ZERO), ONE)


@kernel
def _similarities(images: np.ndarray, taps: np.ndarray, c1: f32, c2: f32) -> np.ndarray:
    """Return the mean of the sources' SSIM maps: added, mixed by variance, and by covariance."""
    rows, columns = images.shape[1] - taps.size + 1, images.shape[2] - taps.size + 1
    strips, m = np.empty((8, images.shape[2]), f32), np.empty((8, columns), f32)
    sums = np.zeros((3, columns))
    for y in range(rows):
        row_moments(images, y, taps, strips, m)
        for x in range(columns):
            a, b = _ssim(m, 0, x, c1, c2), _ssim(m, 1, x, c1, c2)
            sums[0, x] += a + b
            sums[1, x] += b + (a - b) * _share(m[VAR_A, x], m[VAR_B, x])
            sums[2, x] += b + (a - b) * _share(m[COV_AF, x], m[COV_BF, x])
    return sums.sum(axis=1) / (rows * columns)


@shared
def _standard(triple: Triple) -> np.ndarray:
    return _similarities(at_least(planes(triple), 11), gaussian(11, 1.5), f32(6.5025), f32(58.5225))


def ssim(triple: Triple) -> float:
    """Structural similarity to the two sources, added."""
    return _standard(triple)[0]


def q_s(triple: Triple) -> float:
    """Structural similarity, weighted by each source's local variance (Piella)."""
    return _standard(triple)[1]


def q_c(triple: Triple) -> float:
    """Structural similarity, weighted by each source's covariance with the result (Cvejic)."""
    return _similarities(at_least(planes(triple), 7), gaussian(7, 1.5), f32(2e-16), f32(2e-16))[2]
