import cv2
import numpy as np
import pytest

from vif_saa.errors import InputError
from vif_saa.simulation.encounter import FIELD_OF_VIEW, Encounter

SMALL = (160, 128)


def grey(frame):
    return cv2.cvtColor(frame.visible, cv2.COLOR_BGR2GRAY)


def test_a_frame_depends_on_seed_and_time_alone():
    first, second = Encounter(size=SMALL), Encounter(size=SMALL)
    second.frame(7.0)
    assert np.array_equal(first.frame(2.0).visible, second.frame(2.0).visible)
    assert np.array_equal(first.frame(2.0).infrared, second.frame(2.0).infrared)
    assert cv2.absdiff(first.frame(2.0).visible, Encounter(1, size=SMALL).frame(2.0).visible).any()


def test_noise_is_fresh_in_each_frame():
    encounter = Encounter(size=SMALL)
    change = encounter.frame(1.0).infrared.astype(float) - encounter.frame(1.00001).infrared
    assert 1 < change.std() < 3


@pytest.mark.parametrize("size", [(16, 16), (17, 333), (333, 17), (321, 243), (1920, 1080)])
def test_any_size_gives_matching_pictures_and_labels(size):
    frame = Encounter(size=size, turn_rate=40).frame(5.2)
    assert frame.visible.shape == (size[1], size[0], 3)
    assert frame.infrared.shape == frame.labels.shape == size[::-1]
    assert frame.labels.max() < len(Encounter.classes)


def test_cameras_of_different_sizes_film_the_same_scene():
    small = Encounter(size=SMALL, noise=0).frame(9.0)
    large = Encounter(size=(640, 512), noise=0).frame(9.0)
    reduced = cv2.resize(large.visible, SMALL, interpolation=cv2.INTER_AREA)
    assert cv2.PSNR(small.visible, reduced) > 28
    assert np.allclose(np.multiply(small.box, 4), large.box, atol=8)


def test_the_aircraft_grows_from_a_speck_inside_its_box():
    encounter, empty = Encounter(), Encounter(intruder=False)
    widths = [encounter.frame(time).box[2] for time in (0, 5, 7, 9.9)]
    assert widths[0] <= 2
    assert widths == sorted(widths)
    assert widths[-1] > 100

    frame = encounter.frame(9.0)
    aircraft = frame.labels == encounter.classes.index("aircraft")
    assert cv2.boundingRect(aircraft.astype(np.uint8)) == frame.box
    changed = cv2.absdiff(frame.infrared, empty.frame(9.0).infrared) > 20
    assert changed[aircraft].mean() > 0.98
    assert np.allclose(cv2.boundingRect(changed.astype(np.uint8)), frame.box, atol=4)
    assert empty.frame(9.0).box is None


@pytest.mark.parametrize("lighting", ["day", "dusk", "night"])
@pytest.mark.parametrize(("seed", "thermal_first"), [(2, True), (3, False)])
def test_the_seed_decides_which_camera_sees_it_first(lighting, seed, thermal_first):
    frame, empty = (
        Encounter(seed, lighting, (320, 256), intruder=there).frame(3.0) for there in (True, False)
    )
    thermal = cv2.absdiff(frame.infrared, empty.infrared).max()
    assert (thermal > cv2.absdiff(grey(frame), grey(empty)).max()) == thermal_first


def test_the_sky_is_above_the_land_and_colder():
    frame = Encounter(size=(320, 256)).frame(0)
    names = {Encounter.classes[index] for index in np.unique(frame.labels)}
    assert names >= {"sky", "ground", "vegetation"}
    sky = frame.labels == Encounter.classes.index("sky")
    assert sky[0].all()
    assert not sky[-1].any()
    assert frame.infrared[sky].mean() + 50 < frame.infrared[~sky].mean()


def test_a_turn_pans_the_picture_at_its_rate_and_leaves_the_intruder_behind():
    encounter = Encounter(size=(320, 256), turn_rate=30, sway=0)
    (x0, y0, *_), (x1, y1, *_) = (encounter.frame(time).box for time in (4.9, 5.1))
    assert x1 < x0
    assert np.hypot(x1 - x0, y1 - y0) == pytest.approx(6 / FIELD_OF_VIEW * 320, rel=0.12)
    assert encounter.frame(0.0).box is None
    assert encounter.frame(7.5).box is None


def test_raw_counts_are_a_narrow_linear_band_of_sixteen_bits():
    raw, plain = (
        Encounter(size=SMALL, raw=raw, noise=0).frame(1).infrared for raw in (True, False)
    )
    assert raw.dtype == np.uint16
    assert np.ptp(raw) < 2100 < raw.min()
    assert np.corrcoef(raw.ravel(), plain.ravel())[0, 1] > 0.999


def test_time_may_be_a_wall_clock_or_negative():
    encounter = Encounter(size=SMALL)
    assert all(encounter.frame(time).visible.std() > 10 for time in (1.8e9, -3.0))


@pytest.mark.parametrize(
    "bad", [{"lighting": "noon"}, {"size": (8, 8)}, {"seed": -1}, {"duration": 0}]
)
def test_bad_arguments_are_refused(bad):
    with pytest.raises(InputError):
        Encounter(**bad)
