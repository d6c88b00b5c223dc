import numpy as np
import pytest

from vif_saa.quality.intruders import intruders_kept, noise_gain

PAIRS = [(np.full((240, 320, 3), 120, np.uint8), np.full((240, 320), 80, np.uint8))] * 6


def test_a_camera_alone_loses_what_only_the_other_sees():
    visible = intruders_kept(lambda: lambda v, t: v, PAIRS, hold=1)
    thermal = intruders_kept(lambda: lambda v, t: t, PAIRS, hold=1)
    assert (visible.kept("dark only"), visible.kept("hot only")) == (1, 0)
    assert (thermal.kept("dark only"), thermal.kept("hot only")) == (0, 1)


def test_a_method_that_forgets_still_targets_keeps_none():
    def new_stream():
        frames = []

        def difference(visible, infrared):
            frames.append(infrared)
            return infrared - frames[-2:][0]

        return difference

    assert intruders_kept(new_stream, PAIRS, hold=2).kept() == 0


def test_noise_gain_follows_the_amplification():
    assert noise_gain(lambda: lambda v, t: v, *PAIRS[0]) == pytest.approx(1, abs=0.12)
    assert noise_gain(lambda: lambda v, t: 2 * t, *PAIRS[0]) == pytest.approx(2, abs=0.23)
