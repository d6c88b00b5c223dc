"""A subscription that fits itself to whoever publishes."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from vif_saa.nodes.transport import loss_advice

try:
    from rclpy.event_handler import SubscriptionEventCallbacks, UnsupportedEventTypeError
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks, UnsupportedEventTypeError

IMAGE_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}


class CameraSubscription:
    """Receive Image or CompressedImage messages, from a reliable or a best-effort publisher.

    A reliable subscriber gets nothing from a best-effort publisher, and a best-effort one loses
    most large images under Fast DDS's defaults, so no fixed choice serves every camera. Call
    `adapt` a few times a second. If only `topic`/compressed is published, that is used.
    `reliability` is auto, reliable or best_effort.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        callback: Callable[[Any], None],
        reliability: str = "auto",
        depth: int = 5,
    ) -> None:
        self._node, self._callback, self._depth = node, callback, depth
        self._reliability = reliability
        self._names = (topic, node.resolve_topic_name(topic) + "/compressed")
        self._choice = (topic, Image, reliability != "best_effort")
        self._publishers: list[Any] = []
        self.topic = node.resolve_topic_name(topic)  # the full name of the one in use
        self.lost = 0  # messages that DDS knows it did not deliver
        self._subscription = self._subscribe()
        self.adapt()

    @property
    def reliable(self) -> bool:
        """Whether lost frames are sent again."""
        return self._choice[2]

    def adapt(self) -> None:
        """Subscribe anew if the publishers' type or reliability has changed."""
        for name in self._names:
            if publishers := self._node.get_publishers_info_by_topic(name):
                break
        self._publishers = publishers
        kinds = [IMAGE_TYPES.get(each.topic_type) for each in publishers]
        if not any(kinds):
            return
        automatic = self._reliability == "auto"
        reliable = self._offered_reliably() if automatic else self._reliability == "reliable"
        choice = (name, Image if Image in kinds else CompressedImage, reliable)
        if choice != self._choice:
            self._node.destroy_subscription(self._subscription)
            self._choice = choice
            del self._subscription  # Fast DDS holds on to the topic's type until then
            self._subscription = self._subscribe()
            self.topic = self._subscription.topic_name

    def why_silent(self) -> str:
        """Name the likeliest reason, with its fix, for which no message arrives."""
        publishers = self._publishers  # `adapt` may run on another thread
        if not publishers:
            return f"nobody publishes {self.topic}; start the camera or remap the topic"
        kind = publishers[0].topic_type
        if kind not in IMAGE_TYPES:
            return f"{self.topic} carries {kind}; remap it to an image topic"
        if self.reliable and not self._offered_reliably():
            return f"{self.topic} is published best effort; set reliability to auto"
        if not self.reliable:
            return f"nothing arrives on {self.topic}; if the camera runs, {loss_advice()}"
        return f"{self.topic} has a publisher that sends nothing; check the camera driver"

    def _offered_reliably(self) -> bool:
        offers = (each.qos_profile.reliability for each in self._publishers)
        return all(offer == ReliabilityPolicy.RELIABLE for offer in offers)

    def _subscribe(self) -> Any:
        name, kind, reliable = self._choice
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        arguments = (kind, name, self._callback, QoSProfile(depth=self._depth, reliability=policy))
        events = SubscriptionEventCallbacks(message_lost=self._on_lost, use_default_callbacks=False)
        try:
            return self._node.create_subscription(*arguments, event_callbacks=events)
        except UnsupportedEventTypeError:  # not every middleware counts lost messages
            return self._node.create_subscription(*arguments)

    def _on_lost(self, event: Any) -> None:
        self.lost += event.total_count_change
