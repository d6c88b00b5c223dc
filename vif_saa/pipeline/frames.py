"""What the pipeline hands out."""

import enum
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vif_saa.cameras.lens import Lens
from vif_saa.cameras.timing import MILLISECOND, SECOND

OK, WARN, ERROR = 0, 1, 2  # the levels of diagnostic_msgs


class Mode(str, enum.Enum):
    """Which cameras an output shows."""

    FUSED = "fused"
    VISIBLE_ONLY = "visible_only"
    INFRARED_ONLY = "infrared_only"
    NO_INPUT = "no_input"


def stamp_of(message: Any) -> int:
    """Return the header stamp of a message, from rclpy or a bag, in nanoseconds."""
    stamp = message.header.stamp
    return int(stamp.sec) * SECOND + int(stamp.nanosec)


@dataclass(frozen=True)
class Status:
    """The content of `fused/status`. `causes` holds what is wrong, and its fix, by subject."""

    mode: Mode
    causes: dict[str, str] = field(default_factory=dict)
    skew: int | None = None  # nanoseconds, thermal minus visible; only when fused
    paired_by: str = "stamp"
    alignment: str = ""

    @property
    def level(self) -> int:
        """OK, WARN or ERROR."""
        if self.mode is Mode.NO_INPUT:
            return ERROR
        return WARN if self.causes or self.mode is not Mode.FUSED else OK

    @property
    def reason(self) -> str:
        """All causes in one line; empty when nothing is wrong."""
        return ". ".join(self.causes.values())

    @property
    def message(self) -> str:
        """The mode, and the reason if there is one."""
        return f"{self.mode.value}: {self.reason}" if self.causes else self.mode.value

    def values(self) -> dict[str, str]:
        """Return the keys and values of the message."""
        return {
            "mode": self.mode.value,
            "reason": self.reason,
            "skew_ms": "" if self.skew is None else f"{self.skew / MILLISECOND:.2f}",
            "paired_by": self.paired_by,
            "alignment": self.alignment,
        }


@dataclass(frozen=True)
class Output:
    """One frame to publish; in mode `no_input`, only the news that there is none."""

    status: Status
    stamp: int  # nanoseconds, for the header
    frame_id: str
    time: int  # when the frame was chosen, on the clock given to `Pipeline.push`
    image: np.ndarray | None = None  # BGR or grey uint8, the caller's own
    grid: Lens | None = None  # the camera model of `image`
    # The aligned pictures behind `image`: only on the frames that `monitor_rate` picks.
    sources: tuple[np.ndarray, np.ndarray] | None = None


class Throttle:
    """Picks frames at a rate by their stamps, so that a recording gives the same ones each time."""

    def __init__(self) -> None:
        self._last: int | None = None

    def due(self, stamp: int, rate: float) -> bool:
        """Say whether the frame with this stamp is picked; none is at a rate of 0."""
        recent = self._last is not None and 0 <= (stamp - self._last) * rate < 0.99 * SECOND
        if recent or rate <= 0:
            return False
        self._last = stamp
        return True
