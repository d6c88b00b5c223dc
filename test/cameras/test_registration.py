from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from image_messages import camera_info

from vif_saa.cameras.calibration import Calibration
from vif_saa.cameras.lens import Lens
from vif_saa.cameras.registration import Registration
from vif_saa.cameras.warp import resize
from vif_saa.fuser import Fuser
from vif_saa.settings.cameras import CameraSettings

WIDE, NARROW = (320, 180), (160, 128)
BARREL = (-0.3, 0.1, 0.001, -0.002, 0)


def rig(**values):
    return Registration(CameraSettings(**values))


def blank(size, level=60):
    return np.full(size[::-1], level, np.uint8)


def spot(size, centre):
    y, x = np.mgrid[: size[1], : size[0]]
    return np.uint8(250 * np.exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / 8))


def centroid(image):
    moments = cv2.moments(cv2.subtract(image, np.full_like(image, 10)))
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


def project(ray, info):
    k, d, still = np.reshape(info.k, (3, 3)).astype(float), np.array(info.d, float), np.zeros(3)
    project = (
        cv2.fisheye.projectPoints if info.distortion_model == "equidistant" else cv2.projectPoints
    )
    return project(np.array([[ray]], float), still, still, k, d)[0].ravel()


def informed(visible, infrared, **values):
    registration = rig(**values)
    registration.set_camera_info("visible", visible)
    registration.set_camera_info("infrared", infrared)
    return registration


@pytest.mark.parametrize("values", [{}, {"grid": "infrared"}, {"output_width": 200}])
@pytest.mark.parametrize("lens", [(BARREL, "plumb_bob"), ((0.05, 0, 0, 0), "equidistant")])
def test_a_distant_point_lands_where_the_output_camera_info_says(values, lens):
    visible, infrared = (
        camera_info(WIDE, 200, (-0.2, 0.05, 0, 0, 0)),
        camera_info(NARROW, 180, *lens),
    )
    ray, yaw = (0.3, -0.2, 1), np.radians(5)
    turned = (ray[0] * np.cos(yaw) - np.sin(yaw), ray[1], ray[0] * np.sin(yaw) + np.cos(yaw))
    pair = informed(visible, infrared, infrared_yaw=5, **values).apply(
        spot(WIDE, project(ray, visible)), spot(NARROW, project(turned, infrared))
    )
    expected = project(turned if "grid" in values else ray, pair.grid)
    assert (pair.alignment, pair.problem) == ("camera_info", "")
    assert pair.visible.shape == pair.infrared.shape == (pair.grid.height, pair.grid.width)
    np.testing.assert_allclose(
        [centroid(pair.visible), centroid(pair.infrared)], [expected] * 2, atol=0.2
    )


def test_pitch_is_up_and_roll_is_clockwise():
    lens = Lens.from_message(camera_info((101, 101), 100))
    ahead, right = np.array([[50.0, 50]]), np.array([[90.0, 50]])
    assert Calibration.from_rotation(lens, lens, 0, 10, 0).to_visible(ahead)[0, 1] < 40
    assert Calibration.from_rotation(lens, lens, 0, 0, 90).to_visible(right)[0] == pytest.approx(
        [50, 90]
    )


def test_strong_distortion_does_not_fold_a_second_picture_into_the_corners():
    registration = informed(camera_info(WIDE, 70), camera_info(NARROW, 180, (-0.3, 0, 0, 0, 0)))
    overlap = registration.apply(blank(WIDE), blank(NARROW)).overlap
    assert cv2.connectedComponents(overlap.astype(np.uint8))[0] == 2
    assert overlap.mean() < 0.1


def test_different_shapes_are_never_passed_off_as_aligned():
    frames = blank(WIDE), blank(NARROW)
    empty = informed(camera_info(WIDE, 200), camera_info(NARROW, 0)).apply(*frames)
    assert not empty.aligned
    assert "vif-saa calibrate" in empty.problem
    assert not informed(camera_info(WIDE, 1), camera_info(NARROW, 1)).apply(*frames).aligned
    assert rig(assume_aligned=True).apply(*frames).alignment == "assumed"
    assert rig().apply(blank((320, 256)), blank(NARROW)).alignment == "assumed"
    assert "CameraInfo" in rig(infrared_yaw=3).apply(blank(NARROW), blank(NARROW)).problem


def test_a_calibration_follows_a_change_of_resolution_but_not_of_shape(tmp_path):
    shift = np.array([[1.0, 0, -100], [0, 1, -20], [0, 0, 1]])
    (tmp_path / "c.yaml").write_text(Calibration(Lens(*WIDE), Lens(*NARROW), shift).to_yaml())
    registration = rig(calibration=str(tmp_path / "c.yaml"))
    alone = registration.apply(None, spot(NARROW, (50, 60)))  # the visible camera never started
    assert centroid(alone.infrared) == pytest.approx([150, 80], abs=0.1)
    doubled = registration.apply(blank((640, 360)), spot(NARROW, (50, 60)))
    assert centroid(doubled.infrared) == pytest.approx([300.5, 160.5], abs=0.1)
    assert doubled.alignment == "calibration"
    assert "calibrated at 320x180" in registration.apply(blank((320, 240)), None).problem


def test_the_grid_stays_when_a_camera_stops():
    registration = rig(output_width=160)
    both = registration.apply(blank(WIDE), blank(NARROW))
    thermal, visible = (
        registration.apply(None, blank(NARROW)),
        registration.apply(blank(WIDE), None),
    )
    assert both.grid == thermal.grid == visible.grid == Lens(160, 90)
    assert thermal.infrared.shape == visible.visible.shape == (90, 160)
    assert thermal.visible is visible.infrared is None


@pytest.mark.parametrize("method", ["default", "paper"])
def test_outside_the_overlap_the_visible_camera_shows_without_a_seam(method):
    thermal = np.random.default_rng(0).normal(200, 3, NARROW[::-1]).astype(np.uint8)
    pair = informed(camera_info((640, 360), 300), camera_info(NARROW, 180)).apply(
        blank((640, 360)), thermal
    )
    outside = cv2.erode(np.uint8(~pair.overlap), np.ones((25, 25))) > 0
    assert np.abs(cv2.Laplacian(pair.infrared, cv2.CV_16S))[outside].max() <= 4
    fused = pair.compose(Fuser(method).fuse(pair.visible, pair.infrared))
    assert np.all(fused[:, :100] == 60)
    assert np.abs(np.diff(fused.mean(axis=0))).max() < 3


@pytest.mark.parametrize("place", [(0, 64), (159, 3), (80, 64)])
def test_a_target_at_the_edge_of_the_thermal_view_is_kept(place):
    thermal = blank(NARROW, 20)
    thermal[place[::-1]] = 220
    pair = informed(camera_info(WIDE, 180), camera_info(NARROW, 180)).apply(blank(WIDE), thermal)
    assert pair.infrared.max() >= 120


@given(st.integers(16, 120), st.integers(0, 119), st.integers(0, 89))
def test_shrinking_skips_no_pixel(width, x, y):
    image = np.zeros((90, 120), np.float32)
    image[y, x] = 1
    assert resize(image, (width, width * 3 // 4)).sum() > 0.1 * (width / 120) ** 2


@pytest.mark.parametrize("top", [True, False])
@pytest.mark.parametrize(
    ("size", "rows", "stated"), [((160, 120), 2, 0), ((80, 60), 3, 0), ((64, 48), 4, 4)]
)
def test_telemetry_rows_are_cropped(size, rows, stated, top):
    random = np.random.default_rng(0)
    picture = random.normal(8000, 30, size[::-1]).astype(np.uint16)
    parts = [random.integers(65536, size=(rows, size[0]), dtype=np.uint16), picture]
    registration = rig(**{"telemetry_top" if top else "telemetry_bottom": stated})
    pair = registration.apply(blank(size), np.vstack(parts if top else parts[::-1]))
    assert pair.aligned
    np.testing.assert_array_equal(pair.infrared, rig().apply(None, picture).infrared)


@pytest.mark.parametrize(("dtype", "white"), [("u2", 1023), ("u2", 4095), ("u2", 65535), ("f4", 1)])
def test_deep_visible_frames_become_8_bit_and_do_not_follow_the_exposure(dtype, white):
    ramp, registration = np.tile(np.linspace(0, 1, 64), (32, 1)), rig()
    for exposure in (1, 0.1):
        picture = registration.apply((ramp * exposure * white).astype(dtype), None).visible
        assert np.abs(picture - ramp * exposure * 255).max() <= 1


def test_camera_info_binning_and_region():
    roi = SimpleNamespace(x_offset=20, y_offset=10, width=200, height=100)
    lens = Lens.from_message(camera_info(WIDE, 200, roi=roi, binning_x=2, binning_y=2))
    assert (lens.size, lens.k[0], lens.k[2]) == ((100, 50), 100, 69.5)
