"""The pipeline on a recording's clock, where the bounds on time can be checked exactly."""

import functools
import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vif_saa.cameras.timing import INFRARED, SECOND, VISIBLE
from vif_saa.cameras.timing import MILLISECOND as MS
from vif_saa.evaluation.bags.messages import image_message
from vif_saa.pipeline.frames import WARN, Mode, stamp_of
from vif_saa.pipeline.pipeline import Pipeline
from vif_saa.settings.pipeline import PipelineSettings
from vif_saa.simulation.encounter import Encounter

START = 1_700_000_000 * SECOND


@functools.cache
def noise(index, camera):
    shape = (32, 48, 3) if camera == VISIBLE else (32, 48)
    return np.random.default_rng(index).integers(100, 110, shape, np.uint8)


def stream(camera, rate=30, seconds=2.0, picture=None, phase=0.0):
    """Return [camera, message, arrival] for each frame."""
    picture = picture or (lambda index: noise(index, camera))
    times = (START + round((i + phase) / rate * SECOND) for i in range(round(seconds * rate)))
    return [[camera, image_message(picture(i), t, camera), t] for i, t in enumerate(times)]


def play(*streams, fuse=True, **settings):
    pipeline = Pipeline(PipelineSettings(threads=1, **settings))
    events = sorted((event for each in streams for event in each), key=lambda event: event[2])
    outputs = [pipeline.render(each, fuse) for event in events for each in pipeline.push(*event)]
    return outputs + [pipeline.render(each, fuse) for each in pipeline.finish()]


def modes(outputs):
    return {output.status.mode for output in outputs}


def spoil(events, fault, begin, end):
    """Apply a fault to the events between two times, in seconds."""
    kept = []
    for camera, message, arrival in events:
        if kept and begin <= (arrival - START) / SECOND < end:
            if fault == "stop":
                continue
            if fault == "freeze":
                message.data = kept[-1][1].data
            elif fault == "rubbish":
                message.data = message.data[: len(message.data) // 2]
            elif fault == "zero stamps":
                message.header.stamp.sec = message.header.stamp.nanosec = 0
            else:
                message.header.stamp.sec -= {"late stamps": 1, "other clock": 5000}[fault]
        kept.append([camera, message, arrival])
    return kept


def longest_silence(outputs):
    times = [each.time for each in outputs if each.status.mode is not Mode.NO_INPUT]
    return max(b - a for a, b in pairwise(times))


@given(
    st.sampled_from([(30, 30), (30, 9), (30, 60), (60, 60)]),
    st.sampled_from([VISIBLE, INFRARED]),
    st.sampled_from(["stop", "freeze", "rubbish"]),
    st.floats(1.0, 1.3),
    st.floats(0, 0.99),
)
def test_a_failed_camera_is_replaced_in_time_and_never_fused(rates, lost, fault, when, phase):
    streams = {
        VISIBLE: stream(VISIBLE, rates[0], 3.5),
        INFRARED: stream(INFRARED, rates[1], 3.5, phase=phase),
    }
    streams[lost] = spoil(streams[lost], fault, when, when + 1.5)
    outputs = play(*streams.values())

    bound = max(200 * MS, 2 * SECOND // min(rates))
    assert longest_silence(outputs) <= bound
    assert {each.image.shape for each in outputs} == {(32, 48, 3)}
    assert all(a.stamp < b.stamp for a, b in pairwise(outputs))
    begin, end = (START + round(time * SECOND) for time in (when, when + 1.5))
    during = [each for each in outputs if begin + 21 * MS < each.stamp < end - 21 * MS]
    assert modes(during) == {Mode.VISIBLE_ONLY if lost == INFRARED else Mode.INFRARED_ONLY}
    assert during[0].time - begin <= bound
    assert lost in during[-1].status.reason
    assert modes(each for each in outputs if each.time > end + bound) == {Mode.FUSED}


@given(st.sampled_from([(30, 30), (30, 9), (30, 60)]), st.integers(0, 10**6))
def test_no_run_of_faults_in_one_camera_silences_the_output(rates, seed):
    dice = random.Random(seed)
    streams = [stream(VISIBLE, rates[0], 8), stream(INFRARED, rates[1], 8, phase=dice.random())]
    faults = ["stop", "freeze", "rubbish", "zero stamps", "late stamps", "other clock"]
    for begin in (1.0, 3.0, 5.0):
        which, end = dice.randrange(2), begin + dice.uniform(0.05, 1.6)
        streams[which] = spoil(streams[which], dice.choice(faults), begin, end)
    outputs = play(*streams, fuse=False)
    assert longest_silence(outputs) <= max(200 * MS, 2 * SECOND // min(rates))
    assert outputs[-1].status.message == "fused"


@given(
    st.sampled_from([VISIBLE, INFRARED]),
    st.dictionaries(st.sampled_from(["width", "height", "step"]), st.integers(0, 2**32 - 1)),
    st.sampled_from(["", "mono8", "bgr8", "yuyv", "nv21", "32FC1", "8UC2"]),
    st.integers(0, 5000),
)
def test_one_odd_message_costs_at_most_its_own_frame(camera, fields, encoding, length):
    streams = {name: stream(name, seconds=0.5) for name in (VISIBLE, INFRARED)}
    odd = streams[camera][7][1]
    vars(odd).update(fields, encoding=encoding, data=odd.data[:length])
    outputs = play(*streams.values())
    assert sum(each.status.message == "fused" for each in outputs) >= 14


def test_a_still_test_card_is_not_a_frozen_camera():
    outputs = play(*(stream(c, picture=lambda _, c=c: noise(0, c)) for c in (VISIBLE, INFRARED)))
    assert [each.status.mode for each in outputs] == [Mode.FUSED] * 60


def test_a_black_night_is_not_a_frozen_camera():
    black = stream(VISIBLE, picture=lambda _: np.zeros((32, 48, 3), np.uint8))
    assert modes(play(black, stream(INFRARED))) == {Mode.FUSED}


def test_a_slow_core_behind_a_fast_interface_paces_by_its_new_pictures():
    thermal = stream(INFRARED, 60, picture=lambda index: noise(index // 7, INFRARED))
    outputs = play(stream(VISIBLE), thermal)
    assert modes(outputs) == {Mode.FUSED}
    fresh = np.array([stamp_of(message) for _, message, _ in thermal[::7]])
    assert len(outputs) >= len(fresh) - 1
    assert all(np.abs(fresh - each.stamp).min() <= 20 * MS for each in outputs[2:])


def test_telemetry_that_keeps_counting_does_not_hide_a_frozen_picture():
    def picture(index):
        return np.vstack([noise(min(index, 20), INFRARED), np.full((2, 48), index, np.uint8)])

    last = play(stream(VISIBLE), stream(INFRARED, picture=picture), telemetry_bottom=2)[-1]
    assert last.status.mode is Mode.VISIBLE_ONLY
    assert "frozen" in last.status.reason


def test_the_advised_offset_brings_fusion_back():
    thermal = spoil(stream(INFRARED), "late stamps", 0, 9)[1:]
    status = play(stream(VISIBLE), thermal)[-1].status
    assert (status.mode, status.level) == (Mode.VISIBLE_ONLY, WARN)
    assert "set infrared_offset to 1.000" in status.reason
    assert play(stream(VISIBLE), thermal, infrared_offset=1.0)[-1].status.message == "fused"


def test_a_lone_thermal_camera_on_another_clock_keeps_the_visible_time_line():
    thermal = spoil(stream(INFRARED), "other clock", 0, 9)[1:]
    outputs = play(stream(VISIBLE, seconds=1), thermal)
    assert (outputs[-1].status.mode, outputs[-1].frame_id) == (Mode.INFRARED_ONLY, VISIBLE)
    assert outputs[-1].stamp == thermal[-1][2]


def test_the_thermal_grid_brings_the_thermal_header():
    thermal = stream(INFRARED, phase=0.2)
    outputs = play(stream(VISIBLE), thermal, grid=INFRARED)
    assert [(each.stamp, each.frame_id) for each in outputs] == [(t, INFRARED) for *_, t in thermal]


@pytest.mark.parametrize(("rate", "expected"), [(2.0, 4), (10.0, 20), (0.0, 0)])
def test_sources_come_at_the_monitors_rate(rate, expected):
    outputs = play(stream(VISIBLE), stream(INFRARED), monitor_rate=rate)
    assert sum(each.sources is not None for each in outputs) == expected


def test_a_thermal_only_target_is_kept_in_a_fast_turn_at_unequal_rates():
    size, seconds = (320, 256), 0.7
    empty, busy = (
        Encounter(0, "dusk", size, duration=seconds, turn_rate=60, intruder=intruder)
        for intruder in (False, True)
    )

    def fused(scene):
        visible = stream(VISIBLE, 30, seconds, lambda i: empty.frame(i / 30).visible)
        thermal = stream(INFRARED, 9, seconds, lambda i: scene.frame((i + 0.1) / 9).infrared, 0.1)
        return play(visible, thermal)

    kept = []
    for without, output in zip(fused(empty), fused(busy), strict=True):
        assert abs(output.status.skew) <= SECOND / 60
        time = (output.stamp + output.status.skew - START) / SECOND
        seen = busy.frame(time).infrared.astype(float) - empty.frame(time).infrared
        shown = (output.image.astype(float) - without.image) @ [0.114, 0.587, 0.299]
        if (target := np.abs(seen) >= 10).any():
            kept.append(np.linalg.norm(shown[target]) / np.linalg.norm(seen[target]))
    assert len(kept) >= 3
    assert min(kept) >= 0.5
