"""`vif-saa replay`: fuse and evaluate recorded bags, without ROS."""

import argparse
import itertools
import math
import sys
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vif_saa.cli.flags import add_settings, given_settings
from vif_saa.errors import InputError
from vif_saa.evaluation import executors
from vif_saa.evaluation.replay.job import FIGURES, PARTS, Job, Limit, Variant
from vif_saa.limits import MAX_SIDE, MIN_SIDE
from vif_saa.settings.files import read_parameters
from vif_saa.settings.fusion import METHODS
from vif_saa.settings.monitor import MonitorSettings
from vif_saa.settings.pipeline import PipelineSettings
from vif_saa.settings.schema import Settings, refuse_unknown

_NO_FLAG = ("method", "reliability", "preview_rate", "preview_width")
_MONITOR_FLAGS = ("model", "provider", "label_classes")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit code: 0 done, 1 a limit is not met, 2 bad input."
    add = parser.add_argument
    add("bags", nargs="+", type=Path, metavar="BAG", help="Bag folder, or .mcap, .db3 or .bag file")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="Folder for the results")
    add("--overwrite", action="store_true", help="Replace the results of an earlier replay")
    add("--visible", metavar="TOPIC", help="Visible camera (default: found in the bag)")
    add("--infrared", metavar="TOPIC", help="Thermal camera (default: found in the bag)")
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    add(
        "--params",
        "--params-file",
        type=Path,
        metavar="FILE",
        help="The nodes' parameter file; several are compared",
        **several,
    )
    add(
        "--method",
        dest="methods",
        metavar="NAME",
        help="default, paper, a baseline such as maximum, or an ONNX file; several are compared",
        **several,
    )
    add("--labels", metavar="TOPIC|DIR", help="True labels (default: labels/image, if recorded)")
    add("--boxes", type=Path, metavar="CSV", help="True boxes: frame,class,x,y,width,height")
    add("--detector", metavar="MODEL", help="ONNX detector to score against the boxes or labels")
    add(
        "--min",
        metavar="FIGURE=X",
        help=f"Exit with 1 below X. Figures: {', '.join(FIGURES)}",
        **several,
    )
    add("--max", metavar="FIGURE=X", help="Exit with 1 above X", **several)
    add(
        "--skip", choices=PARTS, help="Leave out the fused bag, the video or the monitor", **several
    )
    add(
        "--video-height",
        type=int,
        default=Job.video_height,
        metavar="PIXELS",
        help="Largest height of the video's pictures (default: %(default)s)",
    )
    add("-q", "--quiet", action="store_true", help="Show no progress")
    executors.add_options(parser)
    add_settings(
        parser, PipelineSettings, [n for n in PipelineSettings.specs() if n not in _NO_FLAG]
    )
    add_settings(parser, MonitorSettings, _MONITOR_FLAGS)


def run(args: argparse.Namespace) -> int:
    if not MIN_SIDE <= args.video_height <= MAX_SIDE:
        raise InputError(f"video height is {args.video_height}; use {MIN_SIDE} to {MAX_SIDE}")
    labels = args.labels and (
        Path(args.labels).absolute() if Path(args.labels).is_dir() else args.labels
    )
    job = Job(
        args.bags[0].absolute(),
        args.output.absolute(),
        _variants(args),
        visible=args.visible,
        infrared=args.infrared,
        labels=labels,
        boxes=args.boxes and args.boxes.absolute(),
        detector=args.detector and _located(args.detector),
        limits=tuple(_limit(kind, text) for kind in ("min", "max") for text in getattr(args, kind)),
        skip=tuple(args.skip),
        video_height=args.video_height,
        overwrite=args.overwrite,
        progress=not (args.quiet or args.cluster or len(args.bags) > 1),
    )
    from vif_saa.evaluation.replay.fleet import replay_all
    from vif_saa.evaluation.replay.run import replay

    if len(args.bags) == 1:
        done = executors.run_all(replay, [job], jobs=args.jobs, cluster=args.cluster)
        results = [result for _, result in done]
    else:
        results = replay_all(job, args.bags, args.jobs, args.cluster, not args.quiet)
    for result in results:
        _say(result)
    print(f"Report: {args.output / 'report.html'}")
    return 2 if any("error" in r for r in results) else int(not all(r["passed"] for r in results))


def _say(result: Mapping[str, Any]) -> None:
    name = Path(result["bag"]).name
    if "error" in result:
        print(f"{name}: {result['error']}", file=sys.stderr)
        return
    topics = result["topics"]
    print(f"{name}: {result['seconds']:.1f} s of {topics['visible']} and {topics['infrared']}")
    for note in result["notes"]:
        print(f"{name}: {note}", file=sys.stderr)
    for variant in result["variants"]:
        figures = variant["figures"]
        print(
            f"  {variant['name']}: {figures['frames']} frames, fused"
            f" {figures['fused_share']:.1%} of the time, dropouts: {figures['dropouts']}"
        )
        if event := max(variant["events"], key=lambda event: event["seconds"], default=None):
            print(
                f"    for {event['seconds']:.1f} s from {event['start']:.1f} s: {event['reason']}"
            )
        for failure in variant["failures"]:
            print(f"    FAILED: {failure}")


def _limit(kind: str, text: str) -> Limit:
    figure, _, bound = (part.strip() for part in text.partition("="))
    refuse_unknown([figure], FIGURES)
    try:
        if math.isfinite(float(bound)):
            return Limit(figure, kind, float(bound))
    except ValueError:
        pass
    raise InputError(f"--{kind} {text} has no number; write it like {figure}=0.9")


def _located(name: str) -> str:
    """Make a file's name absolute, for workers in other folders; leave a model's name as it is."""
    path = Path(name).expanduser()
    return str(path.absolute()) if name and path.exists() and (path.suffix or "/" in name) else name


def _node_values(path: Path) -> list[dict[str, Any]]:
    """Return what a parameter file gives the fusion node and the monitor; it may omit one."""
    nodes: dict[str, type[Settings]] = {
        "fusion": PipelineSettings,
        "quality_monitor": MonitorSettings,
    }
    values, absent = [], []
    for node, group in nodes.items():
        others = {name for each in nodes.values() for name in each.specs()} - set(group.specs())
        try:
            values.append(read_parameters(path, node, group, ignore=others))
        except InputError as error:
            if f"no parameters for the node {node}" not in str(error):
                raise
            absent.append(error)
            values.append({})
    if len(absent) == len(nodes):
        raise absent[0]
    return values


def _variants(args: argparse.Namespace) -> tuple[Variant, ...]:
    """Return every parameter file with every method. Flags override the files."""
    flags = given_settings(args, PipelineSettings)
    monitor_flags = {name: getattr(args, name) for name in _MONITOR_FLAGS if name in args}
    if flags.get("monitor_rate"):
        low, high = MonitorSettings.specs()["rate"].limits or (0, math.inf)
        monitor_flags["rate"] = min(max(flags["monitor_rate"], low), high)
    variants = []
    seen: Counter[str] = Counter()
    for path, method in itertools.product(args.params or [None], args.methods or [""]):
        fusion, monitor = _node_values(path) if path else ({}, {})
        fusion |= flags | ({"method": method} if method in METHODS else {})
        monitor |= monitor_flags
        for values, key in ((fusion, "calibration"), (fusion, "dictionary"), (monitor, "model")):
            if key in values:
                values[key] = _located(values[key])
        pipeline = PipelineSettings(**fusion)
        name = " ".join(filter(None, (path and path.stem, Path(method).stem))) or pipeline.method
        seen[name] += 1
        name += f" ({seen[name]})" if seen[name] > 1 else ""
        baseline = "" if method in METHODS else _located(method)
        variants.append(Variant(name, pipeline, MonitorSettings(**monitor), baseline))
    return tuple(variants)
