"""Small labelled data sets on disk, for tests."""

import cv2
import numpy as np

CAR, PERSON = 1, 2  # as in MFNet


def scene(seed, size=(32, 48)):
    """Return visible, thermal and labels: a red car and a green person on a blue ground."""
    rng = np.random.default_rng(seed)
    labels = np.zeros(size, np.uint8)
    labels[4:14, 4 + seed % 5 : 20] = CAR
    labels[16:30, 30 : 36 + seed % 5] = PERSON
    colours = np.uint8([[160, 40, 40], [40, 40, 160], [40, 160, 40]])
    visible = colours[labels] + rng.integers(0, 20, (*size, 1), np.uint8)
    return visible, labels * np.uint8(90) + rng.integers(20, 40, size, np.uint8), labels


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())
    return path


def write(root, names, folders=("vi", "ir", "labels"), endings=(".png",) * 3):
    """Write a scene for each name. With two folders there are no labels."""
    for seed, name in enumerate(names):
        for folder, ending, image in zip(folders, endings, scene(seed), strict=False):
            save(root / folder / (name + ending), image)
    return root
