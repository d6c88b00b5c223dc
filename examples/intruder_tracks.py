"""Join detections into tracks with Stone Soup (https://stonesoup.readthedocs.io)."""

import datetime
import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from small_targets import Target
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import (
    CombinedLinearGaussianTransitionModel,
    ConstantVelocity,
)
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.types.track import Track
from stonesoup.updater.kalman import KalmanUpdater

CONFIRM_HITS = 5
MAX_COAST = 0.7  # seconds that a confirmed track lives without a detection
MAX_TENTATIVE_COAST = 0.15
GATE = 4.0  # standard deviations
_EPOCH = datetime.datetime(1970, 1, 1)


class Intruder(NamedTuple):
    """A confirmed track. `growth` is the relative change of size a second: 1 / time to contact."""

    id: int
    x: float
    y: float
    size: float
    growth: float


class Tracker:
    """Constant-velocity Kalman filters on x, y and the logarithm of the size."""

    def __init__(self) -> None:
        motion = [ConstantVelocity(400.0), ConstantVelocity(400.0), ConstantVelocity(0.02)]
        self._updater = KalmanUpdater(_sensor(1.0))
        predictor = KalmanPredictor(CombinedLinearGaussianTransitionModel(motion))
        self._associator = GNNWith2DAssignment(
            DistanceHypothesiser(predictor, self._updater, Mahalanobis(), missed_distance=GATE)
        )
        self._ids = itertools.count(1)
        self._hits: dict[Track, tuple[int, float]] = {}  # their number, and the time of the last
        self._time = -math.inf

    def update(self, time: float, targets: Iterable[Target]) -> list[Intruder]:
        """Take one frame's detections, stamped in seconds, and return the confirmed tracks."""
        if not 0 <= time - self._time <= MAX_COAST:  # the clock jumped, or the stream paused
            self._hits.clear()
        self._time = time
        when = _EPOCH + datetime.timedelta(seconds=time)
        detections = {
            Detection([t.x, t.y, math.log(t.size)], when, measurement_model=_sensor(t.size)): t
            for t in targets
        }
        matches = self._associator.associate(set(self._hits), set(detections), when)
        for track, match in matches.items():
            hits, seen = self._hits[track]
            if match:
                strong = detections.pop(match.measurement).strength >= 1
                if strong or hits >= CONFIRM_HITS:
                    hits, seen = self._hits[track] = hits + 1, time
            if time - seen > (MAX_COAST if hits >= CONFIRM_HITS else MAX_TENTATIVE_COAST):
                del self._hits[track]
            state = self._updater.update(match) if match else match.prediction
            # Only the newest state is kept, so that memory does not grow during a flight.
            track.states = [GaussianState(state.state_vector, state.covar, when)]
        for detection, target in detections.items():
            if target.strength >= 1:
                self._start(detection)
        return [_report(track) for track, (hits, _) in self._hits.items() if hits >= CONFIRM_HITS]

    def _start(self, detection: Detection) -> None:
        x, y, log_size = detection.state_vector.ravel()
        spread = np.diag([2.0, 60.0, 2.0, 60.0, 0.4, 0.3]) ** 2
        state = GaussianState([x, 0, y, 0, log_size, 0], spread, detection.timestamp)
        self._hits[Track([state], id=next(self._ids))] = 1, self._time


def _sensor(size: float) -> LinearGaussian:
    """Return the measurement model; the centre of a large target is less certain."""
    position = 1.0 + 0.3 * size
    return LinearGaussian(6, (0, 2, 4), np.diag([position, position, 0.6]) ** 2)


def _report(track: Track) -> Intruder:
    x, _, y, _, log_size, growth = map(float, track.state_vector.ravel())
    return Intruder(track.id, x, y, math.exp(log_size), growth)
