"""Build the standard messages that the nodes publish."""

import array
import dataclasses
from collections.abc import Mapping

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from vif_saa.cameras.lens import Lens
from vif_saa.cameras.timing import SECOND

_ENCODINGS = {(3, "uint8"): "bgr8", (2, "uint8"): "mono8", (2, "uint16"): "mono16"}


def make_header(stamp: int, frame_id: str = "") -> Header:
    """Return a header for a time in nanoseconds."""
    header = Header(frame_id=frame_id)
    header.stamp.sec, header.stamp.nanosec = divmod(stamp, SECOND)
    return header


def _octets(pixels: np.ndarray) -> array.array:
    """rclpy takes this type as it is, and checks any other byte by byte."""
    data = array.array("B")
    data.frombytes(np.ascontiguousarray(pixels).data.cast("B"))
    return data


def image_message(pixels: np.ndarray, header: Header, encoding: str = "") -> Image:
    """Wrap an image; without `encoding` it is bgr8, mono8 or mono16 as its shape and type say."""
    return Image(
        header=header,
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding or _ENCODINGS[pixels.ndim, pixels.dtype.name],
        step=pixels[0].nbytes,
        data=_octets(pixels),
    )


def jpeg_message(pixels: np.ndarray, header: Header, quality: int = 80) -> CompressedImage:
    """Compress a BGR or grey image as compressed_image_transport does."""
    encoding = _ENCODINGS[pixels.ndim, "uint8"]
    _, data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return CompressedImage(
        header=header, format=f"{encoding}; jpeg compressed {encoding}", data=_octets(data)
    )


def camera_info_message(lens: Lens) -> CameraInfo:
    """Describe a camera model; the header is left to the caller."""
    return CameraInfo(**dataclasses.asdict(lens))


def diagnostic_message(
    header: Header, name: str, level: int, message: str, values: Mapping[str, object]
) -> DiagnosticArray:
    """Return an array of one status. `level` is 0 (OK), 1 (WARN), 2 (ERROR) or 3 (STALE)."""
    status = DiagnosticStatus(
        level=bytes([level]),
        name=name,
        message=message,
        hardware_id="vif_saa",
        values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
    )
    return DiagnosticArray(header=header, status=[status])


def diagnostic_values(message: DiagnosticArray) -> dict[str, str]:
    """Return the keys and values of an array's first status."""
    return {pair.key: pair.value for pair in message.status[0].values}
