"""The counts and rates behind /diagnostics."""

from collections import Counter, deque
from statistics import median

from vif_saa.cameras.pairing import Selection
from vif_saa.cameras.timing import MILLISECOND, OTHER, SECOND

RATES = (*OTHER, "output")
DROPS = (
    *(f"{camera}_{why}" for camera in OTHER for why in ("lost", "malformed", "frozen")),
    "out_of_order",
    "overload",
    "internal_error",
)


class Health:
    """Totals since the start, and rates and latency since the last report."""

    def __init__(self) -> None:
        self.totals: Counter[str] = Counter(dict.fromkeys((*RATES, *DROPS), 0))
        self._reported = self.totals.copy()
        self._reported_at: int | None = None
        self._latencies: deque[int] = deque(maxlen=1000)

    def count(self, event: str, times: int = 1) -> None:
        """Count one of RATES or DROPS."""
        self.totals[event] += times

    def recent(self, event: str) -> int:
        """Return how often `event` happened since the last report."""
        return self.totals[event] - self._reported[event]

    def note_latency(self, selection: Selection, now: int) -> None:
        """Record the time from the arrival of a selection's first frame until it was published."""
        arrivals = [frame.arrival for frame in (selection.visible, selection.infrared) if frame]
        if arrivals:
            self._latencies.append(now - min(arrivals))

    def report(self, now: int) -> dict[str, str]:
        """Return the figures as text, and start a new period."""
        seconds = 1.0 if self._reported_at is None else max(now - self._reported_at, 1) / SECOND
        values = {f"{name}_hz": f"{self.recent(name) / seconds:.1f}" for name in RATES}
        for name, summary in (("latency_ms", median), ("latency_max_ms", max)):
            values[name] = (
                f"{summary(self._latencies) / MILLISECOND:.1f}" if self._latencies else ""
            )
        values |= {f"dropped_{name}": str(self.totals[name]) for name in DROPS}
        self._reported, self._reported_at = self.totals.copy(), now
        self._latencies.clear()
        return values
