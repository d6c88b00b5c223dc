"""Track intruders in the fused stream, using nothing of vif_saa but its topics.

    python examples/tracker_node.py [--ros-args -p sky:=0.45]

Subscribes  fused/image, fused/camera_info
Publishes   tracks          DiagnosticArray: one status a track, stamped like the frame
            tracks/markers  MarkerArray: a ray along each bearing, for RViz and Foxglove
"""

import math
import signal
import threading

import cv2
import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point
from intruder_tracks import Intruder, Tracker
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, Image
from small_targets import detect
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

RAY_LENGTH = 10.0  # metres, for display only: an image gives no range


def ray_of(info: CameraInfo, x: float, y: float) -> np.ndarray:
    """Return the unit vector of a pixel in the optical frame: x right, y down, z forward."""
    pixel, matrix = np.array([[[x, y]]], float), np.reshape(info.k, (3, 3))
    distortion = np.array(info.d, float) if len(info.d) else None
    fisheye = info.distortion_model == "equidistant"
    undistort = cv2.fisheye.undistortPoints if fisheye else cv2.undistortPoints
    ray = np.append(undistort(pixel, matrix, distortion), 1.0)
    return ray / np.linalg.norm(ray)


def status_of(track: Intruder, ray: np.ndarray | None) -> DiagnosticStatus:
    """Describe a track. Azimuth is positive to the right, elevation upwards."""
    values = {"x": track.x, "y": track.y, "size_px": track.size, "growth_per_s": track.growth}
    if ray is not None:
        values["azimuth_deg"] = math.degrees(math.atan2(ray[0], ray[2]))
        values["elevation_deg"] = -math.degrees(math.asin(ray[1]))
    pairs = [KeyValue(key=key, value=f"{value:.3f}") for key, value in values.items()]
    return DiagnosticStatus(name=f"track {track.id}", values=pairs)


def marker_of(track: Intruder, ray: np.ndarray, header: Header) -> Marker:
    """Draw a track's bearing as an arrow from the camera."""
    x, y, z = map(float, RAY_LENGTH * ray)
    marker = Marker(header=header, ns="tracks", id=track.id, type=Marker.ARROW)
    marker.points = [Point(), Point(x=x, y=y, z=z)]
    marker.scale.x, marker.scale.y = 0.05, 0.15
    marker.color = ColorRGBA(r=1.0, g=0.3, a=1.0)
    return marker


class TrackerNode(Node):
    def __init__(self) -> None:
        super().__init__("tracker")
        self.declare_parameter("sky", 0.45)  # the share of the image, from the top, to search
        self._tracker = Tracker()
        self._info = CameraInfo()
        self._tracks = self.create_publisher(DiagnosticArray, "tracks", 10)
        self._markers = self.create_publisher(MarkerArray, "tracks/markers", 10)
        self.create_subscription(CameraInfo, "fused/camera_info", self._on_info, 2)
        self.create_subscription(Image, "fused/image", self._on_image, 2)

    def _on_info(self, info: CameraInfo) -> None:
        self._info = info

    def _on_image(self, image: Image) -> None:
        # fused/image is bgr8 or mono8 without row padding, so NumPy reads it as it is.
        pixels = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, -1)
        colour = image.encoding == "bgr8"
        grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) if colour else pixels[..., 0]
        time = image.header.stamp.sec + image.header.stamp.nanosec * 1e-9
        targets = detect(grey, self.get_parameter("sky").value)

        calibrated = self._info.k[0] > 0 and self._info.width == image.width
        statuses, markers = [], [Marker(header=image.header, action=Marker.DELETEALL)]
        for track in self._tracker.update(time, targets):
            ray = ray_of(self._info, track.x, track.y) if calibrated else None
            statuses.append(status_of(track, ray))
            if ray is not None:
                markers.append(marker_of(track, ray, image.header))
        if statuses and not calibrated:
            text = "fused/camera_info has no intrinsics, so tracks have no bearing"
            self.get_logger().warning(text, once=True)
        self._tracks.publish(DiagnosticArray(header=image.header, status=statuses))
        self._markers.publish(MarkerArray(markers=markers))


def main() -> None:
    stop = threading.Event()  # a KeyboardInterrupt inside rclpy's C code would end in a traceback
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = TrackerNode()
    while not stop.is_set():
        rclpy.spin_once(node, timeout_sec=0.2)
    rclpy.shutdown()


if __name__ == "__main__":
    main()
