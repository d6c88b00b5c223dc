"""Read a recording: MCAP, SQLite or ROS 1; a folder or a file; split, compressed or cut short."""

import io
import re
import struct
import tempfile
from collections.abc import Collection, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from rosbags.serde import SerdeError

from vif_saa.errors import InputError
from vif_saa.evaluation.bags.messages import typestore
from vif_saa.evaluation.bags.scan import ZSTD_MAGIC, Entry, zstd
from vif_saa.evaluation.bags.storage import DAMAGE, MAX_MESSAGE_BYTES, Storage, open_storage
from vif_saa.limits import MAX_SIDE

_STORAGE_NAME = re.compile(r"(.*?)(?:_(\d+))?\.(?:mcap|db3|bag)(\.zstd|\.active)?")
_ROS1_DATE = re.compile(r"\d{4}(-\d\d){5}")
_GARBLED = (SerdeError, struct.error, AssertionError, IndexError, ValueError, zstd.ZstdError)


@dataclass(frozen=True)
class Topic:
    """A topic of a bag, with its ROS 2 type name."""

    name: str
    kind: str
    count: int


class Record(NamedTuple):
    """A message with the time, in nanoseconds, at which the recorder received it."""

    topic: str
    time: int
    message: Any


class Bag:
    """An open recording, to be used in a `with` block. Its files are never written to."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.topics: dict[str, Topic] = {}
        self._problems: dict[object, str] = {}
        self._storages: dict[Path, Storage] = {}
        self._scratch = tempfile.TemporaryDirectory(prefix="vif_saa_bag_")
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Remove the temporary copies of compressed files."""
        self._scratch.cleanup()

    @property
    def problems(self) -> list[str]:
        """Return one line for each part of the recording found missing or damaged so far."""
        return list(self._problems.values())

    @property
    def end(self) -> int:
        """The time of the last message on any topic, in nanoseconds."""
        return max(storage.end for storage in self._storages.values())

    def read(self, topics: Collection[str]) -> Generator[Record, None, None]:
        """Yield the messages of `topics` in recorded order, one in memory at a time."""
        garbled = 0
        for file, storage in self._storages.items():
            count = first = last = 0
            damaged = not storage.whole
            try:
                for entry in storage.entries(topics):
                    message = _deserialize(entry, storage.ros1)
                    if message is None:
                        garbled += 1
                        self._problems["garbled"] = f"{garbled} garbled messages were skipped"
                        continue
                    count, first, last = count + 1, first if count else entry.time, entry.time
                    yield Record(entry.topic, entry.time, message)
            except DAMAGE:
                damaged = True
            if damaged:
                self._problems[file] = (
                    f"{file.name} is cut short or damaged; the first {(last - first) / 1e9:.1f} s"
                    f" ({count} messages of the topics used) could be read"
                )

    def _open(self) -> None:
        files = self._files()
        for file in files:
            try:
                storage = self._storages[file] = open_storage(file, Path(self._scratch.name))
            except InputError:
                if len(files) == 1:
                    raise
                self._problems[file] = f"{file.name} holds nothing readable"
                continue
            if not storage.whole:
                self._problems[file] = f"{file.name} is cut short or damaged"
            for (name, kind), count in storage.counts.items():
                before = self.topics[name].count if name in self.topics else 0
                self.topics[name] = Topic(name, kind, before + count)
        if not any(topic.count for topic in self.topics.values()):
            cause = "; ".join(self.problems) or "nothing was recorded"
            raise InputError(f"{self.path} has no readable message ({cause}); give another bag")

    def _files(self) -> list[Path]:
        """Return the storage files in recorded order. metadata.yaml is not needed."""
        if not self.path.exists():
            raise InputError(f"{self.path} does not exist; give a bag folder or file")
        if self.path.name == "metadata.yaml":
            self.path = self.path.parent
        if not self.path.is_dir():
            return [self.path]
        parts: dict[tuple[str, int], Path] = {}
        separate = False
        # A part that was being compressed is there twice, and the plain one comes first.
        for file in sorted(self.path.iterdir()):
            match = _STORAGE_NAME.fullmatch(file.name)
            if match and file.is_file() and not file.name.startswith("."):
                kept = parts.setdefault((_ROS1_DATE.sub("", match[1]), int(match[2] or -1)), file)
                separate |= not file.name.startswith(kept.name)
        if not parts:
            raise InputError(f"{self.path} has no .mcap, .db3 or .bag file; give the bag's folder")
        files = [parts[key] for key in sorted(parts)]
        if separate or len({name for name, _ in parts}) > 1:
            raise InputError(
                f"{self.path} holds several recordings, such as {files[-1].name}; name the files"
            )
        for name in _listed_files(self.path):
            if not any(name.startswith(file.name) for file in files):
                self._problems[name] = f"{name} is listed in metadata.yaml but is missing"
        return files


def _listed_files(folder: Path) -> list[str]:
    try:
        metadata = yaml.safe_load((folder / "metadata.yaml").read_bytes())
        return [
            Path(p).name for p in metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        ]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return []


def _check_size(entry: Entry, size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise InputError(
            f"a message on {entry.topic} is larger than {MAX_MESSAGE_BYTES >> 20} MiB;"
            f" record images of at most {MAX_SIDE} pixels a side"
        )


def _deserialize(entry: Entry, ros1: bool) -> Any:
    """Return the message in its ROS 2 form, or None if it is garbled."""
    _check_size(entry, entry.size)
    data: Any = entry.read()
    try:
        if ros1:
            data = typestore().ros1_to_cdr(data, entry.kind)
        elif data[:4] == ZSTD_MAGIC:  # rosbag2's per-message compression
            data = zstd.open(io.BytesIO(data)).read(MAX_MESSAGE_BYTES + 1)
            _check_size(entry, len(data))
        return typestore().deserialize_cdr(data, entry.kind)
    except InputError:
        raise
    except _GARBLED:
        return None
