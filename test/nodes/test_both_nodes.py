"""The launch file's two nodes as plain processes, for machines without launch."""

from nodes.both_nodes import CAMERAS, NAMESPACE, check_both_nodes

from vif_saa.pipeline import topics
from vif_saa.resources import CONFIG


def test_the_monitor_judges_the_fusion_which_outlives_it(rig):
    remap = {"__ns": f"/{NAMESPACE}"}
    cameras = {topics.VISIBLE_IMAGE: CAMERAS["visible"], topics.INFRARED_IMAGE: CAMERAS["infrared"]}
    file = ["--params-file", str(CONFIG / "fusion.yaml")]
    fusion = rig.start("fusion", remap | cameras, file)
    monitor = rig.start("monitor", remap, file)
    fused, reports = check_both_nodes(rig, width=96)

    monitor.process.kill()
    monitor.process.wait()
    fused.clear()
    rig.wait(lambda: len(fused) > 10)
    reports.clear()
    monitor = rig.start("monitor", remap, file)
    rig.wait(lambda: any(report.status[0].level != b"\x03" for report in reports))
    assert (fusion.stop(), monitor.stop()) == (0, 0)
