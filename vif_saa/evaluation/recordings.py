"""Two images, two folders or two videos as one stream of pairs."""

import itertools
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from vif_saa.errors import InputError
from vif_saa.evaluation.media import IMAGE_SUFFIXES, pair_folders, read_image
from vif_saa.evaluation.video import VideoReader, paired_frames

Item = TypeVar("Item")


def _kind(path: Path) -> str:
    if not path.exists():
        raise InputError(f"{path} does not exist; check the path")
    if path.is_dir():
        return "folder"
    return "image" if path.suffix.lower() in IMAGE_SUFFIXES else "video"


class Recording:
    """The (visible, infrared) pairs in two paths of one `kind`: image, folder or video.

    `files` holds the pairs of images by name, and `notes` a line on anything that is left out.
    """

    def __init__(self, visible: Path, infrared: Path) -> None:
        self.kind = _kind(visible)
        if _kind(infrared) != self.kind:
            raise InputError(
                f"{visible} and {infrared} differ in kind; give two images, folders or videos"
            )
        self.files: dict[str, tuple[Path, Path]] = {}
        self.notes: list[str] = []
        self.fps = 0.0
        if self.kind == "video":
            self._videos = VideoReader(visible), VideoReader(infrared)
            self.fps = min(video.fps for video in self._videos)
            short, long = sorted(video.frames / video.fps for video in self._videos)
            self.length = round(short * self.fps)  # as the files state it; 0 if one does not
            if short and long - short > 1.5 / self.fps:
                self.notes.append(
                    f"the videos last {short:.2f} s and {long:.2f} s; the excess is left out"
                )
            return
        self.files = {visible.stem: (visible, infrared)}
        if self.kind == "folder":
            self.files, alone = pair_folders(visible, infrared)
            if alone:
                names = ", ".join(map(str, alone[:3])) + (", ..." if len(alone) > 3 else "")
                self.notes.append(f"left out for want of a partner ({len(alone)}): {names}")
        self.length = len(self.files)

    def pairs(self, step: int = 1) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield every `step`-th pair."""
        if self.kind == "video":
            return itertools.islice(paired_frames(*self._videos), 0, None, step)
        return ((read_image(a), read_image(b)) for a, b in list(self.files.values())[::step])


def ahead(items: Iterable[Item], depth: int = 2) -> Generator[Item, None, None]:
    """Yield `items` in order while a thread makes the next `depth` of them."""
    iterator = iter(items)
    end: Any = object()
    with ThreadPoolExecutor(1) as worker:
        coming = deque(worker.submit(next, iterator, end) for _ in range(depth))
        while (item := coming.popleft().result()) is not end:
            coming.append(worker.submit(next, iterator, end))
            yield item
