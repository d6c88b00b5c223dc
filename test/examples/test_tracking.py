import math
from pathlib import Path

import cv2
import numpy as np
import pytest
from small_targets import Target, detect

pytest.importorskip("stonesoup", reason="install the extra examples")

from intruder_tracks import Tracker


def sky(seed=0):
    """A gradient with noise and the edge of a cloud."""
    image = np.linspace(90, 130, 240)[:, None] + np.zeros(320)
    image[:, 240:] += 60
    image = cv2.GaussianBlur(image, (0, 0), 2) + np.random.default_rng(seed).normal(
        0, 2, (240, 320)
    )
    return image.astype(np.uint8)


@pytest.mark.parametrize("level", [20, 240])
@pytest.mark.parametrize("radius", [1, 3, 8])
def test_a_bright_or_dark_target_is_found_once_with_its_size(level, radius):
    (target,) = detect(cv2.circle(sky(), (120, 60), radius, level, -1))
    assert (target.x, target.y, target.size) == pytest.approx((120, 60, 2 * radius + 1), abs=2)


def test_a_point_that_touches_a_cloud_keeps_its_place_and_size():
    image = sky()
    image[58:63, 118:128] += 35
    image[60, 119:121] = 0
    (target,) = detect(image)
    assert (target.x, target.y) == pytest.approx((120, 60), abs=1)
    assert target.size <= 5


def test_a_cloud_edge_and_noise_give_no_track():
    tracker = Tracker()
    assert not any(tracker.update(index / 30, detect(sky(index))) for index in range(30))


def test_growth_rate_is_the_inverse_of_the_time_to_contact():
    tracker = Tracker()
    for time in np.arange(0, 3, 1 / 15):
        tracks = tracker.update(time, [Target(100 + 20 * time, 50, 3 * math.exp(time / 2), 2)])
    (track,) = tracks
    assert (track.id, track.growth) == (1, pytest.approx(0.5, abs=0.08))
    assert tracker.update(0.0, []) == []  # a bag that loops


def test_the_node_publishes_the_bearing_of_a_target(monkeypatch):
    from nodes.harness import Rig

    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2] / "examples"), prepend=":")
    with Rig() as rig:
        from diagnostic_msgs.msg import DiagnosticArray
        from sensor_msgs.msg import CameraInfo
        from visualization_msgs.msg import MarkerArray

        rig.start("examples.tracker_node")
        info = CameraInfo(width=320, height=240, k=[200.0, 0, 160, 0, 200, 120, 0, 0, 1])
        rig.camera("fused/camera_info", lambda _: info, kind=CameraInfo)
        rig.camera("fused/image", lambda index: cv2.circle(sky(index), (200, 60), 2, 250, -1))
        tracks = rig.record(DiagnosticArray, "tracks")
        markers = rig.record(MarkerArray, "tracks/markers")

        def bearings():
            found = (
                {pair.key: float(pair.value) for pair in s.values} for t in tracks for s in t.status
            )
            return [values for values in found if "azimuth_deg" in values]

        rig.wait(lambda: bearings() and any(len(each.markers) == 2 for each in markers))
    assert bearings()[-1]["azimuth_deg"] == pytest.approx(11.3, abs=0.3)
    assert bearings()[-1]["elevation_deg"] == pytest.approx(16.4, abs=0.3)
