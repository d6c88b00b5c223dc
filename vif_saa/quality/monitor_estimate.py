"""An estimate of SEA's mIoU that needs no labels: the cameras' consensus stands in for them."""

from collections.abc import Sequence

import numpy as np

DOUBT = 1e-3  # added to each probability, so that no camera has a veto
MIN_AREA = 0.0005  # share of the picture below which a class counts as absent
# A class weighs as much as its share of the consensus, up to these.
PRIORITY_WEIGHT, OTHER_WEIGHT = 0.05, 0.001


def consensus(cameras: Sequence[np.ndarray]) -> np.ndarray:
    """Return the normalised geometric mean of (classes, rows, columns) probabilities.

    An unsure camera is nearly uniform, so the surer one decides.
    """
    mean = np.prod([camera + DOUBT for camera in cameras], axis=0) ** (1 / len(cameras))
    return mean / mean.sum(axis=0)


def estimate(view: np.ndarray, truth: np.ndarray, priority: np.ndarray) -> tuple[float, np.ndarray]:
    """Score a view's labels against the probabilities `truth`; `priority` marks classes.

    Return the weighted mean IoU, and each class's expected IoU, which is NaN where it is absent.
    """
    labels, count = view.argmax(axis=0).ravel(), len(view)
    truth = truth.reshape(count, -1)
    both = np.bincount(labels, truth[labels, np.arange(labels.size)], count) / labels.size
    own_area = np.bincount(labels, minlength=count) / labels.size
    iou = both / np.maximum(own_area + truth.mean(axis=1) - both, 1e-9)
    # The weights do not depend on the view, so it loses nothing by a class that only it finds.
    area = np.bincount(truth.argmax(axis=0), minlength=count) / labels.size
    weights = np.minimum(area, np.where(priority, PRIORITY_WEIGHT, OTHER_WEIGHT))
    present = np.maximum(area, own_area) > MIN_AREA
    return float(np.average(iou, weights=weights)), np.where(present, iou, np.nan)
