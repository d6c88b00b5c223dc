"""What a study measures on each fused image. Instruments pickle, and their readings are JSON."""

import functools
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from vif_saa import metrics
from vif_saa.errors import InputError
from vif_saa.evaluation.datasets import Sample, read_labels
from vif_saa.evaluation.datasets_classes import Classes
from vif_saa.evaluation.study.entries import PACKAGE, Entry, digest
from vif_saa.quality import detector, intruders, sea
from vif_saa.quality.segmenter import Segmenter
from vif_saa.settings.fusion import METHODS


@dataclass(frozen=True)
class Frame:
    """One pair, fused by one method."""

    sample: Sample
    entry: Entry
    visible: np.ndarray
    infrared: np.ndarray
    fused: np.ndarray

    def labels(self, classes: Classes) -> np.ndarray:
        """Return the true class ids."""
        assert self.sample.label
        labels = read_labels(self.sample.label, classes.last_id)
        if labels.shape != self.visible.shape[:2]:
            raise InputError(f"{self.sample.label} is not the size of its pair; use one size")
        return labels


class Probe(Protocol):
    """An instrument, set up for one pair and one method."""

    def stamp(self) -> str:
        """Return what a stored reading is valid for."""

    def __call__(self, frame: Frame) -> Any:
        """Take the reading."""


@dataclass(frozen=True)
class Scores:
    """Reads the fusion metrics."""

    names: tuple[str, ...]
    per_channel: bool = False

    def stamp(self) -> str:
        return _code_stamp("quality/metrics/*.py") + repr(self)

    def __call__(self, frame: Frame) -> dict[str, float]:
        images = frame.visible, frame.infrared, frame.fused
        return metrics.score(*images, self.names, per_channel=self.per_channel)


@dataclass(frozen=True)
class Segmentation:
    """Reads the confusion matrix of a segmenter, or of a file of class ids made elsewhere."""

    source: str | Path
    classes: Classes
    drop_unscored: bool = False

    def _model(self) -> Segmenter:
        return _segmenter(str(self.source), tuple(self.classes.names.values()))

    def shared(self) -> sea.SharedClasses:
        """Return the classes that are scored."""
        names, sparse = self.classes.names, self.classes.sparse
        if isinstance(self.source, Path):
            return sea.match_classes(names, names, sparse=sparse)
        return sea.match_classes(
            names, self._model().classes, self._model().synonyms, sparse=sparse
        )

    def stamp(self) -> str:
        if isinstance(self.source, Path):
            return digest([self.source], self)
        return digest([Path(self._model().card.model)], self, self._model().card)

    def __call__(self, frame: Frame) -> list[list[int]]:
        truth = frame.labels(self.classes)
        if isinstance(self.source, Path):
            predicted = read_labels(self.source)
        else:
            predicted = self._model().predict(frame.fused)
        return self.shared().confusion(truth, predicted, drop_unscored=self.drop_unscored).tolist()


@dataclass(frozen=True)
class Detection:
    """Reads which of a detector's boxes hit a labelled person or car."""

    source: str
    classes: Classes

    def stamp(self) -> str:
        card = _detector(self.source).card
        return digest([Path(card.model)], self, card)

    def __call__(self, frame: Frame) -> dict[str, dict]:
        truth = detector.true_boxes(frame.labels(self.classes), self.classes.names)
        return detector.match(_detector(self.source).detect(frame.fused), truth)


@dataclass(frozen=True)
class Intruders:
    """Reads the retention of targets planted in the pair, the same ones for every method."""

    def stamp(self) -> str:
        return _code_stamp("quality/intruders.py")

    def __call__(self, frame: Frame) -> list[list]:
        # The other methods keep no state, so that holding a target still can change nothing.
        hold = {} if frame.entry.method in METHODS else {"hold": 0}
        pairs = [(frame.visible, frame.infrared)]
        found = intruders.intruders_kept(frame.entry.new_stream, pairs, _seed(frame), **hold)
        return [list(target) for target in found.targets]


class NoiseGain(Intruders):
    """Reads how much the method makes the pair flicker."""

    def __call__(self, frame: Frame) -> Any:
        pair = frame.visible, frame.infrared
        return intruders.noise_gain(frame.entry.new_stream, *pair, _seed(frame))


def _seed(frame: Frame) -> int:
    return zlib.crc32(frame.sample.name.encode(errors="replace"))


@functools.cache
def _code_stamp(pattern: str) -> str:
    return digest(sorted(PACKAGE.glob(pattern)))


@functools.cache
def _segmenter(name: str, prompts: tuple[str, ...]) -> Segmenter:
    return Segmenter.load(name, prompts=prompts)


@functools.cache
def _detector(name: str) -> detector.Detector:
    return detector.Detector.load(name)
