"""Each camera fault against the real node process. test/pipeline checks the bounds on time."""

import signal

import numpy as np
import pytest
from nodes.harness import Rig, picture  # skips this file where there is no ROS

# isort: split
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image

from vif_saa.nodes.messages import image_message, make_header
from vif_saa.pipeline import topics

SECOND = 10**9


class Flight:
    """One node that has to live through every test of this file."""

    def __init__(self, rig):
        self.rig = rig
        self.node = rig.start("fusion")
        self.images = rig.record(Image, topics.FUSED_IMAGE)
        self.statuses = rig.record_values()
        self.diagnostics = rig.record_values(topics.DIAGNOSTICS)
        self.cameras = dict(zip(("visible", "infrared"), rig.cameras(), strict=True))
        self._healthy = {camera: (camera.source, camera.clock) for camera in self.cameras.values()}

    def expect(self, mode, reason="", frames=4):
        """Wait for `frames` statuses in a row; return the images that came meanwhile."""

        def matches(status):
            found = status["reason"]
            return status["mode"] == mode and (reason in found if reason else not found)

        self.statuses.clear()
        self.images.clear()
        self.rig.wait(
            lambda: len(self.statuses) >= frames and all(map(matches, self.statuses[-frames:]))
        )
        return list(self.images)

    def heal(self):
        for camera, healthy in self._healthy.items():
            camera.source, camera.clock = healthy
        self.expect("fused")


@pytest.fixture(scope="module")
def aloft():
    with Rig() as rig:
        flight = Flight(rig)
        flight.expect("fused")
        yield flight
        assert flight.node.stop() == 0
        assert "Traceback" not in flight.node.log


@pytest.fixture
def flight(aloft):
    yield aloft
    aloft.heal()


def altered(**fields):
    def source(index):
        message = image_message(picture(index), make_header(0))
        for name, value in fields.items():
            setattr(message, name, value)
        return message

    return source


FAULTS = {
    "stops": (lambda index: None, "frames"),
    "freezes": (lambda index: picture(0), "frozen"),
    "is cut short": (altered(height=65), "bytes"),
    "has an unknown encoding": (altered(encoding="h264"), "h264"),
    "is oversized": (altered(width=60000, height=60000), "60000x60000"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("camera", "survivor"), [("visible", "infrared"), ("infrared", "visible")])
def test_the_other_camera_carries_on_in_the_same_format(flight, camera, survivor, fault):
    flight.cameras[camera].source, reason = FAULTS[fault]
    images = flight.expect(f"{survivor}_only", reason)
    formats = {(i.width, i.height, i.encoding, i.header.frame_id) for i in images}
    assert formats == {(96, 64, "bgr8", "visible_optical")}


def test_a_thermal_camera_of_nan_is_left_out(flight):
    nan = image_message(np.full((64, 96), np.nan, np.float32), make_header(0), "32FC1")
    flight.cameras["infrared"].source = lambda index: nan
    flight.expect("visible_only", "NaN")


def test_bytes_that_are_no_message_are_survived(flight):
    camera = flight.cameras["visible"]
    whole = serialize_message(image_message(picture(0), make_header(1, "name")))
    broken = [whole[:8], whole[:30], whole[:-100], whole.replace(b"name", b"\xff\xfe\xff\xfe")[:-1]]
    camera.source = lambda index: camera.publisher.publish(broken[index % len(broken)])
    flight.expect("infrared_only", "visible", frames=10)


def test_the_loss_of_both_cameras_is_announced(flight):
    for camera in flight.cameras.values():
        camera.source = lambda index: None
    flight.expect("no_input", "no visible frames", frames=1)


def test_a_new_resolution_is_followed_and_a_new_shape_is_flagged(flight):
    flight.cameras["visible"].source = lambda index: picture(index, (192, 128))
    flight.rig.wait(lambda: flight.images[-1].width == 192)
    flight.cameras["visible"].source = lambda index: picture(index, (128, 64))
    flight.expect("fused", "calibrate")
    assert flight.statuses[-1]["alignment"] == "unaligned"


@pytest.mark.parametrize(
    ("clock", "mode", "reason"),
    [
        (lambda stamp: 0, "fused", "zero"),
        (lambda stamp: stamp - 1000 * SECOND, "fused", "1000.0 s apart"),
        (lambda stamp: stamp - SECOND // 2, "visible_only", "infrared_offset"),
    ],
)
def test_a_wrong_clock_gives_output_and_a_diagnosis(flight, clock, mode, reason):
    flight.cameras["infrared"].clock = clock
    assert flight.expect(mode, reason)


def test_time_that_loops_is_followed(flight):
    for camera in flight.cameras.values():
        camera.clock = lambda stamp: 100 * SECOND + stamp % (SECOND // 2)
    flight.expect("fused", frames=20)
    flight.rig.wait(lambda: flight.diagnostics and int(flight.diagnostics[-1]["time_restarts"]) > 2)


def test_a_stalled_node_skips_the_backlog(flight):
    sent = flight.cameras["visible"].sent
    flight.node.process.send_signal(signal.SIGSTOP)
    before = len(sent)
    flight.rig.wait(lambda: len(sent) > before + 30)
    missed = set(sent[before + 2 :])
    flight.node.process.send_signal(signal.SIGCONT)
    shown = {
        i.header.stamp.sec * SECOND + i.header.stamp.nanosec
        for i in flight.expect("fused", frames=10)
    }
    assert len(shown & missed) < len(missed) / 2


def test_the_log_is_throttled(flight):
    before = len(flight.node.log.splitlines())
    flight.cameras["infrared"].source = FAULTS["is cut short"][0]
    flight.expect("visible_only", "bytes", frames=25)
    assert len(flight.node.log.splitlines()) - before < 8
    flight.rig.wait(lambda: int(flight.diagnostics[-1]["dropped_infrared_malformed"]) > 10)
