"""What the quality monitor says about one instant."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np

VIEWS = ("fused", "visible", "infrared")


class Level(enum.IntEnum):
    """The levels of diagnostic_msgs/DiagnosticStatus."""

    OK = 0
    WARN = 1
    ERROR = 2
    STALE = 3


@dataclass(frozen=True)
class Report:
    """One assessment. A figure is None, or missing from its mapping, where it is undefined."""

    stamp: float
    level: Level
    reason: str  # in plain words
    faults: tuple[str, ...] = ()  # stable names, gravest first
    estimated_miou: Mapping[str, float] = field(default_factory=dict)  # by view, 0 to 1
    estimated_iou: Mapping[str, float] = field(default_factory=dict)  # of fused, by class
    true_miou: Mapping[str, float] = field(default_factory=dict)  # by view, when labels came
    best_view: str = ""
    q_abf: float | None = None
    q_viff: float | None = None
    target_contrast: float | None = None  # the share of small targets' contrast that survived
    misalignment: float | None = None  # pixels
    segmentation: np.ndarray | None = None  # ids into `Monitor.classes`; at most 640 a side

    def labels(self, size: tuple[int, ...]) -> np.ndarray:
        """Return the segmentation of the fused picture at (width, height)."""
        if self.segmentation is None:
            raise ValueError("a STALE report has no segmentation")
        return cv2.resize(self.segmentation, size, interpolation=cv2.INTER_NEAREST_EXACT)

    def values(self) -> dict[str, float | str]:
        """Return the figures under the keys of `quality/report`."""
        values = {
            "faults": ",".join(self.faults),
            "best_view": self.best_view or None,
            **{f"estimated_miou/{view}": score for view, score in self.estimated_miou.items()},
            **{f"estimated_iou/{name}": score for name, score in self.estimated_iou.items()},
            **{f"true_miou/{view}": score for view, score in self.true_miou.items()},
            "Q_ABF": self.q_abf,
            "Q_VIFF": self.q_viff,
            "target_contrast": self.target_contrast,
            "misalignment_px": self.misalignment,
        }
        return {key: value for key, value in values.items() if value is not None}
