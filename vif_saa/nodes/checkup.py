"""The half of `vif-saa doctor` that listens to the live topics."""

import functools
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from rclpy.exceptions import NameValidationException
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import CameraInfo

from vif_saa.cameras.pairing import Selection
from vif_saa.cameras.timing import MILLISECOND, SECOND
from vif_saa.errors import InputError
from vif_saa.nodes.client import Client
from vif_saa.nodes.subscriptions import IMAGE_TYPES, CameraSubscription
from vif_saa.nodes.transport import loss_advice
from vif_saa.pipeline import topics
from vif_saa.pipeline.frames import Mode, Status, stamp_of
from vif_saa.pipeline.pipeline import Pipeline
from vif_saa.settings.pipeline import PipelineSettings

Finding = tuple[bool, str]  # whether all is well, and what was found

_ALIGNMENTS = {
    "calibration": "aligned by the calibration file",
    "camera_info": "aligned by CameraInfo and the rotation parameters",
    "assumed": "no calibration: taken as aligned; if edges show twice, run vif-saa calibrate",
}
DISCOVERY_SECONDS = 4.0
_TOLERATED = 0.05  # share of frames that may go missing without a finding


class _Checkup:
    """Feeds the cameras' messages to a pipeline that fuses nothing, and reads its verdicts."""

    def __init__(self, client: Client, names: Mapping[str, str], settings: PipelineSettings):
        self._client, self._node = client, client.node
        self._pipeline = Pipeline(settings)
        self._stamps: dict[str, list[int]] = {camera: [] for camera in names}
        self._formats: dict[str, str] = {}
        self._statuses: list[Status] = []
        self._cameras = {}
        for camera, name in names.items():
            on_image = functools.partial(self._on_image, camera)
            self._cameras[camera] = CameraSubscription(
                self._node, name, on_image, settings.reliability
            )
            on_info = functools.partial(self._pipeline.set_camera_info, camera)
            info = topics.camera_info_topic(name)
            self._node.create_subscription(CameraInfo, info, on_info, qos_profile_sensor_data)
            self._node.create_timer(0.2, self._cameras[camera].adapt)

    def findings(self, seconds: float) -> Iterator[Finding]:
        """Listen for `seconds` and yield what is right and wrong."""
        self._client.wait(DISCOVERY_SECONDS, lambda: all(self._stamps.values()))
        self._statuses.clear()
        self._client.wait(seconds)
        for camera, subscription in self._cameras.items():
            yield from self._camera(camera, subscription)
        for topic in (*(each.topic for each in self._cameras.values()), topics.FUSED_IMAGE):
            yield from self._mismatches(topic)
        if all(self._stamps.values()):
            yield from self._pairing()
            yield from self._alignment()

    def _on_image(self, camera: str, message: Any) -> None:
        self._stamps[camera].append(stamp_of(message))
        self._formats[camera] = getattr(message, "format", None) or (
            f"{message.width}x{message.height} {message.encoding}"
        )
        selections = self._pipeline.push(camera, message, time.monotonic_ns())
        self._statuses += [self._pipeline.render(each, fuse=False).status for each in selections]

    def _camera(self, camera: str, subscription: CameraSubscription) -> Iterator[Finding]:
        stamps = self._stamps[camera]
        if not stamps:
            graph = self._node.get_topic_names_and_types()
            images = [
                name
                for name, kinds in graph
                if IMAGE_TYPES.keys() & kinds and self._node.count_publishers(name)
            ]
            others = ", ".join(images) or "none; compare ROS_DOMAIN_ID with the driver's"
            yield False, f"{subscription.why_silent()} (--{camera}). Image topics found: {others}"
            return
        interval = self._pipeline.pairer.tracks[camera].interval
        rate = f"{SECOND / interval:.0f} Hz" if interval else "one picture"
        reliability = "reliable" if subscription.reliable else "best effort"
        yield True, f"{subscription.topic}: {self._formats[camera]}, {rate}, {reliability}"
        if subscription.lost > _TOLERATED * len(stamps):
            fix = "relieve this machine or the link" if subscription.reliable else loss_advice()
            sent = subscription.lost + len(stamps)
            yield False, f"{subscription.topic}: {subscription.lost} of {sent} frames lost; {fix}"

    def _mismatches(self, topic: str) -> Iterator[Finding]:
        def having(policy: ReliabilityPolicy, ends: list[Any]) -> list[str]:
            return [end.node_name for end in ends if end.qos_profile.reliability == policy]

        node = self._node
        senders = having(ReliabilityPolicy.BEST_EFFORT, node.get_publishers_info_by_topic(topic))
        readers = having(ReliabilityPolicy.RELIABLE, node.get_subscriptions_info_by_topic(topic))
        for reader in readers if senders else ():
            if reader != node.get_name():
                fault = f"{reader} subscribes reliably and gets nothing from {senders[0]}"
                yield False, f"QoS mismatch on {topic}: {fault}; make it subscribe best effort"

    def _pairing(self) -> Iterator[Finding]:
        fused = [status for status in self._statuses if status.mode is Mode.FUSED]
        if fused:
            worst = max(abs(status.skew or 0) for status in fused) / MILLISECOND
            yield True, f"{len(fused)} pairs, at most {worst:.0f} ms apart"
            gap = self._pipeline.pairer.gap.value / MILLISECOND
            yield True, f"infrared stamps arrive {gap:+.0f} ms older than visible ones"
        counts = Counter(subject for status in self._statuses for subject in status.causes)
        causes = {key: text for status in self._statuses for key, text in status.causes.items()}
        for subject, count in counts.items():
            if subject != "alignment" and count > _TOLERATED * len(self._statuses):
                yield False, causes[subject]
        if not self._statuses:
            yield False, self._pipeline.diagnose(time.monotonic_ns(), {})[0].message

    def _alignment(self) -> Iterator[Finding]:
        """Register the last two frames, whether or not their stamps would let them be fused."""
        visible, infrared = (track.last for track in self._pipeline.pairer.tracks.values())
        status = self._pipeline.render(Selection(0, visible, infrared), fuse=False).status
        if status.mode is Mode.FUSED:
            problem = status.causes.get("alignment")
            yield not problem, problem or _ALIGNMENTS[status.alignment]


def check_topics(
    names: Mapping[str, str], settings: PipelineSettings, seconds: float
) -> list[Finding]:
    """Listen to the image topics in `names`, by camera, and return what is right and wrong."""
    for camera, name in names.items():
        try:
            validate_topic_name(name)
        except NameValidationException:
            raise InputError(f"--{camera} is {name!r}; give a valid topic name") from None
    with Client("vif_saa_doctor") as client:
        return list(_Checkup(client, names, settings).findings(seconds))
