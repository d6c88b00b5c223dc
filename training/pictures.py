"""The training pictures. No fused image and nothing of MFNet is among them.

The sources say different amounts about a pixel, so a label is a set of allowed classes, one bit
each: CamVid's road is ground, a hill is ground or vegetation, a bicycle is any kind of scenery.
"""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from vif_saa.simulation.encounter import Encounter
from vif_saa.simulation.world import CLASSES, LIGHTINGS

SKY, BUILDING, VEGETATION, GROUND, WATER, PERSON, VEHICLE, AIRCRAFT = (1 << i for i in range(8))
LAND = BUILDING | VEGETATION | GROUND
SCENERY = LAND | WATER | SKY
ANY = 255
FIRST_SIMULATOR_SEED = 1000  # smaller seeds stay unseen
FAINT = 8  # grey levels of contrast below which a target may pass for its background

_MEANINGS = {
    SKY: "sky sky-other clouds",
    BUILDING: "building building-other house skyscraper roof bridge wall-brick wall-concrete "
    "wall-other wall-panel wall-stone wall-tile wall-wood window-other",
    VEGETATION: "tree bush branch leaves plant-other flower",
    GROUND: "road pavement grass dirt gravel ground-other mud sand snow playingfield railroad "
    "platform",
    WATER: "water river sea water-other",
    PERSON: "person pedestrian bicyclist body face",
    VEHICLE: "car bus truck",
    AIRCRAFT: "airplane aeroplane",
    GROUND | VEGETATION: "hill mountain rock stone moss straw",
    LAND: "fence cage railing bench chair",
    SCENERY | VEHICLE: "train boat motorcycle",
    SCENERY | AIRCRAFT: "bird kite",
    SCENERY | PERSON: "backpack handbag umbrella tie clothes",
    ANY: "unlabelled void",
}
_ALLOWED = {name: bits for bits, names in _MEANINGS.items() for name in names.split()}


@dataclass
class Picture:
    image: np.ndarray  # BGR
    allowed: np.ndarray
    twin: np.ndarray | None = None  # the other camera's view of the same scene


@dataclass
class ClipFrame:
    clip: str
    image: np.ndarray
    allowed: np.ndarray  # before the targets are drawn in
    boxes: list[tuple[slice, slice]]


def class_names(folder: Path) -> dict[int, str]:
    with (folder / "classes.csv").open(encoding="utf-8") as file:
        return {int(row["id"]): row["name"] for row in csv.DictReader(file)}


def labelled(folder: Path, split: str = "") -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the images and label ids of a segmentation data set."""
    for path in sorted((folder / split / "images").glob("*.jpg")):
        label = folder / split / "labels" / f"{path.stem}.png"
        yield cv2.imread(str(path)), cv2.imread(str(label), cv2.IMREAD_UNCHANGED)


def photographs(folder: Path, split: str = "") -> list[Picture]:
    table = np.full(256, ANY, np.uint8)
    for index, name in class_names(folder).items():
        table[index] = _ALLOWED.get(name.split(" (")[0], SCENERY)
    return [Picture(image, table[ids]) for image, ids in labelled(folder, split)]


def video(path: Path, step: int) -> Iterator[tuple[int, np.ndarray]]:
    capture = cv2.VideoCapture(str(path))
    for index in range(int(capture.get(cv2.CAP_PROP_FRAME_COUNT))):
        if capture.grab() and index % step == 0:
            yield index, capture.retrieve()[1]


def clip_frames(data: Path, split: str, step: int) -> Iterator[ClipFrame]:
    """Yield frames of the aircraft clips. clips.csv has model-labelled bands of sky and land."""
    with Path(__file__).with_name("clips.csv").open(encoding="utf-8") as file:
        clips = [row for row in csv.DictReader(file) if row["split"] == split]
    for clip in clips:
        path = data / "aircraft" / f"{clip['clip']}.mp4"
        table = np.loadtxt(path.with_suffix(".csv"), delimiter=",", skiprows=1)
        for index, image in video(path, step):
            allowed = np.full(image.shape[:2], SCENERY, np.uint8)
            land = LAND | VEHICLE if clip["land"] == "built" else GROUND | VEGETATION
            allowed[: round(float(clip["sky_above"]) * len(image))] = SKY
            allowed[round(float(clip["land_below"]) * len(image)) :] = land
            boxes = [
                np.s_[max(y - 1, 0) : y - 1 + height, max(x - 1, 0) : x - 1 + width]
                for x, y, width, height in table[table[:, 0] == index, 1:].round().astype(int)
            ]
            if boxes := [box for box in boxes if image[box].size]:
                yield ClipFrame(clip["clip"], image, allowed, boxes)


def clips(data: Path) -> tuple[list[Picture], list[np.ndarray]]:
    """Return the training clips' frames, and their targets' silhouettes (0 to 1)."""
    pictures, silhouettes = [], []
    for frame in clip_frames(data, "train", 8):
        if "BIRD" in frame.clip:  # not every bird has a box
            frame.allowed[frame.allowed & SKY > 0] |= AIRCRAFT
        for box in frame.boxes:
            patch = frame.image[box].astype(np.float32)
            rim = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
            background = np.median(rim, axis=0)
            contrast = np.abs(patch - background).mean(axis=2)
            peak, clutter = contrast.max(), np.percentile(np.abs(rim - background), 80)
            frame.allowed[box] |= AIRCRAFT
            if peak > max(FAINT, 5 * clutter):
                _mark_target(frame.allowed[box], contrast > 0.3 * peak)
                silhouettes.append(np.clip(2 * contrast / peak - 0.4, 0, 1))
        pictures.append(Picture(frame.image, frame.allowed))
    return pictures, silhouettes


def simulated(seed: int) -> list[Picture]:
    """Return both cameras' pictures from one simulated encounter."""
    random = np.random.default_rng(seed)
    lighting = list(LIGHTINGS)[seed % len(LIGHTINGS)]
    encounter = Encounter(seed, lighting, turn_rate=random.uniform(-4, 4))
    pictures = []
    for progress in random.uniform(size=8) ** 0.6:
        frame = encounter.frame(progress * encounter.duration)
        target = frame.labels == CLASSES.index("aircraft")
        around = cv2.dilate(target.astype(np.uint8), np.ones((7, 7))) > target
        for image in frame.visible, cv2.cvtColor(frame.infrared, cv2.COLOR_GRAY2BGR):
            allowed = np.left_shift(1, frame.labels).astype(np.uint8)
            if target.any():
                contrast = np.abs(image[target] - np.median(image[around], axis=0)).mean()
                if contrast > FAINT:
                    _mark_target(allowed, target)
                else:
                    allowed[target] |= SKY
            pictures.append(Picture(image, allowed))
    return pictures


def pairs(data: Path) -> list[Picture]:
    """Return unlabelled visible and thermal pictures, each with the other as its twin."""
    found = []
    for name in "m3fd", "vifb":
        for path in sorted((data / name / "vi").iterdir()):
            found.append([cv2.imread(str(data / name / band / path.name)) for band in ("vi", "ir")])
    for path in sorted((data / "m3svd" / "vi").iterdir()):
        streams = (video(data / "m3svd" / band / path.name, 30) for band in ("vi", "ir"))
        found += [[image for _, image in both] for both in zip(*streams, strict=False)]
    return [
        Picture(image, np.full(image.shape[:2], ANY & ~AIRCRAFT, np.uint8), twin)
        for both in found
        for image, twin in (both, both[::-1])
    ]


def _mark_target(allowed: np.ndarray, mask: np.ndarray) -> None:
    """Grow the mask by a pixel, so that a speck survives the network's coarse grid."""
    allowed[cv2.dilate(mask.astype(np.uint8), np.ones((5, 5))) > 0] |= AIRCRAFT
    allowed[cv2.dilate(mask.astype(np.uint8), np.ones((3, 3))) > 0] = AIRCRAFT
