"""A replay shows what the aircraft would have published."""

import cv2
import pytest
from nodes.harness import Rig  # skips this file where there is no ROS

# isort: split
from bag_files import INFRARED, VISIBLE, record, records
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image

from vif_saa.cli.main import main
from vif_saa.evaluation.bags.messages import IMAGE, typestore
from vif_saa.evaluation.bags.reader import Bag
from vif_saa.pipeline import topics
from vif_saa.pipeline.frames import stamp_of
from vif_saa.simulation.encounter import Encounter

FRAMES = 20
PARAMETERS = """
/**/fusion:
  ros__parameters: {mu: 0.003, output_width: 128, max_wait: 1.0, reliability: reliable}
"""


def content(message):
    header = stamp_of(message), message.header.frame_id
    return *header, message.encoding, message.width, message.height, bytes(message.data)


def fly(bag, parameters):
    """Feed a live node a pair at a time, so that it drops none. None if the machine stalled."""
    with Rig() as rig, Bag(bag) as recording:
        fused, statuses = rig.record(Image, topics.FUSED_IMAGE), rig.record_values()
        cameras = {name: rig.node.create_publisher(Image, name, 10) for name in (VISIBLE, INFRARED)}
        rig.start("fusion", ros_arguments=["--params-file", str(parameters)])
        rig.wait(
            lambda: len(statuses) > 1 and all(c.get_subscription_count() for c in cameras.values())
        )
        for index, (topic, _, message) in enumerate(recording.read(cameras), 1):
            data = bytes(typestore().serialize_cdr(message, IMAGE))
            cameras[topic].publish(deserialize_message(data, Image))
            rig.client.wait(5, lambda pairs=index // 2: len(fused) >= pairs)
        modes = " ".join(status["mode"] for status in statuses)
        unbroken = " ".join(["fused"] * (FRAMES - 1)) in modes and "only" not in modes
        return fused if unbroken and len(fused) == FRAMES else None


def test_the_live_node_and_replay_give_identical_frames(tmp_path):
    encounter = Encounter(1, "dusk", (160, 128), raw=True)
    frames = (encounter.frame(7 + index / 30) for index in range(FRAMES))
    # A thermal scene that warms up makes each frame depend on the gain's memory.
    pairs = [(f.visible, cv2.pyrDown(f.infrared) + 15 * i) for i, f in enumerate(frames)]
    bag = record(tmp_path / "flight", records(pairs))
    parameters = tmp_path / "fusion.yaml"
    parameters.write_text(PARAMETERS)

    options = ["--params", str(parameters), "--skip", "monitor", "video"]
    assert main(["replay", str(bag), "-o", str(tmp_path / "out"), "-q", *options]) == 0
    with Bag(tmp_path / "out" / "fused") as replayed:
        expected = [content(each.message) for each in replayed.read(["/fused/image"])]

    live = next(filter(None, (fly(bag, parameters) for _ in range(3))), None)
    if live is None:
        pytest.fail("the live node lost a frame in each of three tries")
    assert list(map(content, live)) == expected
