"""Time the fusion, its stages and the yardsticks, side by side in one run."""

import itertools
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import cv2
import numpy as np

from vif_saa.colour import as_bgr, luma
from vif_saa.evaluation.reference import reference_fuse
from vif_saa.fuser import Fuser
from vif_saa.fusion.dictionary import frame_filters
from vif_saa.settings.fusion import FusionSettings

Pair = tuple[np.ndarray, np.ndarray]
Fuse = Callable[[np.ndarray, np.ndarray], np.ndarray]

CLIP_FRAMES = 16
_TURN = 0.15  # seconds; short, since the speed of a shared machine drifts
_SETTLE = 0.1  # seconds for the last contender's idle threads to stop spinning


def panning_clip(source: Iterable[Pair], width: int, height: int) -> list[Pair]:
    """Return (BGR, grey) frames of this size that pan by 1% of their width a frame."""
    step = max(1, round(width / 100))
    size = (width + step * CLIP_FRAMES, height)
    clip = []
    for index, pair in zip(range(CLIP_FRAMES), itertools.cycle(source)):
        images = as_bgr(pair[0]), luma(pair[1])
        visible, infrared = (cv2.resize(i, size)[:, index * step :][:, :width] for i in images)
        clip.append((visible.copy(), infrared.copy()))
    return clip + clip[-2:0:-1]  # there and back, so that a loop has no cut


def _run(fuse: Fuse, clip: Sequence[Pair], seconds: float) -> list[float]:
    """Return the time of each frame after the first two, over about `seconds`."""
    times: list[float] = []
    end = time.perf_counter() + seconds
    for pair in itertools.cycle(clip):
        start = time.perf_counter()
        fuse(*pair)
        times.append(time.perf_counter() - start)
        if start > end and len(times) > 3:
            break
    return times[2:]


def race(contenders: Mapping[str, Fuse], clip: Sequence[Pair], seconds: float) -> dict[str, float]:
    """Return each contender's median seconds a frame. They take turns, so that drift is shared."""
    times: dict[str, list[float]] = defaultdict(list)
    rounds = math.ceil(seconds / _TURN)
    for _ in range(rounds):
        for name, fuse in contenders.items():
            time.sleep(_SETTLE)
            times[name] += _run(fuse, clip, seconds / rounds)
    return {name: statistics.median(values) for name, values in times.items()}


def stage_times(method: str, clip: Sequence[Pair]) -> dict[str, float]:
    """Return the median seconds of each stage of a method, on one thread."""
    fuser, times = Fuser(method, threads=1), defaultdict(list)
    for pair in clip:
        fuser.fuse(*pair)
        for stage, seconds in fuser.stage_seconds.items():
            times[stage].append(seconds)
    return {stage: statistics.median(values) for stage, values in times.items()}


def reference_time(pair: Pair) -> float:
    """Return the seconds that the paper's method takes on SciPy and SPORCO, for one frame."""
    start = time.perf_counter()
    visible, infrared = luma(pair[0]) / 255, pair[1] / 255
    reference_fuse(visible, infrared, frame_filters(), FusionSettings())
    return time.perf_counter() - start
