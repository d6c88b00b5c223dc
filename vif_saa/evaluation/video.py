"""Read and write video through PyAV, since OpenCV's wheels have no H.264 encoder."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vif_saa.colour import as_bgr
from vif_saa.errors import InputError
from vif_saa.evaluation.media import new_file
from vif_saa.limits import check_size

# OpenCV converts to BT.601; untagged, a player would take large video for BT.709.
_COLOUR = {"colorspace": "smpte170m", "color_range": "tv"}
_H264 = ("libx264", {"preset": "superfast", "crf": "16", **_COLOUR})
_VP9 = {"deadline": "realtime", "cpu-used": "8", "crf": "20", "b": "0", **_COLOUR}
_CODECS: dict[str, tuple[str, dict[str, str]]] = {
    ".mp4": _H264,
    ".mov": _H264,
    ".avi": _H264,
    ".webm": ("libvpx-vp9", _VP9),
    ".mkv": ("ffv1", {}),
}


VIDEO_SUFFIXES = tuple(_CODECS)


def _av() -> Any:
    try:
        import av
    except ImportError:
        raise InputError("video needs PyAV; run: pip install av") from None
    return av


class VideoReader:
    """A video file. Iterating gives its frames from the start: BGR uint8, or grey uint8 or uint16.

    `fps` is its mean rate, and `frames` its length as the file states it, or 0.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        with self._open() as (container, stream):
            check_size(str(path), stream.codec_context.width, stream.codec_context.height)
            self.fps = float(stream.average_rate or stream.guessed_rate or 30)
            self.frames = int(stream.frames or round((container.duration or 0) / 1e6 * self.fps))

    @contextlib.contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        av = _av()
        if not self.path.is_file():
            raise InputError(f"{self.path} is not a file; check the path")
        try:
            with av.open(str(self.path.resolve()), metadata_errors="replace") as container:
                if not container.streams.video or not container.streams.video[0].codec_context:
                    raise InputError(f"{self.path} holds no video; give a video file")
                yield container, container.streams.video[0]
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path} is damaged or not a video ({error.strerror}); check that it plays"
            ) from None

    def timed(self) -> Iterator[tuple[float, np.ndarray]]:
        """Yield each frame with its time in seconds after the first."""
        with self._open() as (container, stream):
            start, time = None, -1 / self.fps
            for frame in container.decode(stream):
                check_size(str(self.path), frame.width, frame.height)
                if start is None:
                    start = frame.time or 0.0
                stated = (frame.time or 0.0) - start
                time = stated if stated > time else time + 1 / self.fps
                yield time, _pixels(frame)
            if start is None:
                raise InputError(f"{self.path} holds no frames; check that it plays")

    def __iter__(self) -> Iterator[np.ndarray]:
        return (frame for _, frame in self.timed())


def _pixels(frame: Any) -> np.ndarray:
    layout = frame.format.name
    if layout != "gray":
        layout = "gray16le" if layout.startswith("gray") else "bgr24"
    turns = round(getattr(frame, "rotation", 0) / 90)
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format=layout), turns))


def paired_frames(
    visible: VideoReader, infrared: VideoReader
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield (visible, infrared) of two videos that start together, until either ends.

    Each frame of the slower video is paired with the other's nearest in time.
    """
    swap = infrared.fps < visible.fps
    slow, fast = (infrared, visible) if swap else (visible, infrared)
    others = fast.timed()
    nearest, following = next(others), next(others, None)
    for time, frame in slow.timed():
        while following and abs(following[0] - time) <= abs(nearest[0] - time):
            nearest, following = following, next(others, None)
        if not following and time - nearest[0] > 0.75 / fast.fps:
            return
        yield (nearest[1], frame) if swap else (frame, nearest[1])


class VideoWriter:
    """Write 8-bit grey or BGR frames, as a context manager. The file appears once it is whole.

    `.mp4` (H.264) and `.webm` (VP9) play in a browser, and gain a row or column if a side is odd.
    `.mkv` is lossless (FFV1). Frames of another size than the first are scaled to it.
    """

    def __init__(self, path: str | Path, fps: float, overwrite: bool = False) -> None:
        self.path = Path(path)
        self.frames = 0
        suffix = self.path.suffix.lower()
        if suffix not in _CODECS:
            raise InputError(f"{path} is not a video name; end it in one of {', '.join(_CODECS)}")
        self._codec, options = _CODECS[suffix]
        self._size = (0, 0)
        index_first = {"movflags": "+faststart"} if suffix in (".mp4", ".mov") else {}
        with contextlib.ExitStack() as stack:
            scratch = stack.enter_context(new_file(path, overwrite)).resolve()
            self._container = stack.enter_context(
                _av().open(str(scratch), "w", options=index_first)
            )
            rate = Fraction(fps).limit_denominator(1001)
            self._stream = self._container.add_stream(self._codec, rate, options=dict(options))
            stack.push(self._finish)
            self._stack = stack.pop_all()

    def write(self, image: np.ndarray) -> None:
        """Append one frame."""
        lossless = self._codec == "ffv1"
        if not self.frames:
            self._size = image.shape[1], image.shape[0]
            self._stream.width, self._stream.height = (
                side if lossless else side + side % 2 for side in self._size
            )
            self._stream.pix_fmt = (
                ("bgr0" if image.ndim == 3 else "gray") if lossless else "yuv420p"
            )
        elif image.shape[1::-1] != self._size:
            image = cv2.resize(image, self._size, interpolation=cv2.INTER_AREA)
        image, layout = as_bgr(image), "bgr24"
        if not lossless:
            right, below = (side % 2 for side in self._size)
            if right or below:
                image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)
            image, layout = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), "yuv420p"
        frame = _av().VideoFrame.from_ndarray(image, format=layout)
        frame.pts = self.frames
        self._container.mux(self._stream.encode(frame))
        self.frames += 1

    def _finish(self, failure: object, *_: object) -> None:
        if failure is None:
            if not self.frames:
                raise InputError(f"there are no frames to write to {self.path}; check the input")
            self._container.mux(self._stream.encode())

    def close(self) -> None:
        """Finish the file."""
        self._stack.close()

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)
