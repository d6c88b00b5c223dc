"""Rank correlation and bootstrap intervals."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import stats

from vif_saa.quality.sea import class_iou

RESAMPLES = 1000
MIN_VIDEOS = 5


def kendall_tau(metric: Sequence[float], sea: Sequence[float], higher_is_better: bool) -> float:
    """Return tau-b over methods; positive means that the metric prefers what SEA prefers."""
    if len(sea) < 3:
        return float("nan")
    tied = np.round([metric, sea], 9)  # the two cameras tie in several metrics, but for rounding
    return float(stats.kendalltau(*tied)[0]) * (1 if higher_is_better else -1)


def mean_of_present(values: np.ndarray) -> np.ndarray:
    """Return the mean along the last axis of what is not NaN."""
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(present, values, 0).sum(axis=-1) / present.sum(axis=-1)


def gain_intervals(method: np.ndarray, visible: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Return (gain, low, high) in IoU for each class, and last for their mean.

    `method` and `visible` are the confusion matrices of the frames `names`. The 95% intervals come
    from drawing frames with replacement, the same for both. Frames of one video are not
    independent, so whole videos are drawn where there are enough.
    """
    videos, group = np.unique([name.rpartition("/")[0] for name in names], return_inverse=True)
    group = group if len(videos) >= MIN_VIDEOS else np.arange(len(names))
    count = int(group.max()) + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    weights = np.vstack([np.ones(count), draws])[:, group]
    ours, theirs = (class_iou(np.tensordot(weights, frames, 1)) for frames in (method, visible))
    gains = np.column_stack([ours - theirs, mean_of_present(ours) - mean_of_present(theirs)])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a class that never occurs
        return np.vstack([gains[0], np.nanpercentile(gains[1:], (2.5, 97.5), axis=0)]).T
