"""Replay one bag. Fusion, assessment and writing each have a thread, joined by short queues."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from tqdm import tqdm

from vif_saa.errors import InputError
from vif_saa.evaluation import pages
from vif_saa.evaluation.bags.reader import Bag
from vif_saa.evaluation.bags.topics import CameraTopics, find_cameras
from vif_saa.evaluation.bags.writer import BagWriter
from vif_saa.evaluation.recordings import ahead
from vif_saa.evaluation.replay import destination, report, summary
from vif_saa.evaluation.replay.assessment import Assessor
from vif_saa.evaluation.replay.flight import Flight, Step, camera_rate
from vif_saa.evaluation.replay.job import Job
from vif_saa.evaluation.replay.streams import Film, Table, publish
from vif_saa.evaluation.replay.tally import Tally
from vif_saa.evaluation.replay.truth import LabelFolder, LabelTopic, open_labels, read_boxes
from vif_saa.evaluation.video import VideoWriter
from vif_saa.quality.detector import Detector

AHEAD = 8  # steps between two threads: enough to fuse on through one assessment
VIDEO_RATES = (1, 30)


def replay(job: Job) -> dict[str, Any]:
    """Write the results of a job, and return the content of its summary.json."""
    destination.earlier_results(job.output, job.bag, job.overwrite)
    if job.boxes and not job.detector:
        raise InputError("boxes score a detector; name one with --detector")
    if job.labels and "monitor" in job.skip:
        raise InputError("labels are scored by the monitor; do not skip it")
    boxes = read_boxes(job.boxes) if job.boxes else None
    monitored = "monitor" not in job.skip
    with Bag(job.bag) as bag:
        cameras = find_cameras(bag, job.visible, job.infrared)
        rate = min(camera_rate(bag, topic) for topic in (cameras.visible, cameras.infrared))
        labels = open_labels(bag, job.labels, job.variants[0].monitor) if monitored else None
        if job.detector and not (boxes or labels):
            raise InputError("a detector needs the truth; add --boxes or --labels")
        detector = Detector.load(job.detector) if job.detector else None
        assessors = [Assessor(each, monitored, detector, boxes) for each in job.variants]
        flight = Flight(bag, cameras, job.variants)

        with destination.staged(job.output, job.bag, job.overwrite) as folder:
            with (
                _progress(job, bag, cameras) as bar,
                closing(ahead(_labelled(flight.steps(bar.update), labels), AHEAD)) as fused,
                closing(ahead(_assessed(fused, assessors), AHEAD)) as steps,
            ):
                tallies = _record(steps, job, rate, folder)
            result = summary.summarise(job, cameras, flight, tallies, assessors, labels is not None)
            pages.write(folder / destination.REPORT, report.flight_page(result, tallies))
            pages.write(folder / destination.SUMMARY, pages.json_text(result))
    return result


def _progress(job: Job, bag: Bag, cameras: CameraTopics) -> tqdm:
    total = bag.topics[cameras.visible].count + bag.topics[cameras.infrared].count
    return tqdm(total=total, unit=" images", disable=not job.progress, mininterval=1.0)


def _labelled(steps: Iterable[Step], labels: LabelFolder | LabelTopic | None) -> Iterator[Step]:
    for step in steps:
        if labels and step.output.sources:
            step.labels = labels.find(step)
        yield step


def _assessed(steps: Iterable[Step], assessors: Sequence[Assessor]) -> Iterator[Step]:
    for step in steps:
        assessors[step.variant].assess(step)
        yield step


def _record(steps: Iterable[Step], job: Job, rate: float, folder: Path) -> list[Tally]:
    names = [variant.name for variant in job.variants]
    tallies = [Tally() for _ in names]
    with ExitStack() as stack:
        file = (folder / destination.TABLE).open(
            "w", encoding="utf-8", errors="replace", newline=""
        )
        table = Table(stack.enter_context(file), names)
        bags = [
            stack.enter_context(BagWriter(folder / destination.bag_name(index)))
            for index in range(0 if "bag" in job.skip else len(names))
        ]
        film = None
        if "video" not in job.skip:
            fps = min(max(round(rate), VIDEO_RATES[0]), VIDEO_RATES[1])
            video = stack.enter_context(VideoWriter(folder / destination.VIDEO, fps))
            film = Film(video, fps, names, job.video_height)
        for step in steps:
            table.add(step, tallies[step.variant].add(step))
            if bags:
                publish(bags[step.variant], step)
            if film:
                film.add(step)
        if not tallies[0].frames:
            raise InputError(f"{job.bag} ends before a frame is published; give a longer recording")
    return tallies
