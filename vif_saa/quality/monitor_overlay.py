"""The operator's view: the fused picture, tinted by class, under the monitor's verdict."""

import textwrap
from collections.abc import Sequence

import cv2
import numpy as np

from vif_saa.colour import as_bgr
from vif_saa.quality.monitor_report import Level, Report

CLASS_COLOURS = {  # blue, green, red
    "sky": (235, 170, 90),
    "building": (170, 110, 190),
    "vegetation": (70, 180, 60),
    "ground": (90, 160, 200),
    "water": (210, 200, 30),
    "person": (0, 230, 255),
    "vehicle": (0, 130, 255),
    "aircraft": (50, 30, 255),
}
LEVEL_COLOURS = {
    Level.OK: (90, 200, 80),
    Level.WARN: (30, 190, 250),
    Level.ERROR: (70, 70, 245),
    Level.STALE: (170, 170, 170),
}
TINT = 0.3
LINE = 20  # pixels
WHITE = (240, 240, 240)
FONT, FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.45


def palette(classes: Sequence[str]) -> np.ndarray:
    """Return 256 BGR colours, by class id. Unknown classes get fixed, arbitrary ones."""
    colours = np.random.default_rng(0).integers(40, 256, (256, 3), np.uint8)
    for index, name in enumerate(classes):
        colours[index] = CLASS_COLOURS.get(name, colours[index])
    return colours


def _write(picture: np.ndarray, text: str, x: int, y: int, colour: Sequence[int] = WHITE) -> int:
    """Write on the line whose top is `y`, and return where the next word goes."""
    cv2.putText(picture, text, (x, y + 14), FONT, FONT_SCALE, colour, 1, cv2.LINE_AA)
    return x + cv2.getTextSize(text, FONT, FONT_SCALE, 1)[0][0] + 10


def overlay(fused: np.ndarray, report: Report, classes: Sequence[str]) -> np.ndarray:
    """Return a BGR picture of the size of `fused`; `classes` are the monitor's."""
    picture = as_bgr(fused).copy()
    height, width = picture.shape[:2]
    if report.segmentation is not None:
        colours, labels = palette(classes), report.labels((width, height))
        tint = cv2.LUT(cv2.merge([labels] * 3), colours[None])
        picture = cv2.addWeighted(picture, 1 - TINT, tint, TINT, 0)
        picture[-LINE:] = picture[-LINE:] // 3
        areas = np.bincount(labels[::2, ::2].ravel())
        x = 6
        for index in np.argsort(-areas)[: min(np.count_nonzero(areas), 8)]:
            x = _write(picture, classes[index], x, height - LINE, colours[index].tolist())

    lines = textwrap.wrap(report.reason, max(width // 8 - 8, 8), max_lines=3, placeholder="...")
    if report.estimated_miou:
        scores = (f"{view} {score:.2f}" for view, score in report.estimated_miou.items())
        lines.append("estimated mIoU: " + ", ".join(scores))
    picture[: LINE * len(lines) + 2] //= 3
    picture[: LINE * len(lines) + 2, :60] = LEVEL_COLOURS[report.level]
    _write(picture, report.level.name, 6, 1, (0, 0, 0))
    for index, line in enumerate(lines):
        _write(picture, line, 68, 1 + LINE * index)
    return picture
