"""The results that are written as the steps pass: the fused bag, the video and the CSV."""

import csv
import dataclasses
from collections.abc import Sequence
from typing import Any, TextIO

import cv2
import numpy as np

from vif_saa.cameras.lens import Lens
from vif_saa.cameras.timing import MILLISECOND
from vif_saa.evaluation import pages
from vif_saa.evaluation.bags import messages
from vif_saa.evaluation.bags.writer import BagWriter
from vif_saa.evaluation.media import side_by_side
from vif_saa.evaluation.replay.flight import Step
from vif_saa.evaluation.video import VideoWriter
from vif_saa.pipeline import topics
from vif_saa.pipeline.frames import Mode
from vif_saa.quality.monitor_report import VIEWS

MAX_PAUSE = 3.0  # seconds of video for one gap, however long
_REPORT_KEYS = (
    "faults",
    *(f"{score}/{view}" for score in ("estimated_miou", "true_miou") for view in VIEWS),
    "Q_ABF",
    "Q_VIFF",
    "target_contrast",
    "misalignment_px",
)
_STEP_KEYS = "variant,time_s,stamp_ns,visible_frame,infrared_frame,mode,skew_ms,gap_ms,reason,level"


def publish(bag: BagWriter, step: Step) -> None:
    """Write what the two nodes would have published for a step."""
    output, status, report = step.output, step.output.status, step.report
    header = output.stamp, output.frame_id
    sent = {
        topics.FUSED_STATUS: messages.diagnostic_message(
            "fusion", status.level, status.message, status.values(), *header
        )
    }
    if output.image is not None and output.grid is not None:
        sent[topics.FUSED_INFO] = _camera_info(output.grid, messages.header(*header))
        sent[topics.FUSED_IMAGE] = messages.image_message(output.image, *header)
    if report:
        values = {k: v if isinstance(v, str) else f"{v:.4f}" for k, v in step.scores().items()}
        sent["quality/report"] = messages.diagnostic_message(
            "quality_monitor: quality", int(report.level), report.reason, values, *header
        )
    for topic, message in sent.items():
        bag.write("/" + topic, message, output.time)


def _camera_info(lens: Lens, header: Any) -> Any:
    fields = dataclasses.asdict(lens) | {
        name: np.array(getattr(lens, name), float) for name in "dkrp"
    }
    whole = messages.build(
        "sensor_msgs/msg/RegionOfInterest",
        x_offset=0,
        y_offset=0,
        height=0,
        width=0,
        do_rectify=False,
    )
    return messages.build(
        messages.CAMERA_INFO, header=header, binning_x=0, binning_y=0, roi=whole, **fields
    )


class Table:
    """frames.csv: a row for each step; the monitor's columns are filled where it assessed."""

    def __init__(self, file: TextIO, names: Sequence[str]) -> None:
        self._names, self._writer = names, csv.writer(file)
        self._writer.writerow([*_STEP_KEYS.split(","), *_REPORT_KEYS])

    def add(self, step: Step, gap: float | None) -> None:
        """Write one row; `gap` is the milliseconds since the frame before."""
        status, report = step.output.status, step.report
        skew = None if status.skew is None else status.skew / MILLISECOND
        values = step.scores()
        row = [
            *(self._names[step.variant], step.seconds, step.output.stamp),
            *(step.visible_frame, step.infrared_frame, status.mode.value, skew, gap, status.reason),
            report.level.name if report else None,
            *map(values.get, _REPORT_KEYS),
        ]
        self._writer.writerow(pages.cell(round(v, 4) if isinstance(v, float) else v) for v in row)


class Film:
    """Visible, thermal and each variant side by side, at the pace of the recording."""

    def __init__(self, video: VideoWriter, fps: float, names: Sequence[str], height: int) -> None:
        self._video, self._fps, self._names, self._height = video, fps, names, height
        self._latest: dict[int, Step] = {}
        self._size: tuple[int, int] | None = None
        self._picture: np.ndarray | None = None
        self._clock = 0.0  # the time in the recording that the next video frame shows

    def add(self, step: Step) -> None:
        """Take a step of any variant; those of the first make the frames."""
        self._latest[step.variant] = step
        if step.variant or (self._size is None and step.output.image is None):
            return
        period = 1 / self._fps
        if self._picture is None:
            self._clock = step.seconds
        self._clock = max(self._clock, step.seconds - MAX_PAUSE)
        while self._picture is not None and self._clock < step.seconds - period:
            self._write(self._picture)
        on_time = self._clock < step.seconds + period
        if on_time or step.output.image is None:
            self._picture = self._compose(step)
            self._write(self._picture)

    def _write(self, picture: np.ndarray) -> None:
        self._video.write(picture)
        self._clock += 1 / self._fps

    def _compose(self, step: Step) -> np.ndarray:
        image, mode = step.output.image, step.output.status.mode
        if self._size is None:
            assert image is not None
            height = min(self._height, image.shape[0])
            self._size = max(1, round(image.shape[1] * height / image.shape[0])), height
        visible, infrared = step.output.sources or (
            image if mode is Mode.VISIBLE_ONLY else None,
            image if mode is Mode.INFRARED_ONLY else None,
        )
        panels = {f"visible   {step.seconds:.2f} s": visible, "thermal": infrared}
        for index, name in enumerate(self._names):
            output = self._latest[index].output if index in self._latest else None
            caption = f"{name}: {(output.status.mode if output else Mode.NO_INPUT).value}"
            panels[caption] = output.image if output else None
        return side_by_side({caption: self._fitted(panel) for caption, panel in panels.items()})

    def _fitted(self, image: np.ndarray | None) -> np.ndarray:
        assert self._size is not None
        if image is None:
            return np.zeros(self._size[::-1], np.uint8)
        # Linear is several times quicker, and skips no pixel down to half the size.
        method = cv2.INTER_AREA if image.shape[0] > 2 * self._size[1] else cv2.INTER_LINEAR
        return cv2.resize(image, self._size, interpolation=method)
