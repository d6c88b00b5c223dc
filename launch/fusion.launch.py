"""Start the fusion node and the quality monitor, on live cameras or on a bag."""

from pathlib import Path

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.conditions import IfCondition
from launch.event_handlers import OnProcessIO
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription
from vif_saa.pipeline import topics

ARGUMENTS = {
    "visible": (topics.VISIBLE_IMAGE, "Image or CompressedImage topic of the visible camera"),
    "infrared": (topics.INFRARED_IMAGE, "Image or CompressedImage topic of the thermal camera"),
    "namespace": ("", "Namespace of both nodes"),
    "params_file": ("", "ROS parameter file for both nodes; see config/fusion.yaml"),
    "calibration": ("", "Calibration file from vif-saa calibrate"),
    "monitor": ("true", "Start the quality monitor"),
    "use_sim_time": ("false", "Follow /clock; always on with bag"),
    "bag": ("", "Play this ROS 2 bag into the nodes, and stop at its end"),
}


def existing(context, name):
    """Return the path in an argument. Launch itself only warns of a missing parameter file."""
    value = LaunchConfiguration(name).perform(context)
    path = Path(value).expanduser().absolute()
    if value and not path.exists():
        raise FileNotFoundError(f"{name}:={value} does not exist; check the path")
    return str(path) if value else ""


def end_launch(event, context):
    """Stop everything; only an exception makes `ros2 launch` exit with a failure."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} failed with exit code {event.returncode}")
    return Shutdown()


def play_when_ready(bag, fusion, namespace):
    """Start the player once the kernels are loaded, with any recorded outputs moved aside."""
    outputs = [str(Path("/", namespace, topic)) for topic in topics.OUTPUTS]
    command = ["ros2", "bag", "play", bag, "--clock", "100", "--delay", "1"]
    command += ["--disable-keyboard-controls", "--remap"]
    command += [f"{topic}:=/recorded{topic}" for topic in outputs]
    waiting = [ExecuteProcess(cmd=command, name="bag", output="screen", on_exit=end_launch)]

    def on_log(event):
        return waiting.pop() if waiting and b"ready for" in event.text else None

    handler = OnProcessIO(target_action=fusion, on_stdout=on_log, on_stderr=on_log)
    return RegisterEventHandler(handler)


def nodes(context):
    bag, calibration, params = (existing(context, n) for n in ("bag", "calibration", "params_file"))
    namespace = LaunchConfiguration("namespace").perform(context)
    parameters = [params] if params else []
    if bag or IfCondition(LaunchConfiguration("use_sim_time")).evaluate(context):
        parameters.append({"use_sim_time": True})
    shared = {"package": "vif_saa", "namespace": namespace, "output": "screen"}
    fusion = Node(
        executable="fusion_node",
        name="fusion",
        parameters=parameters + ([{"calibration": calibration}] if calibration else []),
        remappings=[
            (topics.VISIBLE_IMAGE, LaunchConfiguration("visible")),
            (topics.INFRARED_IMAGE, LaunchConfiguration("infrared")),
        ],
        on_exit=end_launch,
        **shared,
    )
    monitor = Node(
        executable="monitor_node",
        name="quality_monitor",
        parameters=parameters,
        condition=IfCondition(LaunchConfiguration("monitor")),
        respawn=True,
        respawn_delay=10.0,
        **shared,
    )
    return [*([play_when_ready(bag, fusion, namespace)] if bag else []), fusion, monitor]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
