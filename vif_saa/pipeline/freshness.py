"""Tell a frozen camera from a still scene.

Sensor noise makes every real exposure differ, so the same bytes twice are the same exposure twice:
a closed thermal shutter, or a 9 Hz core behind a 60 Hz interface. Only a simulator or a test card
repeats itself honestly, and then both cameras do.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vif_saa.cameras.decoding import decode
from vif_saa.cameras.timing import OTHER, Frame
from vif_saa.errors import InputError

# So many changes show a live picture; fewer fit between two frames of a slower camera.
_LIVELY = 8


@dataclass
class _History:
    content: np.ndarray | None = None
    blank: bool | None = None  # of `content`; found out only if it repeats
    moving: bool = False
    arrival: int = 0
    changes: int = 0
    others_changes: int = 0  # the other camera's count when `content` first came


def _content(message: Any, crop: tuple[int, int]) -> np.ndarray:
    """Return the bytes of the picture. Telemetry rows keep counting while it is frozen."""
    data = np.frombuffer(message.data, np.uint8)
    if hasattr(message, "format") or not message.step:
        return data
    step = int(message.step)
    return data[crop[0] * step : (int(message.height) - crop[1]) * step]


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    return np.array_equal(one[::1021], other[::1021]) and np.array_equal(one, other)


def _is_blank(message: Any, crop: tuple[int, int]) -> bool:
    try:
        pixels = decode(message)
    except InputError:
        return False
    pixels = pixels[crop[0] : len(pixels) - crop[1]]
    return bool((pixels == pixels[:1, :1]).all())


class Freshness:
    """Sets `repeat` and `stale` on the frames of both cameras."""

    def __init__(self) -> None:
        self._history = {camera: _History() for camera in OTHER}

    def mark(self, frame: Frame, crop: tuple[int, int], timeout: int) -> bool:
        """Return False if the camera is frozen. `crop` is the telemetry rows above and below."""
        own, other = self._history[frame.camera], self._history[OTHER[frame.camera]]
        content = _content(frame.message, crop)
        own.arrival = frame.arrival
        if own.content is None or not _same(content, own.content):
            if own.content is not None:
                frame.repeat, own.moving = False, True
                own.changes += 1
            own.content, own.blank, own.others_changes = content, None, other.changes
            return True
        own.moving = False
        if own.blank is None:
            own.blank = _is_blank(frame.message, crop)
        if own.blank:  # a black or saturated picture shows nothing that could be out of date
            return True
        frame.repeat = True
        witness = other.content is not None and frame.arrival - other.arrival < timeout
        frame.stale = witness and other.moving
        if (not witness or other.blank) and own.changes >= _LIVELY:
            return False
        return other.changes - own.others_changes < _LIVELY
