import functools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vif_saa.quality import monitor_signals as signals
from vif_saa.quality.monitor_faults import FAULTS, Hysteresis, Inspector, level_of
from vif_saa.quality.monitor_matching import MAX_BYTES, Matcher
from vif_saa.quality.monitor_report import Level
from vif_saa.settings.monitor import MonitorSettings
from vif_saa.simulation.encounter import Encounter

SETTINGS = MonitorSettings()


@functools.cache
def scene():
    frame = Encounter(seed=0).frame(3.0)
    return cv2.cvtColor(frame.visible, cv2.COLOR_BGR2GRAY), frame.infrared, frame.box


def added(visible, infrared):
    """A fusion that keeps the detail of both."""
    return cv2.addWeighted(visible, 0.6, infrared, 0.6, -20)


def faults(visible, infrared, fused=None, inspector=None):
    fused = added(visible, infrared) if fused is None else fused
    return set((inspector or Inspector()).inspect([visible, infrared, fused], SETTINGS, 1).faults)


def blurred(image, sigma=3):
    return cv2.GaussianBlur(image, (0, 0), sigma)


def test_a_sound_scene_has_no_fault():
    assert faults(*scene()[:2]) == set()


@pytest.mark.parametrize(
    ("fault", "spoil"),
    [
        ("visible_dark", lambda v, t: (v // 16, t)),
        ("visible_blinded", lambda v, t: (cv2.add(v, 120), t)),
        ("infrared_flat", lambda v, t: (v, t // 32 + 100)),
        ("visible_defocused", lambda v, t: (blurred(v), t)),
        ("infrared_defocused", lambda v, t: (v, blurred(t))),
        ("misaligned", lambda v, t: (v, np.roll(t, 8, axis=1))),
        ("infrared_dropped", lambda v, t: (v, t, v)),
        ("visible_dropped", lambda v, t: (v, t, t)),
        ("fusion_worse", lambda v, t: (v, t, blurred(added(v, t), 2))),
    ],
)
def test_each_fault_is_named_and_no_sound_camera_is_blamed(fault, spoil):
    visible, infrared, _ = scene()
    inspector = Inspector()
    faults(visible, infrared, inspector=inspector)
    assert faults(*spoil(visible, infrared), inspector=inspector) - {"target_lost"} == {fault}


def test_one_erased_intruder_is_noticed():
    visible, infrared, (x, y, *_) = scene()
    fused = added(visible, infrared)
    patch = np.s_[y - 8 : y + 12, x - 8 : x + 12]
    fused[patch] = cv2.medianBlur(fused, 15)[patch]
    assert faults(visible, infrared, fused) == {"target_lost"}


def test_a_small_thermal_camera_is_not_out_of_focus():
    visible, infrared, _ = scene()
    small = cv2.resize(infrared, (160, 128), interpolation=cv2.INTER_AREA)
    assert faults(visible, cv2.resize(small, (640, 512))) == set()


def test_a_white_sky_is_no_glare_but_a_sudden_sun_is():
    visible, infrared, _ = scene()
    white = visible.copy()
    white[:110] = 255
    assert "visible_blinded" not in faults(white, infrared)
    inspector = Inspector()
    faults(visible, infrared, inspector=inspector)
    assert all("visible_blinded" in faults(white, infrared, inspector=inspector) for _ in range(9))


@pytest.mark.parametrize("shift", [(0, 0), (3, 0), (0, -8), (-20, 15)])
def test_the_offset_is_measured_whatever_the_polarity(shift):
    visible, infrared, _ = scene()
    moved = np.roll(255 - infrared, shift, (0, 1))
    measured = signals.offset(visible.astype(np.float32), moved.astype(np.float32))
    assert measured == pytest.approx(np.hypot(*shift), abs=0.7)


@given(st.integers(16, 90), st.integers(16, 90), st.sampled_from([1, 2, 256]))
def test_any_small_picture_gives_figures_in_range(rows, columns, levels):
    pictures = np.random.default_rng(rows).integers(0, levels, (3, rows, columns)).astype(np.uint8)
    findings = Inspector().inspect(list(pictures), SETTINGS, 1)
    assert findings.faults.keys() <= FAULTS.keys()
    assert findings.target_contrast is None or 0 <= findings.target_contrast <= 1
    assert "misaligned" not in findings.faults


def raised(pattern):
    hysteresis = Hysteresis()
    seen = [{"misaligned": "why"} if mark == "x" else {} for mark in pattern]
    states = [hysteresis.update(i / 2, faults, SETTINGS) for i, faults in enumerate(seen)]
    return "".join("x" if state else "." for state in states)


def test_a_fault_must_last_to_be_raised_and_stay_away_to_be_cleared():
    assert raised("x.xx..x.") == "........"
    assert raised("xxx..x.....") == "..xxxxxxx.."


def test_losing_both_cameras_is_an_error():
    assert level_of([]) is Level.OK
    assert level_of(["visible_dark"]) is level_of(["infrared_flat"]) is Level.WARN
    assert level_of(["visible_dark", "infrared_flat"]) is Level.ERROR


def test_a_fused_frame_waits_for_its_nearest_sources_and_is_taken_once():
    matcher = Matcher()
    for role, stamp in (("visible", 1.0), ("infrared", 0.96), ("fused", 1.0), ("labels", 1.0)):
        matcher.add(role, stamp, stamp)
    assert matcher.take(0.06) is None
    matcher.add("infrared", 1.01, 1.01)
    assert matcher.take(0.06) == (
        1.0,
        {"visible": 1.0, "infrared": 1.01, "fused": 1.0, "labels": 1},
    )
    assert matcher.take(0.06) is None


def test_matching_takes_the_newest_frame_and_survives_a_step_back_in_time():
    matcher = Matcher()
    for stamps in ((7.0, 8.0, 9.0), (1.0, 2.0)):
        for stamp in stamps:
            for role in ("visible", "infrared", "fused"):
                matcher.add(role, stamp, stamp)
        assert matcher.take(0.06)[0] == stamps[-1]
        assert matcher.take(0.06) is None


def test_large_messages_are_not_hoarded():
    matcher = Matcher()
    for stamp in range(5):
        for role in ("visible", "infrared"):
            matcher.add(role, stamp, "picture", MAX_BYTES // 3)
    matcher.add("fused", 1, "picture")
    assert matcher.take(0.06) is None
    matcher.add("fused", 2, "picture")
    assert matcher.take(0.06)[0] == 2
