"""`fusion_node`: the pipeline between two cameras and the `fused/*` topics.

The executor's thread only notes each message's arrival. One worker owns the pipeline: it takes
what has arrived, and renders the newest selection, so an overload drops frames and delays none.
"""

import sys
import threading
import time
import traceback
from collections import deque
from typing import TYPE_CHECKING, Any

import cv2
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo

import vif_saa
from vif_saa.cameras.timing import INFRARED, SECOND, VISIBLE
from vif_saa.nodes.base import SettingsNode, keep_freed_memory, run_node
from vif_saa.nodes.fusion_outputs import Outputs
from vif_saa.nodes.subscriptions import CameraSubscription
from vif_saa.nodes.transport import loss_advice
from vif_saa.pipeline import topics
from vif_saa.pipeline.frames import Mode, Status
from vif_saa.settings.monitor import MonitorSettings
from vif_saa.settings.pipeline import PipelineSettings

if TYPE_CHECKING:
    from vif_saa.cameras.pairing import Selection

INBOX_SIZE = 16
DISCOVERY_TIME = 2 * SECOND  # a camera not heard of for less than this is no cause for a warning
_IMAGES = {VISIBLE: topics.VISIBLE_IMAGE, INFRARED: topics.INFRARED_IMAGE}


class FusionNode(SettingsNode[PipelineSettings]):
    """See docs/nodes.md for its topics and parameters."""

    def __init__(self) -> None:
        super().__init__("fusion", PipelineSettings(), foreign=MonitorSettings.specs())
        from vif_saa.pipeline.pipeline import Pipeline  # slow: let Ctrl-C be handled first

        cv2.setNumThreads(self.settings.threads)
        self._pipeline = Pipeline(self.settings)
        self._outputs = Outputs(self)
        self.get_logger().info("loading the kernels")
        self._pipeline.warm_up()

        self._epoch = time.time_ns() - time.monotonic_ns()
        self._started = self._next_report = self._now()
        self._inbox: deque[tuple[str, Any, int]] = deque(maxlen=INBOX_SIZE)
        self._infos: dict[str, CameraInfo] = {}
        self._lost = dict.fromkeys(_IMAGES, 0)
        self._mode = Mode.NO_INPUT
        self._wake = threading.Event()
        self._closing = False
        self._cameras = {camera: self._subscribe(camera) for camera in _IMAGES}
        self.every(0.2, self._adapt)
        self._worker = threading.Thread(target=self._work, name="pipeline", daemon=True)
        self._worker.start()
        self.get_logger().info("ready for " + " and ".join(c.topic for c in self._cameras.values()))

    def retune(self, settings: PipelineSettings) -> None:
        self._pipeline.check(settings)  # the worker applies them between two frames

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._worker.join()

    def _now(self) -> int:
        """The time of day as it was at the start, plus a clock that no time server steps."""
        return self._epoch + time.monotonic_ns()

    def _subscribe(self, camera: str) -> CameraSubscription:
        image = _IMAGES[camera]
        info = topics.camera_info_topic(image)
        if self.resolve_topic_name(info) == self.resolve_topic_name(info, only_expand=True):
            info = topics.camera_info_topic(self.resolve_topic_name(image))  # follow the image

        def on_info(message: CameraInfo) -> None:
            self._infos[camera] = message

        def on_image(message: Any) -> None:
            if len(self._inbox) == INBOX_SIZE:
                self._pipeline.health.count("overload")
            self._inbox.append((camera, message, self._now()))
            self._wake.set()

        self.create_subscription(CameraInfo, info, on_info, qos_profile_sensor_data)
        return CameraSubscription(self, image, on_image, self.settings.reliability)

    def _adapt(self) -> None:
        for subscription in self._cameras.values():
            subscription.adapt()

    def _work(self) -> None:
        while not self._closing:
            due = min(self._pipeline.deadline or self._next_report, self._next_report)
            self._wake.wait((due - self._now()) / SECOND)
            self._wake.clear()
            try:
                self._step()
            except Exception:  # a fault of ours in one frame must not end the flight's picture
                self._pipeline.health.count("internal_error")
                self.warn("internal", "a frame was lost to a bug:\n" + traceback.format_exc())

    def _step(self) -> None:
        pipeline, now = self._pipeline, self._now()
        if now >= self._next_report:
            self._next_report = now + SECOND
            self._report(now)
        if pipeline.settings is not self.settings:
            pipeline.tune(self.settings)
        while self._infos:
            pipeline.set_camera_info(*self._infos.popitem())
        selections: list[Selection] = []
        for _ in range(len(self._inbox)):
            selections += pipeline.push(*self._inbox.popleft())
        selections += pipeline.advance(now)
        if not selections:
            return
        pipeline.health.count("overload", len(selections) - 1)
        output = pipeline.render(selections[-1], fuse=self._outputs.wanted)
        self._outputs.publish(output)
        pipeline.health.note_latency(selections[-1], self._now())
        self._log(output.status, now)

    def _log(self, status: Status, now: int) -> None:
        if now - self._started > DISCOVERY_TIME:
            for subject, cause in status.causes.items():
                self.warn(subject, f"{status.mode.value}: {cause}")
        if status.mode is Mode.FUSED and self._mode is not Mode.FUSED:
            self.get_logger().info("fusing both cameras", throttle_duration_sec=5.0)
        self._mode = status.mode

    def _report(self, now: int) -> None:
        """Publish /diagnostics, with what only the transport knows added to the pipeline's view."""
        pipeline = self._pipeline
        causes = {}
        for camera, subscription in self._cameras.items():
            pipeline.explain_silence(camera, subscription.why_silent())
            lost, self._lost[camera] = subscription.lost - self._lost[camera], subscription.lost
            pipeline.health.count(f"{camera}_lost", lost)
            if lost > 1 and not subscription.reliable:
                causes[f"{camera} transport"] = (
                    f"frames of {subscription.topic} are lost in transport; {loss_advice()}"
                )
        status, values = pipeline.diagnose(now, causes)
        self._outputs.publish_diagnostics(status, values)
        self._log(status, now)


def main() -> int:
    """Run the node."""
    keep_freed_memory()
    return run_node(FusionNode, lambda: vif_saa.Fuser(threads=1).warm_up())


if __name__ == "__main__":
    sys.exit(main())
