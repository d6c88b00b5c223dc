"""Stamped messages in, fused frames and their status out. No clock, threads or ROS of its own.

A recording is driven like this, with times in nanoseconds:

    pipeline = Pipeline(settings)
    for camera, message, time in recording:             # in the order they were received
        for selection in pipeline.push(camera, message, time):
            output = pipeline.render(selection)
    for selection in pipeline.finish():
        output = pipeline.render(selection)

The live node does the same, except that it calls `advance` at each `deadline` and renders only the
newest selection when it has fallen behind. Unless it does, both get the same outputs.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

from vif_saa.cameras.pairing import Pairer, Selection
from vif_saa.cameras.registration import Registered
from vif_saa.cameras.timing import INFRARED, MILLISECOND, OTHER, SECOND, VISIBLE, Frame
from vif_saa.errors import InputError
from vif_saa.fuser import Fuser
from vif_saa.pipeline.frames import Mode, Output, Status, Throttle, stamp_of
from vif_saa.pipeline.freshness import Freshness
from vif_saa.pipeline.health import Health
from vif_saa.pipeline.rendering import Renderer
from vif_saa.pipeline.timing_advice import clock_advice, skew_advice
from vif_saa.settings.fusion import FusionSettings
from vif_saa.settings.pipeline import PipelineSettings

_MODES = {
    (): Mode.NO_INPUT,
    (VISIBLE,): Mode.VISIBLE_ONLY,
    (INFRARED,): Mode.INFRARED_ONLY,
    (VISIBLE, INFRARED): Mode.FUSED,
}


def _layout(message: Any) -> object:
    if hasattr(message, "format"):
        return message.format, bytes(message.data[:2])
    return message.encoding, message.width, message.height, message.step, len(message.data)


class Pipeline:
    """One stream of two cameras, named "visible" and "infrared". Use it from one thread."""

    def __init__(self, settings: PipelineSettings | None = None) -> None:
        settings = settings or PipelineSettings()
        self.health = Health()
        self.pairer = Pairer(reference=settings.grid)
        self._renderer = Renderer(settings)
        self._freshness = Freshness()
        self._samples = Throttle()
        self._mode = Mode.NO_INPUT
        self._restarts = 0
        self._alignment = "", ""  # what it rests on, and its problem
        self._layouts: dict[str, object] = {}  # of each camera's messages; None after a bad one
        self._faults: dict[str, str] = {}  # what was wrong with the last bad one
        self._frozen = dict.fromkeys(OTHER, False)
        self._heard: dict[str, int] = {}
        self._silence: dict[str, str] = {}
        self._frame_ids: dict[str, str] = {}
        self.tune(settings)

    def tune(self, settings: PipelineSettings) -> None:
        """Take new values of the parameters that may change while running."""
        self.settings = settings
        self.pairer.max_skew = round(settings.max_skew * SECOND)
        self.pairer.max_wait = round(settings.max_wait * SECOND)
        self.pairer.pair_by = settings.pair_by
        self._renderer.tune(settings)

    def check(self, settings: PipelineSettings) -> None:
        """Raise InputError if `tune` would refuse `settings`. Safe from any thread."""
        if settings.method != self.settings.method:
            Fuser(**settings.values(FusionSettings))  # not every dictionary suits every method

    def warm_up(self) -> None:
        """Compile or load the kernels now and not on the first frame."""
        self._renderer.fuser.warm_up()

    def set_camera_info(self, camera: str, info: Any) -> None:
        """Take an object with the fields of sensor_msgs CameraInfo. Repeating one is cheap."""
        self._renderer.registration.set_camera_info(camera, info)

    def explain_silence(self, camera: str, explanation: str) -> None:
        """Say what the status should give as the cause whenever `camera` sends nothing."""
        self._silence[camera] = explanation

    @property
    def deadline(self) -> int | None:
        """When `advance` has something to release, unless a message comes first."""
        return self.pairer.deadline

    def push(self, camera: str, message: Any, now: int) -> list[Selection]:
        """Take an Image or CompressedImage that arrived at `now`; it is decoded only if used."""
        self.health.count(camera)
        self._heard[camera] = now
        frame = Frame(camera, stamp_of(message), now, message)
        if camera == INFRARED and frame.stamp:
            frame.stamp += round(self.settings.infrared_offset * SECOND)
        # A message unlike the last good one is decoded on arrival, so rubbish counts as silence.
        if _layout(message) != self._layouts.get(camera) and not self._readable(frame):
            return self.advance(now)
        self._frame_ids[camera] = message.header.frame_id
        return self.pairer.add(frame) if self._fresh(frame) else self.advance(now)

    def advance(self, now: int) -> list[Selection]:
        """Let time pass without a message."""
        return self.pairer.advance(now)

    def finish(self) -> list[Selection]:
        """Release what still waits when a recording ends. Its end is no fault of the cameras."""
        waiting = [] if self.deadline is None else self.advance(self.deadline)
        return [each for each in waiting if each.visible and each.infrared]

    def render(self, selection: Selection, fuse: bool = True) -> Output:
        """Decode, align and fuse a selection. With `fuse` off, find only the status."""
        if selection.restarts != self._restarts:
            self._restarts = selection.restarts
            self._renderer.reset()
        frames = {frame.camera: frame for frame in (selection.visible, selection.infrared) if frame}
        registered = self._register(frames)
        self._mode = _MODES[tuple(frames)]
        stamp, frame_id = self._header(frames, selection.time)
        if registered is None:
            return Output(self._status(selection.time, None), stamp, frame_id, selection.time)
        self.health.count("output")
        self._alignment = registered.alignment, registered.problem
        image = self._renderer.picture(registered) if fuse else None
        skew = sources = None
        if registered.visible is not None and registered.infrared is not None:
            skew = selection.skew
            if self._samples.due(stamp, self.settings.monitor_rate):
                sources = registered.visible, registered.infrared
        status = self._status(selection.time, skew)
        return Output(status, stamp, frame_id, selection.time, image, registered.grid, sources)

    def diagnose(self, now: int, causes: Mapping[str, str]) -> tuple[Status, dict[str, str]]:
        """Return the present status with `causes` added, and the figures since the last call."""
        status = self._status(now, None)
        bad = {
            c: fault for c, fault in self._faults.items() if self.health.recent(f"{c}_malformed")
        }
        found = {**bad, **status.causes, **causes}
        if self.health.recent("overload") > max(1, self.health.recent("output") // 10):
            found["overload"] = "frames come faster than they are fused; lower output_width"
        self.health.totals["out_of_order"] = self.pairer.out_of_order
        status = dataclasses.replace(status, causes=found, skew=self.pairer.skew)
        clocks = {
            "clock_gap_ms": f"{self.pairer.gap.value / MILLISECOND:.1f}",
            "time_restarts": str(self.pairer.restarts),
        }
        return status, status.values() | clocks | self.health.report(now)

    def _register(self, frames: dict[str, Frame]) -> Registered | None:
        """Register `frames`, first removing from them any that cannot be shown."""
        try:
            messages = {camera: frame.message for camera, frame in frames.items()}
            return self._renderer.register(messages) if frames else None
        except InputError:
            bad = [frame.camera for frame in frames.values() if not self._readable(frame)]
            if not bad:
                raise
        for camera in bad:
            del frames[camera]
        return self._register(frames)

    def _readable(self, frame: Frame) -> bool:
        fault = self._renderer.fault(frame.camera, frame.message)
        self._layouts[frame.camera] = None if fault else _layout(frame.message)
        if fault:
            self._faults[frame.camera] = fault
            self.health.count(f"{frame.camera}_malformed")
        return not fault

    def _fresh(self, frame: Frame) -> bool:
        settings = self.settings
        crop = (settings.telemetry_top, settings.telemetry_bottom)
        fresh = not settings.detect_freeze or self._freshness.mark(
            frame, crop if frame.camera == INFRARED else (0, 0), self.pairer.timeout
        )
        self._frozen[frame.camera] = frame.stale or not fresh
        self.health.count(f"{frame.camera}_frozen", self._frozen[frame.camera])
        return fresh

    def _header(self, frames: dict[str, Frame], now: int) -> tuple[int, str]:
        """Return the stamp and frame id of the grid's camera, even when that camera is missing."""
        reference = self.settings.grid
        frame_id = self._frame_ids.get(reference, self._frame_ids.get(OTHER[reference], ""))
        frame = frames.get(reference) or frames.get(OTHER[reference])
        track = self.pairer.tracks[reference]
        if frame is not None and self.pairer.tracks[frame.camera].stamped:
            same_clock = abs(self.pairer.gap.value) <= self.pairer.timeout
            if frame.camera == reference or same_clock or not track.stamped:
                return max(frame.stamp, 0), frame_id
        arrival = frame.arrival if frame else now
        last = track.last or self.pairer.tracks[OTHER[reference]].last
        if last is not None and self.pairer.tracks[last.camera].stamped:
            return max(last.stamp + arrival - last.arrival, 0), frame_id
        return arrival, frame_id

    def _status(self, now: int, skew: int | None) -> Status:
        shown = next(cameras for cameras, mode in _MODES.items() if mode is self._mode)
        alignment, misalignment = self._alignment
        causes = {}
        for camera in OTHER:
            if camera not in shown and (fault := self._fault(camera, now)):
                causes[camera] = fault
        if len(shown) == 1 and not causes:
            causes["timing"] = skew_advice(self.pairer, self.settings.infrared_offset)
        if self._mode is Mode.FUSED:
            if advice := clock_advice(self.pairer):
                causes["clocks"] = advice
            if misalignment:
                causes["alignment"] = misalignment
        paired_by = "arrival" if self.pairer.by_arrival else "stamp"
        return Status(self._mode, causes, skew, paired_by, alignment)

    def _fault(self, camera: str, now: int) -> str:
        """Say why `camera` is not shown; empty if nothing is wrong with it alone."""
        overdue = self.pairer.tracks[camera].interval * 3 // 2 or self.pairer.timeout
        heard = camera in self._heard and now - self._heard[camera] < overdue
        if heard and self._layouts[camera] is None:
            return self._faults[camera]
        if heard and self._frozen[camera]:
            return f"the {camera} camera is frozen: it repeats one picture"
        if heard:
            return ""
        detail = self._silence.get(camera)
        return f"no {camera} frames" + (f": {detail}" if detail else "")
