import re

import numpy as np

from vif_saa.cli.main import main
from vif_saa.evaluation.bench import panning_clip


def test_the_clip_pans_by_a_hundredth_of_its_width_and_loops_smoothly():
    image = np.random.default_rng(0).integers(0, 256, (40, 232, 3), np.uint8)
    clip = panning_clip([(image, image)], 200, 40)
    np.testing.assert_array_equal(clip[1][0][:, :-2], clip[0][0][:, 2:])
    np.testing.assert_array_equal(clip[-1][1], clip[1][1])


def test_bench_reports_both_methods_the_stages_and_the_yardsticks(capsys):
    assert main(["bench", "--size", "64x48", "--seconds", "0.01"]) == 0
    said = capsys.readouterr().out
    for name in ("default", "paper", "tiny network"):
        assert re.search(rf"{name} +\d+\.\d+ ms", said)
    assert "RTV" in said
    assert "reference" in said


def test_a_bad_size_is_one_line(capsys):
    assert main(["bench", "--size", "big"]) == 2
    assert capsys.readouterr().err.count("\n") == 1
