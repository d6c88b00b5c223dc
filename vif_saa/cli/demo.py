"""`vif-saa demo`: the real nodes, over real DDS, on a simulated encounter or two videos."""

import argparse
import importlib.util
import itertools
from pathlib import Path
from typing import TYPE_CHECKING

from vif_saa.cli.flags import add_settings, given_settings
from vif_saa.errors import InputError
from vif_saa.settings.pipeline import PipelineSettings

if TYPE_CHECKING:
    from vif_saa.evaluation.footage import Footage
    from vif_saa.nodes.demo import Recording

VIDEO, PICTURE = "fused.mp4", "side_by_side.png"
BAG_START = 1_700_000_000 * 10**9  # any time but zero, which means "no stamp"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, help="Folder for the results (default: a new one in out/)")
    add("--overwrite", action="store_true", help="Replace results that are already there")
    add("--visible", metavar="VIDEO", help="Play this video instead of the simulated encounter")
    add("--infrared", metavar="VIDEO", help="The thermal video that goes with --visible")
    add("--seconds", type=float, help="Length (default: 10, or the whole of the videos)")
    add("--lighting", choices=("day", "dusk", "night"), default="dusk", help="(default: dusk)")
    add("--seed", type=int, default=0, help="Which encounter (default: 0)")
    add("--save-bag", type=Path, metavar="BAG", help="Also save the camera topics as a ROS 2 bag")
    add("--no-monitor", action="store_true", help="Leave out the quality monitor")
    add_settings(parser, PipelineSettings, ("method", "calibration", "output_width", "black_hot"))


def run(args: argparse.Namespace) -> int:
    if not importlib.util.find_spec("rclpy"):
        raise InputError("the demo needs ROS 2; source its setup, or pip install 'vif_saa[ros]'")
    from vif_saa.evaluation.footage import Footage
    from vif_saa.evaluation.media import check_output, side_by_side, write_image
    from vif_saa.evaluation.video import VideoWriter
    from vif_saa.nodes.demo import run_demo

    parameters = given_settings(args, PipelineSettings)
    PipelineSettings().updated(parameters)
    footage = Footage(args.visible, args.infrared, args.seconds, args.lighting, args.seed)
    rate, _ = footage.timing()
    folder = args.output or _new_folder()
    for name in (VIDEO, PICTURE):
        check_output(folder / name, args.overwrite, filter(None, (args.visible, args.infrared)))
    if args.save_bag:
        _save_bag(footage, args.save_bag)
        print(f"Bag:           {args.save_bag}")

    print("Starting the nodes; the first start on a machine compiles the kernels.", flush=True)
    with VideoWriter(folder / VIDEO, rate, args.overwrite) as video:
        recording = run_demo(footage, video, parameters, not args.no_monitor)
    _summarise(recording, video.frames)
    print(f"Fused video:   {folder / VIDEO}")
    if recording.panels:
        write_image(folder / PICTURE, side_by_side(recording.panels), args.overwrite)
        print(f"Side by side:  {folder / PICTURE}")
    return 0


def _new_folder() -> Path:
    names = itertools.chain(["demo"], (f"demo-{number}" for number in itertools.count(2)))
    folders = (Path("out", name) for name in names)
    return next(each for each in folders if not any((each / n).exists() for n in (VIDEO, PICTURE)))


def _save_bag(footage: "Footage", path: Path) -> None:
    from vif_saa.evaluation.bags.writer import BagWriter
    from vif_saa.evaluation.footage import frame_id

    with BagWriter(path) as bag:
        for offset, images in footage.shots():
            for topic, image in images.items():
                bag.write_image(f"/{topic}", image, BAG_START + offset, frame_id(topic))


def _summarise(recording: "Recording", received: int) -> None:
    print(f"{received} of {recording.sent} frames came back.")
    for status, count in recording.statuses.most_common(4):
        print(f"  {count:5} x {status}")
    if recording.verdicts:
        print("The quality monitor's verdicts:")
        for verdict, count in recording.verdicts.most_common(4):
            print(f"  {count:5} x {verdict}")
    for key, title in (("estimated_miou/", "estimated mIoU"), ("true_miou/", "true mIoU")):
        scores = [
            f"{name.removeprefix(key)} {float(value):.2f}"
            for name, value in recording.figures.items()
            if name.startswith(key)
        ]
        if scores:
            print(f"  last {title}: {', '.join(scores)}")
