"""Find, among recent messages, the sources that a fused frame was made from."""

from collections import deque
from dataclasses import dataclass
from typing import Any

SOURCES = ("visible", "infrared")
MAX_MESSAGES, MAX_BYTES = 32, 40_000_000  # held for each topic
LABEL_SKEW = 0.005  # seconds


@dataclass(frozen=True)
class _Held:
    stamp: float
    size: int
    message: Any


class Matcher:
    """Holds the latest messages of `fused`, `visible`, `infrared` and `labels`, undecoded."""

    def __init__(self) -> None:
        self._held: dict[str, deque[_Held]] = {
            role: deque(maxlen=MAX_MESSAGES) for role in ("fused", *SOURCES, "labels")
        }

    def add(self, role: str, stamp: float, message: Any, size: int = 0) -> None:
        """Hold a message of `size` bytes. If time has stepped back, older ones are dropped."""
        held = self._held[role]
        if held and stamp < held[-1].stamp:
            held.clear()
        held.append(_Held(stamp, size, message))
        while len(held) > 2 and sum(each.size for each in held) > MAX_BYTES:
            held.popleft()

    def take(self, max_skew: float) -> tuple[float, dict[str, Any]] | None:
        """Return the newest fused frame whose sources are in, with them; older ones are dropped."""
        waiting = self._held["fused"]
        for fused in reversed(waiting):
            # Until a source has reached this stamp, a nearer frame of it may still come.
            if all(self._held[r] and self._held[r][-1].stamp >= fused.stamp for r in SOURCES):
                found = {role: self._nearest(role, fused.stamp, max_skew) for role in SOURCES}
                if all(message is not None for message in found.values()):
                    while waiting.popleft() is not fused:
                        pass
                    labels = self._nearest("labels", fused.stamp, LABEL_SKEW)
                    return fused.stamp, {**found, "fused": fused.message, "labels": labels}
        return None

    def _nearest(self, role: str, stamp: float, skew: float) -> Any:
        near = [each for each in reversed(self._held[role]) if abs(each.stamp - stamp) <= skew]
        return min(near, key=lambda each: abs(each.stamp - stamp)).message if near else None
