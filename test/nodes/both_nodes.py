"""The scenario that test_launch.py and test_both_nodes.py share."""

from nodes.harness import picture  # skips the importing file where there is no ROS

# isort: split
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image

from vif_saa.nodes.messages import diagnostic_values
from vif_saa.pipeline.frames import stamp_of

NAMESPACE = "uav"
CAMERAS = {"visible": "/front/image", "infrared": "/thermal/image"}


def check_both_nodes(rig, width):
    """Start the cameras; the monitor must judge a frame that the fusion node has published."""
    fused = rig.record(Image, f"/{NAMESPACE}/fused/image")
    overlays = rig.record(Image, f"/{NAMESPACE}/quality/overlay")
    reports = rig.record(DiagnosticArray, f"/{NAMESPACE}/quality/report")
    rig.camera(CAMERAS["visible"], picture, rate=15)
    rig.camera(CAMERAS["infrared"], lambda index: picture(index, channels=1), rate=15)

    def judged():
        shown = {stamp_of(image) for image in fused}
        return [report for report in reports if stamp_of(report) in shown]

    rig.wait(lambda: overlays and judged())
    assert "estimated_miou/fused" in diagnostic_values(judged()[-1])
    assert (fused[-1].width, fused[-1].header.frame_id) == (width, "front_optical")
    return fused, reports
