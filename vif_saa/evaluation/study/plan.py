"""Choose the instruments of a study, and run it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vif_saa import metrics
from vif_saa.errors import InputError
from vif_saa.evaluation.datasets import Dataset, Sample
from vif_saa.evaluation.study import instruments, work
from vif_saa.evaluation.study.entries import Entry, named_path
from vif_saa.evaluation.study.journal import Journal
from vif_saa.quality.detector import SCORED

METRICS, DETECTOR, INTRUDERS, NOISE, SEA = "metrics", "detector", "intruders", "noise", "sea "


@dataclass(frozen=True)
class Options:
    """What to measure. Without `segmenters`, `default` is used unless there are `predictions`."""

    metrics: Sequence[str] | None = None
    per_channel: bool = False
    segmenters: Sequence[str] | None = None
    predictions: Sequence[str] = ()
    drop_unscored: bool = False
    detector: str | None = None
    intruders: bool = False
    noise_gain: bool = False


class Plan:
    """The instruments for a data set. Making one loads and checks every model."""

    def __init__(self, dataset: Dataset, entries: Sequence[Entry], options: Options) -> None:
        self.dataset, self.entries, self.options = dataset, entries, options
        self.scores = instruments.Scores(
            tuple(metrics.resolve(options.metrics)), options.per_channel
        )
        self.segmenters: dict[str, instruments.Segmentation] = {}
        self._predictions: dict[tuple[str, str], dict[str, Path]] = {}
        self._detection: instruments.Detection | None = None
        classes = dataset.classes
        if not classes:
            if options.segmenters or options.predictions or options.detector:
                raise InputError(
                    f"{dataset.root} has no labels with known classes; "
                    "add a folder labels, and name its classes by --classes"
                )
            return
        chosen = options.segmenters
        for word in ["default"] * (not options.predictions) if chosen is None else chosen:
            name, source = _model(word)
            self._add(name, instruments.Segmentation(source, classes, options.drop_unscored))
        for name, folder in map(named_path, options.predictions):
            self._add(name, instruments.Segmentation(folder, classes, options.drop_unscored))
            for entry in entries:
                self._find_predictions(name, folder, entry)
        if options.detector:
            known = {name for names in SCORED.values() for name in names}
            if not known & {name.casefold() for name in classes.names.values()}:
                raise InputError("the labels have no class person or car; leave out --detector")
            self._detection = instruments.Detection(_model(options.detector)[1], classes)
            self._detection.stamp()

    def _add(self, name: str, segmentation: instruments.Segmentation) -> None:
        if self.segmenters.setdefault(name, segmentation) != segmentation:
            raise InputError(f"two segmenters are called {name}; name one as NAME=PATH")
        segmentation.shared()

    def _find_predictions(self, name: str, folder: Path, entry: Entry) -> None:
        folders = {p.name.casefold(): p for p in folder.iterdir()} if folder.is_dir() else {}
        own = folders.get(entry.folder_name.casefold())
        if not own:
            raise InputError(
                f"there is no folder {folder / entry.folder_name}; predictions need one for each "
                "method, visible and infrared included"
            )
        found = self._predictions[name, entry.label] = self.dataset.matching(own)
        lacking = [s.name for s in self.dataset.samples if s.label and s.name not in found]
        work.leave_out(self.dataset, dict.fromkeys(lacking, f"{own} has no prediction for it"))

    def probes(self, sample: Sample, entry: Entry) -> dict[str, instruments.Probe]:
        """Return the instruments that apply to one pair and one method."""
        probes: dict[str, instruments.Probe] = {METRICS: self.scores}
        for name, segmentation in self.segmenters.items() if sample.label else ():
            files = self._predictions.get((name, entry.label))
            source = files[sample.name] if files else segmentation.source
            settings = segmentation.classes, segmentation.drop_unscored
            probes[SEA + name] = instruments.Segmentation(source, *settings)
        if self._detection and sample.label:
            probes[DETECTOR] = self._detection
        if self.options.intruders and not entry.folder:
            probes[INTRUDERS] = instruments.Intruders()
        if self.options.noise_gain and not entry.folder:
            probes[NOISE] = instruments.NoiseGain()
        return probes

    def run(self, folder: Path, **where: Any) -> work.Readings:
        """Take the readings that `folder` does not hold yet. `where` is for `run_all`."""
        return work.collect(
            self.dataset,
            self.entries,
            self.probes,
            lambda: Journal(folder, "study", self.dataset.root),
            folder / "fused",
            **where,
        )


def _model(word: str) -> tuple[str, str]:
    """Return a model's name in the results, and a source that any worker can load."""
    name, path = named_path(word)
    return (name, str(path)) if word not in ("default", "judge") and path.exists() else (word, word)


def labelled_only(dataset: Dataset) -> Dataset:
    """Drop a video data set's unlabelled frames; elsewhere, name the pairs that lack a label."""
    bare = [sample.name for sample in dataset.samples if not sample.label]
    if dataset.classes and dataset.layout == "MVSeg":
        dataset.samples = [sample for sample in dataset.samples if sample.label]
    elif dataset.classes:
        dataset.notes += [f"{name} has no label and counts only for the metrics" for name in bare]
    return dataset
