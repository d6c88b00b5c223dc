from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vif_saa.cameras.pairing import Pairer
from vif_saa.cameras.timing import INFRARED, SECOND, VISIBLE, Frame
from vif_saa.cameras.timing import MILLISECOND as MS

START = 1_700_000_000 * SECOND
RATES = st.sampled_from([(30, 9), (30, 60), (30, 30), (9, 30), (60, 60), (25, 30), (9, 9)])


def camera(name, rate, seconds=4.0, phase=0.0, latency=0, jitter=0, seed=0, clock=lambda t: t):
    """Frames whose `message` is the true time of exposure."""
    random = np.random.default_rng([seed, name == VISIBLE])
    frames = []
    for index in range(round(seconds * rate)):
        taken = round((index + phase) / rate * SECOND + random.uniform(-jitter, jitter) / 4)
        arrival = START + taken + latency + round(random.uniform(0, jitter))
        frames.append(Frame(name, clock(START + taken), arrival, message=taken))
    return frames


def play(visible, infrared, **options):
    pairer = Pairer(**options)
    frames = sorted(visible + infrared, key=lambda frame: frame.arrival)
    return [selection for frame in frames for selection in pairer.add(frame)]


def pairs(selections):
    return [each for each in selections if each.visible and each.infrared]


def longest_silence(selections):
    times = [each.time for each in selections if each.visible or each.infrared]
    return max(b - a for a, b in pairwise(times))


@given(RATES, st.floats(0, 1), st.integers(-60, 60), st.integers(0, 4), st.integers(0, 99))
def test_each_frame_of_the_slower_camera_gets_its_nearest(rates, phase, lag, jitter, seed):
    noise = {"jitter": jitter * MS, "seed": seed}
    visible = camera(VISIBLE, rates[0], latency=max(-lag, 0) * MS, **noise)
    infrared = camera(INFRARED, rates[1], phase=phase, latency=max(lag, 0) * MS, **noise)
    fused = pairs(play(visible, infrared))

    limit = max(20 * MS, SECOND / max(rates) / 2 + jitter * MS + 1001)
    assert all(abs(each.visible.stamp - each.infrared.stamp) <= limit for each in fused)
    assert all(a.visible.stamp < b.visible.stamp for a, b in pairwise(fused))
    if limit == 20 * MS or abs(phase - 0.5) > 0.02 * jitter:  # else jitter crosses the limit
        assert len(fused) >= 4 * min(rates) - 3
    slow, fast = (INFRARED, visible) if rates[0] > rates[1] else (VISIBLE, infrared)
    for each in fused[5:-1]:
        nearest = min(abs(frame.stamp - getattr(each, slow).stamp) for frame in fast)
        assert abs(each.skew) <= nearest + jitter * MS


@pytest.mark.parametrize("lossy", [VISIBLE, INFRARED])
def test_a_lost_frame_does_not_shift_the_pairs_that_follow(lossy):
    streams = {name: camera(name, 60, 1) for name in (VISIBLE, INFRARED)}
    del streams[lossy][30], streams[lossy][0]
    skews = [each.skew for each in play(*streams.values())]
    assert skews.count(0) == 58


@given(RATES, st.floats(0, 0.4), st.integers(0, 40))
def test_every_lap_of_a_looping_bag_pairs_like_the_first(rates, phase, lag):
    def loop(time):
        return START + (time - START) % (3 * SECOND)

    visible = camera(VISIBLE, rates[0], 9, clock=loop)
    infrared = camera(INFRARED, rates[1], 9, phase, lag * MS, clock=loop)
    selections = play(visible, infrared)
    laps = np.bincount([each.visible.message // (3 * SECOND) for each in pairs(selections)])
    assert min(laps) >= 3 * min(rates) - 2
    assert all(
        abs(each.visible.message - each.infrared.message) < 56 * MS for each in pairs(selections)
    )
    assert selections[-1].restarts > 0


@given(
    RATES,
    st.sampled_from([VISIBLE, INFRARED]),
    st.floats(1, 2),
    st.floats(0, 0.4),
    st.integers(-40, 40),
)
def test_the_other_camera_takes_over_and_fusion_resumes(rates, lost, when, phase, lag):
    streams = {
        VISIBLE: camera(VISIBLE, rates[0], 5, latency=max(-lag, 0) * MS),
        INFRARED: camera(INFRARED, rates[1], 5, phase, max(lag, 0) * MS),
    }
    streams[lost] = [f for f in streams[lost] if not when < f.message / SECOND < when + 1.5]
    selections = play(*streams.values())

    bound = max(200 * MS, 2 * SECOND // min(rates))
    assert longest_silence(selections) <= bound
    alone = [each for each in selections if not (each.visible and each.infrared)]
    assert alone and not any(getattr(each, lost) for each in alone)
    assert alone[-1].time - START < (when + 1.5) * SECOND + bound
    assert len(alone) >= 1.2 * rates[lost == VISIBLE]


def test_a_camera_that_loses_most_frames_does_not_slow_the_other():
    random = np.random.default_rng(0)
    lossy = [frame for frame in camera(VISIBLE, 30, 20) if random.random() < 0.2]
    assert longest_silence(play(lossy, camera(INFRARED, 30, 20))[60:]) <= 200 * MS


def test_synchronised_cameras_lose_no_frame_and_wait_for_nothing():
    selections = play(camera(VISIBLE, 30), camera(INFRARED, 30))
    assert len(pairs(selections)) == len(selections) == 120
    assert all(each.time == each.infrared.arrival for each in selections)


@pytest.mark.parametrize("clock", [lambda t: 0, lambda t: t - START, lambda t: t + 37 * SECOND])
def test_useless_stamps_give_way_to_arrival_times(clock):
    fused = pairs(play(camera(VISIBLE, 30), camera(INFRARED, 9, clock=clock)))
    assert len(fused) >= 34
    assert all(abs(each.visible.message - each.infrared.message) <= 20 * MS for each in fused)


@pytest.mark.parametrize("late", [300, 900])
def test_a_camera_that_is_really_late_is_not_passed_off_as_fresh(late):
    selections = play(camera(VISIBLE, 30), camera(INFRARED, 30, 3, latency=late * MS))
    assert not pairs(selections)
    assert len([each for each in selections if each.visible]) >= 114


def test_a_strict_skew_that_is_never_met_leaves_one_camera_at_full_rate():
    selections = play(camera(VISIBLE, 30), camera(INFRARED, 30, phase=0.4), max_skew=5 * MS)
    assert not pairs(selections)
    assert len(selections) >= 114


def test_a_device_clock_that_resets_is_ridden_out():
    def resets(time):
        return time if time < START + 2 * SECOND else time - START

    selections = play(camera(VISIBLE, 30), camera(INFRARED, 30, clock=resets))
    assert longest_silence(selections) <= 200 * MS
    assert len(pairs(selections)) >= 110


def test_silence_of_both_cameras_is_reported_once():
    pairer = Pairer()
    pairer.add(Frame(VISIBLE, 0, 0))
    pairer.add(Frame(INFRARED, 0, 0))
    (news,) = pairer.advance(3600 * SECOND)
    assert (news.visible, news.infrared, news.time) == (None, None, 150 * MS)
