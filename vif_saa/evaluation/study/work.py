"""Fuse and measure every pair with every method, in parallel, skipping what is already done."""

import sys
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from vif_saa.errors import InputError
from vif_saa.evaluation import executors
from vif_saa.evaluation.datasets import Dataset, Sample, read_beside
from vif_saa.evaluation.media import read_image, write_image
from vif_saa.evaluation.study.entries import Entry, digest
from vif_saa.evaluation.study.instruments import Frame, Probe
from vif_saa.evaluation.study.journal import Journal
from vif_saa.limits import MIN_SIDE

FUSION = "fusion"  # the reading of the fusion itself: its time, and its picture's checksum
_REPEAT_BELOW = 0.25  # seconds; a quicker fusion is timed again, with its buffers in place

Probes = Callable[[Sample, Entry], Mapping[str, Probe]]


@dataclass
class Readings:
    """Every instrument's reading, by method and pair, for the pairs that all methods have."""

    dataset: Dataset
    entries: Sequence[Entry]
    values: dict[tuple[str, str], dict[str, Any]] = field(default_factory=dict)
    images: dict[tuple[str, str], Path] = field(default_factory=dict)

    def of(self, label: str, instrument: str, lighting: str = "") -> list[Any]:
        """Return one method's readings in the order of the pairs: all, or by day or night."""
        samples = [s for s in self.dataset.samples if lighting in ("", s.lighting)]
        taken = (self.values[label, sample.name] for sample in samples)
        return [values[instrument] for values in taken if instrument in values]


@dataclass(frozen=True)
class Job:
    """The missing readings of one pair and one method."""

    sample: Sample
    entry: Entry
    probes: Mapping[str, Probe]
    image: Path | None  # where the fused picture is or goes
    checksum: int | None  # of that picture, if an earlier run made it


def measure(job: Job) -> dict[str, Any] | str:
    """Return the readings of a job, or why its files cannot be used."""
    try:
        visible, infrared = job.sample.read()
        fused, readings = _fused(job, visible, infrared)
        frame = Frame(job.sample, job.entry, visible, infrared, fused)
        return readings | {name: probe(frame) for name, probe in job.probes.items()}
    except InputError as error:
        return str(error)


def _fused(job: Job, visible: np.ndarray, infrared: np.ndarray) -> tuple[np.ndarray, dict]:
    if job.entry.folder and job.image:
        return read_beside(job.image, visible), {}
    if job.image and job.image.is_file() and zlib.crc32(job.image.read_bytes()) == job.checksum:
        return read_image(job.image), {}
    if not job.image:
        return job.entry.new_stream()(visible, infrared), {}
    corner = np.s_[:MIN_SIDE, :MIN_SIDE]
    job.entry.new_stream()(visible[corner], infrared[corner])  # imports and kernels load untimed
    fuse, start = job.entry.new_stream(), time.perf_counter()
    fused = fuse(visible, infrared)
    if (seconds := time.perf_counter() - start) < _REPEAT_BELOW:
        start = time.perf_counter()
        fuse(visible, infrared)
        seconds = time.perf_counter() - start
    write_image(job.image, fused, overwrite=True)
    return fused, {FUSION: {"ms": 1000 * seconds, "checksum": zlib.crc32(job.image.read_bytes())}}


def collect(
    dataset: Dataset,
    entries: Sequence[Entry],
    probes: Probes,
    journal: Callable[[], Journal],
    pictures: Path | None = None,
    **where: Any,
) -> Readings:
    """Take every reading; fused images are kept under `pictures`. `where` is for `run_all`.

    A pair that one method lacks, or that cannot be read, is left out for all and named in the
    data set's notes, so that every mean is over the same pairs.
    """
    readings = Readings(dataset, entries)
    for entry in entries:
        if entry.folder:
            found = dataset.matching(entry.folder)
            lacking = {s.name for s in dataset.samples} - found.keys()
            leave_out(dataset, dict.fromkeys(lacking, f"{entry.label} has no result for it"))
            readings.images |= {(entry.label, name): file for name, file in found.items()}
        elif pictures:
            for sample in dataset.samples:
                file = pictures / entry.folder_name / f"{sample.name}.png"
                readings.images[entry.label, sample.name] = file

    stored, jobs, stamps, failures = journal(), [], {}, {}
    for entry in entries:
        method_stamp = entry.stamp()
        for sample in dataset.samples:
            key = entry.label, sample.name
            image, wanted = readings.images.get(key), probes(sample, entry)
            files = [sample.visible, sample.infrared, sample.label, entry.folder and image]
            base = digest(filter(None, files), method_stamp)
            stamps[key] = {name: digest([], base, probe.stamp()) for name, probe in wanted.items()}
            if image and not entry.folder:
                stamps[key][FUSION] = base
            known = {n: stored.get((*key, n), stamp) for n, stamp in stamps[key].items()}
            known = readings.values[key] = {n: v for n, v in known.items() if v is not None}
            if known.keys() != stamps[key].keys() or (image and not image.is_file()):
                missing = {name: probe for name, probe in wanted.items() if name not in known}
                checksum = known.get(FUSION, {}).get("checksum")
                jobs.append(Job(sample, entry, missing, image, checksum))

    done = len(stamps) - len(jobs)
    seconds = 0.5 if sys.stderr.isatty() else 10  # a log file gets few lines
    with tqdm(total=len(stamps), initial=done, unit="image", mininterval=seconds) as bar:
        for job, result in executors.run_all(measure, jobs, **where):
            key = job.entry.label, job.sample.name
            if isinstance(result, str):
                failures[job.sample.name] = result
            else:
                readings.values[key] |= result
                for name, value in result.items():
                    stored.put((*key, name), stamps[key][name], value)
            bar.update()
    leave_out(dataset, failures)
    return readings


def leave_out(dataset: Dataset, reasons: Mapping[str, str]) -> None:
    """Drop the pairs named in `reasons` and note why; refuse to drop them all."""
    dataset.samples = [sample for sample in dataset.samples if sample.name not in reasons]
    dataset.notes += [f"{name} is left out: {reasons[name]}" for name in sorted(reasons)]
    if not dataset.samples:
        raise InputError(f"no pair can be used: {reasons[min(reasons)]}")
