"""The quality monitor: is the fused picture, right now, as useful as either camera alone?"""

import math

import cv2
import numpy as np

from vif_saa.colour import luma
from vif_saa.errors import InputError
from vif_saa.quality import sea
from vif_saa.quality.metrics.edges import q_abf
from vif_saa.quality.metrics.fidelity import q_viff
from vif_saa.quality.metrics.triple import Triple
from vif_saa.quality.model_card import checked_image
from vif_saa.quality.monitor_estimate import consensus, estimate
from vif_saa.quality.monitor_faults import Hysteresis, Inspector, level_of
from vif_saa.quality.monitor_report import VIEWS, Level, Report
from vif_saa.quality.segmenter import Segmenter, best_class
from vif_saa.settings.monitor import MonitorSettings

WORKING_SIDE = 640  # larger pictures are reduced to this, so the work has a bound
EARLY = 0.25  # share of a period by which a sample may come early
BLANK = {"visible": "visible_dark", "infrared": "infrared_flat"}
PRIORITY = {"aircraft", "airplane", "helicopter", "drone", "bird", "person", "vehicle", "car"}
ALL_WELL = "the fused picture is about as useful as the better camera, or more"


def _fitted(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if image.shape[1::-1] == size:
        return image
    method = cv2.INTER_AREA if image.shape[1] > size[0] else cv2.INTER_LINEAR
    return cv2.resize(image, size, interpolation=method)


class Monitor:
    """Assesses a stream of matched frames. It has no clock: time is the frames' stamps.

    `settings` may be replaced between assessments. Give `segmenter` to share one that is loaded.
    """

    def __init__(
        self, settings: MonitorSettings | None = None, segmenter: Segmenter | None = None
    ) -> None:
        self.settings = settings or MonitorSettings()
        names = [name.strip() for name in self.settings.label_classes.split(",")]
        self._segmenter = segmenter or Segmenter.load(
            self.settings.model, threads=1, provider=self.settings.provider
        )
        self.classes = self._segmenter.classes
        names = names if any(names) else list(self.classes)
        sparse = names[0].casefold() in ("background", "unlabelled", "unlabeled")
        self.shared_classes = sea.match_classes(
            names, self.classes, self._segmenter.synonyms, sparse=sparse
        )
        synonyms = self._segmenter.synonyms
        self._priority = np.array(
            [bool(PRIORITY & {name.lower(), *synonyms.get(name, ())}) for name in self.classes]
        )
        self.reset()

    @property
    def provider(self) -> str:
        """Where the segmenter really runs: `cpu`, `cuda` or `tensorrt`."""
        return self._segmenter.provider

    def reset(self) -> None:
        """Forget the stream so far."""
        self._last = self._next = -math.inf
        self._inspector, self._hysteresis = Inspector(), Hysteresis()

    def due(self, stamp: float) -> bool:
        """Say whether assessing a frame of this stamp, in seconds, keeps within `rate`."""
        return not self._last <= stamp < self._next - EARLY / self.settings.rate

    def assess(
        self,
        stamp: float,
        visible: np.ndarray,
        infrared: np.ndarray,
        fused: np.ndarray,
        labels: np.ndarray | None = None,
    ) -> Report:
        """Assess `fused` against the sources behind it.

        All are BGR or grey uint8 of one field of view, and may differ in size. `labels` are true
        class ids, as `label_classes` names them. A gap or a step back in time starts a new stream.
        """
        settings = self.settings
        if not math.isfinite(stamp):
            raise InputError(f"the stamp is {stamp}; give a time in seconds")
        images = dict(zip(VIEWS, map(checked_image, (fused, visible, infrared)), strict=True))
        height, width = images["fused"].shape[:2]
        scale = max(width / WORKING_SIDE, height / WORKING_SIDE, 1.0)
        size = (max(round(width / scale), 16), max(round(height / scale), 16))
        images = {view: _fitted(image, size) for view, image in images.items()}
        grey = [luma(images[view]) for view in ("visible", "infrared", "fused")]

        probabilities = {
            view: self._segmenter.probabilities(image, native=True)
            for view, image in images.items()
        }
        true_miou = {} if labels is None else self._true_miou(probabilities, labels)

        if not 0 <= stamp - self._last <= settings.patience:
            self.reset()
        period = 1 / settings.rate
        self._last, self._next = stamp, min(max(self._next, stamp), stamp + EARLY * period) + period

        findings = self._inspector.inspect(grey, settings, scale)
        # A segmenter is sure of itself even on a blank picture, so fused takes that camera's say.
        voters = ["fused" if fault in findings.faults else view for view, fault in BLANK.items()]
        truth = consensus([probabilities[view] for view in voters])
        scores = {view: estimate(own, truth, self._priority) for view, own in probabilities.items()}
        estimates = {view: mean for view, (mean, _) in scores.items()}
        best = max(estimates, key=estimates.__getitem__)
        if estimates[best] - estimates["fused"] > settings.max_miou_loss:
            findings.faults["fusion_worse"] = (
                f"the fused picture segments worse than the {best} one "
                f"(estimated mIoU {estimates['fused']:.2f} against {estimates[best]:.2f})"
            )
        faults = self._hysteresis.update(stamp, findings.faults, settings)

        triple = Triple(*grey)
        return Report(
            stamp,
            level_of(faults),
            ". ".join(faults.values()) or ALL_WELL,
            faults=tuple(faults),
            estimated_miou=estimates,
            estimated_iou={
                name: float(iou)
                for name, iou in zip(self.classes, scores["fused"][1], strict=True)
                if not math.isnan(iou)
            },
            true_miou=true_miou,
            best_view=best,
            q_abf=q_abf(triple),
            q_viff=q_viff(triple),
            target_contrast=findings.target_contrast,
            misalignment=findings.misalignment,
            segmentation=best_class(probabilities["fused"], size),
        )

    def stale(self, stamp: float, reason: str) -> Report:
        """Return the report for a time at which there is nothing to assess."""
        return Report(stamp, Level.STALE, reason)

    def _true_miou(
        self, probabilities: dict[str, np.ndarray], labels: np.ndarray
    ) -> dict[str, float]:
        if labels.ndim != 2 or labels.dtype.kind not in "iu":
            raise InputError(f"the labels are {labels.dtype} {labels.shape}; give mono8 class ids")
        step = max(1, max(labels.shape) // WORKING_SIDE)
        labels = labels[step // 2 :: step, step // 2 :: step]
        scores = {
            view: sea.mean_iou(
                self.shared_classes.confusion(labels, best_class(own, labels.shape[::-1]))
            )
            for view, own in probabilities.items()
        }
        return {view: score for view, score in scores.items() if not math.isnan(score)}
