"""Start fusion.launch.py, with any of its arguments, and the example tracker behind it."""

import sys
from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription

SHARE = Path(__file__).parents[1]


def generate_launch_description() -> LaunchDescription:
    fusion = PythonLaunchDescriptionSource(str(SHARE / "launch" / "fusion.launch.py"))
    tracker = Node(
        executable=sys.executable,
        arguments=[str(SHARE / "examples" / "tracker_node.py")],
        namespace=LaunchConfiguration("namespace"),
        parameters=[{"sky": ParameterValue(LaunchConfiguration("sky"), value_type=float)}],
        output="screen",
    )
    sky = DeclareLaunchArgument(
        "sky", default_value="0.45", description="Share of the image, from the top, to search"
    )
    return LaunchDescription([sky, IncludeLaunchDescription(fusion), tracker])
