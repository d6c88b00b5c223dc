from itertools import product

import cv2
import numpy as np
import pytest

import vif_saa
from vif_saa.quality.intruders import KEPT, KINDS, intruders_kept, noise_gain
from vif_saa.simulation.encounter import LIGHTINGS, Encounter

SHAPE = (160, 208)


def new_stream():
    return vif_saa.Fuser().fuse


def disc(radius, y=80, x=100):
    rows, columns = np.indices(SHAPE)
    return np.hypot(rows - y, columns - x) <= radius


def sky(level, *spots, noise=0.0, seed=0):
    """A flat picture with (mask, contrast) spots."""
    picture = level + np.random.default_rng(seed).normal(0, noise, SHAPE)
    for mask, contrast in spots:
        picture = picture + mask * contrast
    return np.clip(np.rint(picture), 0, 255).astype(np.uint8)


def rms(change):
    return np.sqrt(np.mean(np.square(change, dtype=float)))


@pytest.fixture(scope="module", params=LIGHTINGS)
def flight(request):
    frame = Encounter(7, request.param, (320, 256), intruder=False).frame(2.0)
    return frame.visible, frame.infrared


def test_intruders_of_every_kind_are_kept_in_flight(flight):
    found = intruders_kept(new_stream, [flight] * 80, seed=1)
    assert found.kept() >= 0.98
    assert min(found.kept(kind) for kind in KINDS) >= 0.95


def retentions_on_plain_skies(radius, levels, visibles, thermals, cold):
    fuser, retentions = vif_saa.Fuser(threads=1), []
    for level in levels:
        fuser.reset()
        empty = fuser.fuse(sky(level), sky(cold)).astype(float)
        for visible, thermal, x in product(visibles, thermals, (0, 101)):
            mask = disc(radius, x=x)
            picture = sky(level, (mask, visible))
            fuser.reset()
            change = fuser.fuse(picture, sky(cold, (mask, thermal))) - empty
            best = max(thermal, rms(picture[mask] - np.float64(level)))
            retentions.append(rms(change[mask]) / best)
    return np.array(retentions)


@pytest.mark.parametrize("radius", [1, 2, 4, 9, 22])
def test_a_warm_target_is_kept_on_a_sky_of_any_brightness(radius):
    visibles = -90, -45, -20, 0, 20, 45, 90
    retentions = retentions_on_plain_skies(radius, range(0, 256, 17), visibles, (20, 45, 90), 40)
    assert np.mean(retentions >= KEPT) >= 0.99
    assert min(retentions) >= 0.45  # faint, dark and hot on a sky that is all but black


@pytest.mark.parametrize("radius", [1, 2, 5, 15])
def test_a_glaring_target_is_kept_too(radius):
    retentions = retentions_on_plain_skies(
        radius, range(0, 256, 51), (-200, 0, 200), (130, 230), 25
    )
    assert np.mean(retentions >= KEPT) >= 0.9
    assert min(retentions) >= 0.3  # a sky of mid grey has room for little more than half


@pytest.mark.parametrize("radius", [1, 3, 12])
def test_a_cold_target_over_warm_ground_is_kept(radius):
    fused = vif_saa.fuse(sky(110), sky(170, (disc(radius), -50)))
    assert rms(fused[disc(radius)] - 110.0) >= 25


@pytest.mark.parametrize("radius", [0, 4, 12])
def test_a_faint_target_from_an_enlarged_thermal_picture_is_kept(radius):
    spot = cv2.GaussianBlur(disc(radius).astype(float), (0, 0), 3)
    spot *= 22 / spot.max()
    fused = vif_saa.fuse(sky(170), sky(40, (spot, 1)))
    assert rms(fused[spot > 11] - 170.0) >= 0.5 * rms(spot[spot > 11])


@pytest.mark.parametrize("level", [30, 120, 240])
def test_a_target_has_one_polarity_and_no_halo(level):
    fused = vif_saa.fuse(sky(level), sky(20, (disc(14), 70)))
    change = fused - np.median(fused)
    assert abs(np.sign(change[disc(12)]).mean()) == 1
    assert np.abs(change[~disc(19)]).max() <= 2


@pytest.mark.parametrize("radius", [1, 2, 3])
@pytest.mark.parametrize("level", [70, 180])
def test_two_pixels_of_misregistration_do_not_cancel_a_small_target(radius, level):
    dark, hot = disc(radius), disc(radius, x=102)
    fused = vif_saa.fuse(sky(level, (dark, -50)), sky(40, (hot, 50)))
    assert rms(fused[dark | hot] - np.median(fused)) >= 25


def test_a_still_noisy_scene_flickers_less_than_its_cameras(flight):
    assert noise_gain(new_stream, *flight) <= 1


def test_a_very_noisy_thermal_camera_stops_voting():
    assert rms(vif_saa.fuse(sky(120), sky(120, noise=10)) - 120.0) < 4


def test_a_moving_target_shows_at_once_and_leaves_no_trail():
    fuser = vif_saa.Fuser()
    for step in range(8):
        mask = disc(4, x=20 + 20 * step)
        thermal = sky(40, (mask, 60), noise=2, seed=step)
        change = fuser.fuse(sky(150, noise=2, seed=step + 50), thermal) - 150.0
        assert rms(change[mask]) >= 30
        assert not step or rms(change[disc(4, x=20 * step)]) < 3


def test_a_scene_cut_leaves_nothing_behind(flight):
    fuser, after = vif_saa.Fuser(), [np.flipud(image) for image in flight]
    fuser.fuse(*flight)
    np.testing.assert_array_equal(fuser.fuse(*after), vif_saa.fuse(*after))


def test_smoke_gives_way_to_the_thermal_picture(scene):
    smoke = np.full_like(scene[1], 170)
    fused, thermal = (
        cv2.Sobel(i, cv2.CV_32F, 1, 0) for i in (vif_saa.fuse(smoke, scene[1]), scene[1])
    )
    edges = np.abs(thermal) > 40
    assert np.mean(np.abs(fused[edges]) > 0.5 * np.abs(thermal[edges])) > 0.9


def test_a_blank_thermal_camera_leaves_the_day_alone(scene):
    fused = vif_saa.fuse(scene[0], np.full_like(scene[1], 60))
    assert np.abs(fused.astype(int) - scene[0]).max() <= 1


def test_a_dark_frame_is_brightened_smoothly_without_more_noise_and_white_stays_white():
    lamp, thermal = disc(3), sky(140)
    pictures = [sky(level, (lamp, 255), noise=2) for level in range(10, 100, 3)]
    fused = np.array([vif_saa.fuse(picture, thermal) for picture in pictures])
    backdrops = fused[:, ~disc(12)]
    assert backdrops.mean(1).min() > 65
    assert np.abs(np.diff(backdrops.mean(1))).max() < 4
    assert backdrops.std(1).max() < 2.2
    assert fused[:, lamp].min() == 255


def test_a_dark_warm_point_is_topped_up_at_night_too():
    fused = vif_saa.fuse(sky(22, (disc(0), -20)), sky(60, (disc(0), 20)))
    assert abs(fused[80, 100] - np.median(fused)) >= 25


def test_a_cold_target_is_kept_at_night():
    fused = vif_saa.fuse(sky(15), sky(170, (disc(4), -50)))
    assert rms(fused[disc(4)] - np.median(fused)) >= 25


def test_a_faint_point_in_a_noisy_night_shows_at_once_and_leaves_no_trail():
    fuser = vif_saa.Fuser()
    for step in range(8):
        mask = disc(1, x=20 + 8 * step)
        thermal = sky(60, (mask, 20), noise=1, seed=step)
        fused = fuser.fuse(sky(30, noise=4, seed=step + 50), thermal)
        change = fused - np.median(fused)
        assert change[mask].mean() >= 20
        assert not step or abs(change[disc(1, x=12 + 8 * step)].mean()) < 6


def test_a_point_on_the_edge_of_a_cloud_has_one_polarity():
    rows, columns = np.indices(SHAPE)
    split = 0
    for y, x, slope in product(range(76, 84), range(96, 104), (0, 1)):
        edge = sky(150 + 60 * np.tanh((slope * (columns - 100) + rows - 80) / 6))
        spot = np.exp(-0.5 * np.hypot(rows - y - 0.4, columns - x - 0.4) ** 2 / 0.8**2)
        change = vif_saa.fuse(edge, sky(60, (spot, 30))) - edge.astype(int)
        split += min(change.max(), -change.min()) > 25
    assert split == 0


def test_a_warm_point_stands_out_from_a_cloud_edge_that_only_the_visible_camera_sees():
    edge = 160 + 25 * np.tanh((np.indices(SHAPE)[0] - 80) / 2)
    fused = vif_saa.fuse(sky(edge), sky(60, (disc(0), 25))).astype(int)
    ring = fused[disc(4) & ~disc(2)]
    assert max(fused[80, 100] - ring.max(), ring.min() - fused[80, 100]) >= 25
