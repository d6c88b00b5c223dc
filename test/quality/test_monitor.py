import cv2
import numpy as np
import pytest

import vif_saa
from vif_saa import metrics
from vif_saa.errors import InputError
from vif_saa.quality import sea
from vif_saa.quality.monitor import Monitor
from vif_saa.quality.monitor_overlay import LEVEL_COLOURS, overlay
from vif_saa.quality.monitor_report import VIEWS, Level
from vif_saa.quality.segmenter import Segmenter
from vif_saa.settings.monitor import MonitorSettings
from vif_saa.simulation.encounter import Encounter


@pytest.fixture(scope="module")
def segmenter():
    return Segmenter.load()


@pytest.fixture
def monitor(segmenter):
    return Monitor(segmenter=segmenter)


@pytest.fixture(scope="module")
def frame():
    return Encounter(size=(320, 256)).frame(9.0)


@pytest.fixture(scope="module")
def views(frame):
    return frame.visible, frame.infrared, vif_saa.fuse(frame.visible, frame.infrared)


def watch(monitor, views, start=0.0, count=4):
    return [monitor.assess(start + index / 2, *views) for index in range(count)]


def test_a_sound_fusion_is_ok_and_its_figures_are_the_library_s(monitor, views):
    report = watch(monitor, views)[-1]
    assert (report.level, report.faults) == (Level.OK, ())
    assert set(report.estimated_miou) == set(VIEWS)
    assert report.estimated_miou[report.best_view] == max(report.estimated_miou.values())
    assert report.estimated_iou["sky"] > 0.7
    assert report.true_miou == {}
    for name, score in metrics.score(*views, ["Q_ABF", "Q_VIFF"]).items():
        assert report.values()[name] == pytest.approx(score)


def test_the_estimate_falls_as_the_fused_picture_is_spoilt(monitor, views):
    visible, infrared, fused = views
    spoilt = (fused, cv2.GaussianBlur(fused, (0, 0), 6), np.full_like(fused, 128))
    scores = [watch(monitor, (visible, infrared, each), -9, 1)[0].estimated_miou for each in spoilt]
    assert scores[0]["fused"] > 0.1 + max(scores[1]["fused"], scores[2]["fused"])
    report = watch(monitor, (visible, infrared, spoilt[2]))[-1]
    assert "fusion_worse" in report.faults
    assert report.best_view != "fused"


def test_labels_give_the_true_miou(monitor, segmenter, frame, views):
    shared = sea.match_classes(Encounter.classes, segmenter.classes)
    expected = sea.mean_iou(shared.confusion(frame.labels, segmenter.predict(frame.visible)))
    report = monitor.assess(0.0, *views, frame.labels)
    assert report.true_miou["visible"] == pytest.approx(expected, abs=0.03)

    renamed = Monitor(MonitorSettings(label_classes="background, airplane"), segmenter)
    aircraft = (frame.labels == Encounter.classes.index("aircraft")).astype(np.uint8)
    found = report.segmentation == segmenter.classes.index("aircraft")
    iou = (found & aircraft).sum() / (found | aircraft).sum()
    assert renamed.assess(0.0, *views, aircraft).true_miou["fused"] == pytest.approx(iou)


@pytest.mark.parametrize("restart", [0.0, 60.0])
def test_a_fault_is_raised_in_a_second_and_a_new_stream_forgets_it(monitor, views, restart):
    visible, infrared, _ = views
    reports = watch(monitor, (visible, infrared, visible), count=3)
    assert [report.level for report in reports] == [Level.OK, Level.OK, Level.ERROR]
    assert reports[-1].faults[0] == "infrared_dropped"
    assert monitor.assess(restart, *views).level is Level.OK


@pytest.mark.parametrize(
    ("stamps", "count"),
    [(np.arange(0, 3, 1 / 30), 7), ([0, 0.55, 0.97, 1.52, 1.96], 5), ([5, 5, 5, 1], 2)],
)
def test_it_keeps_to_its_rate_and_forgives_jitter(monitor, views, stamps, count):
    assert len([monitor.assess(stamp, *views) for stamp in stamps if monitor.due(stamp)]) == count


@pytest.mark.parametrize("size", [(16, 16), (1920, 1080), (2000, 17)])
def test_any_size_and_a_mono_camera_work(monitor, frame, size):
    visible = cv2.resize(frame.visible[..., 1], size)
    report = monitor.assess(0.0, visible, frame.infrared, visible, frame.labels)
    assert all(np.isfinite(value) for value in report.values().values() if type(value) is float)
    assert overlay(visible, report, monitor.classes).shape == (size[1], size[0], 3)


def test_the_overlay_shows_the_level_and_leaves_its_input_alone(monitor, views):
    fused = views[2].copy()
    for report in (monitor.assess(0.0, *views), monitor.stale(1.0, "no frames")):
        assert tuple(overlay(fused, report, monitor.classes)[0, 0]) == LEVEL_COLOURS[report.level]
    assert np.array_equal(fused, views[2])


def test_bad_input_is_refused(monitor, segmenter, views):
    visible, infrared, fused = views
    with pytest.raises(InputError, match="uint8"):
        monitor.assess(0.0, visible, infrared.astype(np.float32), fused)
    with pytest.raises(InputError, match="class ids"):
        monitor.assess(0.0, *views, visible)
    with pytest.raises(InputError, match="stamp"):
        monitor.assess(float("nan"), *views)
    with pytest.raises(InputError, match="knows none"):
        Monitor(MonitorSettings(label_classes="cat, dog"), segmenter)
