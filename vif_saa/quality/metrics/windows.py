"""Means, variances and covariances of A, B and F in a sliding Gaussian window.

Sums run over differences from the window's centre. Unlike E[x^2] - E[x]^2 that is accurate in
float32, and it gives exactly 0 in a flat window.
"""

import functools

import cv2
import numpy as np

from vif_saa.jit import kernel

MEAN_A, MEAN_B, MEAN_F, VAR_A, VAR_B, VAR_F, COV_AF, COV_BF = range(8)


@functools.cache
def gaussian(size: int, sigma: float) -> np.ndarray:
    """Return `size` float32 taps that sum to 1."""
    return cv2.getGaussianKernel(size, sigma, cv2.CV_32F).ravel()


@kernel
def _add_rows(weight: float, first: np.ndarray, second: np.ndarray, total: np.ndarray) -> None:
    for x in range(total.size):
        total[x] += weight * (first[x] + second[x])


@kernel
def _add_taps(weight: float, centre: tuple, first: tuple, second: tuple, sums: np.ndarray) -> None:
    """Add two taps of equal weight, each given as the rows of A, B and F under it."""
    (a, b, f), (a1, b1, f1), (a2, b2, f2) = centre, first, second
    sum_f, sum_ff = sums[MEAN_F], sums[VAR_F]
    for x in range(f.size):
        df1, df2 = f1[x] - f[x], f2[x] - f[x]
        sum_f[x] += weight * (df1 + df2)
        sum_ff[x] += weight * (df1 * df1 + df2 * df2)
    for k, (s, s1, s2) in enumerate(((a, a1, a2), (b, b1, b2))):
        sum_s, sum_ss, sum_sf = sums[MEAN_A + k], sums[VAR_A + k], sums[COV_AF + k]
        for x in range(f.size):
            d1, d2, df1, df2 = s1[x] - s[x], s2[x] - s[x], f1[x] - f[x], f2[x] - f[x]
            sum_s[x] += weight * (d1 + d2)
            sum_ss[x] += weight * (d1 * d1 + d2 * d2)
            sum_sf[x] += weight * (d1 * df1 + d2 * df2)


@kernel
def _centralise(centre: tuple, sums: np.ndarray) -> None:
    """Turn sums about the centre into means, and into moments about those means."""
    for row, i, j in ((VAR_A, 0, 0), (VAR_B, 1, 1), (VAR_F, 2, 2), (COV_AF, 0, 2), (COV_BF, 1, 2)):
        moment, first, second = sums[row], sums[i], sums[j]
        for x in range(moment.size):
            moment[x] -= first[x] * second[x]
    for k in range(3):
        mean, level = sums[k], centre[k]
        for x in range(mean.size):
            mean[x] += level[x]


@kernel
def _rows(images: np.ndarray, y: int) -> tuple:
    return images[0, y], images[1, y], images[2, y]


@kernel
def _shifted(means: np.ndarray, start: int, length: int) -> tuple:
    end = start + length
    return means[0][start:end], means[1][start:end], means[2][start:end]


@kernel
def row_moments(
    images: np.ndarray, y: int, taps: np.ndarray, strips: np.ndarray, out: np.ndarray
) -> None:
    """Write to `out` (8, valid columns) the moments of the windows whose top row is `y`.

    `strips` (8, columns) receives those of the windows' columns. By the law of total covariance,
    a window's moment is the mean of its columns' moments plus the moment of their means.
    """
    last, radius, length = taps.size - 1, taps.size // 2, out.shape[1]
    strips.fill(0)
    centre = _rows(images, y + radius)
    for k in range(radius):
        _add_taps(taps[k], centre, _rows(images, y + k), _rows(images, y + last - k), strips)
    _centralise(centre, strips)

    out.fill(0)
    centre = _shifted(strips, radius, length)
    for k in range(radius):
        first, second = _shifted(strips, k, length), _shifted(strips, last - k, length)
        _add_taps(taps[k], centre, first, second, out)
    _centralise(centre, out)
    for row in range(VAR_A, 8):
        for k in range(radius + 1):
            weight = taps[k] if k < radius else taps[k] * np.float32(0.5)
            _add_rows(weight, strips[row][k:], strips[row][last - k :], out[row])
