"""Drive one pipeline for each variant with a bag's messages, in the order they were recorded."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vif_saa.cameras.decoding import decode
from vif_saa.cameras.pairing import Selection
from vif_saa.cameras.timing import INFRARED, SECOND, VISIBLE
from vif_saa.errors import InputError
from vif_saa.evaluation.bags.reader import Bag
from vif_saa.evaluation.bags.topics import CameraTopics
from vif_saa.evaluation.methods import new_stream
from vif_saa.evaluation.replay.job import Variant
from vif_saa.pipeline.frames import Output
from vif_saa.pipeline.pipeline import Pipeline
from vif_saa.quality.monitor_report import Report
from vif_saa.settings.pipeline import PipelineSettings
from vif_saa.settings.schema import setting

_PROBED = 100  # messages of each camera in which a usable picture must come
_NUMBERED = 256  # recent messages whose number is kept; the pairer holds far fewer


@dataclass
class Step:
    """One output of one variant, with what is learnt about it on its way to the report."""

    variant: int
    seconds: float  # since the first camera message
    output: Output
    visible_frame: int | None  # the numbers of the messages behind it, from 0 on each topic
    infrared_frame: int | None
    labels: np.ndarray | None = None
    report: Report | None = None
    true_miou: dict[str, float] = dataclasses.field(default_factory=dict)  # by view

    def scores(self) -> dict[str, float | str]:
        """Return what is known of this frame's quality, under the keys of `quality/report`."""
        true = {f"true_miou/{view}": score for view, score in self.true_miou.items()}
        return {**(self.report.values() if self.report else {}), **true}


@dataclass(frozen=True)
class _EveryFrame(PipelineSettings):
    """The video needs the sources of every frame; the monitor's share is picked from those."""

    monitor_rate: float = setting(float(SECOND), "Every frame")


def camera_rate(bag: Bag, topic: str) -> float:
    """Return a camera's frames a second; refuse a topic that does not start with a usable one."""
    times: list[int] = []
    fault: InputError | None = InputError("none is complete")
    with contextlib.closing(bag.read([topic])) as records:
        for record in itertools.islice(records, _PROBED):
            times.append(record.time)
            try:
                if fault:
                    decode(record.message, "the image")
                fault = None
            except InputError as error:
                fault = error
            if not fault and len(times) > 15:
                break
    if fault:
        raise InputError(f"{topic} starts with {len(times)} unusable messages: {fault}")
    period = np.median(np.diff(times)) if len(times) > 1 else 0
    return float(SECOND / period) if period > 0 else 30.0


class Flight:
    """Iterate over `steps` once. The other attributes are final when it ends."""

    def __init__(self, bag: Bag, cameras: CameraTopics, variants: Sequence[Variant]) -> None:
        self._bag = bag
        self._images = {cameras.visible: VISIBLE, cameras.infrared: INFRARED}
        self._infos = {VISIBLE: cameras.visible_info, INFRARED: cameras.infrared_info}
        self._baselines = [new_stream(v.baseline) if v.baseline else None for v in variants]
        self.pipelines = [
            Pipeline(_EveryFrame(**{**v.pipeline.values(), "monitor_rate": SECOND}))
            for v in variants
        ]
        self.counts = {VISIBLE: 0, INFRARED: 0}
        self.notes: list[str] = []
        self._start = 0
        self._numbers: dict[int, int] = {}

    def steps(self, on_image: Callable[[], object]) -> Generator[Step, None, None]:
        """Yield every output. Those of one message come with the first variant's last."""
        infos = [topic for topic in self._infos.values() if topic]
        now: int | None = None
        shift = recorded = 0
        for topic, recorded, message in self._bag.read([*self._images, *infos]):
            if topic not in self._images:
                self._set_info(topic, message)
                continue
            if now is None:
                now = self._start = recorded
            if recorded + shift < now - SECOND:  # the node's own clock never steps back
                shift = now - recorded
            now = max(now, recorded + shift)
            # As on board, what fell due before this message is rendered without knowing of it.
            yield from self._render([pipeline.advance(now) for pipeline in self.pipelines])
            camera = self._images[topic]
            self._number(camera, message)
            yield from self._render([p.push(camera, message, now) for p in self.pipelines])
            on_image()
        self.notes = self._bag.problems
        if not shift and (silence := (self._bag.end - recorded) / SECOND) > 1:
            self.notes.append(f"the recording goes on for {silence:.1f} s after the last image")
        yield from self._render([pipeline.finish() for pipeline in self.pipelines])

    def _set_info(self, topic: str, message: object) -> None:
        for (camera, own), pipeline in itertools.product(self._infos.items(), self.pipelines):
            if own == topic:
                pipeline.set_camera_info(camera, message)

    def _number(self, camera: str, message: object) -> None:
        self._numbers.pop(id(message), None)  # Python reuses the ids of freed messages
        self._numbers[id(message)] = self.counts[camera]
        self.counts[camera] += 1
        if len(self._numbers) > _NUMBERED:
            del self._numbers[next(iter(self._numbers))]

    def _render(self, selections: list[list[Selection]]) -> Iterator[Step]:
        for variant in reversed(range(len(selections))):
            for selection in selections[variant]:
                output = self.pipelines[variant].render(selection)
                if (baseline := self._baselines[variant]) and output.sources:
                    output = dataclasses.replace(output, image=baseline(*output.sources))
                visible, infrared = (
                    self._numbers.get(id(frame.message)) if frame else None
                    for frame in (selection.visible, selection.infrared)
                )
                seconds = (output.time - self._start) / SECOND
                yield Step(variant, seconds, output, visible, infrared)
