"""How often, and how soon, does the monitor name a fault that is injected into a real clip?

    python benchmarks/monitor_faults.py $VIF_SAA_DATA/m3svd

Trials use the second half of each clip; the thresholds were set on the first. Each draws its own
start, phase and strength. Times are those of the clip, so they do not depend on the machine.
"""

import argparse
import itertools
from pathlib import Path

import cv2
import numpy as np

from vif_saa.colour import luma
from vif_saa.evaluation.methods import new_stream
from vif_saa.evaluation.video import VideoReader, paired_frames
from vif_saa.quality.monitor import Monitor

CLIPS = {"stairs": "0111_1716", "lake": "0113_1714", "smoke": "0117_1605"}
PERIOD, DEADLINE = 0.5, 2.0  # seconds
STRIDE, STEP = 3, 5  # every third frame of 30 a second is kept, so five of those make a period


def shift(visible, infrared, draw):
    angle = 2 * np.pi * draw[0]
    move = np.array([[1, 0, 8 * np.cos(angle)], [0, 1, 8 * np.sin(angle)]])
    size = infrared.shape[::-1]
    return visible, cv2.warpAffine(infrared, move, size, borderMode=cv2.BORDER_REPLICATE)


def defocused(image, draw):
    """Blur by a disc of radius 5 to 10 pixels, as a lens does."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * int(5 + 6 * draw[0]) + 1,) * 2)
    return cv2.filter2D(image, -1, disc / disc.sum())


def dimmed(image, draw, floor=0.0):
    noise = np.random.default_rng(0).normal(floor, 2, image.shape)
    return np.clip(image * 0.04 * draw[0] + noise, 0, 255).astype(np.uint8)


def glare(visible, infrared, draw):
    """Add a sun that burns out a disc a third to a half of the width across, with a wide veil."""
    height, width = infrared.shape
    x, y = np.meshgrid(np.arange(width), np.arange(height))
    distance = np.hypot(x - width * (0.25 + 0.5 * draw[0]), y - height * (0.2 + 0.4 * draw[1]))
    radius = width * (1 / 6 + draw[2] / 12)
    sun = 510 / (1 + (distance / radius) ** 2)
    return np.clip(visible + sun[..., None], 0, 255).astype(np.uint8), infrared


FAULTS = {  # what is injected: the fault that must be named, and how
    "8-pixel shift": ("misaligned", shift),
    "visible defocus": ("visible_defocused", lambda v, t, draw: (defocused(v, draw), t)),
    "thermal defocus": ("infrared_defocused", lambda v, t, draw: (v, defocused(t, draw))),
    "visible blackout": ("visible_dark", lambda v, t, draw: (dimmed(v, draw), t)),
    "thermal blackout": ("infrared_flat", lambda v, t, draw: (v, dimmed(t, draw, 100))),
    "glare": ("visible_blinded", glare),
    "thermal dropped": ("infrared_dropped", lambda v, t, draw: (v, t)),
}


def read(folder, name):
    readers = (VideoReader(folder / band / f"{name}.mp4") for band in ("vi", "ir"))
    pairs = itertools.islice(paired_frames(*readers), 0, None, STRIDE)
    return [(visible, luma(infrared)) for visible, infrared in pairs]


def trial(monitor, clip, fault, random):
    """Return the seconds from the fault's start to its report, or infinity."""
    expected, inject = FAULTS[fault]
    fuse = new_stream("default")
    samples = itertools.islice(itertools.cycle(clip), random.integers(len(clip)), None, STEP)
    draw, phase = random.random(3), PERIOD * random.random()
    monitor.reset()
    for time in np.arange(phase - PERIOD, DEADLINE, PERIOD):
        pair = inject(*next(samples), draw) if time >= 0 else next(samples)
        fused = pair[0] if fault == "thermal dropped" and time >= 0 else fuse(*pair)
        if expected in monitor.assess(time, *pair, fused).faults:
            return time
    return np.inf


def untouched(monitor, clip):
    """Return the reports on a whole clip, sampled at each of the possible phases."""
    reports = []
    for phase in range(STEP):
        fuse = new_stream("default")
        monitor.reset()
        for index, pair in enumerate(clip[phase::STEP]):
            reports.append(monitor.assess(index * PERIOD, *pair, fuse(*pair)))
    return reports


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("m3svd", type=Path)
    parser.add_argument("--trials", type=int, default=7, help="for each clip and fault")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    monitor, random = Monitor(), np.random.default_rng(0)

    delays = {fault: [] for fault in FAULTS}
    for title, name in CLIPS.items():
        clip = read(args.m3svd, name)
        reports = untouched(monitor, clip)
        raised = [report.faults for report in reports if report.faults]
        print(f"{title}, untouched: {len(raised)} of {len(reports)} warn", *set(raised), flush=True)
        for fault, _ in itertools.product(FAULTS, range(args.trials)):
            delays[fault].append(trial(monitor, clip[len(clip) // 2 :], fault, random))
    delays["all"] = list(itertools.chain(*delays.values()))
    for fault, times in delays.items():
        named = [time for time in times if time <= DEADLINE]
        print(f"{fault:17} {len(named):3} of {len(times):3}, within {max(named, default=0):.2f} s")


if __name__ == "__main__":
    main()
