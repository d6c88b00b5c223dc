"""`monitor_node`: the quality monitor on ROS topics. docs/monitor.md describes it."""

import functools
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from vif_saa.cameras.conditioning import VisibleDepth
from vif_saa.cameras.decoding import decode
from vif_saa.cameras.gain import ThermalGain
from vif_saa.cameras.timing import SECOND
from vif_saa.errors import InputError
from vif_saa.metrics import score
from vif_saa.nodes.base import SettingsNode, run_node
from vif_saa.nodes.messages import diagnostic_message, image_message, make_header
from vif_saa.nodes.subscriptions import CameraSubscription
from vif_saa.pipeline import topics
from vif_saa.pipeline.frames import stamp_of
from vif_saa.quality.monitor import Monitor
from vif_saa.quality.monitor_matching import Matcher
from vif_saa.quality.monitor_overlay import overlay
from vif_saa.quality.monitor_report import Level, Report
from vif_saa.settings.monitor import MonitorSettings
from vif_saa.settings.pipeline import PipelineSettings

REPORT = "quality/report"
SEGMENTATION = "quality/segmentation"
OVERLAY = "quality/overlay"
NICENESS = 10


class MonitorNode(SettingsNode[MonitorSettings]):
    """Works in its callbacks, on one thread. What arrives meanwhile replaces what waits."""

    def __init__(self) -> None:
        super().__init__("quality_monitor", MonitorSettings(), foreign=PipelineSettings.specs())
        settings = self.settings
        others = (settings.visible_topic, settings.infrared_topic, settings.fused_topic)
        if any(others) and not all(others):
            raise InputError("set all of visible_topic, infrared_topic and fused_topic, or none")
        self._monitor = Monitor(settings)
        self._announce()
        self._matcher = Matcher()
        self._to_8_bits: dict[str, Callable[[np.ndarray], np.ndarray]] = {
            "fused": VisibleDepth().apply,
            "visible": VisibleDepth().apply,
            "infrared": ThermalGain().apply,
        }
        self._report = self._monitor.stale(0.0, "waiting for the first frames")
        self._assessed_at = time.monotonic()
        self._heard_at: dict[str, float] = {}
        self._unusable = ""

        self._reports = self.publisher(DiagnosticArray, REPORT)
        self._diagnostics = self.publisher(DiagnosticArray, topics.DIAGNOSTICS)
        self._segmentations = self.publisher(Image, SEGMENTATION, depth=1)
        self._overlays = self.publisher(Image, OVERLAY, depth=1)
        self._inputs = {
            "fused": self._listen("fused", settings.fused_topic or topics.SOURCE_FUSED, depth=1),
            "visible": self._listen("visible", settings.visible_topic or topics.SOURCE_VISIBLE),
            "infrared": self._listen("infrared", settings.infrared_topic or topics.SOURCE_INFRARED),
        }
        if settings.labels_topic:
            self._inputs["labels"] = self._listen("labels", settings.labels_topic)
        self.every(1.0, self._every_second)

    def retune(self, settings: MonitorSettings) -> None:
        self._monitor.settings = settings

    def _announce(self) -> None:
        wanted, provider = self.settings.provider, self._monitor.provider
        self.get_logger().info(f"the segmenter {self.settings.model} runs on {provider}")
        if wanted not in ("auto", provider):
            self.warn("provider", f"{wanted} is not available; install ONNX Runtime's GPU build")

    def _listen(self, role: str, topic: str, depth: int = 5) -> CameraSubscription:
        try:
            self.resolve_topic_name(topic)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"{role}_topic is {topic!r}; give a valid topic name") from error
        return CameraSubscription(self, topic, functools.partial(self._receive, role), depth=depth)

    def _receive(self, role: str, message: Any) -> None:
        self._heard_at[role] = time.monotonic()
        self._matcher.add(role, stamp_of(message) / SECOND, message, len(message.data))
        match = self._matcher.take(self.settings.max_skew)
        if match and self._monitor.due(match[0]):
            try:
                self._assess(*match)
            except InputError as error:
                self._unusable = str(error)
                self.warn("frame", self._unusable)

    def _assess(self, stamp: float, messages: dict[str, Any]) -> None:
        fused, visible, infrared = (
            convert(decode(messages[role], f"the {role} image"))
            for role, convert in self._to_8_bits.items()
        )
        labels = self._labels(messages["labels"])
        report = self._monitor.assess(stamp, visible, infrared, fused, labels)
        self._assessed_at, self._unusable = time.monotonic(), ""

        header = messages["fused"].header
        self._publish(report, header)
        if self._segmentations.get_subscription_count():
            self._segmentations.publish(image_message(report.labels(fused.shape[1::-1]), header))
        if self._overlays.get_subscription_count():
            picture = overlay(fused, report, self._monitor.classes)
            self._overlays.publish(image_message(picture, header))

    def _labels(self, message: Any) -> np.ndarray | None:
        """Labels are an extra: bad ones cost the true mIoU, not the report."""
        try:
            labels = None if message is None else decode(message, "the label image")
            if labels is not None and (labels.ndim != 2 or labels.dtype != np.uint8):
                raise InputError("the label image is not mono8; publish one class id a pixel")
        except InputError as error:
            self.warn("labels", str(error))
            return None
        return labels

    def _every_second(self) -> None:
        for subscription in self._inputs.values():
            subscription.adapt()
        header = make_header(self.get_clock().now().nanoseconds)
        if time.monotonic() - self._assessed_at > self.settings.patience:
            self._publish(self._monitor.stale(self._report.stamp, self._why_stale()), header)
        self._diagnostics.publish(self._message(header))

    def _why_stale(self) -> str:
        if self._unusable:
            return self._unusable
        since = time.monotonic() - self.settings.patience
        for role, subscription in self._inputs.items():
            if role != "labels" and self._heard_at.get(role, since) <= since:
                if self.settings.fused_topic:
                    return subscription.why_silent()
                if self.count_publishers(subscription.topic):
                    return f"the fusion node sends no fused frames; see {topics.FUSED_STATUS}"
                return "no fusion node runs in this namespace; start one, or set fused_topic"
        return "the three topics' stamps stand still or do not match; check them, or raise max_skew"

    def _publish(self, report: Report, header: Header) -> None:
        before, self._report = self._report, report
        self._reports.publish(self._message(header))
        if report.level is Level.STALE:
            self.warn("stale", f"STALE: {report.reason}")
        elif (report.level, report.faults) != (before.level, before.faults):
            if report.faults:
                self.get_logger().warning(f"{report.level.name}: {report.reason}")
            else:
                self.get_logger().info(f"{report.level.name}: {report.reason}")

    def _message(self, header: Header) -> DiagnosticArray:
        report = self._report
        values = {
            key: f"{value:.4f}" if isinstance(value, float) else value
            for key, value in report.values().items()
        }
        values |= {
            "model": self.settings.model,
            "provider": self._monitor.provider,
            "classes": ",".join(self._monitor.classes),
        }
        name = f"{self.get_fully_qualified_name().lstrip('/')}: quality"
        return diagnostic_message(header, name, report.level, report.reason, values)


def _compile() -> None:
    blank = np.zeros((32, 32), np.uint8)
    score(blank, blank, blank, ["Q_ABF", "Q_VIFF"])


def main() -> int:
    """Run the node, at low priority, until Ctrl-C."""
    os.nice(NICENESS)  # before ROS starts its threads, which inherit it
    cv2.setNumThreads(1)
    return run_node(MonitorNode, _compile)


if __name__ == "__main__":
    sys.exit(main())
