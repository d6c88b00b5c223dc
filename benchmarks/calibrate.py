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
from vif_saa.colour import as_bgr
from vif_saa.errors import InputError
from vif_saa.evaluation.recordings import Recording


def known_warp(lens, random):
    centre = np.array(lens.size) / 2
    matrix = cv2.getRotationMatrix2D((0, 0), random.uniform(-8, 8), random.uniform(1.0, 1.4))
    matrix[:, 2] = random.uniform(-0.1, 0.1, 2) * centre
    matrix = np.vstack([matrix, [*random.uniform(-0.02, 0.02, 2) / centre, 1]])
    shift = np.array([[1, 0, centre[0]], [0, 1, centre[1]], [0, 0, 1]])
    return Calibration(
        lens, lens, shift @ matrix @ np.linalg.inv(shift), random.uniform(-0.1, 0.02)
    )


def align(pairs):
    with contextlib.suppress(InputError):
        return align_pictures(pairs, *(Lens(*image.shape[::-1]) for image in pairs[0])).calibration
    return None


def errors(pairs, random):
    """Return the error against the stated and the found registration, or None if refused."""
    visible, lens = (Lens(*image.shape[::-1]) for image in pairs[0])
    truth = known_warp(lens, random)
    warp = Warp(truth.to_visible, lens.size, lens.size)
    found = align([(picture, warp.apply(thermal)) for picture, thermal in pairs])
    if found is None:
        return None
    lattice = (np.mgrid[:16, :16].reshape(2, -1).T + 0.5) / 16 * lens.size
    lattice = lattice[warp.covered[tuple(lattice.astype(int).T[::-1])]]

    def error(registration):
        if registration is None:
            return np.nan
        pixels = registration.to_visible(truth.to_visible(lattice))
        seen = np.all((pixels >= 0) & (pixels < visible.size), axis=1)
        return np.hypot(*(found.to_infrared(pixels) - lattice)[seen].T).mean()

    return error(Calibration(lens, lens, np.eye(3)) if visible == lens else None), error(
        align(pairs)
    )


def cases(folder):
    """Return the grey pairs of each case: one pair of images, or four of a video."""
    videos = [
        Recording(path, folder / "ir" / path.name) for path in sorted(folder.glob("vi/*.mp4"))
    ]
    groups = [video.pairs(video.length // 4 + 1) for video in videos]
    groups = groups or ([pair] for pair in Recording(folder / "vi", folder / "ir").pairs())
    return [
        [[cv2.cvtColor(as_bgr(image), cv2.COLOR_BGR2GRAY) for image in pair] for pair in group]
        for group in groups
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["unregistered", "m3svd", "tno", "vifb", "m3fd"])
    data = Path(os.environ.get("VIF_SAA_DATA", Path(__file__).parents[2] / "shared" / "data"))
    for name in parser.parse_args().sets:
        random, groups = np.random.default_rng(0), cases(data / name)
        found = np.reshape(list(filter(None, (errors(pairs, random) for pairs in groups))), (-1, 2))
        print(f"{name}: {len(found)} of {len(groups)} accepted")
        for column, against in enumerate(("the data set's registration", "the pair as it is")):
            if len(known := np.sort(found[np.isfinite(found[:, column]), column])):
                print(f"  against {against}: median {np.median(known):.2f} px;", known.round(2))
        wrong = [align([(pairs[0][0], pairs[0][1][::-1].copy())]) for pairs in groups[::3]]
        print(f"  thermal mirrored: {sum(map(bool, wrong))} of {len(wrong)} accepted", flush=True)


if __name__ == "__main__":
    main()
