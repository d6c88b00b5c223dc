"""Real node processes, and cameras to feed them, over real DDS on this machine only.

    def test_something(rig):                    # the fixture is in conftest.py
        node = rig.start("fusion", method="paper")
        fused = rig.record(Image, "fused/image")
        visible, infrared = rig.cameras()
        rig.wait(lambda: len(fused) > 10)

Everything runs in the test's own thread, and only while it is inside `rig.wait` or `rig.run`.
The aligned sources behind `fused/image` are on the SOURCE_* topics of `vif_saa.pipeline.topics`.
"""

import contextlib
import functools
import os
import time
from unittest import mock

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy", reason="no ROS: install the extra ros, or source a ROS 2 setup")

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image

from vif_saa.nodes.client import Client
from vif_saa.nodes.messages import diagnostic_values, image_message, make_header
from vif_saa.nodes.processes import NodeProcess
from vif_saa.nodes.transport import isolate
from vif_saa.pipeline import topics

PATIENCE = 180  # seconds; the first start on a machine compiles the kernels


@functools.cache
def _scene(size, channels):
    coarse = np.random.default_rng(0).integers(40, 200, (8, 10), np.uint8)
    grey = cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
    return cv2.merge([grey] * channels)


def picture(index, size=(96, 64), channels=3):
    """A smooth scene with fresh noise for each index, as a live camera gives."""
    scene = _scene(size, channels)
    return scene + np.random.default_rng(index).integers(0, 3, scene.shape, np.uint8)


class Camera:
    """Publishes `source(index)` at `rate`. Change its attributes to make it misbehave.

    `source` returns an array, a whole message whose header is filled in, or None for no frame.
    """

    def __init__(self, node, topic, source, rate=30.0, qos=10, kind=Image):
        self.source, self.rate = source, rate
        self.clock = lambda stamp: stamp  # true time to header stamp, in nanoseconds
        self.frame_id = topic.strip("/").split("/")[0] + "_optical"
        self.sent = []  # stamps
        self.publisher = node.create_publisher(kind, topic, qos)
        self._index = None
        node.create_timer(0.25 / rate, self._tick)

    def _tick(self):
        index = int(time.time() * self.rate)
        if index != self._index:
            self._index = index
            self.send(self.source(index), self.clock(round(index / self.rate * 1e6) * 1000))

    def send(self, frame, stamp):
        if frame is None:
            return
        header = make_header(stamp, self.frame_id)
        message = image_message(frame, header) if isinstance(frame, np.ndarray) else frame
        message.header = header
        self.publisher.publish(message)
        self.sent.append(stamp)


class Rig(contextlib.ExitStack):
    """A ROS domain of its own, a node in it for the test, and the processes the test starts."""

    def __init__(self, isolated=False):
        super().__init__()
        self.enter_context(mock.patch.dict(os.environ))
        if not isolated:
            isolate()
        self.environment = dict(os.environ)  # as a user has it: no DDS profile
        self.client = self.enter_context(Client("test"))
        self.node = self.client.node
        self.processes = []

    def start(self, name, remap=None, ros_arguments=(), **parameters):
        """Start `python -m vif_saa.nodes.NAME`, or the module `name` if it has a dot."""
        module = name if "." in name else f"vif_saa.nodes.{name}"
        process = NodeProcess(
            module, parameters, remap, ros_arguments=ros_arguments, environment=self.environment
        )
        self.processes.append(self.enter_context(process))
        return process

    def camera(self, topic, source, **options):
        return Camera(self.node, topic, source, **options)

    def cameras(self, visible_rate=30.0, infrared_rate=30.0, **options):
        """Start a colour and a thermal camera on the fusion node's topics."""
        thermal = functools.partial(picture, channels=1)
        return (
            self.camera(topics.VISIBLE_IMAGE, picture, rate=visible_rate, **options),
            self.camera(topics.INFRARED_IMAGE, thermal, rate=infrared_rate, **options),
        )

    def record(self, kind, topic, qos=100):
        """Return a list that fills with the topic's messages."""
        return self.client.record(kind, topic, qos)

    def record_values(self, topic=topics.FUSED_STATUS):
        """Return a list that fills with the key-value dicts of a DiagnosticArray topic."""
        values = []
        self.node.create_subscription(
            DiagnosticArray, topic, lambda message: values.append(diagnostic_values(message)), 100
        )
        return values

    def run(self, seconds):
        self.client.wait(seconds)

    def wait(self, condition, seconds=PATIENCE):
        """Run until `condition()`. Fail, with the logs, on time-out or if a running node ends."""
        running = [process for process in self.processes if process.running]
        self.client.wait(seconds, lambda: condition() or not all(p.running for p in running))
        assert condition(), "\n".join(["the wait failed", *(p.log for p in self.processes)])

    def set_parameters(self, node_name, **values):
        """Set parameters of a running node and return one SetParametersResult for each."""
        service = self.node.create_client(SetParameters, f"{node_name}/set_parameters")
        self.wait(service.service_is_ready)
        parameters = [Parameter(k, value=v).to_parameter_msg() for k, v in values.items()]
        for _ in range(20):  # a reply is lost if the node has not yet discovered this client
            future = service.call_async(SetParameters.Request(parameters=parameters))
            if self.client.wait(3, future.done):
                break
        return future.result().results
