from pathlib import Path

import cv2
import numpy as np
import pytest

from vif_saa.cameras.alignment import align_pictures
from vif_saa.cameras.calibration import Calibration, read_calibration
from vif_saa.cameras.lens import Lens, border
from vif_saa.cameras.warp import Warp
from vif_saa.cli.main import main
from vif_saa.evaluation.bags.writer import BagWriter
from vif_saa.evaluation.media import read_image, write_image
from vif_saa.evaluation.video import VideoWriter

TRUTH = Calibration(
    Lens(480, 270),
    Lens(200, 160),
    np.array([[0.7, 0.05, -75], [-0.05, 0.7, -3], [2e-5, 0, 1]]),
    -0.08,
)
HEADER = "visible_x,visible_y,infrared_x,infrared_y\n"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scene(seed, truth=TRUTH):
    """Return shapes whose brightness in one band says nothing about that in the other."""
    random, regions = np.random.default_rng(seed), np.zeros((540, 960), np.uint8)
    for label in range(1, 256):
        corners = random.uniform(0, (960, 540)) + random.normal(0, 45, (4, 2))
        cv2.fillConvexPoly(regions, cv2.convexHull(corners.astype(np.int32)), label)
    visible, thermal = (
        cv2.resize(
            random.integers(256, size=256, dtype=np.uint8)[regions],
            (480, 270),
            interpolation=cv2.INTER_AREA,
        )
        for _ in range(2)
    )
    return visible, Warp(truth.to_visible, (480, 270), (200, 160)).apply(thermal)


def save(visible, infrared):
    write_image("v.png", visible)
    write_image("i.png", infrared)


def calibrate(words):
    return main(["calibrate", *words.split()])


def miss(truth=TRUTH):
    """Return the mean error of the written file along the thermal view's border, its worst part."""
    edge = border(truth.infrared.size, 8)
    found = read_calibration("calibration.yaml").to_infrared(truth.to_visible(edge))
    return np.hypot(*(found - edge).T).mean()


def point_rows():
    thermal = np.vstack([border((180, 140), 2) + 10, [[100, 80]]])
    return np.hstack([TRUTH.to_visible(thermal), thermal]).round(2)


def as_csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def test_a_pair_gives_the_warp_and_an_overlay_and_overwrites_nothing(capsys):
    save(*scene(0))
    assert calibrate("v.png i.png") == 0
    assert miss() < 0.5
    assert read_image("calibration_overlay.png").shape == (270, 480, 3)
    assert "thermal pixels RMS" in capsys.readouterr().out
    assert calibrate("v.png i.png") == 2


def test_videos_from_a_camera_mounted_upside_down():
    with VideoWriter("v.mp4", 30) as left, VideoWriter("i.mp4", 30) as right:
        visible, infrared = scene(0)
        left.write(visible)
        right.write(infrared[::-1, ::-1].copy())
    assert calibrate("v.mp4 i.mp4") == 0
    flip = np.array([[-1, 0, 199], [0, -1, 159], [0, 0, 1]])
    assert (
        miss(Calibration(TRUTH.visible, TRUTH.infrared, flip @ TRUTH.homography, TRUTH.bend)) < 0.5
    )


def test_a_bag_with_raw_thermal_at_a_third_of_the_rate():
    with BagWriter("bag") as bag:
        for index in range(6):
            (visible, infrared), stamp = scene(index), 10**9 + index * 33_000_000
            bag.write_image("/camera/image_raw/compressed", visible, stamp)
            if index % 3 == 1:
                bag.write_image("/boson/image_raw", infrared * np.uint16(9) + 7000, stamp + 10**6)
    assert calibrate("bag") == 0
    assert miss() < 0.5


def test_known_lenses_are_used_and_stored():
    visible = Lens.calibrated((480, 270), [300, 0, 240, 0, 300, 135, 0, 0, 1], [-0.2, 0.04])
    infrared = Lens.calibrated((200, 160), [240, 0, 98, 0, 240, 82, 0, 0, 1], [-0.35, 0.1])
    truth = Calibration.from_rotation(visible, infrared, 6, -2, 3)
    found = align_pictures([scene(0, truth)], visible, infrared).calibration
    Path("calibration.yaml").write_text(found.to_yaml())
    assert read_calibration("calibration.yaml").infrared == infrared
    assert miss(truth) < 0.5


@pytest.mark.parametrize("thermal", [scene(1)[1], np.full((160, 200), 90, np.uint8)])
def test_unrelated_or_empty_pictures_are_refused(thermal, capsys):
    save(scene(0)[0], thermal)
    assert calibrate("v.png i.png") == 2
    assert "--points" in capsys.readouterr().err
    assert not list(Path().glob("calibration*"))


@pytest.mark.parametrize(
    "text",
    [
        HEADER + as_csv(point_rows()),
        as_csv(point_rows()).replace(",", "  "),
        "\ufeffRoof survey\r\n\r\n"
        + (HEADER + as_csv(point_rows())).replace(",", ";").replace(".", ","),
        "IR x,IR y,Visible X,Visible Y\n" + as_csv(point_rows()[:, [2, 3, 0, 1]]),
    ],
)
def test_point_pairs_as_people_save_them(text):
    save(*scene(0))
    Path("p.csv").write_bytes(text.encode())
    assert calibrate("v.png i.png --points p.csv") == 0
    assert miss() < 0.1


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (point_rows()[:3], "5 or more"),
        ([*point_rows(), [200, 100, 150, 20]], "line 11: this pair is"),
        ([*point_rows(), [200, 100, 950, 20]], "line 11: infrared_x is '950'"),
        ([*point_rows(), ["#N/A", 100, 50, 20]], "line 11: visible_x is '#N/A'"),
        ([[n, n, n, n] for n in range(10, 100, 10)], "one line"),
    ],
)
def test_bad_points_are_refused(rows, cause, capsys):
    save(*scene(0))
    Path("p.csv").write_text(HEADER + as_csv(rows))
    assert calibrate("v.png i.png --points p.csv") == 2
    assert cause in capsys.readouterr().err


def test_two_real_scenes_of_one_rig_give_the_same_warp(data):
    found = []
    for name in ("cloudy_scene_1_IM_00006.jpg", "cloudy_scene_2_IM_00550.jpg"):
        files = [str(data / "unregistered" / band / name) for band in ("vi", "ir")]
        assert main(["calibrate", *files, "--overwrite"]) == 0
        found.append(read_calibration("calibration.yaml"))
    assert miss(found[0]) < 1.5  # two estimates, each with its own parallax
