"""An estimate of SEA's mIoU that needs no labels: the cameras' consensus stands in for them."""

from collections.abc import Sequence

import numpy as np

DOUBT = 1e-3  # added to each probability, so that no camera has a veto
MIN_AREA = 0.0005  # share of the picture below which a class counts as absent
# A class weighs as much as the share of the picture that it covers, up to these.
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
    either = np.bincount(labels, minlength=count) / labels.size + truth.mean(axis=1) - both
    iou = both / np.maximum(either, 1e-9)
    weights = np.minimum(either, np.where(priority, PRIORITY_WEIGHT, OTHER_WEIGHT))
    seen = np.bincount(truth.argmax(axis=0), minlength=count) + np.bincount(labels, minlength=count)
    present = seen > MIN_AREA * labels.size
    return float(np.average(iou, weights=weights * present)), np.where(present, iou, np.nan)
