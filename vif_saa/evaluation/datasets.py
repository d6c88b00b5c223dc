"""Find the pairs and labels of a data set: FMB, MVSeg, MFNet, MSRS, or plain paired folders."""

import contextlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from vif_saa.cameras.decoding import decode_file
from vif_saa.cameras.gain import ThermalGain
from vif_saa.cameras.headers import check_header
from vif_saa.errors import InputError
from vif_saa.evaluation import datasets_classes
from vif_saa.evaluation.datasets_classes import CLASSES_FILE, PUBLISHED, Classes
from vif_saa.evaluation.media import pair_folders, read_image
from vif_saa.limits import check_size

VISIBLE = ("visible", "vi", "vis", "rgb")
INFRARED = ("infrared", "ir", "thermal", "inf", "lwir")
LABELS = ("label", "labels", "segmentation_labels")
SPLITS = ("test", "val", "train")
_DAY_OR_NIGHT = re.compile(r"\d{5}([DN])", re.IGNORECASE)


@dataclass(frozen=True)
class Sample:
    """One pair. In MFNet's own layout, `visible` and `infrared` are one four-channel file."""

    name: str
    visible: Path
    infrared: Path
    label: Path | None = None

    @property
    def lighting(self) -> str:
        """Return `day` or `night` where the name says so, as MFNet's do, and else nothing."""
        match = _DAY_OR_NIGHT.fullmatch(self.visible.stem)
        return {"D": "day", "N": "night"}[match[1].upper()] if match else ""

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the visible and the thermal image, both uint8."""
        if self.visible != self.infrared:
            return read_pair(self.visible, self.infrared)
        data = self.visible.read_bytes()
        check_header(str(self.visible), data)
        image = decode_file(data, cv2.IMREAD_UNCHANGED, str(self.visible))
        if image.shape[2:] != (4,) or image.dtype != np.uint8:
            raise InputError(f"{self.visible} has no thermal fourth channel; use vi/ and ir/")
        return image[..., :3].copy(), image[..., 3].copy()


def read_pair(visible_file: Path, infrared_file: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return two registered files as uint8; raw thermal data gets the automatic gain."""
    visible = read_beside(visible_file)
    infrared = read_beside(infrared_file, visible, raw=True)
    return visible, infrared if infrared.dtype == np.uint8 else ThermalGain().apply(infrared)


def read_beside(path: Path, visible: np.ndarray | None = None, raw: bool = False) -> np.ndarray:
    """Return an image that must be 8-bit, unless `raw`, and of the size of `visible`."""
    image = read_image(path)
    if image.dtype != np.uint8 and not raw:
        raise InputError(f"{path} holds {image.dtype} values; save it with 8 bits")
    if visible is not None and image.shape[:2] != visible.shape[:2]:
        sizes = ["{1}x{0}".format(*each.shape) for each in (image, visible)]
        raise InputError(f"{path} is {sizes[0]} and its visible image {sizes[1]}; use one size")
    return image


def read_labels(path: Path, last_id: int = 255) -> np.ndarray:
    """Return the class ids of a grey or paletted image. OpenCV would apply the palette."""
    try:
        with Image.open(path) as image:
            check_size(str(path), *image.size)
            if image.format == "JPEG":
                raise InputError(f"{path} is a JPEG, which changes class ids; save labels as PNG")
            ids = np.asarray(image)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read; save it as a PNG of class ids") from error
    if ids.ndim == 3:
        if ids.shape[2] > 2 and (ids[..., :3] != ids[..., :1]).any():
            raise InputError(f"{path} holds colours; save class ids, grey or with a palette")
        ids = ids[..., 0]
    highest = ids.max(where=ids != 255, initial=0)
    if highest > last_id:
        raise InputError(f"{path} has id {highest}, past the last class; name them by --classes")
    return ids.astype(np.uint8)


@dataclass
class Dataset:
    """The pairs that were found, and in `notes` the files that were not used."""

    root: Path
    layout: str = "paired folders"
    samples: list[Sample] = field(default_factory=list)
    classes: Classes | None = None
    notes: list[str] = field(default_factory=list)

    def matching(self, folder: Path) -> dict[str, Path]:
        """Return the images in `folder` that belong to a pair, by the pair's name."""
        by_file = {sample.visible: sample.name for sample in self.samples}
        scenes = {file.parent: Path(name).parent for file, name in by_file.items()}
        found: dict[str, Path] = {}
        for visible, scene in scenes.items():
            try:
                pairs = pair_folders(visible, folder / scene).pairs.values()
            except InputError:
                if len(scenes) == 1:
                    raise
                continue
            found |= {by_file[file]: partner for file, partner in pairs if file in by_file}
        if not found:
            raise InputError(
                f"{folder} has no image named like {self.samples[0].name}; rename them"
            )
        return found

    def thinned(self, limit: int | None) -> "Dataset":
        """Return the data set with at most `limit` pairs, evenly spread."""
        if limit is not None and limit < 1:
            raise InputError(f"limit is {limit}; it must be 1 or more")
        count = min(limit or len(self.samples), len(self.samples))
        picks = np.linspace(0, len(self.samples) - 1, count).round().astype(int)
        return replace(self, samples=[self.samples[i] for i in picks], notes=list(self.notes))


def discover(root: str | Path, split: str | None = None, classes: str | None = None) -> Dataset:
    """Return the data set in `root`: its `split`, by default `test` if it has one, else all.

    `classes` is a published data set's name or a file. By default it is `classes.txt` in `root`,
    or else follows from the layout.
    """
    dataset = Dataset(Path(root).resolve())
    root = dataset.root
    if not root.is_dir():
        raise InputError(f"{root} is not a folder; give the data set's top folder")
    wanted = split or "test"
    part, listing = _child(root, [wanted]), _child(root, [wanted + ".txt"], folder=False)
    if split not in (None, "all") and not (part or listing):
        raise InputError(f"{root} has no folder {split} and no {split}.txt; name another split")
    top = part or _child(root, ["data"]) or root
    top = root if not part and _is_scene(root) else top
    scenes = [top] if _is_scene(top) else sorted(filter(_is_scene, top.iterdir()))
    for scene in scenes:
        _add_scene(dataset, scene, "" if scene == top else scene.name + "/")
    if listing and not part:
        _keep_listed(dataset, listing)
    if not dataset.samples:
        raise InputError(
            f"{root} holds no pairs; it needs folders vi and ir (or visible and infrared) whose "
            "images share names, or the layout of FMB, MVSeg, MFNet or MSRS"
        )
    dataset.layout = _layout(dataset, top)
    own = _child(root, [CLASSES_FILE], folder=False)
    if any(sample.label for sample in dataset.samples):
        named = classes or (own and str(own))
        load = datasets_classes.load_classes
        dataset.classes = load(named) if named else PUBLISHED.get(dataset.layout)
        if not dataset.classes:
            dataset.notes.append("the labels are not used: name their classes by --classes")
    return dataset


def _child(parent: Path, names: Iterable[str], folder: bool = True) -> Path | None:
    """Return the first of `names` that is in `parent`, in any letter case."""
    present = {p.name.casefold(): p for p in sorted(parent.iterdir()) if p.is_dir() == folder}
    return next((present[name.casefold()] for name in names if name.casefold() in present), None)


def _cameras(scene: Path) -> tuple[Path, Path] | None:
    visible, infrared, both = (_child(scene, n) for n in (VISIBLE, INFRARED, ["images"]))
    visible = visible or both
    return (visible, infrared) if visible and infrared else (both, both) if both else None


def _is_scene(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return not path.name.startswith((".", "__MACOSX")) and _cameras(path) is not None
    return False


def _add_scene(dataset: Dataset, scene: Path, prefix: str) -> None:
    visible, infrared = _cameras(scene) or (scene, scene)
    try:
        pairs, unmatched = pair_folders(visible, infrared)
    except InputError as error:
        if not prefix:
            raise
        dataset.notes.append(str(error))
        return
    labels = {}
    if folder := _child(scene, LABELS):
        try:
            labelled = pair_folders(visible, folder)
            labels = {name: files[1] for name, files in labelled.pairs.items()}
            unmatched += [file for file in labelled.unmatched if file.parent == folder]
        except InputError as error:
            dataset.notes.append(str(error))
    dataset.notes += [f"{file.relative_to(dataset.root)} has no partner" for file in unmatched]
    dataset.samples += [Sample(prefix + n, *files, labels.get(n)) for n, files in pairs.items()]


def _keep_listed(dataset: Dataset, listing: Path) -> None:
    """Keep the frames, or the videos, that a split file names."""
    listed = {line.casefold(): line for line in datasets_classes.read_lines(listing)}
    keys = [sample.name.split("/")[0].casefold() for sample in dataset.samples]
    dataset.samples = [s for s, key in zip(dataset.samples, keys, strict=True) if key in listed]
    if keys and not dataset.samples:
        raise InputError(f"{listing} names none of the pairs; correct it, or use --split all")
    missing = sorted(listed.keys() - set(keys))
    dataset.notes += [f"{listing.name} lists {listed[key]}, which is not there" for key in missing]


def _layout(dataset: Dataset, top: Path) -> str:
    """Name a published data set only by marks that a user's own folders would hardly have."""
    first = next((sample for sample in dataset.samples if sample.label), dataset.samples[0])
    folders = [file.parent.name.casefold() for file in (first.visible, first.label) if file]
    if "segmentation_labels" in folders:
        return "MSRS"
    if first.visible == first.infrared or all(sample.lighting for sample in dataset.samples):
        return "MFNet"
    if folders == ["visible", "label"]:
        if top.name.casefold() == "data" and "/" in first.name:
            return "MVSeg"
        if first.visible.parents[1].name.casefold() in SPLITS:
            return "FMB"
    return dataset.layout
