"""SEA's mIoU: one confusion matrix over a data set, on the classes a segmenter shares with it.

    shared = match_classes({1: "car", 2: "person"}, model.classes, model.synonyms, sparse=True)
    confusion = sum(shared.confusion(label, model.predict(image)) for image, label in frames)
    mean_iou(confusion), dict(zip(shared.names, class_iou(confusion)))

Liu et al., "Rethinking the Evaluation of Visible and Infrared Image Fusion".
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from vif_saa.errors import InputError

Names = Mapping[int, str] | Sequence[str]  # a sequence counts from 0
VOID = 255  # a true label that is never scored


@dataclass(frozen=True, eq=False)
class SharedClasses:
    """The scored classes, and the tables that take both kinds of id to them.

    In a confusion matrix, rows are true and columns predicted; index 0 is everything else, and
    index i + 1 is `names[i]`.
    """

    names: tuple[str, ...]
    true_index: np.ndarray  # by label id; len(names) + 1 where the pixel is ignored
    predicted_index: np.ndarray

    def confusion(
        self, truth: np.ndarray, predicted: np.ndarray, *, drop_unscored: bool = False
    ) -> np.ndarray:
        """Count one frame's pixels; add the frames' matrices for a data set.

        Predicting a class that is not scored is a miss. With `drop_unscored` such pixels do not
        count at all, as in SEA's scripts; that hides every miss on sparse labels.
        """
        truth, predicted = _ids("labels", truth), _ids("predictions", predicted)
        if predicted.shape != truth.shape:
            nearest = cv2.INTER_NEAREST_EXACT
            predicted = np.asarray(cv2.resize(predicted, truth.shape[::-1], interpolation=nearest))
        side = len(self.names) + 1
        cells = self.true_index.take(truth) * side + self.predicted_index.take(predicted)
        counts = np.bincount(cells.ravel(), minlength=side * (side + 1))
        counts = counts[: side * side].reshape(side, side)
        if drop_unscored:
            counts[:, 0] = 0
        return counts


def match_classes(
    true_names: Names,
    predicted_names: Names,
    synonyms: Mapping[str, Sequence[str]] | None = None,
    *,
    sparse: bool = False,
) -> SharedClasses:
    """Pair a data set's classes with a segmenter's, by name or else by the segmenter's synonyms.

    Classes that one side does not tell apart are scored as one: car, bus and truck against
    `vehicle` count as `vehicle`. Other true labels are ignored. With `sparse`, for labels that
    mark only a few objects, they are background instead, so that false alarms count.
    """
    truth, predicted = _by_id(true_names), _by_id(predicted_names)
    known_as = {name: set(map(_plain, others)) for name, others in (synonyms or {}).items()}
    groups: list[tuple[set[int], set[int]]] = []  # true ids, predicted ids
    for true_id, name in truth.items():
        plain = _plain(name)
        matches = {i for i, other in predicted.items() if _plain(other) == plain} or {
            i for i, other in predicted.items() if plain in known_as.get(other, ())
        }
        if matches and plain not in ("background", "unlabelled", "unlabeled", "void"):
            joined = [group for group in groups if group[1] & matches]
            groups = [group for group in groups if not group[1] & matches]
            true_ids = {true_id}.union(*(group[0] for group in joined))
            groups.append((true_ids, matches.union(*(group[1] for group in joined))))
    if not groups:
        raise InputError(
            f"the segmenter knows none of the classes {', '.join(truth.values())}; "
            "add them to the synonyms in its card"
        )
    groups.sort(key=lambda group: min(group[1]))

    ignored = len(groups) + 1
    true_index = np.full(256, 0 if sparse else ignored, np.int32)
    true_index[VOID] = ignored
    predicted_index = np.zeros(256, np.int32)
    names = []
    for index, (true_ids, predicted_ids) in enumerate(groups, 1):
        true_index[list(true_ids)] = index
        predicted_index[list(predicted_ids)] = index
        if len(predicted_ids) == 1:
            names.append(predicted[min(predicted_ids)])
        else:
            names.append(" + ".join(truth[i] for i in sorted(true_ids)))
    return SharedClasses(tuple(names), true_index, predicted_index)


def class_iou(confusion: np.ndarray) -> np.ndarray:
    """Return each scored class's IoU, 0 to 1, or NaN for an empty union. Takes stacks too."""
    hits = np.diagonal(confusion, axis1=-2, axis2=-1)
    union = confusion.sum(axis=-1) + confusion.sum(axis=-2) - hits
    return np.divide(hits, union, out=np.full(union.shape, np.nan), where=union > 0)[..., 1:]


def mean_iou(confusion: np.ndarray) -> float:
    """Return the mean IoU, 0 to 1, of the classes that occur; NaN if none does."""
    iou = class_iou(confusion)
    return float("nan") if np.isnan(iou).all() else float(np.nanmean(iou))


def _plain(name: str) -> str:
    return "".join(letter for letter in name.casefold() if letter.isalnum())


def _by_id(names: Names) -> dict[int, str]:
    return dict(names) if isinstance(names, Mapping) else dict(enumerate(names))


def _ids(what: str, labels: np.ndarray) -> np.ndarray:
    whole = labels.ndim == 2 and labels.size > 0 and labels.dtype.kind in "biu"
    if not whole or labels.min() < 0 or labels.max() > VOID:
        raise InputError(
            f"the {what} are {labels.dtype} {labels.shape}; give one channel of ids from 0 to 255"
        )
    return labels.astype(np.uint8, copy=False)
