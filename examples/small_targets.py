"""Find small bright or dark targets against the sky, with OpenCV morphology.

A target is brighter than everything on a ring around it, or darker. A cloud edge crosses the ring,
so it gives no response. Wider rings, on halved copies of the image, find nearer targets.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

# Halvings, the ring's radius there, and the grey levels that a target must stand out by. Haze
# makes only far aircraft faint, so a faint blob wider than a point is a wisp of cloud.
RINGS = ((0, 2, 8.5), (0, 4, 25.0), (1, 4, 45.0), (2, 4, 70.0))
NOISE_SIGMAS = 4.0
CLUTTER = 0.7  # a target also stands out by this multiple of the variation around the ring
FAINT = 0.6  # detections down to this strength keep a track alive, but do not start one
POINT = 4  # up to this radius, whatever reaches the ring is cloud and no part of the target
MAX_TARGETS = 12


class Target(NamedTuple):
    """A detection, in pixels. `size` is the longer side; `strength` is 1 at the threshold."""

    x: float
    y: float
    size: float
    strength: float


def detect(grey: np.ndarray, sky: float = 0.45) -> list[Target]:
    """Return the strongest targets in the top share `sky` of an 8-bit grey image."""
    rows = max(round(sky * len(grey)), 1)
    sharp = grey[: rows + 32].astype(np.float32)
    pyramid = [cv2.GaussianBlur(sharp, (3, 3), 0.7)]
    # The median size of what the blur removed is about the deviation of the noise that it left.
    noise = float(np.median(np.abs(sharp[::4, ::4] - pyramid[0][::4, ::4])))
    found = []
    for level, radius, least in RINGS:
        if level == len(pyramid):
            pyramid.append(cv2.pyrDown(pyramid[-1]))
        band = pyramid[level][: (rows >> level) + radius]
        ring = np.pad(np.zeros((2 * radius - 1,) * 2, np.uint8), 1, constant_values=1)
        high, low = cv2.dilate(band, ring), cv2.erode(band, ring)
        threshold = np.maximum(CLUTTER * (high - low), max(least, NOISE_SIGMAS * noise))
        for x, y, peak in _peaks(np.maximum(band - high, low - band) / threshold, radius):
            found.append((x << level, y << level, radius << level, peak))

    # The parts of a near aircraft show at fine scales too, so the widest detection stands for all.
    # Faint ones come last, lest a cloud stand for the aircraft in front of it.
    targets: list[Target] = []
    for x, y, radius, peak in sorted(found, key=lambda each: (each[3] < 1, -each[2], -each[3])):
        new = _outline(sharp, x, y, radius, peak)
        if all(math.dist(new[:2], old[:2]) > max(new.size, old.size, 4) for old in targets):
            targets.append(new)
    return sorted(targets, key=lambda target: -target.strength)[:MAX_TARGETS]


def _peaks(strength: np.ndarray, margin: int) -> list[tuple[int, int, float]]:
    """Return the strongest local maxima whose ring lies inside the image."""
    inner = strength[margin:-margin, margin:-margin]
    if not inner.size or inner.max() <= FAINT:
        return []
    ys, xs = np.nonzero((inner > FAINT) & (inner >= cv2.dilate(inner, np.ones((5, 5)))))
    best = np.argsort(inner[ys, xs])[-MAX_TARGETS:]
    return [(int(xs[i]) + margin, int(ys[i]) + margin, float(inner[ys[i], xs[i]])) for i in best]


def _outline(image: np.ndarray, x: int, y: int, radius: int, strength: float) -> Target:
    """Measure the blob at (x, y): what differs from its surroundings by a third of its peak."""
    reach = 2 * radius + 6
    left, top = max(x - reach, 0), max(y - reach, 0)
    window = image[top : y + reach + 1, left : x + reach + 1]
    difference = cv2.GaussianBlur(np.abs(window - np.median(window)), (3, 3), 0.7)
    centre = (y - top, x - left)
    rows, columns = np.indices(window.shape)
    ring = np.maximum(abs(rows - centre[0]), abs(columns - centre[1])) == radius
    ring &= radius <= POINT  # a wider ring may cross the aircraft's own wings
    least = max(difference[centre] / 3, difference[ring].max(initial=0))
    mask = difference >= min(least + 0.5, difference[centre])
    _, blobs, boxes, centroids = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    size = float(boxes[blobs[centre], 2:4].max())
    if size >= 1.5 * reach:  # it has merged with a cloud
        return Target(float(x), float(y), 1.5 * radius, strength)
    across, down = centroids[blobs[centre]]
    return Target(left + across, top + down, size, strength)
