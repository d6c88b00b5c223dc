"""Fit the constants of the default rule by CMA-ES, and print them for vif_saa/fusion/tuning.py.

    python training/fit_rule.py $VIF_SAA_DATA

It uses every other pair of VIFB and M3FD, a quarter of MFNet, TNO, one frame of each M3SVD clip and
the simulator. benchmarks/quality.py reports on the remaining pairs, with other seeds.
"""

import argparse
import json
import multiprocessing
from pathlib import Path

import cma
import cv2
import numpy as np

from vif_saa.evaluation.media import pair_folders
from vif_saa.fusion.dictionary import load_dictionary
from vif_saa.fusion.engine import Engine
from vif_saa.fusion.team import Team
from vif_saa.fusion.tuning import CONSTANTS, tuning
from vif_saa.metrics import score
from vif_saa.quality.intruders import SEEN, draw_targets, plant
from vif_saa.settings.fusion import FusionSettings
from vif_saa.simulation.encounter import LIGHTINGS, Encounter

# Set by eye or by what the tests ask: the loss knows nothing of them.
FIXED = {
    "cold_floor",
    "cold_gain",
    "point_floor",
    "dusk",
    "lift",
    "night",
    "day",
    "alike",
    "lift_reach",
    "night_vote",
    "softness",
}
NARROW = {"heat_gain", "detail_gain", "trial_gain", "point_gain", "peak_limit"}
Q_WANTED = 0.652  # on this half of VIFB, which scores about 0.03 under the whole
SETTINGS = FusionSettings()


class Scene:
    """A grey pair, decomposed once, to be fused under many tunings."""

    def __init__(self, visible, infrared):
        self.visible = np.ascontiguousarray(visible)
        self.visible.flags.writeable = False
        engine = Engine(visible.shape, load_dictionary(), Team(1))
        engine.fuse(visible, infrared, SETTINGS)
        self.rule, self.out = engine.rule("default"), np.empty_like(self.visible)

    def fuse(self, constants):
        self.rule.tuning = constants
        for index in range(2):
            self.rule.prepare(index, SETTINGS.lam)
        self.rule.fuse(self.visible, self.out, SETTINGS.lam, follows=False)
        return self.out


class Trial:
    """The upper part of a pair, without targets and with several sets of them."""

    def __init__(self, pair, rng):
        shape = pair[0].shape
        pair = [image[: shape[0] // 2 + 40] for image in pair]
        self.empty, self.sets = Scene(*pair), []
        for _ in range(4):
            targets = draw_targets(shape, max(6, shape[0] * shape[1] // 14000), rng)
            planted, labels = plant(pair, targets), np.zeros(pair[0].shape, int)
            for label, target in enumerate(targets, 1):
                labels[target.window][target.opacity >= 0.5 * target.opacity.max()] = label
            pixels = np.flatnonzero(labels)
            owners = np.unique(labels.ravel()[pixels], return_inverse=True)[1]
            seen = [means(b, a, pixels, owners)[0] for a, b in zip(pair, planted, strict=True)]
            self.sets.append((Scene(*planted), pixels, owners, np.maximum(*seen)))

    def retentions(self, constants):
        """Return each target's RMS and mean change; the mean is low if its polarity is mixed."""
        empty = self.empty.fuse(constants)
        found = [
            (means(scene.fuse(constants), empty, pixels, owners) / np.maximum(best, 1))[
                :, best >= SEEN
            ]
            for scene, pixels, owners, best in self.sets
        ]
        return np.hstack(found)


def means(after, before, pixels, owners):
    change = after.ravel()[pixels].astype(float) - before.ravel()[pixels]
    square, mean = (np.bincount(owners, x) / np.bincount(owners) for x in (change**2, change))
    return np.array([np.sqrt(square), np.abs(mean)])


def change(scene, constants, rows):
    return np.sqrt(np.mean((scene.fuse(constants)[rows] - scene.visible[rows].astype("f4")) ** 2))


def edges(image):
    return cv2.magnitude(cv2.Sobel(image, cv2.CV_32F, 1, 0), cv2.Sobel(image, cv2.CV_32F, 0, 1)) / 8


def stills(folder, every):
    files = list(pair_folders(folder / "vi", folder / "ir").pairs.values())[::every]
    return [[cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in pair] for pair in files]


def grey(image):
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--generations", type=int, default=80)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    vifb, mfnet = stills(args.data / "vifb", 2), stills(args.data / "mfnet", 4)
    watched = stills(args.data / "tno", 1) + mfnet[::8]
    for clip in sorted((args.data / "m3svd" / "vi").iterdir()):
        videos = (
            cv2.VideoCapture(str(clip.parents[1] / band / clip.name)) for band in ("vi", "ir")
        )
        watched.append([grey(video.read()[1]) for video in videos])
    flights = [Encounter(100, lighting, intruder=False).frame(1.0) for lighting in LIGHTINGS]
    watched += [[grey(frame.visible), frame.infrared] for frame in flights]
    rng = np.random.default_rng(100)
    pairs = vifb + mfnet[1::2] + stills(args.data / "m3fd", 2) + watched
    trials = [Trial(pair, rng) for pair in pairs]
    scored = [(Scene(*pair), pair) for pair in vifb]
    allowed = [(Scene(v, t), np.maximum(edges(v), 1.3 * edges(t)) + 2) for v, t in watched]

    skies = [
        Encounter(100 + i, ("day", "dusk")[i % 2], intruder=False).frame(8.0) for i in range(6)
    ]
    calm = [Scene(grey(f.visible)[:260], f.infrared[:260]) for f in skies]  # to be left alone
    doubled = [Scene(image, image) for image in vifb[2]]

    names = [name for name in CONSTANTS if name not in FIXED]
    start = np.array([CONSTANTS[name] for name in names])
    scales = np.array([0.3 if name in NARROW else 1.0 for name in names])

    def values(x):
        return dict(zip(names, (start * np.exp(scales * x)).tolist(), strict=True))

    def measure(x):
        k = tuning(**values(x))
        rms, mean = np.hstack([trial.retentions(k) for trial in trials])
        q_abf = [score(*pair, scene.fuse(k), names=["Q_ABF"])["Q_ABF"] for scene, pair in scored]
        invented = [np.maximum(edges(scene.fuse(k)) - limit, 0) for scene, limit in allowed]
        return {
            "kept": np.mean(rms >= 0.5),
            "weak": np.clip((0.68 - rms) / 0.3, 0, 1).mean(),
            "mixed": np.clip((0.6 - mean) / 0.4, 0, 1).mean(),
            "Q_ABF": np.mean(q_abf),
            "invented edges": np.mean([np.sqrt(np.mean(e * e)) for e in invented]),
            "calm": np.mean([change(scene, k, slice(230)) for scene in calm]),
            "doubled": np.mean([change(scene, k, slice(None)) for scene in doubled]),
        }

    global loss  # forked workers find it by name

    def loss(x):
        m = measure(x)
        fit = m["weak"] + 0.1 * m["mixed"] + 0.01 * m["invented edges"]
        fit += 1.0 * max(Q_WANTED - m["Q_ABF"], 0) - 0.2 * m["Q_ABF"]
        fit += 0.002 * m["calm"] + 0.01 * max(m["doubled"] - 1, 0)
        return fit + 1e-4 * np.sum(x * x)

    search = cma.CMAEvolutionStrategy(
        np.zeros(len(names)), 0.2, {"seed": 1, "verbose": -9, "popsize": 20}
    )
    pool = multiprocessing.get_context("fork").Pool()
    for generation in range(args.generations + 1):
        if generation % 10 == 0:
            print({name: round(float(v), 4) for name, v in measure(search.mean).items()})
            print(
                json.dumps({n: float(f"{v:.3g}") for n, v in values(search.mean).items()}),
                flush=True,
            )
        candidates = search.ask()
        search.tell(candidates, pool.map(loss, candidates))


if __name__ == "__main__":
    main()
