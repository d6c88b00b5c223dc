"""What is really in the pictures: label images from a topic or a folder, and boxes from a CSV.

Both describe the output grid. Files name a frame by the number of its visible message, from 0.
"""

import csv
import re
from collections import defaultdict, deque
from pathlib import Path

import numpy as np

from vif_saa.cameras.decoding import decode
from vif_saa.cameras.timing import SECOND
from vif_saa.errors import InputError
from vif_saa.evaluation.bags.reader import Bag, Record
from vif_saa.evaluation.media import list_images, read_image
from vif_saa.evaluation.replay.flight import Step
from vif_saa.pipeline.frames import Throttle, stamp_of
from vif_saa.quality.monitor_matching import LABEL_SKEW
from vif_saa.settings.monitor import MonitorSettings

Boxes = dict[int, dict[str, np.ndarray]]  # by frame and class: (left, top, right, bottom) rows

_COLUMNS = ("frame", "class", "x", "y", "width", "height")
_LATE = SECOND  # a label may be recorded this long after its frame


class LabelFolder:
    """Label images whose names end in a frame number. Every one is scored."""

    def __init__(self, folder: Path) -> None:
        self._files: dict[int | None, Path] = {}
        for name, path in list_images(folder).items():
            numbers = re.findall(r"\d+", name)
            if not numbers or self._files.setdefault(int(numbers[-1]), path) != path:
                raise InputError(f"{path} has no frame number of its own; name it like 000120.png")

    def find(self, step: Step) -> np.ndarray | None:
        """Return the labels of a step, if it has any."""
        path = self._files.get(step.visible_frame)
        return _checked(read_image(path), str(path)) if path else None


class LabelTopic:
    """Labels stamped like the fused frames, scored at most at the monitor's rate."""

    def __init__(self, bag: Bag, topic: str, rate: float) -> None:
        self._topic, self._rate = topic, rate
        self._records = bag.read([topic])
        self._near: deque[Record] = deque(maxlen=128)
        self._scored: defaultdict[int, Throttle] = defaultdict(Throttle)

    def find(self, step: Step) -> np.ndarray | None:
        """Return the labels of a step, if it has any. Steps must come in order."""
        time, stamp = step.output.time, step.output.stamp
        while not self._near or self._near[-1].time < time + _LATE:
            if (record := next(self._records, None)) is None:
                break
            self._near.append(record)
        while self._near and self._near[0].time < time - _LATE:
            self._near.popleft()
        for record in self._near:
            if abs(stamp_of(record.message) - stamp) <= LABEL_SKEW * SECOND:
                due = self._scored[step.variant].due(stamp, self._rate)
                return _checked(decode(record.message, self._topic), self._topic) if due else None
        return None


def _checked(labels: np.ndarray, name: str) -> np.ndarray:
    if labels.ndim != 2 or labels.dtype != np.uint8:
        raise InputError(f"{name} is not 8-bit grey; give labels with one class id a pixel")
    return labels


def open_labels(
    bag: Bag, given: str | Path | None, settings: MonitorSettings
) -> LabelFolder | LabelTopic | None:
    """Return the labels named, or else those on the monitor's `labels_topic` if it was recorded."""
    if isinstance(given, Path):
        return LabelFolder(given)
    wanted = "/" + (given or settings.labels_topic).strip("/")
    found = [t.name for t in bag.topics.values() if t.count and ("/" + t.name).endswith(wanted)]
    found = [name for name in found if bag.topics[name].kind.endswith("Image")]
    if given and len(found) != 1:
        raise InputError(f"{given} is neither a folder nor one image topic of {bag.path}")
    return LabelTopic(bag, found[0], settings.rate) if len(found) == 1 else None


def read_boxes(path: Path) -> Boxes:
    """Read true boxes. A row with only a frame number says that nothing is in that frame."""
    boxes: dict[int, dict[str, list[list[float]]]] = {}
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    first = next((line for line in lines if line.strip()), "")
    delimiter = max(",;\t", key=first.count)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    filled = ([cell.strip() for cell in row] for row in rows if "".join(row).strip())
    names = [name.casefold() for name in next(filled, [])]
    if wrong := [column for column in _COLUMNS if names.count(column) != 1]:
        raise InputError(f"{path} needs one column {wrong[0]}; start it with {','.join(_COLUMNS)}")
    for row in filled:
        cells = dict(zip(names, row, strict=False))
        frame, name, *sides = (cells.get(column, "") for column in _COLUMNS)
        try:
            if not float(frame).is_integer() or float(frame) < 0 or any(row[len(names) :]):
                raise ValueError
            classes = boxes.setdefault(int(float(frame)), {})
            if name or any(sides):
                if delimiter == ";":  # goes with decimal commas
                    sides = [side.replace(",", ".") for side in sides]
                x, y, width, height = map(float, sides)
                if not (name and width > 0 and height > 0 and np.isfinite(x + y + width + height)):
                    raise ValueError
                classes.setdefault(name.casefold(), []).append([x, y, x + width, y + height])
        except ValueError:
            raise InputError(
                f"{path}, line {rows.line_num}: write a frame number from 0, a class, and a box"
                " in pixels with decimal points, as in 120,aircraft,310.5,88,14,6"
            ) from None
    if not any(boxes.values()):
        raise InputError(f"{path} has no boxes; add a row for each object")
    return {frame: {k: np.array(v) for k, v in own.items()} for frame, own in boxes.items()}
