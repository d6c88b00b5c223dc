"""`vif-saa learn-dictionary`: learn filters from images, and compare them with the DCT."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from vif_saa.cameras.gain import ThermalGain
from vif_saa.cli.flags import add_settings, given_settings
from vif_saa.errors import InputError
from vif_saa.evaluation.media import check_output, list_images, new_file, read_image
from vif_saa.fusion.dictionary import frame_filters, save_dictionary
from vif_saa.fusion.learning import STEPS, l1_norm, learn_filters, texture_patches
from vif_saa.settings.fusion import FusionSettings

_HELD_OUT = 5  # one image in this many is kept for the comparison


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", type=Path, help="image files, or folders of them")
    parser.add_argument("-o", "--output", required=True, type=Path, help="the .npz file to write")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing output")
    add_settings(parser, FusionSettings, only=["lam"])


def _patches(files: Sequence[Path], rng: np.random.Generator) -> np.ndarray:
    progress = tqdm(files, "decomposing", unit="image", disable=None, leave=False)
    return texture_patches((ThermalGain().apply(read_image(f)) for f in progress), len(files), rng)


def run(args: argparse.Namespace) -> int:
    lam = FusionSettings(**given_settings(args, FusionSettings)).lam
    files = [f for p in args.images for f in (list_images(p).values() if p.is_dir() else [p])]
    if not files:
        raise InputError(f"there are no images in {args.images[0]}; give image files or folders")
    check_output(args.output, args.overwrite, files)
    unseen = files[_HELD_OUT - 1 :: _HELD_OUT]
    rng = np.random.default_rng(0)
    patches = _patches([file for file in files if file not in unseen], rng)
    with tqdm(desc="learning", total=STEPS, disable=None, leave=False) as progress:
        filters = learn_filters(patches, lam, progress.update)
    check = _patches(unseen, rng) if unseen else patches
    with new_file(args.output, args.overwrite) as scratch, scratch.open("wb") as file:
        save_dictionary(file, filters)
    dct = l1_norm(frame_filters(), check, lam)
    where = f"{len(unseen)} held-out images" if unseen else "the training images"
    print(f"Wrote {len(filters)} filters to {args.output}")
    if dct:
        ratio = l1_norm(filters, check, lam) / dct
        print(f"l1 norm of the codes on {where}: {ratio:.4f} of the DCT's")
    return 0
