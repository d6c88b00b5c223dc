"""The public data that the default rule is trained and measured on: stills, clips and aircraft."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vif_saa.colour import as_bgr, luma
from vif_saa.evaluation.media import pair_folders, read_image
from vif_saa.evaluation.video import VideoReader, paired_frames

Pair = tuple[Any, Any]  # BGR and grey


class CutOut(NamedTuple):
    """An aircraft's contrast against its sky is `peak * opacity`."""

    thermal: bool
    opacity: np.ndarray
    peak: float


def stills(folder: Path) -> list[Pair]:
    """Return the pairs of a folder with `vi` and `ir` in it, by name."""
    files = pair_folders(folder / "vi", folder / "ir").pairs.values()
    return [(as_bgr(read_image(v)), luma(read_image(t))) for v, t in files]


def clip_frames(folder: Path, frames: range) -> list[Pair]:
    """Return these frames of each pair of videos in `vi` and `ir`, by name."""
    pairs = []
    for clip in sorted((folder / "vi").iterdir()):
        both = paired_frames(VideoReader(clip), VideoReader(folder / "ir" / clip.name))
        chosen = itertools.islice(both, frames.start, frames.stop, frames.step)
        pairs += [(visible, luma(thermal)) for visible, thermal in chosen]
    return pairs


def cut_outs(folder: Path) -> Iterator[CutOut]:
    """Yield the aircraft in the middle of each clip of Svanström et al., by its table of boxes."""
    for table in sorted(folder.glob("*.csv")):
        boxes = np.loadtxt(table, delimiter=",", skiprows=1, ndmin=2)
        row, x, y, width, height = np.rint(boxes[len(boxes) // 2]).astype(int)
        frame = luma(next(itertools.islice(VideoReader(table.with_suffix(".mp4")), row, None)))
        crop = frame[max(y - 3, 0) : y + height + 1, max(x - 3, 0) : x + width + 1].astype("f4")
        crop -= np.median(np.r_[crop[0], crop[-1], crop[:, 0], crop[:, -1]])
        peak = crop.flat[np.abs(crop).argmax()]
        yield CutOut(table.name.startswith("IR"), np.maximum(crop / peak, 0), float(peak))
