"""The standard messages that bags hold, as `rosbags` objects."""

import functools
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"

_ENCODINGS = {"uint8": "mono8", "uint16": "mono16", "float32": "32FC1"}


@functools.cache
def typestore() -> Typestore:
    """Return the message definitions; those used here are the same in every ROS 2 release."""
    return get_typestore(Stores.ROS2_HUMBLE)


def build(kind: str, **fields: Any) -> Any:
    """Return a message of type `kind`, such as `sensor_msgs/msg/Image`."""
    return typestore().types[kind](**fields)


def header(stamp: int, frame_id: str) -> Any:
    """Return a Header for a stamp in nanoseconds."""
    time = build("builtin_interfaces/msg/Time", sec=stamp // 10**9, nanosec=stamp % 10**9)
    return build("std_msgs/msg/Header", stamp=time, frame_id=frame_id)


def image_message(image: np.ndarray, stamp: int, frame_id: str = "camera") -> Any:
    """Return an Image of a BGR array, or of a grey one in uint8, uint16 or float32."""
    image = np.ascontiguousarray(image)
    return build(
        IMAGE,
        header=header(stamp, frame_id),
        height=image.shape[0],
        width=image.shape[1],
        encoding="bgr8" if image.ndim == 3 else _ENCODINGS[image.dtype.name],
        is_bigendian=0,
        step=image.strides[0],
        data=image.reshape(-1).view(np.uint8),
    )


def compressed_message(image: np.ndarray, stamp: int, frame_id: str = "camera") -> Any:
    """Return a CompressedImage: JPEG, or PNG for 16 bits, which JPEG cannot hold."""
    codec = "jpeg" if image.dtype == np.uint8 else "png"
    data = cv2.imencode("." + codec, image)[1].reshape(-1)
    return build(COMPRESSED_IMAGE, header=header(stamp, frame_id), format=codec, data=data)


def diagnostic_message(
    name: str, level: int, text: str, values: Mapping[str, str], stamp: int, frame_id: str
) -> Any:
    """Return a DiagnosticArray of one status."""
    pairs = [build("diagnostic_msgs/msg/KeyValue", key=k, value=v) for k, v in values.items()]
    status = build(
        "diagnostic_msgs/msg/DiagnosticStatus",
        level=level,
        name=name,
        message=text,
        hardware_id="",
        values=pairs,
    )
    return build(
        "diagnostic_msgs/msg/DiagnosticArray", header=header(stamp, frame_id), status=[status]
    )
