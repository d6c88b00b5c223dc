"""What every node shares: parameters from a `Settings` group, publishers, logs, the main loop."""

import contextlib
import ctypes
import itertools
import multiprocessing
import os
import platform
import signal
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

import rclpy
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.publisher import Publisher
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.signals import SignalHandlerOptions

from vif_saa.errors import InputError
from vif_saa.jit import compiled_mark
from vif_saa.nodes.transport import use_image_profile
from vif_saa.settings.schema import Settings, Spec

Group = TypeVar("Group", bound=Settings)

LOG_PERIOD = 10.0  # seconds between two warnings of one kind
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def _descriptor(spec: Spec) -> ParameterDescriptor:
    # Dynamic typing lets `1` through for `1.0`; Spec.check enforces the type.
    descriptor = ParameterDescriptor(
        description=spec.description, read_only=not spec.live, dynamic_typing=True
    )
    if spec.choices:
        descriptor.additional_constraints = "one of " + ", ".join(spec.choices)
    if spec.limits and isinstance(spec.default, int):
        low, high = map(int, spec.limits)
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
    elif spec.limits:
        start, end = map(float, spec.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=start, to_value=end)]
    return descriptor


def _with_line(
    error: InputError, node: str, group: type[Settings], ignored: set[str]
) -> InputError:
    """Find `error` again in the parameter files, since ROS keeps no line numbers."""
    from vif_saa.settings.files import read_parameters

    for flag, path in itertools.pairwise(sys.argv):
        try:
            if flag == "--params-file":
                read_parameters(path, node, group, ignored)
        except InputError as located:
            if str(error) in str(located):
                return located
    return error


class SettingsNode(Node, Generic[Group]):
    """A node whose ROS parameters are the fields of `defaults`.

    `settings` is always valid and is replaced as a whole when a parameter is set. A bad or unknown
    parameter at start-up raises InputError; names in `foreign` are let pass, for a parameter file
    whose `/**` section also serves another node.
    """

    def __init__(self, name: str, defaults: Group, foreign: Iterable[str] = ()) -> None:
        super().__init__(name)
        self._warned: dict[str, float] = {}
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        specs = defaults.specs()
        ignored = set(foreign) - set(specs)
        given = {
            key: parameter.value
            for key, parameter in self._parameter_overrides.items()
            if key not in ignored and not key.startswith(_ROS_PARAMETERS)
        }
        try:
            self.settings = defaults.updated(given)
        except InputError as error:
            raise _with_line(error, self.get_name(), type(defaults), ignored) from None
        for key, value in self.settings.values().items():
            self.declare_parameter(key, value, _descriptor(specs[key]), ignore_override=True)
        self.add_on_set_parameters_callback(self._on_set_parameters)

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        specs = self.settings.specs()
        values = {each.name: each.value for each in parameters if each.name in specs}
        try:
            if values:
                settings = self.settings.updated(values)
                self.retune(settings)
                self.settings = settings
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def retune(self, settings: Group) -> None:
        """Take settings that changed while running; raise InputError to reject them."""

    def close(self) -> None:
        """Stop any thread that publishes. Called once, before the node is destroyed."""

    def publisher(self, kind: Any, topic: str, depth: int = 5) -> Publisher:
        """Create a reliable publisher that `qos_overrides` parameters can change."""
        overrides = QoSOverridingOptions.with_default_policies()
        return self.create_publisher(kind, topic, depth, qos_overriding_options=overrides)

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """Call `callback` periodically in real time, even while simulated time stands still."""
        self.create_timer(seconds, callback, clock=self._steady)

    def warn(self, kind: str, text: str) -> None:
        """Log a warning, at most once in LOG_PERIOD for each `kind`."""
        now = time.monotonic()
        if now - self._warned.get(kind, -LOG_PERIOD) >= LOG_PERIOD:
            self._warned[kind] = now
            self.get_logger().warning(text)


def keep_freed_memory() -> None:
    """glibc returns each freed image to the kernel, and the next frame pays in page faults."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def _compile_in_child(compile_kernels: Callable[[], object]) -> None:
    """Fill the kernel cache in a child: Numba never returns the memory that compiling takes."""
    mark = compiled_mark(compile_kernels)
    if os.path.exists(mark):
        return

    def job() -> None:
        with contextlib.suppress(KeyboardInterrupt, OSError):  # the cache may be read-only
            compile_kernels()
            mark.touch()

    child = multiprocessing.get_context("fork").Process(target=job, daemon=True)
    child.start()
    child.join(2.0)
    if child.is_alive():
        print("compiling the kernels, as on any first start; see vif-saa compile", file=sys.stderr)
        child.join()


def run_node(create: Callable[[], SettingsNode], compile_kernels: Callable[[], object]) -> int:
    """Spin `create()` on one thread until SIGINT or SIGTERM (exit code 0) or bad input (2)."""
    node: SettingsNode | None = None
    stopping = False

    def stop(*_: object) -> None:
        nonlocal stopping
        first, stopping = not stopping, True  # a terminal and `ros2 launch` each send a signal
        if first and node is None:
            raise KeyboardInterrupt

    signals = (signal.SIGINT, signal.SIGTERM)
    try:
        for number in signals:
            signal.signal(number, stop)
        _compile_in_child(compile_kernels)
        use_image_profile()
        _initialise(sys.argv)
        node = create()
        node.every(0.25, lambda: None)  # Python handles signals only between two waits
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not stopping:
            executor.spin_once()
    except KeyboardInterrupt:
        pass
    except (InputError, OSError) as error:
        rclpy.logging.get_logger("vif_saa").fatal(str(error))
        return 2
    finally:
        for number in signals:
            signal.signal(number, signal.SIG_IGN)
        if node is not None:
            node.close()
            node.destroy_node()
        rclpy.try_shutdown()
    return 0


def _initialise(argv: Sequence[str]) -> None:
    try:
        rclpy.init(args=list(argv), signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # rcl's text names the file and the line
        raise InputError(f"check the ROS arguments: {' '.join(str(error).split())}") from error
