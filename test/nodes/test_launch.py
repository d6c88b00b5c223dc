"""fusion.launch.py under launch_testing; test_both_nodes.py runs its scenario without launch."""

import importlib.util
import os
import unittest
from pathlib import Path

import pytest
from nodes.both_nodes import CAMERAS, NAMESPACE, check_both_nodes

if not importlib.util.find_spec("launch_testing"):
    pytest.skip("no launch_testing: it comes with a full ROS 2", allow_module_level=True)

import launch_testing.actions
import launch_testing.asserts
from ament_index_python.packages import get_package_share_directory
from launch.actions import IncludeLaunchDescription, SetEnvironmentVariable
from launch.launch_description_sources import PythonLaunchDescriptionSource
from nodes.harness import Rig

from launch import LaunchDescription
from vif_saa.nodes.transport import isolate


@pytest.mark.launch_test
def generate_test_description():
    isolate()
    share = Path(get_package_share_directory("vif_saa"))
    source = PythonLaunchDescriptionSource(str(share / "launch" / "fusion.launch.py"))
    arguments = {
        "namespace": NAMESPACE,
        "params_file": str(share / "config" / "small_board.yaml"),
        **CAMERAS,
    }
    include = IncludeLaunchDescription(source, launch_arguments=arguments.items())
    domain = [SetEnvironmentVariable(k, v) for k, v in os.environ.items() if k.startswith("ROS_")]
    return LaunchDescription([*domain, include, launch_testing.actions.ReadyToTest()])


class TestRunning(unittest.TestCase):
    def test_frames_and_reports_come_out(self):
        with Rig(isolated=True) as rig:
            check_both_nodes(rig, width=640)


@launch_testing.post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_both_nodes_exit_cleanly(self, proc_info):
        assert len(proc_info.process_names()) == 2
        launch_testing.asserts.assertExitCodes(proc_info)
