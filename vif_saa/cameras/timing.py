"""What the stamps and arrival times of two cameras say about their rates and clocks.

All times are integer nanoseconds.
"""

from collections import deque
from dataclasses import dataclass, field
from statistics import median_low
from typing import Any

MILLISECOND = 1_000_000
SECOND = 1_000_000_000
VISIBLE, INFRARED = "visible", "infrared"
OTHER = {VISIBLE: INFRARED, INFRARED: VISIBLE}

# A smaller step back is a message out of order; a larger one is a loop or a clock reset.
RESTART_STEP = 100 * MILLISECOND
# No camera link is this slow, so a larger gap is between clocks and not between exposures.
UNRELATED_GAP = 2 * SECOND


@dataclass(eq=False)
class Frame:
    """One camera message, not yet decoded."""

    camera: str
    stamp: int
    arrival: int
    message: Any = None
    repeat: bool | None = None  # the picture is that of the frame before; None if that is moot
    stale: bool = False  # it repeats although the scene moves
    serial: int = 0


@dataclass
class Track:
    """The recent history of one camera."""

    waiting: deque[Frame] = field(default_factory=lambda: deque(maxlen=32))
    last: Frame | None = None
    stamped: bool = True  # False while the stamps stand still, as zero stamps do
    period: int = 0  # between stamps; 0 until known
    interval: int = 0  # between arrivals, which differs when a bag plays slowly
    _steps: deque[tuple[int, int]] = field(default_factory=lambda: deque(maxlen=16))

    def observe(self, frame: Frame) -> None:
        """Learn the rate from a fresh frame."""
        last, self.last = self.last, frame
        if last is None:
            return
        self.stamped = frame.stamp != last.stamp
        interval = frame.arrival - last.arrival
        step = frame.stamp - last.stamp
        self._steps.append((step if step > 0 else interval, interval))
        # Steps that span lost frames must not make a lossy camera pass for a slow one.
        steps = sorted(self._steps)
        single = [each for each in steps if 2 * each[0] <= 3 * steps[len(steps) // 8][0]]
        self.period, self.interval = (median_low(times) for times in zip(*single, strict=True))


class ClockGap:
    """How much older thermal stamps are on arrival than visible ones: latency plus clock offset."""

    def __init__(self) -> None:
        self.value = 0
        self._samples: deque[int] = deque(maxlen=15)
        self._previous: Frame | None = None

    def observe(self, frame: Frame) -> None:
        """Compare `frame` with the one that arrived just before, if that was the other camera's."""
        previous, self._previous = self._previous, frame
        if previous is None or previous.camera == frame.camera:
            return
        older = (frame.arrival - frame.stamp) - (previous.arrival - previous.stamp)
        self._samples.append(older if frame.camera == INFRARED else -older)
        self.value = median_low(self._samples)
