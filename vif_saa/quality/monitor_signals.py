"""What the monitor measures on the pictures themselves, without a segmenter.

All take float32 grey pictures of 0 to 255, and return None where the scene cannot tell.
"""

import math

import cv2
import numpy as np

MIN_EDGE = 6.0  # grey levels across the weakest edge that counts
MIN_TARGET = 12.0  # grey levels of the faintest small target that counts
MAX_TARGETS = 40
MIN_MATCH = 5.5  # standard deviations by which the best shift must stand out
CLIPPED = 248
BLOCK = 8
_RING = np.pad(np.zeros((7, 7), np.uint8), 1, constant_values=1)


def _smooth(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def _gradient(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (
        cv2.Sobel(image, cv2.CV_32F, 1, 0, scale=1 / 8),
        cv2.Sobel(image, cv2.CV_32F, 0, 1, scale=1 / 8),
    )


def _peaks(strength: np.ndarray, floor: float, count: int) -> np.ndarray:
    """Return the flat indices of the `count` highest local maxima above `floor`."""
    highest = cv2.dilate(strength, np.ones((7, 7), np.uint8))
    peaks = np.flatnonzero((strength == highest) & (strength > floor))
    return peaks[np.argsort(-strength.ravel()[peaks])[:count]]


def levels(image: np.ndarray, *percents: float) -> list[float]:
    """Return percentiles of the picture with its noise averaged out."""
    return np.percentile(cv2.pyrDown(cv2.pyrDown(image)), percents).tolist()


def clipping(visible: np.ndarray, infrared: np.ndarray) -> tuple[float, float]:
    """Return the share of `visible` that is burnt out, and the share of thermal edges there."""
    white = (cv2.pyrDown(visible) >= CLIPPED).astype(np.uint8)
    edges = np.maximum(cv2.magnitude(*_gradient(cv2.pyrDown(infrared))) - MIN_EDGE / 3, 0)
    inside = cv2.erode(white, np.ones((7, 7), np.uint8))
    return float(white.mean()), float((edges * inside).sum() / (edges.sum() + 0.02 * edges.size))


def blur(image: np.ndarray) -> float | None:
    """Return the width of the sharper of the strong edges, as a Gaussian's sigma in pixels.

    Smoothed by s, an edge of width w has a slope of 1 / sqrt(w^2 + s^2); two values of s give w.
    """
    narrow, wide = 1.0, 2.5
    fine, coarse = (cv2.magnitude(*_gradient(_smooth(image, s))) for s in (narrow, wide))
    edges = _peaks(fine, MIN_EDGE / 4, 200)
    if len(edges) < 15:
        return None
    coarse = cv2.dilate(coarse, np.ones((5, 5), np.uint8))
    ratio = np.percentile(fine.ravel()[edges] / (coarse.ravel()[edges] + 1e-3), 60) ** 2
    squared = (wide**2 - narrow**2) / max(ratio - 1, 0.05) - narrow**2
    return math.sqrt(max(squared, 0))


def _orientations(image: np.ndarray) -> np.ndarray:
    """Return edge directions as complex numbers of twice the angle, so that polarity drops out."""
    x, y = _gradient(cv2.pyrDown(image))
    energy = x * x + y * y
    weight = 1 / (energy + cv2.blur(energy, (9, 9)) + 1.0)
    field = cv2.merge([(x * x - y * y) * weight, 2 * x * y * weight])
    field -= cv2.blur(field, (9, 9))
    return field


def offset(visible: np.ndarray, infrared: np.ndarray) -> float | None:
    """Return the shift, in pixels, at which the cameras' edges match best.

    None if no shift stands out from the others, or if no shift at all matches nearly as well.
    """
    fields = [_orientations(image)[2:-2, 2:-2] for image in (infrared, visible)]
    height, width = fields[0].shape[:2]
    reach = min(height, width) // 6
    if reach < 4:
        return None
    rows, columns = cv2.getOptimalDFTSize(height), cv2.getOptimalDFTSize(width)
    padding = ((0, rows - height), (0, columns - width), (0, 0))
    thermal, light = (cv2.dft(np.pad(field, padding)) for field in fields)
    match = cv2.idft(cv2.mulSpectrums(thermal, light, 0, conjB=True))[..., 0]
    match = np.roll(match, (reach, reach), (0, 1))[: 2 * reach + 1, : 2 * reach + 1]
    _, peak, _, (x, y) = cv2.minMaxLoc(match)
    if peak <= MIN_MATCH * match.std():
        return None
    if max(abs(x - reach), abs(y - reach)) > 1 and match[reach, reach] > 0.8 * peak:
        return None
    around = np.maximum(np.pad(match, 1)[y : y + 3, x : x + 3] - peak / 2, 0)
    dx, dy = (float(around.sum(axis) @ (-1, 0, 1) / around.sum()) for axis in (0, 1))
    return 2 * math.hypot(x + dx - reach, y + dy - reach)


def detail_kept(
    visible: np.ndarray, infrared: np.ndarray, fused: np.ndarray
) -> tuple[float | None, float | None]:
    """Return how much of the detail that only one camera has is in `fused`: visible, thermal.

    Each block of fused detail is fitted as a mix of the cameras'. A camera's weight is averaged
    over the blocks where it has the stronger detail; its sign does not matter.
    """
    halves = [cv2.pyrDown(image) for image in (visible, infrared, fused)]
    v, t, f = (half - _smooth(half, 2.0) for half in halves)
    size = (max(v.shape[1] // BLOCK, 1), max(v.shape[0] // BLOCK, 1))
    vv, tt, vt, fv, ft = (
        cv2.resize(a * b, size, interpolation=cv2.INTER_AREA)
        for a, b in ((v, v), (t, t), (v, t), (f, v), (f, t))
    )
    determinant = vv * tt - vt * vt

    def kept(own: np.ndarray, other: np.ndarray, weight: np.ndarray) -> float | None:
        unique = determinant / (other + 1e-3)
        telling = (unique > 4) & (own > other)
        if telling.sum() < 4:
            return None
        share = np.minimum(np.abs(weight[telling]) / determinant[telling], 1)
        return float(np.average(share, weights=np.sqrt(unique[telling])))

    return kept(vv, tt, fv * tt - ft * vt), kept(tt, vv, ft * vv - fv * vt)


def _contrast(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the picture without its noise, and each pixel's contrast with its surround."""
    centre = _smooth(image, 0.8)
    return centre, cv2.absdiff(centre, cv2.blur(image, (9, 9)))


def _spots(centre: np.ndarray) -> np.ndarray:
    """Return by how much each pixel stands clear of the whole of a ring around it."""
    levels = cv2.convertScaleAbs(centre)
    brightest, darkest = cv2.dilate(levels, _RING), cv2.erode(levels, _RING)
    clear = cv2.max(cv2.subtract(levels, brightest), cv2.subtract(darkest, levels))
    return clear - np.float32(0.5) * (brightest - darkest)


def target_contrast(
    visible: np.ndarray, infrared: np.ndarray, fused: np.ndarray
) -> tuple[float | None, float | None]:
    """Return the share of small targets' contrast that is in `fused`: the mean, and the worst.

    A small target is a spot of up to about 14 pixels, measured in the camera that shows it best.
    The worst is among those that are alone on a quiet background, as an aircraft is in the sky.
    """
    shares, weights, lone = [], [], []
    for _ in range(2):
        centres, contrasts = zip(_contrast(visible), _contrast(infrared), strict=True)
        spots = np.maximum(*map(_spots, centres))
        targets = _peaks(spots, MIN_TARGET, MAX_TARGETS)
        best = np.maximum(*contrasts)
        clutter = cv2.blur(best, (25, 25)).ravel()[targets]
        contrast = np.maximum(best.ravel()[targets], 1)
        share = np.minimum(_contrast(fused)[1].ravel()[targets] / contrast, 1)
        shares += share.tolist()
        weights += spots.ravel()[targets].tolist()
        lone += share[contrast > 9 * clutter].tolist()
        visible, infrared, fused = map(cv2.pyrDown, (visible, infrared, fused))
    return float(np.average(shares, weights=weights)) if shares else None, min(lone, default=None)
