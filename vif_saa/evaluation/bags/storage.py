"""One storage file of a bag, whatever its format and whether or not it was closed."""

import contextlib
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from rosbags import rosbag1
from rosbags.rosbag1.reader import Header
from rosbags.rosbag2.storage_mcap import McapReader

from vif_saa.errors import InputError
from vif_saa.evaluation.bags import scan
from vif_saa.evaluation.bags.scan import Entry
from vif_saa.limits import MAX_SIDE

# The largest supported image, with four 16-bit channels, and room for its header.
MAX_MESSAGE_BYTES = MAX_SIDE * MAX_SIDE * 8 + (1 << 20)
DAMAGE = (*scan.DAMAGE, sqlite3.DatabaseError)

_SQLITE_MAGIC = b"SQLite format 3\0"
_MCAP_FOOTER = 37


class Storage:
    """The messages of one file. `counts` is by topic and type; `whole` is false if it was cut."""

    ros1 = False

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        self.whole = True
        self.end = 0  # the time of the last message

    def entries(self, topics: Collection[str]) -> Iterator[Entry]:
        """Yield the messages of `topics`, in recorded order."""
        raise NotImplementedError

    def _count(self, entries: Iterator[Entry]) -> None:
        try:
            for entry in entries:
                self.counts[entry.topic, entry.kind] += 1
                self.end = max(self.end, entry.time)
        except DAMAGE:
            self.whole = False


class _Indexed(Storage):
    """A closed MCAP or ROS 1 file, read by `rosbags`. It is open only while being read."""

    def __init__(self, reader: Any) -> None:
        super().__init__()
        self._reader = reader
        self.end = getattr(reader, "metadata", reader).end_time
        for connection in reader.connections:
            self.counts[connection.topic, connection.msgtype] += connection.msgcount

    def entries(self, topics: Collection[str]) -> Iterator[Entry]:
        with _opened(type(self._reader)(self._reader.path)) as reader:
            wanted = [each for each in reader.connections if each.topic in topics]
            for connection, time, data in reader.messages(wanted) if wanted else ():
                yield _loaded(connection.topic, connection.msgtype, time, data)


class _Scanned(Storage):
    def __init__(self, path: Path, scanner: Callable[[BinaryIO], Iterator[Entry]]) -> None:
        super().__init__()
        self._path, self._scanner = path, scanner
        with path.open("rb") as file:
            self._count(scanner(file))

    def entries(self, topics: Collection[str]) -> Iterator[Entry]:
        with self._path.open("rb") as file:
            yield from (entry for entry in self._scanner(file) if entry.topic in topics)


class _Sqlite(Storage):
    """A rosbag2 database, queried directly so that sizes are known before data is loaded."""

    def __init__(self, path: Path, scratch: Path) -> None:
        super().__init__()
        log = path.with_name(path.name + "-wal")
        if log.exists() and log.stat().st_size:
            # The newest messages are in the write-ahead log, and reading that writes to disk.
            copy = Path(tempfile.mkdtemp(dir=scratch), path.name)
            shutil.copyfile(path, copy)
            shutil.copyfile(log, copy.with_name(log.name))
            with contextlib.suppress(*DAMAGE), contextlib.closing(sqlite3.connect(copy)) as merged:
                merged.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            path = copy
        self._uri = path.resolve().as_uri() + "?immutable=1"
        self._count(self._rows(None, "id"))

    def entries(self, topics: Collection[str]) -> Iterator[Entry]:
        return self._rows(topics, "timestamp, id" if self.whole else "id")

    def _rows(self, topics: Collection[str] | None, order: str) -> Iterator[Entry]:
        # A reader that is given up may be closed by another thread.
        database = sqlite3.connect(self._uri, uri=True, check_same_thread=False)
        with contextlib.closing(database):
            database.execute("PRAGMA writable_schema = ON")  # accept a file shorter than it says
            known = {row[0]: row[1:] for row in database.execute("SELECT id,name,type FROM topics")}
            wanted = [key for key, (name, _) in known.items() if topics is None or name in topics]
            rows = database.execute(
                "SELECT id, topic_id, timestamp, length(data) FROM messages"
                f" WHERE topic_id IN ({','.join('?' * len(wanted))}) ORDER BY {order}",
                wanted,
            )
            for row, topic, time, size in rows:

                def read(row: int = row) -> bytes:
                    query = "SELECT data FROM messages WHERE id = ?"
                    return bytes(database.execute(query, (row,)).fetchone()[0])

                yield Entry(known[topic][0], known[topic][1], time, size, read)


def _loaded(topic: str, kind: str, time: int, data: bytes) -> Entry:
    return Entry(topic, kind, time, len(data), lambda: data)


@contextlib.contextmanager
def _opened(reader: Any) -> Iterator[Any]:
    reader.open()
    try:
        yield reader
    finally:
        reader.close()


def _open_mcap(path: Path) -> Storage:
    with contextlib.suppress(*DAMAGE), path.open("rb") as file:
        file.seek(-_MCAP_FOOTER, 2)
        footer = file.read()
        if footer.endswith(scan.MCAP_MAGIC) and any(footer[9:17]):  # it has a summary
            with _opened(McapReader(path)) as reader:
                sizes = [chunk.uncompressed_size for chunk in reader.chunks]
                indexed = any(chunk.channel_count for chunk in reader.chunks)
                if indexed and max(sizes) <= MAX_MESSAGE_BYTES:
                    return _Indexed(reader)
    return _Scanned(path, scan.scan_mcap)


def _open_ros1(path: Path) -> Storage:
    # rosbags checks a ROS 1 index with assertions.
    with contextlib.suppress(AssertionError, *DAMAGE), _opened(rosbag1.Reader(path)) as reader:
        for chunk in reader.chunk_infos:
            reader.bio.seek(chunk.pos)
            if Header.read(reader.bio).get_uint32("size") > MAX_MESSAGE_BYTES:
                break
        else:
            return _Indexed(reader)
    return _Scanned(path, scan.scan_ros1)


def _unpack(path: Path, scratch: Path) -> Path:
    """Decompress a zstd file as far as it goes."""
    unpacked = Path(tempfile.mkdtemp(dir=scratch), path.stem)
    with (
        scan.zstd.open(path) as source,
        unpacked.open("wb") as target,
        contextlib.suppress(EOFError, scan.zstd.ZstdError),
    ):
        while block := source.read1(1 << 20):
            target.write(block)
    return unpacked


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_SQLITE_MAGIC))


def open_storage(path: Path, scratch: Path) -> Storage:
    """Open a file by its content. Copies that reading needs are made under `scratch`."""
    source = _unpack(path, scratch) if _magic(path).startswith(scan.ZSTD_MAGIC) else path
    magic = _magic(source)
    if magic.startswith(scan.MCAP_MAGIC):
        return _open_mcap(source)
    if magic == _SQLITE_MAGIC:
        return _Sqlite(source, scratch)
    if magic.startswith(scan.ROS1_MAGIC):
        storage = _open_ros1(source)
        storage.ros1 = True
        return storage
    raise InputError(f"{path} is not a bag; give an MCAP, SQLite (.db3) or ROS 1 (.bag) recording")
