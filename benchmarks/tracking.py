"""Print the table of docs/integration.md: the example tracker on each camera and on fused frames.

The intruder is *held* from the first frame after which one confirmed track stays on it for a
second. A *false track* is a confirmed one that is off the intruder for most of its life.
"""

import argparse
import math
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2

import vif_saa
from vif_saa.simulation.encounter import Encounter

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
from intruder_tracks import Tracker
from small_targets import detect

VIEWS = ("visible", "thermal", "fused")
RATE = 15
SECONDS = 7  # of the 10 s encounter: the intruder grows from 1 pixel to about 30
MARGIN = 4  # pixels around the true box


def on_target(track, box):
    if box is None:
        return False
    x, y, width, height = box
    return -MARGIN <= track.x - x < width + MARGIN and -MARGIN <= track.y - y < height + MARGIN


def judge(history):
    """Return the time from which the intruder is held (infinite if never) and the false tracks."""
    held, false = math.inf, 0
    for frames in history.values():
        hits = [hit for _, hit in frames]
        false += sum(hits) < len(hits) / 2
        for start in range(len(frames) - RATE + 1):
            if all(hits[start : start + RATE]):
                held = min(held, frames[start][0])
                break
    return held, false


def fly(lighting, seed, method):
    cv2.setNumThreads(1)
    encounter, fuser = Encounter(seed, lighting), vif_saa.Fuser(method=method, threads=1)
    trackers = [(Tracker(), defaultdict(list)) for _ in VIEWS]
    for index in range(SECONDS * RATE):
        frame = encounter.frame(index / RATE)
        images = (frame.visible, frame.infrared, fuser.fuse(frame.visible, frame.infrared))
        for image, (tracker, history) in zip(images, trackers, strict=True):
            grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
            for track in tracker.update(frame.time, detect(grey)):
                history[track.id].append((frame.time, on_target(track, frame.box)))
    return [judge(history) for _, history in trackers]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(6))
    parser.add_argument("--method", default="default")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    cases = [
        (light, seed, args.method) for light in ("day", "dusk", "night") for seed in args.seeds
    ]
    with ProcessPoolExecutor(args.jobs) as pool:
        results = list(pool.map(fly, *zip(*cases, strict=True)))

    print(
        "| Light | Seed | Held from, s: visible | thermal | fused | False tracks: v / t / fused |"
    )
    print("|---|---|---|---|---|---|")
    as_early = no_more_false = 0
    for (lighting, seed, _), result in zip(cases, results, strict=True):
        times = " | ".join("never" if held == math.inf else f"{held:.2f}" for held, _ in result)
        print(f"| {lighting} | {seed} | {times} | {' / '.join(str(f) for _, f in result)} |")
        better, fused = min(result[:2]), result[2]
        as_early += fused[0] <= better[0]
        no_more_false += fused[1] <= better[1]
    views = list(zip(*results, strict=True))
    means = " | ".join(f"{sum(min(h, SECONDS) for h, _ in v) / len(v):.2f}" for v in views)
    totals = " / ".join(str(sum(false for _, false in view)) for view in views)
    print(f"| Mean (never counts {SECONDS} s) and total | | {means} | {totals} |")
    print(
        f"\nAgainst the better camera of each encounter, fused is as early in {as_early} of"
        f" {len(cases)} and has no more false tracks in {no_more_false}."
    )


if __name__ == "__main__":
    main()
