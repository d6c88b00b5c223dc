"""From measurements to named faults, and from faults that last to a level."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from vif_saa.quality import monitor_signals as signals
from vif_saa.quality.monitor_report import Level
from vif_saa.settings.monitor import MonitorSettings

FAULTS = {  # gravest first
    "infrared_dropped": Level.ERROR,
    "visible_dropped": Level.ERROR,
    "target_lost": Level.ERROR,
    "visible_dark": Level.WARN,
    "visible_blinded": Level.WARN,
    "infrared_flat": Level.WARN,
    "visible_defocused": Level.WARN,
    "infrared_defocused": Level.WARN,
    "misaligned": Level.WARN,
    "fusion_worse": Level.WARN,
}
VEILED = 140.0  # the grey level above which a picture's darkest parts mean glare
SUDDEN_CLIPPING = 0.1  # share of the picture
SOFTEST_THERMAL = 2.0  # the edge width of a 160x120 camera that is in focus, in pixels of 640
FOLLOW = 0.1  # share of a change in a healthy camera that becomes its habit at each assessment


@dataclass(frozen=True)
class Findings:
    """The faults in one frame, each with its reason, and the figures that are reported."""

    faults: dict[str, str]
    target_contrast: float | None
    misalignment: float | None


class Inspector:
    """Looks for faults in the pictures, and remembers what is usual for these cameras."""

    def __init__(self) -> None:
        self._usual_clipping: float | None = None
        self._usual_thermal_blur = SOFTEST_THERMAL

    def inspect(
        self, pictures: list[np.ndarray], limits: MonitorSettings, scale: float
    ) -> Findings:
        """Inspect grey visible, thermal and fused; a pixel is `scale` pixels of the original."""
        visible, infrared, fused = (picture.astype(np.float32) for picture in pictures)
        faults = self._exposure(visible, infrared, limits)
        seeing = not {"visible_dark", "infrared_flat"} & faults.keys()

        blurs = [signals.blur(picture) for picture in (visible, infrared, fused)]
        faults |= self._focus(blurs[0], blurs[1], limits)
        if "visible_dark" in faults:
            faults.pop("visible_defocused", None)
        sharpest = min((blur for blur in blurs[:2] if blur is not None), default=None)
        in_focus = not {"visible_defocused", "infrared_defocused"} & faults.keys()
        if in_focus and sharpest is not None and blurs[2] is not None:
            softest = max(blur or 0.0 for blur in blurs[:2])
            if blurs[2] > max(softest, sharpest + limits.max_blur):
                faults["fusion_worse"] = "the fused picture is more blurred than either camera's"

        shift = signals.offset(visible, infrared) if seeing else None
        if shift is not None and shift > limits.max_misalignment:
            faults["misaligned"] = (
                f"the cameras are misaligned by {shift * scale:.0f} pixels; "
                "check their mounts, stamps and calibration"
            )

        kept = signals.detail_kept(visible, infrared, fused)
        for name, camera, share in zip(
            ("visible_dropped", "infrared_dropped"), ("visible", "thermal"), kept, strict=True
        ):
            if share is not None and share < limits.min_detail_kept:
                faults[name] = f"the fusion keeps {share:.0%} of what only the {camera} camera sees"
        if "visible_dark" in faults:
            faults.pop("visible_dropped", None)

        contrast, worst = signals.target_contrast(visible, infrared, fused)
        if worst is not None and worst < limits.min_target_contrast:
            faults["target_lost"] = f"a small target keeps {worst:.0%} of its contrast when fused"
        return Findings(faults, contrast, None if shift is None else shift * scale)

    def _exposure(
        self, visible: np.ndarray, infrared: np.ndarray, limits: MonitorSettings
    ) -> dict[str, str]:
        faults = {}
        darkest, brightest = signals.levels(visible, 2, 95)
        clipped, hidden = signals.clipping(visible, infrared)
        usual = clipped if self._usual_clipping is None else self._usual_clipping
        # A white sky is common, so modest clipping counts only if it is new or hides the scene.
        new_or_hiding = clipped > usual + SUDDEN_CLIPPING or min(clipped, hidden) > SUDDEN_CLIPPING
        if brightest < limits.min_brightness:
            faults["visible_dark"] = "the visible camera is dark"
        elif clipped > limits.max_clipped or new_or_hiding:
            faults["visible_blinded"] = f"the visible camera is blinded: {clipped:.0%} is burnt out"
        elif darkest > VEILED and clipped > SUDDEN_CLIPPING / 2:
            faults["visible_blinded"] = "the visible camera is blinded: glare veils the picture"
        else:
            self._usual_clipping = usual + FOLLOW * (clipped - usual)

        coldest, warmest = signals.levels(infrared, 0, 100)
        if warmest - coldest < limits.min_thermal_range:
            faults["infrared_flat"] = "the thermal picture is flat; check the shutter and the lens"
        return faults

    def _focus(
        self, visible: float | None, infrared: float | None, limits: MonitorSettings
    ) -> dict[str, str]:
        """A scene of haze and cloud is a little soft to both cameras; defocus goes further."""
        faults = {}
        scene = min(infrared or 0.0, SOFTEST_THERMAL)
        softened = scene if scene > self._usual_thermal_blur + 0.3 else 0.0
        if visible is not None and visible > max(limits.max_blur, softened):
            faults["visible_defocused"] = "the visible camera is out of focus, fogged or shaking"
        if infrared is not None:
            if infrared > self._usual_thermal_blur + limits.max_blur:
                faults["infrared_defocused"] = "the thermal camera is out of focus or fogged"
            else:
                followed = self._usual_thermal_blur + FOLLOW * (infrared - self._usual_thermal_blur)
                self._usual_thermal_blur = min(infrared, followed, SOFTEST_THERMAL)
        return faults


class Hysteresis:
    """Raises a fault once it has lasted, and clears it once it has stayed away."""

    def __init__(self) -> None:
        self._raised: dict[str, str] = {}
        self._changed_at: dict[str, float] = {}  # since when a fault has contradicted its state

    def update(
        self, stamp: float, seen: Mapping[str, str], limits: MonitorSettings
    ) -> dict[str, str]:
        """Take the faults seen at `stamp`; return the raised ones and reasons, gravest first."""
        for name in FAULTS:
            raised = name in self._raised
            if raised != (name in seen):
                delay = limits.clear_after if raised else limits.raise_after
                if stamp - self._changed_at.setdefault(name, stamp) < delay:
                    continue
            self._changed_at.pop(name, None)
            if name in seen:
                self._raised[name] = seen[name]
            else:
                self._raised.pop(name, None)
        return {name: self._raised[name] for name in FAULTS if name in self._raised}


def level_of(faults: Iterable[str]) -> Level:
    """Return the gravest level; to lose both cameras is an error."""
    faults = set(faults)
    if "infrared_flat" in faults and faults & {"visible_dark", "visible_blinded"}:
        return Level.ERROR
    return max((FAULTS[name] for name in faults), default=Level.OK)
