"""The quality monitor: is the fused picture, right now, as useful as either camera alone?"""

import math

import numpy as np

from vif_saa.quality.monitor_report import Level, Report
from vif_saa.settings.monitor import MonitorSettings


class Monitor:
    """Assesses a stream of matched frames. It has no clock: time is the frames' stamps."""

    def __init__(self, settings: MonitorSettings | None = None) -> None:
        self.settings = settings or MonitorSettings()
        self._last = -math.inf

    def due(self, stamp: float) -> bool:
        """Say whether a frame of this stamp, in seconds, should be assessed."""
        return not 0 <= stamp - self._last < 0.9 / self.settings.rate

    def assess(
        self,
        stamp: float,
        visible: np.ndarray,
        infrared: np.ndarray,
        fused: np.ndarray,
        labels: np.ndarray | None = None,
    ) -> Report:
        """Assess `fused` against the aligned uint8 sources behind it."""
        raise NotImplementedError

    def stale(self, stamp: float, reason: str) -> Report:
        """Return the report for a time at which there is nothing to assess."""
        return Report(stamp, Level.STALE, reason)
