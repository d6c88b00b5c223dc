"""The intruders that the gate is trained on.

They are polygons, crosses and real aircraft; see-through or opaque; sharp or blurred. The ellipses
of vif_saa/quality/intruders.py, which judge the result, are never trained on.
"""

from pathlib import Path

import cv2
import numpy as np
from gate_pairs import SIDE

from vif_saa.evaluation.public_data import cut_outs

TARGETS = 9  # in a crop, at most
# The share of each kind of intruder, and the signs of its visible and thermal contrast.
KINDS = {(-1, 1): 0.37, (0, 1): 0.26, (1, 1): 0.13, (-1, 0): 0.07, (1, 0): 0.03}
KINDS |= {(-0.2, 1): 0.04, (0.2, 1): 0.03, (0, -1): 0.04, (-0.7, -1): 0.015, (0.7, -1): 0.015}
PLAIN = 100  # grey levels; half of any further contrast is enough
DUSK = 150  # a target tends to white on a darker backdrop, and to black on a brighter


def _silhouette(rng: np.random.Generator, aircraft: list) -> np.ndarray:
    radius = np.exp(rng.uniform(np.log(0.7), np.log(30)))
    if radius > 2 and rng.random() < 0.15:
        opacity = np.maximum(aircraft[rng.integers(len(aircraft))] - 0.1, 0)
        size = np.maximum(np.array(opacity.shape[::-1]) * 2.4 * radius / max(opacity.shape), 2)
        return cv2.resize(opacity, size.astype(int), interpolation=cv2.INTER_AREA)
    side, parts = 2 * int(radius) + 2, rng.choice([1, 2, 3], p=[0.75, 0.15, 0.1])
    canvas, turn = np.zeros((4 * side, 4 * side), np.float32), np.exp(1j * rng.uniform(0, 6.3))
    for part in (1, 1j, 0.5)[:parts]:
        corners = rng.integers(3, 12)
        angles = (np.arange(corners) + rng.uniform(-0.3, 0.3, corners)) * 2 * np.pi / corners
        minor = max(radius * rng.uniform(*((0.35, 1) if parts == 1 else (0.15, 0.5))), 0.7)
        outline = 4 * (radius * np.cos(angles) + 1j * minor * np.sin(angles)) * turn * part
        cv2.fillConvexPoly(canvas, np.int32(np.c_[outline.real, outline.imag] + 2 * side), 1)
    return cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA)


def _opacities(rng: np.random.Generator, aircraft: list) -> tuple[np.ndarray, np.ndarray]:
    shape, sigma = np.pad(_silhouette(rng, aircraft), 6), rng.uniform(0.1, 0.9)
    visible = cv2.GaussianBlur(shape, (0, 0), sigma)
    thermal = cv2.GaussianBlur(shape, (0, 0), sigma + (rng.random() < 0.35) * rng.uniform(0, 2.2))
    if rng.random() < 0.25:  # unevenly warm
        thermal *= np.exp(2 * cv2.GaussianBlur(rng.standard_normal(shape.shape, "f4"), (0, 0), 2))
    if rng.random() < 0.15:  # misregistered
        visible = np.roll(visible, rng.integers(-2, 3, 2), (0, 1))
    return visible / visible.max(), thermal / thermal.max()


def suited_polarity(visible: float, thermal: float, backdrop: float, contrast: float) -> float:
    """Return 1 for white-hot, -1 for black-hot, and less where either would do."""
    if abs(thermal) < 5:
        return 0.0
    lean = min(max((DUSK - backdrop) / 40, -0.8), 1.1)
    vote = min(max(2 * (visible + lean * thermal) / (abs(visible) + abs(thermal) + 1), -1), 1)
    for room, away in ((backdrop, 2), (255 - backdrop, -2)):
        vote += away * min(max((0.75 * contrast - room) / (0.3 * contrast + 1), 0), 1)
    return min(max(vote, -1), 1) * np.sign(thermal)


def shapes(data: Path, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return visible and thermal opacities, from small to large."""
    aircraft = [each.opacity for each in cut_outs(data / "aircraft")][::2]
    return sorted((_opacities(rng, aircraft) for _ in range(8000)), key=lambda both: both[0].sum())


def _paint(image: np.ndarray, opacity: np.ndarray, contrast: float, opaque: bool) -> np.ndarray:
    """Put a shape into `image`, and return the change."""
    if opaque and contrast:
        contrast += (image * opacity).sum() / opacity.sum() - image
    change = (image + opacity * contrast).clip(0, 255) - image
    image += change
    return change


def plant(pair: list, shapes: list, clear: bool, rng: np.random.Generator) -> tuple:
    """Put intruders into the pair, fainter ones if it is `clear`. Return marks and targets."""
    marks, targets = np.zeros((3, SIDE, SIDE), "f4"), np.zeros((1 + TARGETS, 4), "f4")
    signs = np.array(list(KINDS))[rng.choice(len(KINDS), TARGETS, p=list(KINDS.values()))]
    count, backdrop = 0, pair[0].copy()
    for attempt, (pick, *place) in enumerate(rng.random((24, 3)).tolist()):
        # Large ones come first, or they would seldom find room.
        opacities = shapes[int(len(shapes) * (pick if attempt > 1 else 0.8 + pick / 5))]
        rows, columns = size = opacities[0].shape
        y, x = (
            int(at * (SIDE - side / 3) - side / 3) for at, side in zip(place, size, strict=True)
        )
        window = np.s_[max(y, 0) : y + rows, max(x, 0) : x + columns]
        opacities = [o[max(-y, 0) : SIDE - y, max(-x, 0) : SIDE - x] for o in opacities]
        if count == TARGETS or marks[0][window].any() or min(o.max() for o in opacities) < 0.7:
            continue
        contrasts = signs[count] * rng.uniform(17, 95, 2) * (1 if rows > 17 else 0.7)
        if clear and rng.random() < 0.4:
            contrasts = signs[count] * rng.uniform(11, 22, 2)
        glaring = rng.random(2) < (0.08, 0.2)
        contrasts[glaring] = (signs[count] * rng.uniform(80, 255, 2))[glaring]
        opaque, count = rng.random() < 0.3, count + 1
        changes = [
            _paint(pair[i][window], opacities[i], contrasts[i].item(), opaque) for i in (0, 1)
        ]
        inside = [changes[i][opacities[i] > 0.5] for i in (0, 1)]
        seen, means = [(i @ i / len(i)) ** 0.5 for i in inside], [i.mean() for i in inside]
        best = int(seen[1] > seen[0])
        core, wanted = opacities[best] > 0.5, min(seen[best], (seen[best] + PLAIN) / 2)
        scale = np.copysign(wanted / max(seen[best], 1), means[best])
        marks[0][window], marks[1][window] = count, changes[best] * core * scale
        marks[2][window] = np.maximum(*opacities)
        polarity = suited_polarity(*means, backdrop[window][core].mean(), wanted)
        targets[count] = wanted, polarity, core.sum(), contrasts[1] < 0
    return marks, targets
