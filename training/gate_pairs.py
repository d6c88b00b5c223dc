"""The pairs that the gate is trained on, and varied crops of them."""

from pathlib import Path

import cv2
import numpy as np

from vif_saa.colour import luma
from vif_saa.evaluation.public_data import clip_frames, stills
from vif_saa.fusion.survey import Lift, night_lift
from vif_saa.simulation.encounter import Encounter

SIDE = 160
# The share of each source. "twice" is one picture as both cameras.
SOURCES = {
    "vifb": 0.3,
    "mfnet": 0.23,
    "outdoors": 0.18,
    "flights": 0.14,
    "twice": 0.03,
    "sky": 0.12,
}
SKY = list(SOURCES).index("sky")


def _clear_sky(rng: np.random.Generator) -> list[np.ndarray]:
    """Return a pair of any brightness that is flat, or shaded from top to bottom."""
    levels = rng.uniform((-15, 0), (rng.choice((60, 275, 275)), 200))
    slopes = rng.normal(0, 0.12, 2) * rng.integers(2)
    columns = (levels + np.outer(np.arange(SIDE) - SIDE / 2, slopes)).clip(0, 255).T
    return [np.repeat(np.uint8(column)[:, None], SIDE, 1) for column in columns]


def read_pairs(data: Path) -> list[list]:
    """Return grey pairs for each of `SOURCES`. benchmarks/quality.py takes the other stills."""
    vifb, mfnet, m3fd, tno = (stills(data / name) for name in ("vifb", "mfnet", "m3fd", "tno"))
    smaller = [[cv2.resize(i, (666, 500), interpolation=cv2.INTER_AREA) for i in p] for p in m3fd]
    outdoors = m3fd[::2] + smaller[::2] + clip_frames(data / "m3svd", range(0, 21, 20))
    frames = (
        Encounter(seed, ("day", "dusk", "night")[seed % 3], intruder=False).frame(seed % 8)
        for seed in range(100, 196)
    )
    flights = [(frame.visible, frame.infrared) for frame in frames]
    twice = [[luma(image)] * 2 for pair in vifb[::2] + outdoors for image in pair]
    skies = [_clear_sky(np.random.default_rng(seed)) for seed in range(600)]
    sources = vifb[::2], mfnet[0::4] + mfnet[1::4], outdoors + tno, flights, twice, skies
    return [[[luma(image) for image in pair] for pair in source] for source in sources]


def crop(pair: list, rng: np.random.Generator) -> tuple[list[np.ndarray], Lift]:
    """Return a square of the pair, often at another scale and tone, and the whole pair's lift."""
    tones, side = [np.arange(256.0)] * 2, SIDE
    if rng.random() < 0.5 and pair[0] is not pair[1]:
        side, mean = int(SIDE * np.exp(rng.uniform(-0.25, 0.4))), pair[1][::16, ::16].mean()
        gamma, gain, stretch = np.exp(rng.uniform((-0.4, -0.3, -0.4), (0.4, 0.25, 0.5)))
        tones[0] = 255 * (tones[0] / 255) ** gamma * gain
        tones[1] = (tones[1] - mean) * stretch + mean + rng.uniform(-30, 30)
        if rng.random() < 0.12:  # smoke, glare or darkness
            tones[0] = (tones[0] - 128) * rng.uniform(0, 0.2) + rng.uniform(0, 270)
    tones = [tone.clip(0, 255).astype(np.float32) for tone in tones]
    small = [tone[image[::4, ::4]] for image, tone in zip(pair, tones, strict=True)]
    lift = night_lift(*small, cv2.morphologyEx(small[1], cv2.MORPH_OPEN, np.ones((13, 13))))
    height, width = pair[0].shape
    side = min(side, height, width)
    y = rng.integers(max((height if rng.random() < 0.6 else height // 2) - side, 0) + 1)
    x, flip, turns = rng.integers(width - side + 1), rng.choice((1, -1)), rng.integers(20)
    method = cv2.INTER_AREA if side > SIDE else cv2.INTER_CUBIC
    crops = (cv2.LUT(i[y : y + side, x : x + side], t) for i, t in zip(pair, tones, strict=True))
    crops = (cv2.resize(crop, (SIDE, SIDE), interpolation=method)[:, ::flip] for crop in crops)
    return [np.ascontiguousarray(np.rot90(crop, turns * (turns < 4))) for crop in crops], lift
