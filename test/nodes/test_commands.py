"""`vif-saa demo` and `vif-saa doctor`, run as a user runs them."""

import subprocess
import sys

import pytest
from nodes.harness import picture  # skips this file where there is no ROS

# isort: split
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

from vif_saa.cli.main import main
from vif_saa.evaluation.bags.reader import Bag
from vif_saa.evaluation.media import read_image
from vif_saa.evaluation.video import VideoReader, VideoWriter
from vif_saa.pipeline import topics

COMMAND = [sys.executable, "-m", "vif_saa"]


def demo(folder, *arguments):
    done = subprocess.run(
        [*COMMAND, "demo", *arguments], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_demo_leaves_a_video_a_picture_a_verdict_and_a_bag(tmp_path):
    said = demo(tmp_path, "--seconds", "1", "--output-width", "160", "--save-bag", "flight")
    assert "verdicts" in said and "out/demo/fused.mp4" in said
    assert next(iter(VideoReader(tmp_path / "out/demo/fused.mp4"))).shape == (128, 160, 3)
    assert read_image(tmp_path / "out/demo/side_by_side.png").shape[1] > 3.5 * 160
    with Bag(tmp_path / "flight") as bag:
        assert bag.topics["/" + topics.INFRARED_IMAGE].count == 30


def test_the_demo_plays_videos_and_keeps_earlier_results(tmp_path):
    for name, channels in (("vi.mp4", 3), ("ir.mp4", 1)):
        with VideoWriter(tmp_path / name, 20) as video:
            for index in range(10):
                video.write(picture(index, channels=channels) + 3 * index)
    earlier = tmp_path / "out/demo/fused.mp4"
    earlier.parent.mkdir(parents=True)
    earlier.write_text("mine")
    assert "of 10 frames" in demo(tmp_path, "--visible=vi.mp4", "--infrared=ir.mp4", "--no-monitor")
    assert VideoReader(tmp_path / "out/demo-2/fused.mp4").fps == 20
    assert main(["demo", "-o", str(earlier.parent)]) == 2
    assert earlier.read_text() == "mine"


@pytest.mark.parametrize(
    "words", [["demo", "--visible=a.mp4"], ["demo", "--seconds=nan"], ["doctor", "--seconds=0"]]
)
def test_bad_options_get_one_line(words, capsys):
    assert main(words) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def doctor(rig, *arguments):
    command = [*COMMAND, "doctor", "--seconds=1.5", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        rig.wait(lambda: process.poll() is not None)
        lines = process.stdout.read().splitlines()
    problems = "\n".join(line for line in lines if line.startswith("PROBLEM"))
    assert process.returncode == bool(problems)
    return problems


def test_the_doctor_finds_a_missing_topic_and_a_qos_mismatch(rig):
    rig.camera(topics.VISIBLE_IMAGE, picture, qos=qos_profile_sensor_data)
    rig.record(Image, topics.VISIBLE_IMAGE)
    rig.camera("/boson/image", picture)
    problems = doctor(rig)
    assert "nobody publishes /infrared/image_raw" in problems and "/boson/image" in problems
    assert "QoS mismatch on /visible/image_raw" in problems


def test_the_doctor_finds_a_clock_offset_and_a_missing_calibration(rig):
    _, infrared = rig.cameras()
    infrared.source = lambda index: picture(index, (64, 64), 1)
    infrared.clock = lambda stamp: stamp - 500_000_000
    problems = doctor(rig)
    assert "set infrared_offset to 0." in problems
    assert "vif-saa calibrate" in problems
