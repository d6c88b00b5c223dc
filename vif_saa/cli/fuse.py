"""`vif-saa fuse`: reading and registration, fusion, and writing each run in their own thread."""

import argparse
import contextlib
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from vif_saa.cameras.registration import Registered, Registration
from vif_saa.cli.flags import add_settings, given_settings
from vif_saa.errors import InputError
from vif_saa.evaluation.media import (
    IMAGE_SUFFIXES,
    check_output,
    read_image,
    side_by_side,
    write_image,
)
from vif_saa.evaluation.recordings import Recording, ahead
from vif_saa.evaluation.video import VIDEO_SUFFIXES, VideoWriter
from vif_saa.fuser import Fuser
from vif_saa.settings.cameras import CameraSettings
from vif_saa.settings.fusion import FusionSettings

Item = TypeVar("Item")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("visible", type=Path, help="Visible image, folder of images or video")
    parser.add_argument("infrared", type=Path, help="Thermal one of the same kind, 8-bit or raw")
    parser.add_argument(
        "-o", "--output", required=True, help="Image, folder, or video (.mp4, .webm, lossless .mkv)"
    )
    parser.add_argument("--overwrite", action="store_true", help="Replace files that exist")
    parser.add_argument("--side-by-side", action="store_true", help="Show the two sources as well")
    parser.add_argument(
        "--fps", type=float, default=30.0, help="Rate of a video made from folders (default: 30)"
    )
    add_settings(parser, FusionSettings)
    # Files carry no CameraInfo, so a rotation belongs in the calibration file.
    rotation = ("infrared_yaw", "infrared_pitch", "infrared_roll")
    add_settings(parser, CameraSettings, [n for n in CameraSettings.specs() if n not in rotation])


def _say(line: str) -> None:
    tqdm.write(f"vif-saa fuse: {line}", file=sys.stderr)


def _progress(items: Iterable[Item], total: int) -> Iterable[Item]:
    return tqdm(items, total=total or None, unit="frame", disable=total == 1)


class _Job:
    """The stages that one command's pairs pass through."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self._settings = CameraSettings(**given_settings(args, CameraSettings))
        self._registration = Registration(self._settings)
        self._fuser = Fuser(**given_settings(args, FusionSettings))
        self._told = self._settings.assume_aligned
        self.failures = 0

    def _register(self, visible: np.ndarray, infrared: np.ndarray) -> Registered:
        pair = self._registration.apply(visible, infrared)
        if not pair.aligned:
            fix = " and pass --calibration, or add --assume-aligned if they show the same view"
            raise InputError(pair.problem + ("" if self._settings.calibration else fix))
        if pair.alignment == "assumed" and visible.shape[1] != infrared.shape[1] and not self._told:
            self._told = True
            _say("the two sizes differ and are taken to show the same view; if not, calibrate")
        return pair

    def _fuse(self, pair: Registered) -> np.ndarray:
        visible, infrared = pair.visible, pair.infrared
        assert visible is not None and infrared is not None
        fused = pair.compose(self._fuser.fuse(visible, infrared))
        if self._args.side_by_side:
            return side_by_side({"Visible": visible, "Thermal": infrared, "Fused": fused})
        return fused

    def to_video(self, recording: Recording, output: Path) -> int:
        """Fuse the pairs as one stream, and return how many there were."""
        if not 0.01 <= self._args.fps <= 1000:
            raise InputError(f"--fps is {self._args.fps}; it must be from 0.01 to 1000")
        check_output(output, self._args.overwrite, [self._args.visible, self._args.infrared])
        pairs = ahead(self._register(*pair) for pair in recording.pairs())
        with (
            VideoWriter(output, recording.fps or self._args.fps, self._args.overwrite) as video,
            contextlib.closing(ahead(self._fuse(pair) for pair in pairs)) as frames,
        ):
            for frame in _progress(frames, recording.length):
                video.write(frame)
        return video.frames

    def to_images(self, jobs: dict[Path, tuple[Path, Path]]) -> int:
        """Fuse each pair of files on its own. One bad pair of many does not stop the rest."""
        for output, sources in jobs.items():
            check_output(output, self._args.overwrite, sources)

        def registered() -> Iterator[tuple[Path, Registered]]:
            for output, (visible, infrared) in jobs.items():
                self._registration.reset()
                try:
                    yield output, self._register(read_image(visible), read_image(infrared))
                except InputError as error:
                    if len(jobs) == 1:
                        raise
                    self.failures += 1
                    _say(f"skipped {visible.stem}: {error}")

        def fused() -> Iterator[tuple[Path, np.ndarray]]:
            for output, pair in ahead(registered()):
                self._fuser.reset()
                yield output, self._fuse(pair)

        with contextlib.closing(ahead(fused())) as images:
            for output, image in _progress(images, len(jobs)):
                write_image(output, image, self._args.overwrite)
        return len(jobs) - self.failures


def _image_jobs(recording: Recording, name: str) -> dict[Path, tuple[Path, Path]]:
    """Return the pair of input files for each output file."""
    output = Path(name)
    is_image = output.suffix.lower() in IMAGE_SUFFIXES
    if output.is_dir() or name.endswith("/") or (recording.kind == "folder" and not is_image):
        if output.is_file():
            raise InputError(f"{output} is a file; give a folder for the fused images")
        return {output / f"{stem}.png": pair for stem, pair in recording.files.items()}
    if recording.kind == "folder":
        raise InputError(f"two folders do not make one image, {output}; give a folder or a video")
    if not is_image:
        raise InputError(f"{output} is not an image name; end it in .png, .jpg or .tif")
    return dict.fromkeys([output], *recording.files.values())


def run(args: argparse.Namespace) -> int:
    recording, output = Recording(args.visible, args.infrared), Path(args.output)
    job = _Job(args)
    if recording.kind == "video" or (
        recording.kind == "folder" and output.suffix.lower() in VIDEO_SUFFIXES
    ):
        count = job.to_video(recording, output)
    else:
        count = job.to_images(_image_jobs(recording, args.output))
    for note in recording.notes:
        _say(note)
    if job.failures:
        raise InputError(
            f"{job.failures} pairs were skipped, as said above; {count} are in {output}"
        )
    print(f"Fused {count} pair{'s' * (count != 1)} into {output}")
    return 0
