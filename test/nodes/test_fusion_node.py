"""The fusion node as a user meets it: its topics, parameters, transport and exit codes."""

import signal

import cv2
import numpy as np
import pytest
from nodes.harness import picture  # skips this file where there is no ROS

# isort: split
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from vif_saa.cameras.decoding import decode
from vif_saa.cameras.lens import Lens
from vif_saa.nodes.messages import camera_info_message, diagnostic_values, jpeg_message, make_header
from vif_saa.pipeline import topics
from vif_saa.pipeline.frames import stamp_of


def by_stamp(messages):
    return {stamp_of(message): message for message in messages}


def test_outputs_carry_the_visible_header_and_describe_the_grid(rig):
    node = rig.start(
        "fusion", {topics.VISIBLE_IMAGE: "/front/image"}, output_width=48, preview_width=24
    )
    images = rig.record(Image, topics.FUSED_IMAGE)
    infos = rig.record(CameraInfo, topics.FUSED_INFO)
    statuses = rig.record(DiagnosticArray, topics.FUSED_STATUS)
    previews = rig.record(CompressedImage, topics.FUSED_PREVIEW)
    sources = [rig.record(Image, topic) for topic in topics.SOURCES]
    diagnostics = rig.record_values(topics.DIAGNOSTICS)
    visible = rig.camera("/front/image", picture)
    rig.camera(topics.INFRARED_IMAGE, lambda i: picture(i, (48, 32), 1).astype(np.uint16) + 8000)
    info = camera_info_message(Lens.calibrated((96, 64), [100, 0, 47.5, 0, 100, 31.5, 0, 0, 1]))
    publisher = rig.node.create_publisher(CameraInfo, "/front/camera_info", 1)
    rig.node.create_timer(0.05, lambda: publisher.publish(info))

    def complete():
        described = [each for each in infos if each.k[0]]
        return set.intersection(
            *(set(by_stamp(m)) for m in (images, described, statuses, *sources))
        )

    rig.wait(lambda: len(complete()) >= 3 and previews and float(diagnostics[-1]["output_hz"]))
    stamps = sorted(complete())
    image, info_out = by_stamp(images)[stamps[0]], by_stamp(infos)[stamps[0]]
    assert set(stamps) <= set(visible.sent)
    assert image.header.frame_id == info_out.header.frame_id == "front_optical"
    assert (image.width, image.height, image.encoding) == (48, 32, "bgr8")
    assert (info_out.width, info_out.height, info_out.k[0]) == (48, 32, 50.0)
    assert diagnostic_values(by_stamp(statuses)[stamps[0]])["mode"] == "fused"
    assert decode(previews[0]).shape == (16, 24, 3)
    aligned = [decode(by_stamp(messages)[stamps[0]]) for messages in sources]
    assert [each.shape for each in aligned] == [(32, 48, 3), (32, 48), (32, 48, 3)]
    assert np.array_equal(aligned[2], decode(image))
    assert min(np.diff(stamps)) >= 0.49e9  # the monitor's rate, not the cameras'

    node.process.send_signal(signal.SIGINT)  # a terminal and `ros2 launch` each send one
    assert node.stop() == 0
    assert "Traceback" not in node.log


def test_parameters_change_while_running_and_bad_ones_are_rejected(rig):
    node = rig.start("fusion", sigma=2)
    thermal = rig.record(Image, topics.SOURCE_INFRARED)
    _, infrared = rig.cameras()
    infrared.source = lambda index: picture(index, channels=1) // 2
    rig.wait(lambda: thermal)
    results = rig.set_parameters("fusion", black_hot=True, sigma=4, method="paper")
    assert all(result.successful for result in results)
    rig.wait(lambda: decode(thermal[-1]).mean() > 128)

    results = rig.set_parameters("fusion", mu=1.0, method="best", lam="small", threads=1)
    assert not any(result.successful for result in results)
    assert "default, paper" in results[1].reason
    node.process.terminate()
    assert node.process.wait(60) == 0


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"sigmaa": 2.0}, "did you mean sigma"),
        ({"mu": 0.5}, "from 0 to 0.05"),
        ({"calibration": "nowhere.yaml"}, "nowhere.yaml"),
    ],
)
def test_a_bad_parameter_ends_the_node_with_one_line(rig, parameters, words):
    node = rig.start("fusion", **parameters)
    assert node.process.wait(120) == 2
    (line,) = node.log.splitlines()
    assert words in line


def test_a_bad_value_in_a_file_is_given_with_its_line(rig, tmp_path):
    file = tmp_path / "saved on windows.yaml"
    lines = ["fusion:", "  ros__parameters:", "    lam: 1e-3", "    sigma: 2", "    mu: 0,002"]
    file.write_text("\r\n".join(lines), encoding="utf-8-sig")
    node = rig.start("fusion", ros_arguments=["--params-file", str(file)])
    assert node.process.wait(120) == 2
    assert "line 5: mu is '0,002'" in node.log


def test_simulated_time_that_stands_still_stops_nothing(rig):
    rig.start("fusion", use_sim_time=True)
    statuses, diagnostics = rig.record_values(), rig.record_values(topics.DIAGNOSTICS)
    _, infrared = rig.cameras()
    rig.wait(lambda: statuses and statuses[-1]["mode"] == "fused")
    infrared.source = lambda index: None
    rig.wait(lambda: diagnostics and statuses[-1]["mode"] == "visible_only")


def test_best_effort_and_compressed_cameras_get_through_with_nothing_set(rig):
    node = rig.start("fusion")
    statuses = rig.record_values()
    rig.wait(lambda: "nobody publishes /visible/image_raw" in node.log)

    def jpeg(index):
        return jpeg_message(cv2.cvtColor(picture(index), cv2.COLOR_BGR2GRAY), make_header(0), 98)

    images = rig.record(Image, topics.FUSED_IMAGE)
    rig.camera(topics.VISIBLE_IMAGE + "/compressed", jpeg, kind=CompressedImage)
    rig.camera(topics.INFRARED_IMAGE, lambda i: picture(i, channels=1), qos=qos_profile_sensor_data)
    rig.wait(lambda: images and statuses[-1]["mode"] == "fused" and images[-1].encoding == "mono8")


def test_a_compressed_topic_can_be_named_directly(rig):
    node = rig.start("fusion", {topics.VISIBLE_IMAGE: "/front/jpeg"})
    statuses = rig.record_values()
    rig.wait(lambda: "ready" in node.log)
    rig.camera(
        "/front/jpeg", lambda i: jpeg_message(picture(i), make_header(0)), kind=CompressedImage
    )
    rig.wait(lambda: statuses and statuses[-1]["mode"] == "visible_only")


def test_the_log_names_the_setting_for_a_best_effort_camera_that_delivers_nothing(rig):
    node = rig.start("fusion")
    rig.camera(topics.INFRARED_IMAGE, lambda index: None, qos=qos_profile_sensor_data)
    rig.wait(lambda: "_DEFAULT_PROFILES_FILE=/" in node.log)
