"""docs/nodes.md and the shipped parameter files say what the code does."""

import ast
import json
import re
from pathlib import Path

import pytest

from vif_saa.pipeline import topics
from vif_saa.pipeline.frames import Mode
from vif_saa.pipeline.pipeline import Pipeline
from vif_saa.settings.files import read_parameters
from vif_saa.settings.monitor import MonitorSettings
from vif_saa.settings.pipeline import PipelineSettings

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "nodes.md").read_text(encoding="utf-8")


def row(name, spec):
    accepts = ", ".join(spec.choices) or (
        "{:g} to {:g}".format(*spec.limits) if spec.limits else ""
    )
    live = "yes" if spec.live else "no"
    return f"| `{name}` | `{json.dumps(spec.default)}` | {accepts} | {live} | {spec.description} |"


def section(title):
    return MANUAL.split(f"## {title}\n")[1].split("\n## ")[0]


def test_the_parameter_table_is_the_code_s():
    rows = [line for line in section("Parameters").splitlines() if line.startswith("| `")]
    assert rows == [row(name, spec) for name, spec in PipelineSettings.specs().items()]


def test_every_topic_mode_and_key_is_documented():
    names = [topics.VISIBLE_IMAGE, topics.INFRARED_IMAGE, topics.DIAGNOSTICS, *topics.OUTPUTS]
    names += [mode.value for mode in Mode] + list(Pipeline().diagnose(0, {})[1])
    assert [name for name in names if f"`{name}`" not in MANUAL] == []


def test_the_launch_arguments_are_the_launch_file_s():
    tree = ast.parse((ROOT / "launch" / "fusion.launch.py").read_text(encoding="utf-8"))
    arguments = next(node.value for node in tree.body if isinstance(node, ast.Assign))
    documented = re.findall(r"^\| `(\w+)`", section("Launch"), re.MULTILINE)
    assert documented == [key.value for key in arguments.keys]


def test_the_example_file_holds_every_default():
    values = read_parameters(ROOT / "config" / "fusion.yaml", "fusion", PipelineSettings)
    assert values == PipelineSettings().values()


@pytest.mark.parametrize("name", ["fusion.yaml", "small_board.yaml"])
def test_the_shipped_files_feed_the_monitor_at_its_rate(name):
    fusion = read_parameters(ROOT / "config" / name, "fusion", PipelineSettings)
    monitor = read_parameters(ROOT / "config" / name, "quality_monitor", MonitorSettings)
    assert fusion["monitor_rate"] == monitor["rate"]
