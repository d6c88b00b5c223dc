"""What the demo's cameras film: the simulated encounter, or two videos."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vif_saa.cameras.timing import SECOND
from vif_saa.errors import InputError
from vif_saa.evaluation.video import VideoReader, paired_frames
from vif_saa.pipeline import topics
from vif_saa.settings.monitor import MonitorSettings
from vif_saa.simulation.encounter import Encounter

LABELS = MonitorSettings().labels_topic
ENCOUNTER_SECONDS, ENCOUNTER_RATE = 10.0, 30.0


@dataclass(frozen=True)
class Footage:
    """With no videos, the encounter. `seconds` is None for the whole of either."""

    visible: str | None = None
    infrared: str | None = None
    seconds: float | None = None
    lighting: str = "dusk"
    seed: int = 0

    def __post_init__(self) -> None:
        if bool(self.visible) != bool(self.infrared):
            raise InputError("one video is missing; give both --visible and --infrared")
        if self.seconds is not None and not 0.1 <= self.seconds <= 86400:
            raise InputError(f"--seconds is {self.seconds:g}; it must be from 0.1 to 86400")

    def _videos(self) -> list[VideoReader]:
        return [VideoReader(path) for path in (self.visible, self.infrared) if path]

    def timing(self) -> tuple[float, int]:
        """Return the frames a second, and the number of frames as far as it is known."""
        videos = self._videos()
        rate = min((video.fps for video in videos), default=ENCOUNTER_RATE)
        lengths = [video.frames / video.fps for video in videos]
        if self.seconds or not videos:
            lengths.append(self.seconds or ENCOUNTER_SECONDS)
        return rate, round(min(lengths) * rate)

    def shots(self) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
        """Yield each instant's nanoseconds from the start, and its images by topic."""
        rate, _ = self.timing()
        count = round(self.seconds * rate) if self.seconds else None
        for index, images in enumerate(itertools.islice(self._images(rate), count)):
            yield round(index / rate * SECOND), images

    def _images(self, rate: float) -> Iterator[dict[str, np.ndarray]]:
        names = (topics.VISIBLE_IMAGE, topics.INFRARED_IMAGE)
        if videos := self._videos():
            yield from (dict(zip(names, pair, strict=True)) for pair in paired_frames(*videos))
            return
        seconds = self.seconds or ENCOUNTER_SECONDS
        for frame in Encounter(self.seed, self.lighting, duration=seconds).frames(rate):
            yield {LABELS: frame.labels, names[0]: frame.visible, names[1]: frame.infrared}


def frame_id(topic: str) -> str:
    """Name the optical frame of the camera that a topic of `shots` belongs to."""
    return "infrared_optical" if topic == topics.INFRARED_IMAGE else "visible_optical"
