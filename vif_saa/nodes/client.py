"""A node for programs that look at other nodes: the demo, the doctor, tests and benchmarks."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any

import rclpy
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from vif_saa.nodes.transport import use_image_profile


class Client:
    """Owns `node`, whose callbacks run only while `wait` does. Use it in a `with` block."""

    def __init__(self, name: str, argv: Sequence[str] = ()) -> None:
        use_image_profile()
        self._context = Context()
        rclpy.init(
            args=[*argv, "--ros-args", "--disable-external-lib-logs"],
            context=self._context,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.node = rclpy.create_node(
            f"{name}_{os.getpid()}",
            context=self._context,
            start_parameter_services=False,
            enable_rosout=False,
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.node.create_timer(0.02, lambda: None)  # how often `wait` looks at its condition

    def record(self, kind: Any, topic: str, qos: Any = 100) -> list[Any]:
        """Subscribe, and return the list that the messages are appended to."""
        messages: list[Any] = []
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), qos)
        return messages

    def wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Run callbacks for `seconds`, or less if `until()` comes true; return whether it did."""
        end = time.monotonic() + seconds
        while not until():
            if time.monotonic() >= end:
                return False
            self._executor.spin_once()
        return True

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()
