import csv
import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scenes import scene
from scipy import signal

from vif_saa import InputError, metrics
from vif_saa.cameras.gain import ThermalGain

CROP = np.s_[100:132, 140:172]
FLAT = np.full((48, 48), 200, np.uint8)


def textured(seed, shape=(64, 72)):
    noise = np.random.default_rng(seed).normal(128, 200, shape)
    return cv2.GaussianBlur(noise, (0, 0), 1.5).clip(0, 255).astype(np.uint8)


def test_every_toolkit_value_is_matched(data):
    with (data / "metric_cases/expected.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 150
    for row in rows:
        folder, name, value = (
            data / "metric_cases" / row["case"],
            row["metric"],
            float(row["value"]),
        )
        images = [cv2.imread(str(folder / f"{n}.png"), 0) for n in ("visible", "infrared", "fused")]
        if name.endswith("_crop"):
            images, name = [i[CROP] for i in images], "FMI" if "pixel" in name else "FMI_gradient"
        if (name, row["toolkit"]) == ("PSNR", "Tang"):
            value -= 20 * math.log10(255)
        if (name, row["toolkit"]) == ("PSNR", "VIFB"):
            name = "PSNR_VIFB"
        expected = pytest.approx(value, abs=0.08) if name == "Q_C" else pytest.approx(value, 1e-3)
        assert metrics.score(*images, [name])[name] == expected, row


def test_per_channel_gives_the_published_means_of_vifb(data):
    with (data / "vifb/published_means.csv").open() as file:
        published = next(row for row in csv.DictReader(file) if row["method"] == "CNN")
    published["PSNR_VIFB"] = published.pop("PSNR")
    names = [name for name in published if name in metrics.KNOWN]
    scores = []
    for file in (data / "vifb/vi").iterdir():
        images = [
            cv2.imread(str(data / "vifb" / f / file.name), -1) for f in ("vi", "ir", "fused/CNN")
        ]
        scores.append(list(metrics.score(*images, names, per_channel=True).values()))
    assert len(names) == 10
    assert np.mean(scores, axis=0) == pytest.approx([float(published[n]) for n in names], rel=1e-3)


def window_moments(images, size, sigma):
    taps = cv2.getGaussianKernel(size, sigma)

    def mean(x):
        return signal.convolve2d(x, taps @ taps.T, "valid")

    def covariance(x, y):
        return mean(x * y) - mean(x) * mean(y)

    return mean, covariance, *(image.astype(float) for image in images)


def test_q_c_follows_its_definition():
    images = textured(0), textured(1), textured(0) // 2 + textured(1) // 3
    mean, cov, a, b, f = window_moments(images, 7, 1.5)
    ssim_a, ssim_b = (
        4 * mean(x) * mean(f) * cov(x, f) / (mean(x) ** 2 + mean(f) ** 2) / (cov(x, x) + cov(f, f))
        for x in (a, b)
    )
    weight = (cov(a, f) / (cov(a, f) + cov(b, f))).clip(0, 1)
    expected = np.mean(weight * ssim_a + (1 - weight) * ssim_b)
    assert metrics.score(*images)["Q_C"] == pytest.approx(expected, rel=1e-4)


def test_a_picture_fused_with_itself_scores_perfectly():
    image = textured(0)
    scores = metrics.score(image, image, image)
    perfect = {"FMI": 1, "PSNR": 100, "Q_C": 1, "CC": 1, "SSIM": 2, "Q_CB": 1, "Q_CV": 0}
    perfect |= {"Q_VIFF": 1, "Q_MI": 2, "Q_M": 3, "Q_S": 1, "SD": image.std()}
    assert {name: scores[name] for name in perfect} == pytest.approx(perfect, abs=1e-4)
    assert scores["Q_ABF"] == pytest.approx(0.9879 * 0.9994 / (1 + math.exp(-4.4)), abs=1e-4)


@pytest.mark.parametrize("name", sorted(set(metrics.METRICS) - {"SCD"}))
def test_blur_is_worse_in_the_direction_that_the_metric_states(name):
    image = textured(0)
    sharp, blurred = (
        metrics.score(image, image, fused, [name])[name]
        for fused in (image, cv2.blur(image, (7, 7)))
    )
    assert (sharp > blurred) == metrics.METRICS[name].higher_is_better


@pytest.mark.parametrize("a", [FLAT * 0, FLAT, textured(0, FLAT.shape)])
@pytest.mark.parametrize("f", [FLAT * 0, FLAT, textured(1, FLAT.shape)])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_flat_and_black_images_give_finite_scores(a, f):
    for b in FLAT * 0, FLAT:
        assert np.isfinite(list(metrics.score(a, b, f, metrics.KNOWN).values())).all()


@given(arrays(np.uint8, st.tuples(st.just(3), st.integers(1, 24), st.integers(1, 24))))
def test_tiny_images_give_finite_scores_in_range(images):
    scores = metrics.score(*images, metrics.KNOWN)
    assert np.isfinite(list(scores.values())).all()
    for name, high in {"EN": 8, "Q_ABF": 1, "Q_CB": 1, "Q_MI": 2, "Q_M": 3}.items():
        assert 0 <= scores[name] <= high + 1e-5


def test_a_metric_alone_equals_the_same_among_all_and_views_are_left_untouched():
    images = [textured(seed)[::-1, ::2] for seed in range(3)]
    before = np.array(images)
    together = metrics.score(*images)
    assert len(together) == 18
    assert together == {name: metrics.score(*images, name.lower())[name] for name in together}
    assert (before == images).all()


def test_colour_is_scored_as_luma_and_raw_thermal_gets_the_gain():
    visible, infrared, _ = scene(0)
    raw, grey = 8000 + 5 * infrared.astype(np.uint16), cv2.cvtColor(visible, cv2.COLOR_BGR2GRAY)
    assert metrics.score(visible, raw, visible) == metrics.score(
        grey, ThermalGain().apply(raw), grey
    )


@pytest.mark.parametrize(
    ("fused", "names", "message"),
    [
        (FLAT[1:], None, "48x47 and visible is 48x48"),
        (FLAT / 255, None, "float64"),
        (np.dstack([FLAT] * 4), None, "grey or a BGR"),
        (np.zeros((16, 5000), np.uint8), None, "4096"),
        (FLAT, ["Q_XY"], "unknown metric"),
    ],
)
def test_bad_input_is_named(fused, names, message):
    with pytest.raises(InputError, match=message):
        metrics.score(FLAT, FLAT, fused, names)
