"""What `calibrate` works from: a few simultaneous pairs of a recording, or a table of points."""

import contextlib
import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vif_saa.cameras.decoding import decode
from vif_saa.cameras.lens import Size
from vif_saa.cameras.registration import CAMERAS, Registration
from vif_saa.errors import InputError
from vif_saa.evaluation.bags.reader import Bag
from vif_saa.evaluation.bags.topics import CameraTopics
from vif_saa.settings.files import MAX_BYTES

COLUMNS = ("visible_x", "visible_y", "infrared_x", "infrared_y")
_MAX_GAP = 100_000_000  # nanoseconds between the frames of a pair
_CLOCKS_DIFFER = 1_000_000_000


def _stamps(bag: Bag, topics: list[str]) -> list[np.ndarray]:
    """Return each camera's frame times: its stamps or, on unrelated clocks, the arrival times."""
    times: dict[str, list[tuple[int, int]]] = {topic: [] for topic in topics}
    for topic, arrival, message in bag.read(topics):
        stamp = message.header.stamp
        times[topic].append((stamp.sec * 10**9 + stamp.nanosec, arrival))
    if not all(times.values()):
        raise InputError(f"{bag.path} has no readable frame of one camera; give another bag")
    tables = [np.array(times[topic]) for topic in topics]
    lags = [np.median(table[:, 1] - table[:, 0]) for table in tables]
    usable = abs(lags[0] - lags[1]) < _CLOCKS_DIFFER and all(
        table[0, 0] and np.all(np.diff(table[:, 0]) >= 0) for table in tables
    )
    return [np.maximum.accumulate(table[:, 0 if usable else 1]) for table in tables]


def bag_pairs(
    bag: Bag, cameras: CameraTopics, count: int, registration: Registration
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the most nearly simultaneous pair of each of `count` stretches of a bag.

    The cameras' CameraInfo, where it was recorded, is passed to `registration`.
    """
    topics = [cameras.visible, cameras.infrared]
    visible, infrared = _stamps(bag, topics)
    partners = np.searchsorted(visible[:-1] + np.diff(visible) // 2, infrared)
    gaps = np.abs(visible[partners] - infrared)
    stretches = np.array_split(np.arange(len(infrared)), min(count, len(infrared)))
    chosen = [int(stretch[gaps[stretch].argmin()]) for stretch in stretches]
    wanted = [(int(partners[index]), index) for index in chosen if gaps[index] <= _MAX_GAP]
    if not wanted:
        raise InputError(f"the cameras in {bag.path} never ran at the same time; give another bag")

    infos = dict(zip((cameras.visible_info, cameras.infrared_info), CAMERAS, strict=True))
    kept: list[dict[int, Any]] = [dict.fromkeys(indices) for indices in zip(*wanted, strict=True)]
    seen = [0, 0]
    for topic, _, message in bag.read([*topics, *filter(None, infos)]):
        if topic in topics:
            camera = topics.index(topic)
            if seen[camera] in kept[camera]:
                kept[camera][seen[camera]] = message
            seen[camera] += 1
        elif cameras.visible_info != cameras.infrared_info:  # a shared topic describes neither
            registration.set_camera_info(infos[topic], message)
    faults = []
    for left, right in wanted:
        try:
            yield decode(kept[0][left], topics[0]), decode(kept[1][right], topics[1])
        except InputError as error:
            faults.append(error)
    if len(faults) == len(wanted):
        raise faults[0]


def _column(title: str) -> int | None:
    """Return the place in COLUMNS of a heading such as visible_x, "IR y" or x_thermal."""
    words = set(re.findall("[a-z]+", re.sub("([a-z])([XY])", r"\1 \2", title).lower()))
    visible = bool(words & {"visible", "vis", "vi", "rgb", "eo"})
    thermal = bool(words & {"infrared", "ir", "thermal", "lwir"})
    if visible == thermal or ("x" in words) == ("y" in words):
        return None
    return 2 * thermal + ("y" in words)


def _number(cell: str) -> float:
    with contextlib.suppress(ValueError):
        return float(cell.replace(",", "."))
    return math.nan


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the cells of each line that has any, with the line's number."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MB; give a few dozen point pairs")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        for number, line in enumerate(lines, 1):
            delimiter = next((mark for mark in "\t;|," if mark in line), " ")
            line = line.strip() if delimiter == " " else line
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if any(cell.strip() for cell in cells) and not line.startswith("sep="):
                yield number, [cell.strip() for cell in cells]
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None


def read_points(path: Path, visible: Size, infrared: Size) -> tuple[np.ndarray, list[str]]:
    """Return the rows of a CSV file in the order of COLUMNS, and the file and line of each."""
    order: list[int] = []
    points, names = [], []
    for number, cells in _rows(path):
        where = f"{path}, line {number}"
        comment = re.match(r"#+( |$)", cells[0])  # not a spreadsheet's #N/A
        columns = [_column(cell) for cell in cells]
        if all(columns.count(column) == 1 for column in range(4)):
            order = [columns.index(column) for column in range(4)]
            continue
        if comment or (not order and all(map(math.isnan, map(_number, cells)))):
            if not order and any(column is not None for column in columns):
                raise InputError(f"{where}: the headings are unclear; use {','.join(COLUMNS)}")
            continue  # a title or a comment
        if not order and len(list(filter(None, cells))) != 4:
            raise InputError(f"{where}: the columns are unclear; head them {','.join(COLUMNS)}")
        cells = (
            [(cells + [""] * max(order))[at] for at in order]
            if order
            else list(filter(None, cells))
        )
        for name, cell, side in zip(COLUMNS, cells, (*visible, *infrared), strict=True):
            if not -1 <= _number(cell) <= side:
                raise InputError(
                    f"{where}: {name} is {cell!r}; it must be a pixel from 0 to {side - 1}"
                )
        points.append([_number(cell) for cell in cells])
        names.append(where)
    return np.reshape(points, (-1, 4)), names
