import csv

import numpy as np
import pytest

from vif_saa.evaluation.study.statistics import gain_intervals, kendall_tau
from vif_saa.metrics import METRICS


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_tau_on_the_tables_of_the_sea_paper(data):
    taus = []
    for files in ("table3_fmb", "table6_fmb"), ("table4_mvseg", "table7_mvseg"):
        miou = table(data / "sea_tables" / f"{files[0]}_miou.csv")
        scores = table(data / "sea_tables" / f"{files[1]}_metrics.csv")
        mean = {row["method"]: float(row["Mean"]) for row in miou}
        sea = [mean[row["method"]] for row in scores]
        taus.append(
            {
                name: kendall_tau([float(r[name]) for r in scores], sea, metric.higher_is_better)
                for name, metric in METRICS.items()
                if name in scores[0]
            }
        )
    found = [tau[name] for tau in taus for name in ("Q_ABF", "Q_VIFF")]
    assert found == pytest.approx([0.468, 0.342, 0.555, 0.593], abs=5e-4)
    ranked = sorted(taus[0], key=lambda name: -taus[0][name] - taus[1][name])
    assert ranked[:2] == ["Q_ABF", "Q_VIFF"]


def test_tau_is_positive_when_a_lower_is_better_metric_agrees():
    assert kendall_tau([3, 2, 1], [10, 20, 30], higher_is_better=False) == pytest.approx(1)


def test_rounding_noise_does_not_break_a_tie():
    assert kendall_tau([1, 1 + 1e-15, 2], [1, 2, 3], True) == pytest.approx(2 / 6**0.5)


def frames(hits):
    return np.array([[[0, 0, 0], [100 - hit, hit, 0], [0, 0, 0]] for hit in hits])


def test_the_bootstrap_is_paired_and_as_wide_as_theory_says():
    rng = np.random.default_rng(0)
    base, change = rng.integers(20, 70, 100), rng.integers(0, 21, 100)
    (gain, low, high), absent, mean = gain_intervals(
        frames(base + change), frames(base), list(map(str, range(100)))
    )
    assert gain == pytest.approx(change.mean() / 100) == mean[0]
    assert high - low == pytest.approx(2 * 1.96 * change.std() / 10 / 100, rel=0.15)
    assert np.isnan(absent).all()


def test_copies_of_a_frame_in_one_video_add_no_certainty():
    hits = np.array([10, 30, 50, 60, 90])
    once = gain_intervals(frames(hits), frames(hits * 0), list("abcde"))
    names = [f"{video}/{frame}" for video in "abcde" for frame in range(9)]
    copies = frames(hits.repeat(9))
    np.testing.assert_allclose(gain_intervals(copies, frames([0] * 45), names), once)
