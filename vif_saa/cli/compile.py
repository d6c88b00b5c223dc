"""`vif-saa compile`: fill the kernel cache, for example while building a read-only image."""

import argparse
import os

import numpy as np

from vif_saa.errors import InputError
from vif_saa.fuser import Fuser
from vif_saa.jit import cache_folder
from vif_saa.metrics import score


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Set VIF_SAA_CACHE to choose the folder, here and wherever the nodes run."


def run(args: argparse.Namespace) -> int:
    folder = cache_folder()
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write in {folder}; set VIF_SAA_CACHE to a writable folder")
    Fuser().warm_up()
    score(*np.random.default_rng(0).integers(0, 256, (3, 128, 128), np.uint8))
    print(f"The kernels for this processor are in {folder}")
    return 0
