"""Does the monitor's label-free estimate rank pictures as labelled SEA does?

    python benchmarks/monitor_ranking.py $VIF_SAA_DATA/mfnet [--cache FOLDER]

Every built-in method, and `default` spoilt in four ways at three strengths, is scored on the later
half of the day frames and of the night frames; the estimate was designed on the earlier halves.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import kendalltau
from tqdm import tqdm

from vif_saa.colour import luma
from vif_saa.evaluation.media import pair_folders, read_image
from vif_saa.evaluation.methods import BUILT_IN, new_stream
from vif_saa.quality import sea
from vif_saa.quality.monitor import Monitor
from vif_saa.quality.segmenter import Segmenter

SLOW = ("sr", "csr")
STRENGTHS = ((2, 10, 0.4, 8), (5, 30, 0.12, 24), (9, 80, 0.04, 48))  # blur, noise, gain, shift


def fused_by(method, name, visible, infrared, cache):
    if cache is None or method not in SLOW:
        return new_stream(method)(visible, infrared)
    path = cache / f"{method}_{name}.npy"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, new_stream(method)(visible, infrared))
    return np.load(path)


def conditions(methods, name, visible, infrared, cache):
    """Yield each condition's name, with the thermal and the fused picture that the monitor gets."""
    results = {method: fused_by(method, name, visible, infrared, cache) for method in methods}
    yield from ((method, infrared, fused) for method, fused in results.items())
    fused = results["default"]
    noise = np.random.default_rng(list(name.encode())).standard_normal(fused.shape, np.float32)
    for blur, sigma, gain, shift in STRENGTHS:
        yield f"blur {blur} px", infrared, cv2.GaussianBlur(fused, (0, 0), blur)
        yield f"noise {sigma}", infrared, cv2.add(fused, sigma * noise, dtype=cv2.CV_8U)
        yield f"darkened to {gain}", infrared, cv2.convertScaleAbs(fused, alpha=gain)
        shifted = np.pad(infrared, ((0, 0), (shift, 0)), mode="edge")[:, :-shift].copy()
        yield f"misaligned {shift} px", shifted, new_stream("default")(visible, shifted)


def frames(folder, part, step):
    pairs = pair_folders(folder / "vi", folder / "ir").pairs
    for light in "DN":
        names = [name for name in pairs if name.endswith(light)]
        half = names[: len(names) // 2] if part == "design" else names[len(names) // 2 :]
        for name in half[::step]:
            visible, infrared = map(read_image, pairs[name])
            yield name, visible, luma(infrared), read_image(folder / "labels" / f"{name}.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mfnet", type=Path)
    parser.add_argument("--part", choices=("report", "design"), default="report")
    parser.add_argument("--step", type=int, default=3, help="neighbouring frames are much alike")
    parser.add_argument("--model", default="default")
    parser.add_argument("--cache", type=Path, help="keep the results of sr and csr here")
    parser.add_argument("--quick", action="store_true", help="leave out sr and csr, which are slow")
    args = parser.parse_args()
    methods = [method for method in BUILT_IN if not (args.quick and method in SLOW)]
    cv2.setNumThreads(1)

    segmenter = Segmenter.load(args.model)
    monitor = Monitor(segmenter=segmenter)
    shared = sea.match_classes(
        {1: "car", 2: "person"}, segmenter.classes, segmenter.synonyms, sparse=True
    )
    confusions, proxies = defaultdict(int), defaultdict(list)
    chosen_frames = list(frames(args.mfnet, args.part, args.step))
    for name, visible, infrared, truth in tqdm(chosen_frames, disable=None):
        for condition, thermal, fused in conditions(methods, name, visible, infrared, args.cache):
            monitor.reset()
            report = monitor.assess(0.0, visible, thermal, fused)
            confusions[condition] += shared.confusion(truth, report.segmentation)
            proxies[condition].append((report.estimated_miou["fused"], report.q_abf, report.q_viff))

    table = {c: (sea.mean_iou(confusions[c]), *np.mean(proxies[c], axis=0)) for c in confusions}
    columns = ("labelled SEA", "estimate", "Q_ABF", "Q_VIFF")
    print(f"{'':18}", *(f"{column:>12}" for column in columns))
    for condition, row in sorted(table.items(), key=lambda item: -item[1][0]):
        print(f"{condition:18}", *(f"{value:12.3f}" for value in row))
    subsets = {
        "tau, all": list(table),
        "tau, no severest": list(table)[:-4],
        "tau, methods": methods,
    }
    for title, chosen in subsets.items():
        scores = np.array([table[condition] for condition in chosen]).T
        print(f"{title:18}", *(f"{kendalltau(scores[0], each)[0]:12.2f}" for each in scores))


if __name__ == "__main__":
    main()
