import functools
import os

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="no ROS: install the extra ros, or source a ROS 2 setup")

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image

from vif_saa.cameras.decoding import decode
from vif_saa.nodes.messages import diagnostic_values
from vif_saa.pipeline.frames import stamp_of
from vif_saa.quality.monitor_report import Level
from vif_saa.simulation.encounter import Encounter

SIZE = (320, 256)
RATE = 10.0
OTHERS = {"visible_topic": "eo", "infrared_topic": "ir", "fused_topic": "blend"}


@pytest.fixture(scope="module")
def film():
    encounter = Encounter(size=SIZE, raw=True)
    return functools.lru_cache(lambda index: encounter.frame(index % 100 / RATE))


def says(reports, level, text=""):
    """Return a condition: the latest report has this level, and this text in its reason."""

    def condition():
        status = reports[-1].status[0] if reports else None
        return status and status.level == bytes([level]) and text in status.message

    return condition


def test_it_watches_the_fusion_node_which_outlives_it(rig, film):
    monitor = rig.start("monitor", stale_after=1.0)
    reports = rig.record(DiagnosticArray, "quality/report")
    diagnostics = rig.record(DiagnosticArray, "/diagnostics")
    overlays, labels = (rig.record(Image, f"quality/{t}") for t in ("overlay", "segmentation"))
    fused = rig.record(Image, "fused/image")
    rig.wait(says(reports, Level.STALE, "no fusion node"))
    assert os.getpriority(os.PRIO_PROCESS, monitor.process.pid) >= 10

    fusion = rig.start("fusion")
    visible = rig.camera("visible/image_raw", lambda i: film(i).visible, rate=RATE)
    rig.camera("infrared/image_raw", lambda i: film(i).infrared, rate=RATE)
    rig.camera("labels/image", lambda i: film(i).labels, rate=RATE)
    rig.wait(lambda: overlays and labels and "true_miou/fused" in diagnostic_values(reports[-1]))
    values = diagnostic_values(reports[-1])
    assert stamp_of(reports[-1]) in visible.sent
    assert values["provider"] in ("cpu", "cuda")
    assert 0 < float(values["estimated_miou/fused"]) <= 1
    assert 0 < float(values["Q_ABF"]) <= 1
    assert decode(overlays[-1]).shape == (SIZE[1], SIZE[0], 3)
    assert values["classes"].split(",")[np.bincount(decode(labels[-1])[10]).argmax()] == "sky"
    rig.wait(lambda: any(each.status[0].name == "quality_monitor: quality" for each in diagnostics))

    monitor.process.kill()
    monitor.process.wait()
    fused.clear()
    rig.wait(lambda: len(fused) > 10)
    reports.clear()
    monitor = rig.start("monitor", stale_after=1.0)
    rig.wait(lambda: reports and "best_view" in diagnostic_values(reports[-1]))
    assert fusion.stop() == 0
    rig.wait(says(reports, Level.STALE))
    assert monitor.stop() == 0


def test_it_watches_another_fusion_node_and_survives_bad_frames(rig, film):
    rig.start("monitor", stale_after=1.0, **OTHERS)
    reports = rig.record(DiagnosticArray, "quality/report")
    rig.camera("eo", lambda i: film(i).visible, rate=RATE)
    rig.camera("ir", lambda i: film(i).infrared[::2, ::2].copy(), rate=RATE)
    rig.wait(says(reports, Level.STALE, "nobody publishes /blend"))

    blend = rig.camera("blend", lambda i: Image(width=99, height=99, encoding="bgr8"), rate=RATE)
    rig.wait(says(reports, Level.STALE, "the fused image"))
    blend.source = lambda i: film(i).visible
    rig.wait(says(reports, Level.ERROR, "only the thermal camera sees"))

    assert not rig.set_parameters("quality_monitor", rate=-1.0)[0].successful
    assert rig.set_parameters("quality_monitor", min_detail_kept=0.0)[0].successful
    rig.wait(lambda: "infrared_dropped" not in diagnostic_values(reports[-1])["faults"])
    blend.clock = lambda stamp: stamp + 10**12
    rig.wait(says(reports, Level.STALE, "stamps"))


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"model": "missing.onnx"}, "missing.onnx"),
        ({"fused_topic": "blend"}, "visible_topic"),
        ({**OTHERS, "fused_topic": "not a topic"}, "fused_topic"),
    ],
)
def test_bad_parameters_end_it_with_one_line(rig, parameters, cause):
    monitor = rig.start("monitor", **parameters)
    rig.wait(lambda: not monitor.running)
    assert monitor.process.returncode == 2
    assert cause in monitor.log.splitlines()[-1]
    assert "Traceback" not in monitor.log
