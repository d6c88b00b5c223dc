"""Run the cameras and the nodes as processes, and record what comes back over DDS."""

import contextlib
import dataclasses
import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image
from tqdm import tqdm

from vif_saa.cameras.decoding import decode
from vif_saa.errors import InputError
from vif_saa.evaluation.footage import Footage
from vif_saa.evaluation.video import VideoWriter
from vif_saa.nodes.client import Client
from vif_saa.nodes.messages import diagnostic_values
from vif_saa.nodes.monitor import OVERLAY, REPORT
from vif_saa.nodes.processes import NodeProcess
from vif_saa.nodes.transport import isolate
from vif_saa.pipeline import topics
from vif_saa.pipeline.frames import stamp_of
from vif_saa.quality.monitor_report import Level

START_SECONDS = 900.0  # a small board compiles the kernels for minutes
SNAPSHOT_AT = 0.85  # of the footage: the intruder is near, and still in view
_PANELS = {
    "visible": topics.SOURCE_VISIBLE,
    "thermal": topics.SOURCE_INFRARED,
    "fused": topics.SOURCE_FUSED,
    "monitor": OVERLAY,
}


@dataclass
class Recording:
    """What came back, besides the video."""

    sent: int = 0
    panels: dict[str, np.ndarray] = field(default_factory=dict)  # one instant, by caption
    statuses: Counter[str] = field(default_factory=Counter)  # of frames, by message
    verdicts: Counter[str] = field(default_factory=Counter)  # of the monitor, by level and reason
    figures: dict[str, str] = field(default_factory=dict)  # the monitor's latest


class _Recorder:
    def __init__(self, client: Client, video: VideoWriter, length: int, monitor: bool) -> None:
        self.recording = Recording()
        self._video, self._length = video, length
        self._captions = list(_PANELS)[: 4 if monitor else 3]
        self._instants: defaultdict[int, dict[str, Image]] = defaultdict(dict)
        self._wordings: dict[str, str] = {}  # the first of each kind of verdict; figures vary
        node = client.node
        node.create_subscription(Image, topics.FUSED_IMAGE, self._on_image, 100)
        node.create_subscription(DiagnosticArray, topics.FUSED_STATUS, self._on_status, 100)
        node.create_subscription(DiagnosticArray, REPORT, self._on_report, 100)
        for caption in self._captions:
            node.create_subscription(Image, _PANELS[caption], self._on_panel(caption), 10)

    def _on_image(self, message: Image) -> None:
        self._video.write(decode(message))

    def _on_status(self, message: DiagnosticArray) -> None:
        if diagnostic_values(message)["mode"] != "no_input":
            self.recording.statuses[message.status[0].message] += 1

    def _on_report(self, message: DiagnosticArray) -> None:
        level = Level(ord(message.status[0].level))
        if level is not Level.STALE:
            values = diagnostic_values(message)
            verdict = f"{level.name}: {message.status[0].message}"
            self.recording.verdicts[self._wordings.setdefault(values["faults"], verdict)] += 1
            self.recording.figures |= values

    def _on_panel(self, caption: str) -> Any:
        def keep(message: Image) -> None:
            instant, best = self._instants[stamp_of(message)], self.recording.panels
            instant[caption] = message
            early = self._video.frames <= SNAPSHOT_AT * self._length
            if len(instant) > len(best) or (len(instant) == len(best) and early):
                shown = [name for name in self._captions if name in instant]
                self.recording.panels = {name: decode(instant[name]) for name in shown}
            for stamp in sorted(self._instants)[:-8]:
                del self._instants[stamp]

        return keep


def _check(process: NodeProcess, name: str) -> None:
    if process.process.poll():
        last = (process.log.strip().splitlines() or ["no message"])[-1]
        raise InputError(f"{name} stopped: {last.split(']: ', 1)[-1]}")


def run_demo(
    footage: Footage, video: VideoWriter, parameters: Mapping[str, Any], monitor: bool
) -> Recording:
    """Play `footage` through the nodes, in a ROS domain of their own, into `video`."""
    isolate()
    _, length = footage.timing()
    with contextlib.ExitStack() as stack:
        client = stack.enter_context(Client("recorder"))
        recorder = _Recorder(client, video, length, monitor)
        alive = client.record(DiagnosticArray, topics.DIAGNOSTICS)
        nodes = {"fusion": stack.enter_context(NodeProcess("vif_saa.nodes.fusion", parameters))}
        if monitor:
            process = NodeProcess("vif_saa.nodes.monitor", {})
            nodes["quality_monitor"] = stack.enter_context(process)

        def ready() -> bool:
            for name, process in nodes.items():
                _check(process, name)
            return len({message.status[0].name for message in alive}) == len(nodes)

        if not client.wait(START_SECONDS, ready):
            raise InputError("the nodes run but cannot be heard; check that loopback allows UDP")
        arguments = [json.dumps(dataclasses.asdict(footage))]
        cameras = stack.enter_context(NodeProcess("vif_saa.nodes.playback", arguments=arguments))
        with tqdm(total=length or None, unit="frame", disable=None, leave=False) as progress:
            while cameras.running:
                client.wait(0.1)
                progress.update(video.frames - progress.n)
        for name, process in {"the cameras": cameras, **nodes}.items():
            _check(process, name)
        recording = recorder.recording
        recording.sent = int(cameras.log.split()[-1])
        seen = -1
        while seen < video.frames:  # the recorder may be behind
            seen = video.frames
            client.wait(0.3)
        if monitor:
            client.wait(10.0, lambda: "monitor" in recording.panels)
    return recording
