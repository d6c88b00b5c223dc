"""Choose which frames to show: nearest-stamp pairs, or one camera when there are none.

The slower camera paces the output; at equal rates, the reference camera does. When nothing could
be paired for `timeout`, one camera's frames go out as they arrive, until two frames match again.
"""

from dataclasses import dataclass

from vif_saa.cameras.timing import (
    INFRARED,
    MILLISECOND,
    OTHER,
    RESTART_STEP,
    SECOND,
    UNRELATED_GAP,
    VISIBLE,
    ClockGap,
    Frame,
    Track,
)

DEFAULT_SKEW = 20 * MILLISECOND
# Frames this close were triggered together, whatever the rates turn out to be.
_SIMULTANEOUS = 2 * MILLISECOND
_ROUNDING = 1000  # stamps are often whole microseconds


@dataclass(frozen=True)
class Selection:
    """The frames for one output. With neither, both cameras have just been given up."""

    time: int  # when the choice was made, on the clock of the arrivals
    visible: Frame | None = None
    infrared: Frame | None = None
    skew: int | None = None  # thermal minus visible
    restarts: int = 0  # backward jumps of time so far


class Pairer:
    """Turn two streams of frames into a stream of selections. Times are in nanoseconds.

    A `max_skew` of 0 means 20 ms, or half the faster camera's period if that is longer. The output
    carries the stamps of `reference`, so no frame of that camera is used twice.
    """

    def __init__(
        self,
        max_skew: int = 0,
        max_wait: int = 150 * MILLISECOND,
        pair_by: str = "auto",
        reference: str = VISIBLE,
    ) -> None:
        self.max_skew, self.max_wait, self.pair_by = max_skew, max_wait, pair_by
        self.tracks = {VISIBLE: Track(), INFRARED: Track()}
        self.gap = ClockGap()
        self.restarts = 0
        self.out_of_order = 0
        self.skew: int | None = None  # of the last selection, if that was a pair
        self.deadline: int | None = None  # call `advance` then, if no frame comes first
        self._reference = self._pacer = reference
        self._shared: Frame | None = None  # the last partner, if it may serve again
        self._alone: str | None = None
        self._shown = {VISIBLE: 0, INFRARED: 0}
        self._serial = 0

    @property
    def by_arrival(self) -> bool:
        """Whether arrival times stand in for stamps that cannot be compared."""
        if self.pair_by != "auto":
            return self.pair_by == "arrival"
        stamped = all(track.stamped for track in self.tracks.values())
        return not stamped or abs(self.gap.value) > UNRELATED_GAP

    @property
    def skew_limit(self) -> int:
        """The largest time between two frames that are fused."""
        faster = min(track.period for track in self.tracks.values())
        return self.max_skew or max(DEFAULT_SKEW, faster // 2 + _ROUNDING)

    @property
    def timeout(self) -> int:
        """The longest time without output while a camera is alive."""
        slower = max(track.interval for track in self.tracks.values())
        return max(self.max_wait, min(slower * 3 // 2, 3 * SECOND))

    def alive(self, camera: str, now: int) -> bool:
        """Whether `camera` has sent a fresh frame lately."""
        last = self.tracks[camera].last
        return last is not None and now - last.arrival < self.timeout

    def add(self, frame: Frame) -> list[Selection]:
        """Take one frame, in order of arrival, and return what can be shown now."""
        now = frame.arrival
        selections = self.advance(now)
        if not self._admit(frame):
            return selections
        if self.deadline is None and not frame.stale:
            self.deadline = now + self.timeout
        selections += self._pairs(now, patient=True)
        if self._alone == frame.camera:
            selections += self._single(now)
        return selections

    def advance(self, now: int) -> list[Selection]:
        """Let time pass until `now` and return what the passing of deadlines releases."""
        selections: list[Selection] = []
        while self.deadline is not None and self.deadline <= now:
            due, self.deadline = self.deadline, None
            selections += self._pairs(due, patient=False)
            if self.deadline is None:
                self._alone, self.skew = self._survivor(due), None
                selections += self._single(due)
            if self.deadline is None:
                self._alone = None
                selections.append(Selection(due, restarts=self.restarts))
        return selections

    def _admit(self, frame: Frame) -> bool:
        track = self.tracks[frame.camera]
        if not frame.stale:
            step_back = track.last.stamp - frame.stamp if track.last else 0
            if step_back > RESTART_STEP:
                self.restarts += 1
            elif step_back > 0:
                self.out_of_order += 1
                return False
            track.observe(frame)
            self.gap.observe(frame)
            self._choose_pacer()
        self._serial += 1
        frame.serial = self._serial
        track.waiting.append(frame)
        return True

    def _choose_pacer(self) -> None:
        """Prefer the reference camera, with a margin so that jitter does not swap the roles."""
        own, other = (self.tracks[c].period for c in (self._reference, OTHER[self._reference]))
        if not own or (other and other < 1.05 * own):
            self._pacer = self._reference
        elif not other or other > 1.15 * own:
            self._pacer = OTHER[self._reference]

    def _pairs(self, now: int, patient: bool) -> list[Selection]:
        """Match each waiting frame of the pacer with the nearest of the other camera."""
        oldest = now - self.timeout
        for track in self.tracks.values():
            while track.waiting and track.waiting[0].arrival < oldest:
                track.waiting.popleft()
        by_arrival, limit = self.by_arrival, self.skew_limit
        other = self.tracks[OTHER[self._pacer]]
        # A frame within half a period is the nearest there will be; the margin is for jitter.
        near_enough = max(_SIMULTANEOUS, other.period * 9 // 20)
        selections = []
        for frame in list(self.tracks[self._pacer].waiting):
            skews = {
                each: each.arrival - frame.arrival if by_arrival else each.stamp - frame.stamp
                for each in other.waiting
                if {each.repeat, frame.repeat} != {True, False}
            }
            if not skews:
                continue
            partner, skew = min(skews.items(), key=lambda item: abs(item[1]))
            nearer_may_come = partner is other.waiting[-1] and skew < -near_enough
            if abs(skew) <= limit and not (patient and nearer_may_come):
                selections += self._pair(frame, partner, skew, now)
        return selections

    def _pair(self, frame: Frame, partner: Frame, skew: int, now: int) -> list[Selection]:
        self._alone = None
        self.deadline = max(now, max(frame.arrival, partner.arrival) + self.timeout)
        unused = [each for each in (frame, partner) if each is not self._shared]
        spent = any(each.serial <= self._shown[each.camera] for each in unused)
        # Were a partner never shared, one lost frame would shift every later pair by a period.
        self._shared = None if spent or partner.camera == self._reference else partner
        for each in (frame, partner):
            waiting = self.tracks[each.camera].waiting
            while waiting and waiting[0].serial <= each.serial and waiting[0] is not self._shared:
                waiting.popleft()
        if spent:
            return []  # already shown alone: the match only ends the fallback
        self._shown.update({frame.camera: frame.serial, partner.camera: partner.serial})
        visible, infrared = (frame, partner) if frame.camera == VISIBLE else (partner, frame)
        self.skew = skew if frame is visible else -skew
        return [Selection(now, visible, infrared, self.skew, self.restarts)]

    def _newest(self, camera: str, now: int) -> Frame | None:
        """Return the newest fresh frame of `camera` if it is yet to be shown."""
        last = self.tracks[camera].last
        unseen = last is not None and last.serial > self._shown[camera]
        return last if unseen and last and now - last.arrival <= self.timeout else None

    def _survivor(self, now: int) -> str:
        """Choose the camera to show alone: the visible one, unless it is the one overdue."""
        visible, infrared = self._newest(VISIBLE, now), self._newest(INFRARED, now)
        if visible is None or infrared is None:
            return INFRARED if visible is None else VISIBLE
        overdue = [
            now - frame.arrival > self.tracks[frame.camera].interval * 3 // 2
            for frame in (visible, infrared)
        ]
        return INFRARED if overdue == [True, False] else VISIBLE

    def _single(self, now: int) -> list[Selection]:
        frame = self._newest(self._alone, now) if self._alone else None
        if frame is None:
            return []
        self._shown[frame.camera] = frame.serial
        self.deadline = now + self.timeout
        if frame.camera == VISIBLE:
            return [Selection(now, visible=frame, restarts=self.restarts)]
        return [Selection(now, infrared=frame, restarts=self.restarts)]
