"""How well `calibrate` recovers known warps of real pairs, and how often it accepts unrelated ones.

Each thermal image is zoomed, turned, shifted, tilted and bent. The error is the mean distance, in
thermal pixels over the overlap, between the true warp and the one found. "Registered" pairs are
themselves off by a little, so the error is also given against what is found for the pair as it is.
"""

import argparse
import contextlib
import os
from pathlib import Path

import cv2
import numpy as np

from vif_saa.cameras.alignment import align_pictures
from vif_saa.cameras.calibration import Calibration
from vif_saa.cameras.lens import Lens
from vif_saa.cameras.warp import Warp
from vif_saa.errors import InputError
from vif_saa.evaluation.media import pair_folders


def known_warp(lens, random):
    centre = np.array(lens.size) / 2
    matrix = cv2.getRotationMatrix2D((0, 0), random.uniform(-8, 8), random.uniform(1.0, 1.4))
    matrix[:, 2] = random.uniform(-0.1, 0.1, 2) * centre
    matrix = np.vstack([matrix, [*random.uniform(-0.02, 0.02, 2) / centre, 1]])
    shift = np.array([[1, 0, centre[0]], [0, 1, centre[1]], [0, 0, 1]])
    return Calibration(
        lens, lens, shift @ matrix @ np.linalg.inv(shift), random.uniform(-0.1, 0.02)
    )


def align(visible, infrared):
    with contextlib.suppress(InputError):
        lenses = (Lens(*image.shape[::-1]) for image in (visible, infrared))
        return align_pictures([(visible, infrared)], *lenses).calibration
    return None


def errors(visible, infrared, random):
    """Return the error against the stated and the found registration, or None if refused."""
    lens = Lens(*infrared.shape[::-1])
    truth = known_warp(lens, random)
    found = align(visible, Warp(truth.to_visible, lens.size, lens.size).apply(infrared))
    if found is None:
        return None
    pixels = truth.to_visible((np.mgrid[:16, :16].reshape(2, -1).T + 0.5) / 16 * lens.size)
    pixels = pixels[np.all((pixels >= 0) & (pixels < lens.size), axis=1)]
    own = align(visible, infrared)
    return [
        np.hypot(*(found.to_infrared(pixels) - truth.to_infrared(places)).T).mean()
        for places in (pixels, own.to_infrared(pixels) if own else pixels * np.nan)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["m3fd", "vifb", "tno"])
    parser.add_argument("--every", type=int, default=1, help="Use every n-th pair")
    args = parser.parse_args()
    data = Path(os.environ.get("VIF_SAA_DATA", Path(__file__).parents[2] / "shared" / "data"))
    random = np.random.default_rng(0)
    for name in args.sets:
        files = list(pair_folders(data / name / "vi", data / name / "ir").pairs.values())
        pairs = [
            [cv2.imread(str(p), cv2.IMREAD_GRAYSCALE) for p in f] for f in files[:: args.every]
        ]
        found = np.reshape(list(filter(None, (errors(*pair, random) for pair in pairs))), (-1, 2))
        print(f"{name}: {len(found)} of {len(pairs)} accepted")
        for column, against in enumerate(("the data set's registration", "the pair as it is")):
            print(
                f"  against {against}: median {np.nanmedian(found[:, column]):.2f} px;",
                np.sort(found[:, column]).round(2),
            )
        unrelated = [align(visible, infrared[::-1].copy()) for visible, infrared in pairs[::3]]
        print(
            f"  thermal mirrored: {sum(map(bool, unrelated))} of {len(unrelated)} accepted",
            flush=True,
        )


if __name__ == "__main__":
    main()
