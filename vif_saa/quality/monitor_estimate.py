"""An estimate of SEA's mIoU that needs no labels."""

from collections.abc import Mapping

import numpy as np

MIN_AREA = 0.001  # share of the picture below which a class counts as absent


def expected_overlaps(probabilities: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return each view's expected intersection and union with the truth, as (2, classes) shares."""
    views = np.stack(list(probabilities.values()))
    weights = views.max(axis=1, keepdims=True) ** 2
    consensus = (views * weights).sum(axis=0) / weights.sum(axis=0)
    overlaps = {}
    for view, own in probabilities.items():
        both = np.minimum(own, consensus).mean(axis=(1, 2))
        overlaps[view] = np.stack([both, (own + consensus).mean(axis=(1, 2)) - both])
    return overlaps


def class_estimates(overlap: np.ndarray) -> np.ndarray:
    """Return the estimated IoU of each class; NaN where it is absent."""
    both, either = overlap
    return np.where(either > MIN_AREA, both / np.maximum(either, MIN_AREA), np.nan)
