"""Receive fused frames as OpenCV images: python3 examples/minimal_subscriber.py"""

import contextlib

import rclpy
from cv_bridge import CvBridge
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image


def main() -> None:
    rclpy.init()
    node, bridge = rclpy.create_node("minimal_subscriber"), CvBridge()

    def on_image(message: Image) -> None:
        image = bridge.imgmsg_to_cv2(message, "bgr8")
        text = f"{image.shape[1]}x{image.shape[0]}, mean level {image.mean():.0f}"
        node.get_logger().info(text, throttle_duration_sec=1.0)

    node.create_subscription(Image, "fused/image", on_image, 2)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
