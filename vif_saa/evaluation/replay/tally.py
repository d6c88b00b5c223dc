"""What the report needs of one variant's steps, gathered in memory that does not grow."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from vif_saa.cameras.timing import MILLISECOND
from vif_saa.evaluation import pages
from vif_saa.evaluation.replay.flight import Step
from vif_saa.pipeline.frames import Mode
from vif_saa.quality.monitor_report import VIEWS, Level, Report

MODES = tuple(Mode)  # the best first
MAX_POINTS = 1200
MAX_EVENTS = 50
MAX_MOMENTS, MAX_ALIKE = 6, 2
MOMENT_SPACING = 2.0  # seconds


class Series:
    """Values over time. When there are too many, neighbours merge into the `worst` of them."""

    def __init__(self, worst: Callable[[float, float], float]) -> None:
        self._worst, self._width = worst, 0.001
        self._bins: dict[int, tuple[float, float]] = {}
        self._total, self.count = 0.0, 0

    def add(self, seconds: float, value: float | None) -> None:
        """Note a value; None and NaN are passed over."""
        if value is None or math.isnan(value):
            return
        self._total += abs(value)
        self.count += 1
        self._put(seconds, value)
        while len(self._bins) > MAX_POINTS:
            points, self._bins, self._width = self.points, {}, self._width * 2
            for point in points:
                self._put(*point)

    def _put(self, seconds: float, value: float) -> None:
        key = int(seconds / self._width)
        self._bins[key] = seconds, self._worst(self._bins.get(key, (0, value))[1], value)

    @property
    def points(self) -> list[tuple[float, float]]:
        """The (seconds, value) pairs; a merged one has the time of its last member."""
        return list(self._bins.values())

    @property
    def mean(self) -> float | None:
        """The mean magnitude of all values added."""
        return self._total / self.count if self.count else None

    @property
    def peak(self) -> float | None:
        """The largest magnitude among the points."""
        return max((abs(value) for _, value in self.points), default=None)


@dataclass(order=True)
class Event:
    """A stretch of time with one thing wrong."""

    seconds: float
    start: float
    kind: str
    reason: str


class Events:
    """Joins consecutive reports of one kind, and keeps the longest stretches."""

    def __init__(self) -> None:
        self.count = 0
        self._kept: list[Event] = []
        self._open: Event | None = None

    def note(self, start: float, end: float, kind: str, reason: str) -> None:
        """Say what was wrong between two times; `kind` is empty if nothing was."""
        if self._open and self._open.kind != kind:
            keep = heapq.heappush if len(self._kept) < MAX_EVENTS else heapq.heappushpop
            keep(self._kept, self._open)
            self._open = None
        if kind and not self._open:
            self._open = Event(0.0, start, kind, reason)
            self.count += 1
        if self._open:
            self._open.seconds = end - self._open.start

    @property
    def longest(self) -> list[Event]:
        """The kept events."""
        return [*self._kept, *([self._open] if self._open else [])]


@dataclass
class Moment:
    """A bad instant. `rank` orders them: the level, then how far fused fell behind a camera."""

    rank: tuple[int, float]
    seconds: float
    kind: str
    reason: str
    pictures: list[tuple[str, str]] = field(default_factory=list)


class Tally:
    """Takes the steps of one variant, in order."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.frames: Counter[str] = Counter()
        self.levels: Counter[str] = Counter()
        self.time_in = dict.fromkeys(MODES, 0.0)
        self.quality: defaultdict[str, Series] = defaultdict(lambda: Series(min))
        self.skew = Series(lambda one, other: max(one, other, key=abs))
        self.gaps, self.modes, self.verdicts = Series(max), Series(max), Series(max)
        self.pipeline_events, self.monitor_events = Events(), Events()
        self.moments: list[Moment] = []
        self.dropouts = 0
        self._mode = Mode.FUSED
        self._shown: float | None = None
        self._report: Report | None = None

    def add(self, step: Step) -> float | None:
        """Count a step, and return the milliseconds since the frame before it."""
        now, status, image = step.seconds, step.output.status, step.output.image
        # A dropout is noticed only after a wait, so the time before a step has the step's mode.
        mode = Mode.NO_INPUT if self._mode is Mode.NO_INPUT else status.mode
        self.time_in[mode] += now - self.seconds
        self.modes.add(now, MODES.index(mode))
        kind = ", ".join(status.causes) if mode is Mode.FUSED else mode.value
        self.pipeline_events.note(self.seconds, now, kind, status.reason)
        if report := self._report:  # a verdict stands until the next
            self.verdicts.add(now, report.level)
            self.monitor_events.note(self.seconds, now, ", ".join(report.faults), report.reason)
        self.dropouts += self._mode is Mode.FUSED and status.mode is not Mode.FUSED
        self.seconds, self._mode = now, status.mode

        gap = None
        if image is not None:
            self.frames[status.mode.value] += 1
            gap = None if self._shown is None else (now - self._shown) * 1000
            self._shown = now
            self.gaps.add(now, gap)
            self.skew.add(now, None if status.skew is None else status.skew / MILLISECOND)
            if status.mode is not Mode.FUSED:
                self._consider(step, Moment((Level.WARN, 1), now, status.mode.value, status.reason))
        for key, value in step.scores().items():
            if not isinstance(value, str):
                self.quality[key].add(now, value)
        if step.report:
            self._add_report(step, step.report)
        return gap

    def _add_report(self, step: Step, report: Report) -> None:
        now, kind = step.seconds, ", ".join(report.faults)
        self._report = report
        if report.level is Level.STALE:
            return
        self.levels[report.level.name] += 1
        estimates = report.estimated_miou
        loss = max(estimates["visible"], estimates["infrared"]) - estimates["fused"]
        self._consider(step, Moment((report.level, loss), now, kind, report.reason))

    def _consider(self, step: Step, new: Moment) -> None:
        """Keep the worst moments that lie apart, and not many of one kind."""
        kept: list[Moment] = []
        for moment in sorted([*self.moments, new], key=lambda each: each.rank, reverse=True):
            alike = [other for other in kept if other.kind == moment.kind]
            apart = all(abs(other.seconds - moment.seconds) >= MOMENT_SPACING for other in alike)
            if apart and len(alike) < MAX_ALIKE and len(kept) < MAX_MOMENTS:
                kept.append(moment)
        self.moments = kept
        if any(moment is new for moment in kept):
            new.pictures = _pictures(step)

    def figures(self) -> dict[str, Any]:
        """Return those of `job.FIGURES` that do not compare the views."""
        frames, assessed = self.frames.total(), self.levels.total()
        share = self.frames[Mode.FUSED.value] / max(frames, 1)  # for a bag of one instant
        return {
            "frames": frames,
            "fused_share": self.time_in[Mode.FUSED] / self.seconds if self.seconds else share,
            "dropouts": self.dropouts,
            "longest_gap_ms": self.gaps.peak,
            "mean_skew_ms": self.skew.mean,
            "max_skew_ms": self.skew.peak,
            "ok_share": self.levels[Level.OK.name] / assessed if assessed else None,
            "q_abf": self.quality["Q_ABF"].mean,
            "q_viff": self.quality["Q_VIFF"].mean,
            "target_contrast": self.quality["target_contrast"].mean,
        }

    def estimates(self) -> dict[str, float]:
        """Return the mean estimated mIoU by view; empty without assessments."""
        means = {view: self.quality[f"estimated_miou/{view}"].mean for view in VIEWS}
        return {view: mean for view, mean in means.items() if mean is not None}


def _pictures(step: Step) -> list[tuple[str, str]]:
    output = step.output
    assert output.image is not None
    if output.sources is None or step.report is None:
        return [("published", pages.picture(output.image, 640))]
    images = zip(("visible", "infrared", "fused"), (*output.sources, output.image), strict=True)
    scores = step.report.estimated_miou
    return [
        (f"{view}: estimated mIoU {scores[view]:.2f}", pages.picture(image, 640))
        for view, image in images
    ]
