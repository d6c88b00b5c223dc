"""`vif-saa calibrate`: write a calibration file, and an overlay to check it by."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from vif_saa.cameras.alignment import align_pictures, align_points, overlay
from vif_saa.cameras.lens import same_shape
from vif_saa.cameras.registration import CAMERAS, Registration
from vif_saa.cameras.warp import resize
from vif_saa.cli.flags import add_settings, given_settings
from vif_saa.colour import luma
from vif_saa.errors import InputError
from vif_saa.evaluation.bags.reader import Bag
from vif_saa.evaluation.bags.topics import find_cameras
from vif_saa.evaluation.calibration_inputs import COLUMNS, bag_pairs, read_points
from vif_saa.evaluation.media import check_output, new_file, write_image
from vif_saa.evaluation.recordings import Recording
from vif_saa.settings.cameras import CameraSettings

MAX_PAIRS = 64


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        metavar="BAG|VISIBLE",
        help="A bag, or the visible image, folder or video",
    )
    parser.add_argument(
        "thermal",
        type=Path,
        metavar="INFRARED",
        nargs="?",
        help="The thermal image, folder or video",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("calibration.yaml"),
        help="The file to write, with NAME_overlay.png beside it (default: calibration.yaml)",
    )
    parser.add_argument("--overwrite", action="store_true", help="Replace files that exist")
    parser.add_argument("--points", type=Path, help=f"Fit to this CSV file of {', '.join(COLUMNS)}")
    parser.add_argument("--pairs", type=int, default=8, help="Pairs to use at most (default: 8)")
    parser.add_argument("--visible", metavar="TOPIC", help="The bag's visible image topic")
    parser.add_argument("--infrared", metavar="TOPIC", help="The bag's thermal image topic")
    add_settings(parser, CameraSettings, ["telemetry_top", "telemetry_bottom"])


def _frames(
    args: argparse.Namespace, registration: Registration
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if args.thermal:
        recording = Recording(args.source, args.thermal)
        notes = recording.notes
        length = recording.length or sum(1 for _ in recording.pairs())
        yield from recording.pairs(max(1, -(-length // args.pairs)))
    else:
        with Bag(args.source) as bag:
            cameras = find_cameras(bag, args.visible, args.infrared)
            yield from bag_pairs(bag, cameras, args.pairs, registration)
            notes = bag.problems
    for note in notes:
        tqdm.write(f"vif-saa calibrate: {note}", file=sys.stderr)


def _like(image: np.ndarray, model: np.ndarray) -> np.ndarray:
    size = model.shape[1], model.shape[0]
    if not same_shape((image.shape[1], image.shape[0]), size):
        raise InputError("the pairs differ in shape; give the pictures of one rig")
    return resize(image, size)


def _grey_pairs(
    args: argparse.Namespace, registration: Registration
) -> list[tuple[np.ndarray, np.ndarray]]:
    pairs: list[tuple[np.ndarray, np.ndarray]] = []
    for frames in tqdm(_frames(args, registration), "Reading", args.pairs, leave=False, delay=2):
        registration.reset()
        visible, infrared = registration.condition(*frames)
        assert visible is not None and infrared is not None
        pairs.append((luma(visible), infrared))
    # `registration` describes the cameras as they were last seen.
    return [(_like(a, pairs[-1][0]), _like(b, pairs[-1][1])) for a, b in pairs]


def run(args: argparse.Namespace) -> int:
    if not 1 <= args.pairs <= MAX_PAIRS:
        raise InputError(f"--pairs is {args.pairs}; it must be from 1 to {MAX_PAIRS}")
    if args.thermal and (args.visible or args.infrared):
        raise InputError("--visible and --infrared name the topics of a bag; leave them out")
    if args.output.is_dir() or not args.output.suffix:
        args.output /= "calibration.yaml"
    picture = args.output.with_name(args.output.stem + "_overlay.png")
    for path in (args.output, picture):
        check_output(path, args.overwrite, filter(None, [args.source, args.thermal, args.points]))

    registration = Registration(CameraSettings(**given_settings(args, CameraSettings)))
    pairs = _grey_pairs(args, registration)
    visible, infrared = map(registration.lens, CAMERAS)
    assert visible is not None and infrared is not None
    if args.points:
        found = align_points(
            *read_points(args.points, visible.size, infrared.size), visible, infrared
        )
        evidence = f"{found.matches} point pairs"
    else:
        found = align_pictures(pairs, visible, infrared)
        evidence = f"{found.agreeing} of {found.matches} patches"
        evidence += f", confirmed by {found.confirming} of {len(pairs)} pairs"
    summary = (
        f"Error {found.error:.2f} thermal pixels RMS over {evidence}; "
        f"uncertainty {found.uncertainty:.2f}"
    )
    with new_file(args.output, args.overwrite) as scratch:
        scratch.write_text(f"# {summary}\n{found.calibration.to_yaml()}", encoding="utf-8")
        write_image(picture, overlay(*pairs[found.clearest], found.calibration), args.overwrite)
    print(f"{summary}\nWrote {args.output}; check the alignment in {picture}")
    return 0
