"""The monitor on the frames that the aircraft would have sampled, and true scores where known."""

from collections import defaultdict
from typing import Any

import numpy as np

from vif_saa.cameras.timing import SECOND
from vif_saa.errors import InputError
from vif_saa.evaluation.replay.flight import Step
from vif_saa.evaluation.replay.job import Variant
from vif_saa.evaluation.replay.truth import Boxes
from vif_saa.pipeline.frames import Throttle
from vif_saa.quality import sea
from vif_saa.quality.detector import SCORED, Detections, Detector, ap50, match, true_boxes
from vif_saa.quality.monitor import Monitor
from vif_saa.quality.monitor_report import VIEWS
from vif_saa.quality.segmenter import Segmenter

# The names that a detector may give to a true class, besides the class's own.
_DETECTED_AS = {**SCORED, "aircraft": ("airplane", "aeroplane", "helicopter", "drone")}
_ANY = "car"  # `match` and `ap50` take only SCORED names, so each class goes through as this one


def _detected_as(name: str) -> tuple[str, ...]:
    return name, *_DETECTED_AS.get(name, ())


class Assessor:
    """Judges the steps of one variant, in order."""

    def __init__(
        self, variant: Variant, monitored: bool, detector: Detector | None, boxes: Boxes | None
    ) -> None:
        self._variant, self._detector, self._boxes = variant, detector, boxes
        settings = variant.monitor
        self._monitor: Monitor | None = None
        if monitored:
            self._segmenter = Segmenter.load(settings.model, provider=settings.provider)
            self._monitor = Monitor(settings, self._segmenter)
            names = [name.strip() for name in settings.label_classes.split(",")]
            self._label_names = names if any(names) else list(self._segmenter.classes)
        self._box_classes = sorted({name for own in (boxes or {}).values() for name in own})
        known = {name.casefold() for name in detector.classes} if detector else set()
        for name in self._box_classes:
            if known.isdisjoint(_detected_as(name)):
                raise InputError(f"the detector has no class {name!r}; use its names in the boxes")
        self._samples = Throttle()
        self._assessed = self._reported = 0.0
        self._confusion: dict[str, Any] = dict.fromkeys(VIEWS, 0)
        self._matches: dict[str, dict[str, list]] = {view: defaultdict(list) for view in VIEWS}
        self._labelled = self._detected = 0

    def assess(self, step: Step) -> None:
        """Set `step.report` if the monitor would have published one, and score any truth."""
        output, monitor = step.output, self._monitor
        stamp = output.stamp / SECOND
        if output.sources is None or output.image is None:
            overdue = step.seconds - self._assessed > self._variant.monitor.patience
            if monitor and overdue and step.seconds - self._reported >= 1:
                step.report = monitor.stale(stamp, "there are no fused frames")
                self._reported = step.seconds
            return
        sampled = self._samples.due(output.stamp, self._variant.pipeline.monitor_rate)
        if monitor and sampled and monitor.due(stamp):
            step.report = monitor.assess(stamp, *output.sources, output.image)
            self._assessed = step.seconds
        views = dict(zip(VIEWS, (output.image, *output.sources), strict=True))
        if monitor and step.labels is not None:
            self._labelled += 1
            for view, image in views.items():
                confusion = monitor.shared_classes.confusion(
                    step.labels, self._segmenter.predict(image)
                )
                self._confusion[view] += confusion
                step.true_miou[view] = sea.mean_iou(confusion)
        if self._detector and (truth := self._truth(step, output.image)):
            self._detected += 1
            for view, image in views.items():
                self._match(self._detector.detect(image), truth, self._matches[view])

    def _truth(self, step: Step, image: np.ndarray) -> dict[str, np.ndarray]:
        if self._boxes is not None:
            own = None if step.visible_frame is None else self._boxes.get(step.visible_frame)
            classes = () if own is None else self._box_classes
            return {name: (own or {}).get(name, np.empty((0, 4))) for name in classes}
        if step.labels is None or self._monitor is None:
            return {}
        scale = np.tile(np.divide(image.shape[1::-1], step.labels.shape[::-1]), 2)
        found = true_boxes(step.labels, dict(enumerate(self._label_names)))
        return {name: boxes * scale for name, boxes in found.items()}

    @staticmethod
    def _match(found: Detections, truth: dict[str, np.ndarray], matches: dict[str, list]) -> None:
        for name, boxes in truth.items():
            own = found.of(_detected_as(name))
            renamed = Detections(own.boxes, own.scores, (_ANY,) * len(own.names))
            matches[name].append(match(renamed, {_ANY: boxes}))

    def scores(self) -> dict[str, Any]:
        """Return the true scores by view, overall and by class; empty where there was no truth."""
        iou: dict[str, dict[str, float]] = {}
        if self._monitor and self._labelled:
            for view, confusion in self._confusion.items():
                pairs = zip(
                    self._monitor.shared_classes.names, sea.class_iou(confusion), strict=True
                )
                iou[view] = {name: float(value) for name, value in pairs if not np.isnan(value)}
        precision = {
            view: {name: ap for name, own in matches.items() for ap in ap50(own).values()}
            for view, matches in self._matches.items()
        }
        return {
            "labelled_frames": self._labelled,
            "detected_frames": self._detected,
            "true_iou": iou,
            "ap50": precision if any(precision.values()) else {},
        }
