"""Image files, folders of them, and output paths that lose nothing. Video is in `video`."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vif_saa.cameras.decoding import decode_file
from vif_saa.cameras.headers import check_header
from vif_saa.colour import as_bgr
from vif_saa.errors import InputError

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm")
_MAX_FILE_BYTES = 1 << 29  # more than the largest accepted image takes without compression


def read_image(path: str | Path) -> np.ndarray:
    """Return a file as grey (rows, columns) or BGR, upright and at its own bit depth."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path")
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise InputError(f"{path} is too large for one picture; give an image file")
    data = path.read_bytes()
    check_header(str(path), data)
    return decode_file(data, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR, str(path))


def check_output(
    path: str | Path, overwrite: bool = False, inputs: Iterable[str | Path] = ()
) -> Path:
    """Refuse an output that exists, unless `overwrite`, or that is one of `inputs`."""
    path = Path(path)
    if path.exists():
        if any(Path(source).exists() and path.samefile(source) for source in inputs):
            raise InputError(f"{path} is also an input; choose another output")
        if not overwrite:
            raise InputError(f"{path} exists; choose another output or add --overwrite")
    return path


@contextlib.contextmanager
def new_file(path: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds, and is removed if not."""
    path = check_output(path, overwrite)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file; give a file name")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write in {path.parent}; choose another output")
    scratch = path.with_name(f".{path.stem[:64]}.{os.urandom(4).hex()}{path.suffix}")
    try:
        yield scratch
        scratch.replace(check_output(path, overwrite))
    finally:
        scratch.unlink(missing_ok=True)


def write_image(path: str | Path, image: np.ndarray, overwrite: bool = False) -> None:
    """Save `image` in the format that the suffix of `path` names."""
    suffix = Path(path).suffix.lower()
    if suffix not in IMAGE_SUFFIXES:
        raise InputError(f"{path} is not an image name; end it in .png, .jpg or .tif")
    try:
        done, data = cv2.imencode(suffix, image)
    except cv2.error:
        done = False
    if not done:
        raise InputError(f"this picture cannot be saved as {suffix}; use .png")
    with new_file(path, overwrite) as scratch:
        scratch.write_bytes(data.tobytes())


def list_images(folder: str | Path) -> dict[str, Path]:
    """Return the images directly in `folder` by name without suffix, with 2 before 10."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder; check the path")
    images: dict[str, Path] = {}
    for path in sorted(
        Path(folder).iterdir(), key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(24), path.name)
    ):
        wanted = path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
        if wanted and images.setdefault(path.stem, path) != path:
            raise InputError(f"{images[path.stem]} and {path.name} share a name; keep one")
    if not images:
        raise InputError(f"{folder} holds no images; give the folder that they are directly in")
    return images


class FolderPairs(NamedTuple):
    """The (visible, infrared) files by the visible one's name, and the files left alone."""

    pairs: dict[str, tuple[Path, Path]]
    unmatched: list[Path]


def pair_folders(visible: str | Path, infrared: str | Path) -> FolderPairs:
    """Pair two folders by name or, if no name is shared, by the numbers in it (vi_07, ir_7)."""
    left, right = list_images(visible), list_images(infrared)
    keys: list[Callable[[str], object]] = [
        str,
        str.casefold,
        lambda name: tuple(map(int, re.findall(r"\d+", name))) or name,
    ]
    for key in keys:
        partners = {key(name): path for name, path in right.items()}
        unique = len(partners) == len(right) and len(set(map(key, left))) == len(left)
        pairs = {
            name: (path, partners[key(name)])
            for name, path in left.items()
            if key(name) in partners
        }
        if pairs and unique:
            used = {path for pair in pairs.values() for path in pair}
            return FolderPairs(
                pairs, [p for p in (*left.values(), *right.values()) if p not in used]
            )
    raise InputError(
        f"no image in {visible} has a partner in {infrared}; give each pair the same name or number"
    )


def side_by_side(panels: Mapping[str, np.ndarray], height: int | None = None) -> np.ndarray:
    """Return 8-bit images in a row under their captions, at `height` or that of the first."""
    height = height or next(iter(panels.values())).shape[0]
    bar = max(16, height // 32 * 2)
    row = []
    for caption, image in panels.items():
        if image.shape[0] != height:
            width = max(1, round(image.shape[1] * height / image.shape[0]))
            image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
        panel = cv2.copyMakeBorder(
            as_bgr(image), bar, 0, 0, 0, cv2.BORDER_CONSTANT, value=(32,) * 3
        )
        font, white = cv2.FONT_HERSHEY_SIMPLEX, (255, 255, 255)
        cv2.putText(panel, caption, (bar // 3, bar * 3 // 4), font, bar / 44, white, 1, cv2.LINE_AA)
        row.append(panel)
    return cv2.hconcat(row)
