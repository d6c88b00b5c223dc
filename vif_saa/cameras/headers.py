"""Check a compressed picture from its header, before a decoder allocates memory for it."""

import struct

from vif_saa.errors import InputError
from vif_saa.limits import check_size

_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_TIFF_WIDTH, _TIFF_HEIGHT, _TIFF_SHORT = 256, 257, 3


def _jpeg_size(data: bytes) -> tuple[int, int]:
    at = 2
    for _ in range(1024):
        at = data.index(b"\xff", at)
        marker, length = struct.unpack_from(">BH", data, at + 1)
        if marker in _JPEG_FRAMES:
            height, width = struct.unpack_from(">HH", data, at + 5)
            data.rindex(b"\xff\xd9", at)  # libjpeg would paint a missing end grey
            return width, height
        at += 1 if marker in (0x00, 0xFF) else 2 + length
    raise ValueError("no frame header")


def _tiff_size(data: bytes) -> tuple[int, int]:
    order = "<" if data.startswith(b"II") else ">"
    (directory,) = struct.unpack_from(order + "I", data, 4)
    (count,) = struct.unpack_from(order + "H", data, directory)
    tags: dict[int, int] = {}
    for at in range(directory + 2, directory + 2 + 12 * count, 12):
        tag, kind = struct.unpack_from(order + "HH", data, at)
        (value,) = struct.unpack_from(order + ("H" if kind == _TIFF_SHORT else "I"), data, at + 8)
        tags.setdefault(tag, value)
    return tags[_TIFF_WIDTH], tags[_TIFF_HEIGHT]


def check_header(name: str, data: bytes) -> bool:
    """Refuse a JPEG, PNG or TIFF that is too large or cut short. Return False for other data."""
    try:
        if data.startswith(b"\xff\xd8"):
            width, height = _jpeg_size(data)
        elif data.startswith(b"\x89PNG"):
            width, height = struct.unpack_from(">II", data, 16)
            data.rindex(b"IEND")
        elif data.startswith((b"II*\0", b"MM\0*")):
            width, height = _tiff_size(data)
        else:
            return False
    except (struct.error, KeyError, ValueError):
        raise InputError(f"{name} is damaged or cut short; check where it comes from") from None
    check_size(name, width, height)
    return True
