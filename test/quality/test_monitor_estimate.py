import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vif_saa.quality.monitor_estimate import consensus, estimate

PRIORITY = np.array([False, False, True])


def sure(labels):
    return np.equal.outer(np.arange(3), labels).astype(np.float32)


def scene(aircraft=0):
    labels = np.zeros((20, 20), int)
    labels[10:] = 1
    labels[2, :aircraft] = 2
    return sure(labels)


def test_against_a_certain_truth_it_is_plain_iou():
    assert estimate(scene(4), scene(8), PRIORITY)[1] == pytest.approx([192 / 196, 1, 0.5])
    assert np.isnan(estimate(scene(), scene(), PRIORITY)[1][2])


def test_missing_an_aircraft_costs_much_and_being_alone_in_finding_one_does_not():
    assert estimate(scene(), scene(4), PRIORITY)[0] < 0.2
    assert estimate(scene(4), scene(), PRIORITY)[0] > 0.95


def test_the_surer_camera_decides():
    unsure = 0.3 + 0.1 * scene()
    assert np.array_equal(consensus([unsure, scene(4)]).argmax(axis=0), scene(4).argmax(axis=0))


@given(st.integers(0, 1000))
def test_the_estimate_is_a_share_and_treats_the_cameras_alike(seed):
    drawn = np.random.default_rng(seed).dirichlet([0.2] * 3, (3, 5, 7))
    view, one, other = np.moveaxis(drawn, -1, 1)
    score = estimate(view, consensus([one, other]), PRIORITY)[0]
    assert 0 <= score <= 1
    assert score == pytest.approx(estimate(view, consensus([other, one]), PRIORITY)[0])
