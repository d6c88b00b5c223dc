"""An ONNX object detector of DETR's or YOLO's form, and its average precision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from vif_saa.errors import InputError
from vif_saa.quality.model_card import ModelCard, checked_image, resized
from vif_saa.quality.model_store import find_card
from vif_saa.quality.onnx_session import OnnxSession

# The classes of detector AP50, each with the names that count as it in labels and detections.
SCORED = {"person": ("person", "pedestrian"), "car": ("car", "bus", "truck", "vehicle")}
MIN_AREA = 40  # pixels of the smallest true object
MIN_SCORE = 0.001
_NMS_IOU = 0.6
_MAX_CANDIDATES = 3000
_YOLO_STRIDE = 32
_YOLO_PADDING = (114, 114, 114)


@dataclass(frozen=True, eq=False)
class Detections:
    """Boxes as (left, top, right, bottom) in the image's pixels, with scores and class names."""

    boxes: np.ndarray
    scores: np.ndarray
    names: tuple[str, ...]

    def of(self, names: Sequence[str]) -> "Detections":
        """Return the detections that have one of the lower-case `names`."""
        keep = [i for i, name in enumerate(self.names) if name.casefold() in names]
        return Detections(self.boxes[keep], self.scores[keep], tuple(self.names[i] for i in keep))


class Detector:
    """Finds objects in BGR or grey uint8 images. Make one with `load`.

    The outputs tell the form. DETR has `logits` and `pred_boxes`. YOLO has (1, 4 + classes, n)
    as in v8, (1, n, 5 + classes) as in v5, or (1, n, 6) with suppression built in.
    """

    def __init__(self, card: ModelCard, session: OnnxSession) -> None:
        self.card = card
        self.classes = card.classes
        self._session = session
        self._input, shape = next(iter(session.inputs.items()))
        self._size = card.size_for(shape)
        self._is_detr = {"logits", "pred_boxes"} <= session.outputs.keys()

    @classmethod
    def load(cls, name: str | Path, *, threads: int = 1, provider: str = "auto") -> "Detector":
        """Load an ONNX file with a card beside it, a card, a folder or `hf:owner/name`."""
        card = find_card(name)
        return cls(card, OnnxSession(card.model, threads=threads, provider=provider))

    def detect(self, image: np.ndarray) -> Detections:
        """Return everything that scores MIN_SCORE or more, the best first."""
        image = checked_image(image)
        boxes, scores, ids = self._detr(image) if self._is_detr else self._yolo(image)
        order = [i for i in np.argsort(-scores, kind="stable") if scores[i] >= MIN_SCORE]
        boxes = boxes[order].clip(0, image.shape[1::-1] * 2)
        return Detections(boxes, scores[order], tuple(self.classes[i] for i in ids[order]))

    def _detr(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        feeds = {self._input: self.card.tensor(resized(image, self._size))}
        if mask_shape := self._session.inputs.get("pixel_mask"):
            sides = zip(mask_shape[1:], feeds[self._input].shape[2:], strict=True)
            feeds["pixel_mask"] = np.ones([1, *(a if isinstance(a, int) else b for a, b in sides)])
        found = self._session.run(feeds)
        logits = found["logits"][0].astype(np.float32)
        if logits.shape[1] != len(self.classes) + 1:
            raise self._mismatch(logits.shape)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances = odds[:, :-1] / odds.sum(axis=1, keepdims=True)  # the last is "no object"
        boxes = _corners(found["pred_boxes"][0]) * (image.shape[1::-1] * 2)
        return boxes, chances.max(axis=1), chances.argmax(axis=1)

    def _yolo(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        own = np.array(image.shape[1::-1])
        size = np.array(self._size or -(-own // _YOLO_STRIDE) * _YOLO_STRIDE)
        scale = (size / own).min() if self._size else 1.0
        width, height = np.rint(own * scale).clip(1).astype(int).tolist()
        spare_x, spare_y = (size - (width, height)).tolist()
        left, top = spare_x // 2, spare_y // 2
        borders = top, spare_y - top, left, spare_x - left
        scaled = resized(image, (width, height))
        padded = cv2.copyMakeBorder(scaled, *borders, cv2.BORDER_CONSTANT, value=_YOLO_PADDING)
        found = self._session.run({self._input: self.card.tensor(padded)})
        boxes, scores, ids = self._yolo_rows(next(iter(found.values())).astype(np.float32))
        return (boxes - (left, top, left, top)) / scale, scores, ids

    def _yolo_rows(self, output: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        count = len(self.classes)
        if output.ndim != 3:
            raise self._mismatch(output.shape)
        rows = output[0]
        if rows.shape[1] == 6 and np.isin(rows[:, 5], range(count)).all() and len(rows) <= 1000:
            return rows[:, :4], rows[:, 4], rows[:, 5].astype(int)
        if len(rows) == 4 + count:
            rows = rows.T
        if rows.shape[1] not in (4 + count, 5 + count):
            raise self._mismatch(output.shape)
        chances = rows[:, -count:] * (rows[:, 4:5] if rows.shape[1] == 5 + count else 1)
        boxes, scores, ids = _corners(rows[:, :4]), chances.max(axis=1), chances.argmax(axis=1)
        waiting = np.argsort(-scores, kind="stable")[:_MAX_CANDIDATES]
        waiting = waiting[scores[waiting] >= MIN_SCORE]
        keep = []
        while waiting.size:
            best, waiting = waiting[0], waiting[1:]
            keep.append(best)
            overlaps = box_iou(boxes[best], boxes[waiting]) > _NMS_IOU
            waiting = waiting[~overlaps | (ids[waiting] != ids[best])]
        return boxes[keep], scores[keep], ids[keep]

    def _mismatch(self, shape: tuple[int, ...]) -> InputError:
        return InputError(
            f"{self.card.model} gives {shape}, which is neither DETR's nor YOLO's layout for "
            f"{len(self.classes)} classes; correct classes in its card"
        )


def true_boxes(labels: np.ndarray, names: Mapping[int, str]) -> dict[str, np.ndarray]:
    """Return, for each SCORED class that `names` has, the boxes of its connected components."""
    boxes = {}
    for scored, members in SCORED.items():
        ids = [i for i, name in names.items() if name.casefold() in members]
        if ids:
            stats = cv2.connectedComponentsWithStats(np.isin(labels, ids).astype(np.uint8))[2][1:]
            stats = stats[stats[:, cv2.CC_STAT_AREA] >= MIN_AREA].astype(float)
            boxes[scored] = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
    return boxes


def match(found: Detections, truth: Mapping[str, np.ndarray]) -> dict[str, dict]:
    """Compare one frame's detections with its `true_boxes`. The result can be stored as JSON.

    In order of score, a detection takes the free true box that it overlaps most, at IoU >= 0.5.
    """
    matches = {}
    for scored, boxes in truth.items():
        own = found.of(SCORED[scored])
        order = np.argsort(-own.scores, kind="stable")
        free = np.ones(len(boxes), bool)
        hits = []
        for box in own.boxes[order]:
            overlap = box_iou(box, boxes) * free
            hits.append(bool(overlap.max(initial=0) >= 0.5))
            if hits[-1]:
                free[overlap.argmax()] = False
        matches[scored] = {"scores": own.scores[order].tolist(), "hits": hits, "true": len(boxes)}
    return matches


def ap50(frames: Sequence[Mapping[str, dict]]) -> dict[str, float]:
    """Return the AP, 0 to 1, of each class that has a true box in the `match`ed frames.

    It is the area under the envelope of the precision-recall curve, as in PASCAL VOC since 2010.
    Detector AP50 is the mean of the values.
    """
    result = {}
    for scored in SCORED:
        own = [frame[scored] for frame in frames if scored in frame]
        if true := sum(frame["true"] for frame in own):
            scores = np.array([score for frame in own for score in frame["scores"]])
            hits = np.array([hit for frame in own for hit in frame["hits"]], bool)
            hits = hits[np.argsort(-scores, kind="stable")]
            precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
            envelope = np.maximum.accumulate(precision[::-1])[::-1]
            result[scored] = float(envelope[hits].sum() / true)
    return result


def box_iou(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the IoU of one (left, top, right, bottom) box with each of `others`."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(0).prod(axis=1)
    union = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1) - shared
    return shared / np.maximum(union, 1e-9)


def _corners(centred: np.ndarray) -> np.ndarray:
    centre, half = centred[:, :2], centred[:, 2:] / 2
    return np.hstack([centre - half, centre + half]).astype(np.float32)
