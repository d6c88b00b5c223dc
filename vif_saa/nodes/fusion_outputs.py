"""The fusion node's publishers. No message is built for a topic that nobody reads."""

from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from vif_saa.cameras.lens import Lens
from vif_saa.cameras.warp import resize
from vif_saa.nodes.base import SettingsNode
from vif_saa.nodes.messages import (
    camera_info_message,
    diagnostic_message,
    image_message,
    jpeg_message,
    make_header,
)
from vif_saa.pipeline import topics
from vif_saa.pipeline.frames import Mode, Output, Status, Throttle
from vif_saa.settings.pipeline import PipelineSettings

_TYPES = {
    topics.FUSED_IMAGE: Image,
    topics.FUSED_INFO: CameraInfo,
    topics.FUSED_STATUS: DiagnosticArray,
    topics.FUSED_PREVIEW: CompressedImage,
    **dict.fromkeys(topics.SOURCES, Image),
    topics.DIAGNOSTICS: DiagnosticArray,
}
_SHOW_FUSED = (topics.FUSED_IMAGE, topics.FUSED_PREVIEW, topics.SOURCE_FUSED)


class Outputs:
    """Publishes what the pipeline renders."""

    def __init__(self, node: SettingsNode[PipelineSettings]) -> None:
        self._node = node
        self._name = node.get_fully_qualified_name().lstrip("/")
        self._publishers = {topic: node.publisher(kind, topic) for topic, kind in _TYPES.items()}
        self._previews = Throttle()
        self._info: tuple[Lens, CameraInfo] | None = None

    @property
    def wanted(self) -> bool:
        """Whether anyone would see a fused picture."""
        return any(map(self._read, _SHOW_FUSED))

    def publish(self, output: Output) -> None:
        """Send the status and the camera model first, so that they are there when the image is."""
        header = make_header(output.stamp, output.frame_id)
        if self._read(topics.FUSED_STATUS):
            self._send_status(topics.FUSED_STATUS, header, output.status, output.status.values())
        if output.grid is not None and self._read(topics.FUSED_INFO):
            if self._info is None or self._info[0] is not output.grid:
                self._info = output.grid, camera_info_message(output.grid)
            self._info[1].header = header
            self._publishers[topics.FUSED_INFO].publish(self._info[1])
        images = {topics.FUSED_IMAGE: output.image}
        if output.sources is not None:
            images |= zip(topics.SOURCES, (*output.sources, output.image), strict=True)
        for topic, image in images.items():
            if image is not None and self._read(topic):
                self._publishers[topic].publish(image_message(image, header))
        self._send_preview(output, header)

    def publish_diagnostics(self, status: Status, values: Mapping[str, str]) -> None:
        """Send /diagnostics, and keep `fused/status` going while there are no frames."""
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._send_status(topics.DIAGNOSTICS, header, status, values)
        if status.mode is Mode.NO_INPUT:
            self._send_status(topics.FUSED_STATUS, header, status, status.values())

    def _read(self, topic: str) -> bool:
        return self._publishers[topic].get_subscription_count() > 0

    def _send_status(
        self, topic: str, header: Header, status: Status, values: Mapping[str, str]
    ) -> None:
        message = diagnostic_message(header, self._name, status.level, status.message, values)
        self._publishers[topic].publish(message)

    def _send_preview(self, output: Output, header: Header) -> None:
        settings = self._node.settings
        if output.image is None or not self._read(topics.FUSED_PREVIEW):
            return
        if self._previews.due(output.stamp, settings.preview_rate):
            height, width = output.image.shape[:2]
            shown = min(width, settings.preview_width)
            small = resize(output.image, (shown, max(1, round(height * shown / width))))
            self._publishers[topics.FUSED_PREVIEW].publish(jpeg_message(small, header))
