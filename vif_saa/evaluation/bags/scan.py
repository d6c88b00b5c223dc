"""Read MCAP and ROS 1 files front to back, without their index.

`rosbags` needs the index, which a recorder writes last, and loads each chunk whole. These scanners
serve what it cannot: files cut short by a power loss, and chunks too large to hold in memory.
They raise one of `DAMAGE` where the readable part ends.
"""

import bz2
import io
import struct
import sys
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple

import lz4.frame
from rosbags import rosbag1, rosbag2
from rosbags.rosbag1.reader import Header, RecordType
from rosbags.typesys.msg import normalize_msgtype

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MCAP_MAGIC = b"\x89MCAP0\r\n"
ROS1_MAGIC = b"#ROSBAG V2.0\n"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

# lz4 reports bad data as RuntimeError, bz2 as OSError; a garbled id is a KeyError.
DAMAGE = (
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    UnicodeDecodeError,
    struct.error,
    rosbag1.ReaderError,
    rosbag2.ReaderError,
    zstd.ZstdError,
)
UNPACKERS: dict[str, Callable[[Any], Any]] = {
    "zstd": zstd.open,
    "lz4": lz4.frame.open,
    "bz2": bz2.open,
}

_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 0x03, 0x04, 0x05, 0x06, 0x0F
_MAX_HEADER = 1 << 24


class Entry(NamedTuple):
    """A stored message. `read` fetches its bytes, and works until the next entry is taken."""

    topic: str
    kind: str
    time: int
    size: int
    read: Callable[[], bytes]


class _Span(io.RawIOBase):
    """The next `size` bytes of a stream."""

    def __init__(self, stream: BinaryIO, size: int) -> None:
        self._stream, self._left = stream, size

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(self._left if size < 0 else min(size, self._left))
        self._left -= len(data)
        return data

    def seekable(self) -> bool:
        return True  # a decompressor asks before it skips forwards, which it does by reading

    def whole(self) -> bytes:
        return _take(self, self._left)

    def skip(self) -> None:
        if self._left:
            self._stream.seek(self._left - 1, io.SEEK_CUR)
            self._left = 1
            self.whole()


def _take(stream: Any, size: int) -> bytes:
    data: bytes = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _numbers(stream: Any, layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, _take(stream, struct.calcsize(layout)))


def _sized(stream: Any) -> bytes:
    (size,) = _numbers(stream, "<I")
    if size > _MAX_HEADER:
        raise EOFError
    return _take(stream, size)


def scan_mcap(file: BinaryIO) -> Iterator[Entry]:
    """Yield the messages of an MCAP file in the order they were written."""
    kinds: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}

    def records(stream: Any) -> Iterator[Entry]:
        while stream is file or stream.peek(1):
            opcode, size = _numbers(stream, "<BQ")
            if not opcode or size >> 48:  # a power loss can leave zeros or stale blocks
                raise EOFError
            body = _Span(stream, size)
            if opcode == _DATA_END:
                return
            if opcode == _SCHEMA:
                (schema,) = _numbers(body, "<H")
                kinds[schema] = _sized(body).decode()
            elif opcode == _CHANNEL:
                channel, schema = _numbers(body, "<HH")
                channels[channel] = (_sized(body).decode(), kinds.get(schema, ""))
            elif opcode == _MESSAGE:
                channel, _, time, _ = _numbers(body, "<HIQQ")
                yield Entry(*channels[channel], time, size - 22, body.whole)
            elif opcode == _CHUNK and stream is file:
                _numbers(body, "<QQQI")
                compression = _sized(body).decode()
                _numbers(body, "<Q")
                if not compression:
                    continue  # its records follow in the open
                yield from records(UNPACKERS[compression](body))
            body.skip()

    file.seek(len(MCAP_MAGIC))
    return records(file)


def scan_ros1(file: BinaryIO) -> Iterator[Entry]:
    """Yield the messages of a ROS 1 bag in the order they were written."""
    connections: dict[int, tuple[str, str]] = {}

    def fields(data: bytes) -> Header:
        return Header.read(io.BytesIO(struct.pack("<I", len(data)) + data))

    def records(stream: Any) -> Iterator[Entry]:
        while stream is file or stream.peek(1):
            header = fields(_sized(stream))
            opcode = header.get_uint8("op")
            if opcode == RecordType.CHUNK_INFO:
                return
            if opcode == RecordType.CONNECTION:
                kind = normalize_msgtype(fields(_sized(stream)).get_string("type"))
                connections[header.get_uint32("conn")] = (header.get_string("topic"), kind)
                continue
            (size,) = _numbers(stream, "<I")
            body = _Span(stream, size)
            if opcode == RecordType.MSGDATA:
                topic, kind = connections[header.get_uint32("conn")]
                yield Entry(topic, kind, header.get_time("time"), size, body.whole)
            elif opcode == RecordType.CHUNK and stream is file:
                compression = header.get_string("compression")
                if compression == "none":
                    continue  # its records follow in the open, even if its size was never written
                yield from records(UNPACKERS[compression](body))
            body.skip()

    file.seek(len(ROS1_MAGIC))
    return records(file)
