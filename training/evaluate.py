"""Score a segmenter on pictures that training never sees; prints the `scores` of its card.

python training/evaluate.py default $VIF_SAA_DATA
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pictures
import yaml

from vif_saa import Segmenter
from vif_saa.quality import sea
from vif_saa.simulation.encounter import Encounter

NOISE = np.random.default_rng(0)
LOOKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "colour": lambda image: image,
    "grey": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
    "dark": lambda image: (image / 5 + NOISE.normal(0, 2, image.shape)).clip(0).astype(np.uint8),
}
MARGIN = 8  # pixels round a box in which aircraft is no false alarm


def percent(value: float) -> float:
    return round(100 * float(value), 1)


def table(shared: sea.SharedClasses, confusion: np.ndarray) -> dict[str, float]:
    """IoU of each class that is truly there, after their mean."""
    there = confusion.sum(axis=1)[1:] > 0
    names, iou = np.array(shared.names)[there].tolist(), sea.class_iou(confusion)[there]
    return {"mIoU": percent(iou.mean()), **dict(zip(names, map(percent, iou), strict=True))}


def camvid(model: Segmenter, data: Path, look: str = "colour") -> dict[str, float]:
    folder = data / "segmentation" / "camvid"
    shared = sea.match_classes(pictures.class_names(folder), model.classes, model.synonyms)
    frames = pictures.labelled(folder, "val")
    counts = [shared.confusion(ids, model.predict(LOOKS[look](image))) for image, ids in frames]
    return table(shared, np.sum(counts, axis=0))


def clips(model: Segmenter, data: Path, prefix: str) -> dict[str, float]:
    """Sky IoU in the labelled bands, boxes with an aircraft pixel, and blobs near no box."""
    sky_hits = sky_union = false_blobs = frames = 0
    found = []
    for frame in pictures.clip_frames(data, "test", 10):
        if not frame.clip.startswith(prefix):
            continue
        labels = model.predict(frame.image)
        sky, aircraft = (labels == model.classes.index(name) for name in ("sky", "aircraft"))
        near = np.zeros(labels.shape, np.uint8)
        for box in frame.boxes:
            found.append(aircraft[box].any())
            near[box] = 1
        near = cv2.dilate(near, np.ones((2 * MARGIN + 1,) * 2)) > 0
        blobs, ids = cv2.connectedComponents(aircraft.astype(np.uint8))
        false_blobs += blobs - 1 - len(np.unique(ids[near & aircraft]))
        true_sky, scored = frame.allowed == pictures.SKY, frame.allowed != pictures.SCENERY
        sky_hits += (sky & true_sky & ~near).sum()
        sky_union += ((sky | true_sky) & scored & ~near).sum()
        frames += 1
    return {
        "sky IoU": percent(sky_hits / sky_union),
        "aircraft found": percent(np.mean(found)),
        "false aircraft a frame": round(false_blobs / frames, 2),
        "frames": frames,
    }


def simulator(model: Segmenter, band: str) -> dict[str, float]:
    shared = sea.match_classes(Encounter.classes, model.classes)
    encounters = [Encounter(*args) for args in enumerate(["day", "dusk", "night"] * 2)]
    frames = (encounter.frame(time) for encounter in encounters for time in (2, 5, 7, 9))
    counts = [shared.confusion(f.labels, model.predict(getattr(f, band))) for f in frames]
    return table(shared, np.sum(counts, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="default, judge, or an ONNX file with a card")
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    model = Segmenter.load(args.model, threads=args.threads)
    scores = {f"CamVid val, {look}": camvid(model, args.data, look) for look in LOOKS}
    for band, prefix in ("visible", "V_"), ("infrared", "IR_"):
        scores[f"unseen clips, {band}"] = clips(model, args.data, prefix)
        scores[f"unseen simulated flights, {band}"] = simulator(model, band)
    print(yaml.safe_dump({"scores": scores}, sort_keys=False, default_flow_style=None, width=200))


if __name__ == "__main__":
    main()
