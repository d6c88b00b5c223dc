"""Metrics of gradients and wavelet details."""

import math

import numpy as np

from vif_saa.jit import helper, kernel
from vif_saa.quality.metrics.arithmetic import (
    HALF,
    HALF_PI,
    ONE,
    TINY,
    TWO,
    exp,
    f32,
    slope_angle,
)
from vif_saa.quality.metrics.triple import Triple, at_least, planes


@kernel
def _edge_row(
    image: np.ndarray, y: int, padded: np.ndarray, strength: np.ndarray, angle: np.ndarray
) -> None:
    """Write the Sobel magnitude and angle of row `y`, with zeros beyond the border."""
    rows, columns = image.shape
    above, row, below = image[max(y - 1, 0)], image[y], image[min(y + 1, rows - 1)]
    has_above, has_below = f32(y > 0), f32(y < rows - 1)
    smooth, change = padded[0], padded[1]
    for x in range(columns):
        smooth[x + 1] = has_above * above[x] + TWO * row[x] + has_below * below[x]
        change[x + 1] = has_below * below[x] - has_above * above[x]
    for x in range(columns):
        sx = smooth[x] - smooth[x + 2]
        sy = change[x] + TWO * change[x + 1] + change[x + 2]
        strength[x] = np.sqrt(sx * sx + sy * sy)
        angle[x] = slope_angle(sy, sx)


@helper
def _preservation(g_x: f32, g_f: f32, turn: f32) -> f32:
    """Return how much of an edge survives in strength and direction."""
    g = min(g_f, TWO) if g_x == g_f else min(g_x, g_f) / (max(g_x, g_f) + TINY)
    d = ONE - abs(turn) * (ONE / HALF_PI)
    loss = (ONE + exp(f32(-15) * (g - HALF))) * (ONE + exp(f32(-22) * (d - f32(0.8))))
    return f32(0.9994 * 0.9879) / loss


@kernel
def _edge_sums(images: np.ndarray) -> tuple[float, float]:
    _, rows, columns = images.shape
    padded = np.zeros((2, columns + 2), f32)
    strength, angle = np.empty((3, columns), f32), np.empty((3, columns), f32)
    kept, total = np.zeros(columns, f32), np.zeros(columns, f32)
    for y in range(rows):
        for k in range(3):
            _edge_row(images[k], y, padded, strength[k], angle[k])
        for k in range(2):
            g_x, g_f, angle_x, angle_f = strength[k], strength[2], angle[k], angle[2]
            for x in range(columns):
                kept[x] += g_x[x] * _preservation(g_x[x], g_f[x], angle_x[x] - angle_f[x])
                total[x] += g_x[x]
    return kept.astype(np.float64).sum(), total.astype(np.float64).sum()


def q_abf(triple: Triple) -> float:
    """Share of the sources' edges that the fused image keeps (Xydeas and Petrovic)."""
    kept, total = _edge_sums(planes(triple))
    return kept / total if total else 0.0


def ag(triple: Triple) -> float:
    """Average gradient of the fused image."""
    fused = at_least(planes(triple), 2)[2]
    gy, gx = np.gradient(fused)
    rows, columns = fused.shape
    return float(np.sqrt((gx * gx + gy * gy) / 2).sum()) / ((rows - 1) * (columns - 1))


def sf(triple: Triple) -> float:
    """Spatial frequency of the fused image."""
    fused = planes(triple)[2]
    energy = sum(float(np.square(np.diff(fused, axis=axis)).sum()) for axis in (0, 1))
    return math.sqrt(energy / fused.size)


def _haar(images: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the approximation and three detail bands; an odd last row or column is dropped."""
    images = at_least(images, 2)
    _, rows, columns = images.shape
    top, bottom = images[:, : rows - 1 : 2], images[:, 1::2]
    bands = []
    for half in ((top + bottom) / 2, (top - bottom) / 2):
        left, right = half[..., : columns - 1 : 2], half[..., 1::2]
        bands += [left + right, left - right]
    return bands[0], bands[1:]


def q_m(triple: Triple) -> float:
    """Edge preservation in two Haar levels (Wang and Liu)."""
    images, score = planes(triple), 1.0
    for exponent in (2 / 3, 1 / 3):
        images, bands = _haar(images)
        # The floor keeps float32 out of its slow subnormal range.
        kept = sum(np.exp(np.maximum(-np.abs(band[:2] - band[2]), -60)) for band in bands)
        weight = sum(np.square(band[:2]) for band in bands)
        total = float(np.sum(weight))
        score *= (float(np.sum(kept * weight)) / total) ** exponent if total else 0.0
    return score
