"""Q_VIFF, the visual information fidelity for fusion (Han, Cai, Cao and Xu 2013)."""

import numpy as np

from vif_saa.jit import helper, kernel
from vif_saa.quality.metrics.arithmetic import ZERO, f32
from vif_saa.quality.metrics.triple import Triple, at_least, planes
from vif_saa.quality.metrics.windows import (
    COV_AF,
    COV_BF,
    VAR_A,
    VAR_B,
    VAR_F,
    gaussian,
    row_moments,
)

SCALES = ((17, 1 / 2.15), (9, 0.0), (5, 0.15 / 2.15), (3, 1 / 2.15))  # window, weight
NOISE = f32(0.005 * 255**2)
FLAT = f32(1e-10)


@helper
def _gain(var_x: f32, var_f: f32, cov: f32) -> f32:
    return ZERO if min(var_x, var_f) < FLAT else max(cov / (var_x + FLAT), ZERO)


@kernel
def _information(snr: np.ndarray) -> float:
    """Return the sum of log10(1 + snr). No term exceeds 52, so 128 share one logarithm."""
    total = 0.0
    for start in range(0, snr.size, 128):
        product = 1.0
        for value in snr[start : start + 128]:
            product *= 1.0 + value
        total += np.log10(product)
    return total


@kernel
def _fidelity(images: np.ndarray, taps: np.ndarray) -> float:
    """Return sum(VID) / sum(VIND) at one scale."""
    rows, columns = images.shape[1] - taps.size + 1, images.shape[2] - taps.size + 1
    strips, m = np.empty((8, images.shape[2]), f32), np.empty((8, columns), f32)
    distorted, clean = np.empty(columns, f32), np.empty(columns, f32)
    vid = vind = 1e-7 * rows * columns
    for y in range(rows):
        row_moments(images, y, taps, strips, m)
        for x in range(columns):
            var_a, var_b, var_f = m[VAR_A, x], m[VAR_B, x], m[VAR_F, x]
            g_a, g_b = _gain(var_a, var_f, m[COV_AF, x]), _gain(var_b, var_f, m[COV_BF, x])
            g, var_x = min(g_a, g_b), var_a if g_a < g_b else var_b
            signal = g * g * var_x
            distorted[x] = signal / (max(var_f - signal, ZERO) + NOISE)
            clean[x] = var_x / NOISE
        vid += _information(distorted)
        vind += _information(clean)
    return vid / vind


@kernel
def _halve(images: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Filter, and keep every other sample of the valid region. Flat areas stay exactly flat."""
    _, rows, columns = images.shape
    out = np.zeros((3, (rows - taps.size) // 2 + 1, (columns - taps.size) // 2 + 1), f32)
    line = np.empty(columns, f32)
    for image in range(3):
        for y in range(out.shape[1]):
            line.fill(0)
            for k in range(taps.size):
                tap, row = taps[k], images[image, 2 * y + k]
                for x in range(columns):
                    line[x] += tap * row[x]
            for k in range(taps.size):
                tap, row, halved = taps[k], line[k:], out[image, y]
                for x in range(halved.size):
                    halved[x] += tap * row[2 * x]
    return out


def q_viff(triple: Triple) -> float:
    """Visual information that the fused image keeps, over four scales (Han)."""
    images, score = planes(triple), 0.0
    for scale, (size, weight) in enumerate(SCALES):
        taps = gaussian(size, size / 5)
        if scale:
            images = _halve(at_least(images, size), taps)
        if weight:
            score += weight * _fidelity(at_least(images, size), taps)
    return score
