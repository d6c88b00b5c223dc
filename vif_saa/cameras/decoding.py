"""Turn the fields of a sensor_msgs Image or CompressedImage into an array, without ROS."""

import re
import struct
from typing import Any

import cv2
import numpy as np

from vif_saa.cameras.headers import check_header
from vif_saa.errors import InputError
from vif_saa.limits import check_size

# ROS names a Bayer pattern by its first two rows, OpenCV by the second and third.
_BAYER = {
    f"bayer_{ros}{bits}": getattr(cv2, f"COLOR_Bayer{opencv}2BGR")
    for ros, opencv in {"rggb": "BG", "bggr": "RG", "gbrg": "GR", "grbg": "GB"}.items()
    for bits in (8, 16)
}
_PACKED = {
    "yuv422": cv2.COLOR_YUV2BGR_UYVY,
    "uyvy": cv2.COLOR_YUV2BGR_UYVY,
    "yuv422_yuy2": cv2.COLOR_YUV2BGR_YUY2,
    "yuyv": cv2.COLOR_YUV2BGR_YUY2,
}
_PLANAR = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
_CHANNELS = {"mono": 1, "bgr": 3, "rgb": 3, "bgra": 4, "rgba": 4}
_DEPTHS = {"8u": "u1", "8s": "i1", "16u": "u2", "16s": "i2", "32s": "i4", "32f": "f4", "64f": "f8"}

# Sample type and channels, by lower-case encoding.
LAYOUTS: dict[str, tuple[str, int]] = {
    **{f"{name}{8 * size}": (f"u{size}", n) for name, n in _CHANNELS.items() for size in (1, 2)},
    **{f"{name}c{n}": (kind, n) for name, kind in _DEPTHS.items() for n in (1, 2, 3, 4)},
    **{name: ("u2" if name.endswith("16") else "u1", 1) for name in _BAYER},
    **dict.fromkeys(_PACKED, ("u1", 2)),
    **dict.fromkeys([*_PLANAR, "nv24"], ("u1", 1)),
}

# BT.601 at video range, as in OpenCV's other YUV conversions; the last column is the offset.
_YUV_GAINS = np.array([[1.164, 2.018, 0.0], [1.164, -0.391, -0.813], [1.164, 0.0, 1.596]])
_YUV_TO_BGR = np.column_stack([_YUV_GAINS, -_YUV_GAINS @ [16, 128, 128]])
_DEPTH_HEADER = struct.Struct("<iff")


def decode(message: Any, name: str = "the image") -> np.ndarray:
    """Return the picture in `message` as grey (rows, columns) or BGR (rows, columns, 3).

    `message` has the fields of sensor_msgs Image or CompressedImage, from rclpy or a bag. Samples
    keep their type (uint8, uint16, int16, float32, ...) in native byte order. The result is
    contiguous and may share the message's memory, so do not write to it. A message that cannot be
    decoded raises InputError, with `name` as its subject.
    """
    if hasattr(message, "format"):
        return _decompress(message, name)
    encoding = message.encoding.strip().lower()
    if encoding in _PLANAR or encoding == "nv24":
        return _decode_planes(message, encoding, name)
    pixels = samples(message, name)
    if encoding in _PACKED:
        if message.width % 2:
            raise InputError(f"{name} is {encoding} with an odd width; set an even one")
        return cv2.cvtColor(pixels, _PACKED[encoding])
    if encoding in _BAYER:
        return cv2.cvtColor(pixels, _BAYER[encoding])
    return _to_bgr(pixels, encoding.startswith("rgb"), name)


def samples(message: Any, name: str = "the image") -> np.ndarray:
    """Return the samples of an Image as they were sent, without padding or colour conversion."""
    layout = LAYOUTS.get(message.encoding.strip().lower())
    if layout is None:
        raise InputError(
            f"{name} has the unknown encoding {message.encoding[:40]!r}; "
            "set the driver to one such as bgr8, yuyv, mono8 or mono16"
        )
    kind, channels = layout
    width, height = int(message.width), int(message.height)
    check_size(name, width, height)
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    row = width * channels * dtype.itemsize
    pixels = _plane(message, 0, height, row, int(message.step) or row, name).view(dtype)
    pixels = np.require(pixels, np.dtype(kind), ["C", "A"])
    return pixels.reshape(height, width, channels) if channels > 1 else pixels


def _plane(message: Any, start: int, rows: int, row: int, step: int, name: str) -> np.ndarray:
    """Return `rows` rows of `row` bytes that lie `step` apart."""
    data = np.frombuffer(message.data, np.uint8)
    needed = start + (rows - 1) * step + row
    if step < row or data.size < needed:
        fault = f"a step of {step} for rows of {row} bytes"
        if step >= row:
            fault = f"{data.size} bytes where {needed} are needed"
        raise InputError(
            f"{name} ({message.width}x{message.height} {message.encoding}) has {fault}; "
            "check the driver's size and encoding"
        )
    return np.ascontiguousarray(np.ndarray((rows, row), np.uint8, data, start, (step, 1)))


def _decode_planes(message: Any, encoding: str, name: str) -> np.ndarray:
    """Decode a luma plane followed by a plane of interleaved chroma."""
    width, height = int(message.width), int(message.height)
    check_size(name, width, height)
    step = int(message.step) or width
    if encoding == "nv24":
        luma = _plane(message, 0, height, width, step, name)
        chroma = _plane(message, height * step, height, 2 * width, 2 * step, name)
        yuv = cv2.merge([cv2.max(luma, np.full_like(luma, 16)), chroma.reshape(height, width, 2)])
        return cv2.transform(yuv, _YUV_TO_BGR)
    if width % 2 or height % 2:
        raise InputError(f"{name} is {encoding} with an odd width or height; set even ones")
    return cv2.cvtColor(_plane(message, 0, height * 3 // 2, width, step, name), _PLANAR[encoding])


def _to_bgr(pixels: np.ndarray, red_first: bool, name: str) -> np.ndarray:
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if channels == 2:
        raise InputError(f"{name} has two channels of unknown meaning; publish it as yuyv or uyvy")
    if channels == 1 or (channels == 3 and not red_first):
        return pixels
    if pixels.dtype not in (np.uint8, np.uint16):
        return np.ascontiguousarray(pixels[..., 2::-1] if red_first else pixels[..., :3])
    if channels == 3:
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGR if red_first else cv2.COLOR_BGRA2BGR)


def decode_file(data: bytes, flags: int, name: str) -> np.ndarray:
    """Run `cv2.imdecode`, and raise InputError where it fails."""
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise InputError(f"{name} is damaged or not a picture; use JPEG, PNG or TIFF")
    check_size(name, pixels.shape[1], pixels.shape[0])
    return pixels


def _decompress(message: Any, name: str) -> np.ndarray:
    """Decode image_transport's "ENCODING; CODEC compressed ORDER", or a bare "jpeg"."""
    form = message.format.lower()
    data, header = bytes(message.data), b""
    if "compresseddepth" in form:  # the one transport that carries floats
        header, data = data[: _DEPTH_HEADER.size], data[_DEPTH_HEADER.size :]
    if not check_header(name, data):
        raise InputError(
            f"{name} ({message.format[:40]!r}) is not JPEG, PNG or TIFF; use one, or the raw topic"
        )
    pixels = decode_file(data, cv2.IMREAD_UNCHANGED, name)
    encoding = form.split(";")[0].strip()
    if pixels.ndim == 2 and pixels.dtype in (np.uint8, np.uint16):
        if header and encoding == "32fc1":
            _, scale, offset = _DEPTH_HEADER.unpack(header)
            with np.errstate(all="ignore"):
                return np.where(pixels > 0, scale / (pixels.astype(np.float32) - offset), np.nan)
        if encoding in _BAYER:
            return cv2.cvtColor(pixels, _BAYER[encoding])
    return _to_bgr(pixels, bool(re.search("compressed +rgb", form)), name)
