"""What to replay and how. Everything here pickles, so that another machine can run it."""

from dataclasses import dataclass, field
from pathlib import Path

from vif_saa.settings.monitor import MonitorSettings
from vif_saa.settings.pipeline import PipelineSettings

FORMAT_VERSION = 1  # of summary.json and frames.csv
PARTS = ("bag", "video", "monitor")

# The figures of summary.json, which limits refer to: the heading in the report, and its decimals.
FIGURES = {
    "frames": ("Frames published", 0),
    "fused_share": ("Share of the time with both cameras", 3),
    "dropouts": ("Dropouts", 0),
    "longest_gap_ms": ("Longest time between frames, ms", 0),
    "mean_skew_ms": ("Mean absolute skew, ms", 1),
    "max_skew_ms": ("Largest absolute skew, ms", 1),
    "ok_share": ("Share of assessments that are OK", 3),
    "q_abf": ("Mean Q_ABF", 3),
    "q_viff": ("Mean Q_VIFF", 3),
    "target_contrast": ("Mean share of small targets' contrast kept", 3),
    "estimated_miou": ("Estimated mIoU", 3),
    "estimated_miou_gain": ("Estimated mIoU over the better camera", 3),
    "true_miou": ("True mIoU (SEA)", 3),
    "true_miou_gain": ("True mIoU over the better camera", 3),
    "ap50": ("Detector AP50", 3),
    "ap50_gain": ("Detector AP50 over the better camera", 3),
}


@dataclass(frozen=True)
class Variant:
    """One configuration of the two nodes. `baseline` names a method that replaces their fusion."""

    name: str = "default"
    pipeline: PipelineSettings = field(default_factory=PipelineSettings)
    monitor: MonitorSettings = field(default_factory=MonitorSettings)
    baseline: str = ""


@dataclass(frozen=True)
class Limit:
    """A least (`min`) or greatest (`max`) value for one of FIGURES."""

    figure: str
    kind: str
    bound: float

    def holds(self, value: float | None) -> bool:
        """A figure that could not be measured meets no limit."""
        if value is None:
            return False
        return value >= self.bound if self.kind == "min" else value <= self.bound


@dataclass(frozen=True)
class Job:
    """One bag and the folder for its results. docs/replay.md describes the options."""

    bag: Path
    output: Path
    variants: tuple[Variant, ...] = (Variant(),)
    visible: str | None = None
    infrared: str | None = None
    labels: str | Path | None = None  # a topic, or a folder
    boxes: Path | None = None
    detector: str | None = None
    limits: tuple[Limit, ...] = ()
    skip: tuple[str, ...] = ()  # of PARTS
    video_height: int = 320
    overwrite: bool = False
    progress: bool = False
