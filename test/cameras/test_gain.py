import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vif_saa.cameras.gain import ThermalGain, tone_curve
from vif_saa.errors import InputError
from vif_saa.evaluation.media import list_images, read_image
from vif_saa.fuser import Fuser

SHAPE = 128, 160
GROUND = np.s_[70:, :]


def sky(seed=0):
    return 7000 + np.random.default_rng(seed).normal(0, 4, SHAPE)


def landscape(seed=0):
    scene = sky(seed)
    terrain = cv2.GaussianBlur(np.random.default_rng(99).normal(0, 1, SHAPE), (0, 0), 4)
    scene[62:] += 3000 + 200 * terrain[62:] / terrain.std()
    return scene


def once(counts, dtype=np.uint16, **options):
    return ThermalGain(**options).apply(np.asarray(counts).astype(dtype)).astype(int)


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [("i2", 1, -9000), (">u2", 1, 0), ("i4", 100, 0), ("f4", 0.01, 200), ("f8", 1e-5, -1)],
)
def test_the_unit_does_not_matter(dtype, scale, offset):
    counts = landscape().round()
    assert np.abs(once(counts * scale + offset, dtype) - once(counts)).mean() < 0.5


@pytest.mark.parametrize("scene", [sky, landscape])
@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_a_one_pixel_aircraft_stands_out_the_more_the_hotter(scene, dtype):
    levels = []
    for excess in (0, 60, 600, 6000):
        counts = scene()
        counts[30, 40] += excess
        levels.append(once(counts, dtype)[30, 40])
    assert levels == sorted(levels)
    assert levels[1] - levels[0] >= 20
    assert levels[3] - levels[0] >= 100


def test_an_empty_sky_is_not_stretched():
    assert once(sky()).std() < 3
    assert once(sky() / 100, "f4").std() < 3
    assert np.ptp(once(np.full(SHAPE, 29000))) == 0


def test_a_target_shows_in_a_sky_without_noise():
    kelvin = np.full(SHAPE, 250.0)
    kelvin[30, 40] = 251
    picture = once(kelvin, "f4")
    assert picture[30, 40] - picture[0, 0] > 100


@pytest.mark.parametrize("radius", [3, 25])
def test_the_sun_leaves_the_ground_its_contrast(radius):
    sunny = cv2.circle(landscape(), (100, 30), radius, 65535, -1)
    assert once(sunny)[GROUND].std() > 0.6 * once(landscape())[GROUND].std() > 15


def test_stuck_pixels_and_telemetry_do_not_pump_the_gain():
    clean, faulty = ThermalGain(), ThermalGain()
    for seed in range(10):
        counts = landscape(seed).astype(np.uint16)
        expected = clean.apply(counts)
        counts[20, 20], counts[21, 90] = 65535 * (seed % 2), 0
        counts[:2] = np.random.default_rng(seed).integers(65536, size=(2, SHAPE[1]))
        assert np.abs(faulty.apply(counts).astype(int) - expected)[GROUND].max() <= 1


def test_a_still_scene_is_steady_and_an_offset_jump_is_followed_at_once():
    gain = ThermalGain()
    means = [gain.apply((landscape(n) + 2000 * (n > 9)).astype("u2")).mean() for n in range(20)]
    assert np.abs(np.diff(means)).max() < 0.5


def test_nan_leaves_no_speck_and_only_all_nan_is_refused():
    kelvin = landscape() / 100
    expected = once(kelvin, "f4")
    kelvin[30, 40] = kelvin[100, 100] = np.nan
    assert np.abs(once(kelvin, "f4") - expected).max() <= 8
    with pytest.raises(InputError, match="all NaN"):
        once(kelvin * np.nan, "f4")


def test_black_hot_comes_out_white_hot():
    counts = landscape().round()
    counts[30, 40] += 100
    assert np.abs(once(20000 - counts, black_hot=True) - once(counts)).max() <= 3
    assert np.all(once(np.full(SHAPE, 5), "u1", black_hot=True) == 250)


@given(st.lists(st.integers(0, 65535), min_size=33, max_size=33), st.floats(0.5, 500))
def test_the_curve_never_falls_or_leaves_the_range(quantiles, noise):
    x, y = tone_curve(np.sort(quantiles).astype(float), noise)
    assert min(np.diff(x).min(), np.diff(y).min()) > -1e-6
    assert 0 <= y[0] < y[-1] <= 255


def test_real_raw_frames_are_steady_and_detailed_and_keep_a_planted_pixel(data):
    gain, plain, planted = ThermalGain(), Fuser(), Fuser()
    means, night = [], np.full((512, 640), 12, np.uint8)
    for path in list_images(data / "thermal_raw").values():
        raw = read_image(path)
        picture = gain.apply(raw)
        means.append(picture.mean())
        assert picture.std() > 45
        trees = np.s_[100:300, 500:]  # within a narrow band of counts
        assert picture[trees].std() > 1.5 * raw[trees].std() * 255 / np.ptp(raw)
        without = int(plain.fuse(night, raw)[60, 250])
        raw[60, 250] += 300
        assert planted.fuse(night, raw)[60, 250] - without >= 20
    assert np.abs(np.diff(means)).max() < 1.5
