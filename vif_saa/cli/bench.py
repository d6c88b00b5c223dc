"""`vif-saa bench`: time this machine."""

import argparse
import importlib.util
import re

import cv2

from vif_saa.cli.flags import add_settings, given_settings
from vif_saa.errors import InputError
from vif_saa.evaluation.bench import panning_clip, race, reference_time, stage_times
from vif_saa.evaluation.footage import Footage
from vif_saa.evaluation.tiny_network import TinyNetwork
from vif_saa.fuser import Fuser
from vif_saa.fusion.simd import LANES
from vif_saa.limits import check_size
from vif_saa.pipeline.topics import INFRARED_IMAGE, VISIBLE_IMAGE
from vif_saa.settings.fusion import METHODS, FusionSettings

_YARDSTICK = "tiny network"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--size", nargs="+", default=["640x512", "1920x1080"], help="(default: 640x512 1920x1080)")
    add("--visible", help="a video to time on, in place of the simulator")
    add("--infrared", help="its thermal partner")
    add("--seconds", type=float, default=2.0, help="for each method and size (default: 2)")
    add("--no-reference", action="store_true", help="skip the slow reference, at the first size")
    add_settings(parser, FusionSettings, only=["threads"])


def _size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"(\d+)[xX](\d+)", text)
    if not sides:
        raise InputError(f"--size is {text!r}; give the width and the height, as in 640x512")
    check_size("--size", int(sides[1]), int(sides[2]))
    return int(sides[1]), int(sides[2])


def run(args: argparse.Namespace) -> int:
    sizes = [_size(text) for text in args.size]
    if not 0 < args.seconds <= 600:
        raise InputError(f"--seconds is {args.seconds:g}; it must be above 0 and at most 600")
    threads = FusionSettings(**given_settings(args, FusionSettings)).threads
    cv2.setNumThreads(threads)
    footage = Footage(args.visible, args.infrared, seconds=0.6, lighting="day")
    source = [(images[VISIBLE_IMAGE], images[INFRARED_IMAGE]) for _, images in footage.shots()]
    contenders = {method: Fuser(method, threads=threads).fuse for method in METHODS}
    for index, size in enumerate(sizes):
        clip = panning_clip(source, *size)
        times = race({**contenders, _YARDSTICK: TinyNetwork(threads).fuse}, clip, args.seconds)
        print(f"{size[0]}x{size[1]}, {threads} threads, {32 * LANES}-bit vectors, median a frame")
        for name, seconds in times.items():
            ratio = times[_YARDSTICK] / seconds
            print(f"  {name:13}{1e3 * seconds:9.2f} ms {ratio:6.2f} x the tiny network's speed")
        for method in METHODS:
            stages = ", ".join(f"{n} {1e3 * s:.2f}" for n, s in stage_times(method, clip).items())
            print(f"  {method} on one thread, ms: {stages}", flush=True)
        if index == 0 and not args.no_reference:
            if importlib.util.find_spec("sporco"):
                seconds = reference_time(clip[0])
                ratio = seconds / times["paper"]
                print(f"  {'reference':13}{1e3 * seconds:9.0f} ms; paper is {ratio:.0f} x as fast")
            else:
                print("  reference: not timed; install vif_saa[study]")
    return 0
