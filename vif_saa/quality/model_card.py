"""The YAML card that tells how to feed an ONNX model and what its classes are."""

import dataclasses
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vif_saa.colour import luma
from vif_saa.errors import InputError
from vif_saa.limits import check_size
from vif_saa.settings.files import Section, read_yaml
from vif_saa.settings.schema import Spec

FORMAT_VERSION = 1
MAX_CLASSES = 255  # labels are uint8, and 255 stays free to mean "ignored"

_TEXT = {
    "model": Spec("", "The ONNX file, relative to the card; by default the card's name"),
    "channels": Spec("rgb", "What the model takes", choices=("rgb", "bgr", "grey")),
    "output": Spec("logits", "What it gives", choices=("logits", "probabilities", "labels")),
    "output_name": Spec("", "The output to read; by default the first"),
    "tokenizer": Spec("", "The tokenizer.json of a text-prompted model, relative to the card"),
    "prompt": Spec("{}", "The prompt of a text-prompted model; {} stands for the class name"),
}


@dataclass(frozen=True)
class ModelCard:
    """The keys of a card; docs/models.md describes each."""

    model: str = ""
    classes: tuple[str, ...] = ()
    synonyms: dict[str, tuple[str, ...]] = field(default_factory=dict)
    input_size: tuple[int, int] | None = None  # width, height
    channels: str = "rgb"
    mean: tuple[float, ...] = (0.0,)  # the model gets (pixel / 255 - mean) / std
    std: tuple[float, ...] = (1.0,)
    output: str = "logits"
    output_name: str = ""
    tokenizer: str = ""
    prompt: str = "{}"
    description: Any = ""
    training_data: Any = ""
    licence: Any = ""
    scores: Any = ""

    @classmethod
    def read(cls, path: Path) -> "ModelCard":
        """Read and check a card. The files that it names come back joined to its folder."""
        card = cls(**_checked(read_yaml(path)))
        return dataclasses.replace(
            card,
            model=str(path.parent / (card.model or path.with_suffix(".onnx").name)),
            tokenizer=card.tokenizer and str(path.parent / card.tokenizer),
        )

    @classmethod
    def beside(cls, path: Path) -> "ModelCard":
        """Read the card `path`, or the one beside the ONNX file `path`."""
        if path.suffix.lower() != ".onnx":
            return cls.read(path)
        for suffix in (".yaml", ".yml"):
            if path.with_suffix(suffix).is_file():
                return dataclasses.replace(cls.read(path.with_suffix(suffix)), model=str(path))
        raise InputError(
            f"{path} has no model card; write {path.with_suffix('.yaml').name} beside it, "
            "with format_version, classes, mean and std (see docs/models.md)"
        )

    def size_for(self, shape: list[Any]) -> tuple[int, int] | None:
        """Return the width and height to feed an input of `shape`, or None for the image's own."""
        if len(shape) != 4 or (shape[1] not in (1, 3, None) and not isinstance(shape[1], str)):
            raise InputError(
                f"{self.model} takes {shape}; export it with a (1, channels, rows, columns) input"
            )
        fixed = all(isinstance(side, int) for side in shape[2:])
        return self.input_size or ((shape[3], shape[2]) if fixed else None)

    def tensor(self, image: np.ndarray) -> np.ndarray:
        """Normalise a BGR or grey uint8 image into a (1, channels, rows, columns) tensor."""
        if self.channels == "grey":
            planes = [luma(image)]
        else:
            planes = [image] * 3 if image.ndim == 2 else list(cv2.split(image))
            planes = planes[::-1] if self.channels == "rgb" else planes
        tensor = np.empty((1, len(planes), *image.shape[:2]), np.float32)
        for index, (plane, out) in enumerate(zip(planes, tensor[0], strict=True)):
            mean, std = self.mean[index % len(self.mean)], self.std[index % len(self.std)]
            np.multiply(plane, np.float32(1 / (255 * std)), out=out, dtype=np.float32)
            out -= np.float32(mean / std)
        return tensor


def checked_image(image: np.ndarray) -> np.ndarray:
    """Return `image` as BGR (rows, columns, 3) or grey (rows, columns), or raise InputError."""
    image = np.asarray(image)
    if image.ndim == 3 and image.shape[2] in (1, 4):
        image = image[..., 0] if image.shape[2] == 1 else image[..., :3]
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
        raise InputError(f"the image is {image.dtype} {image.shape}; give BGR or grey uint8")
    check_size("the image", image.shape[1], image.shape[0])
    return np.ascontiguousarray(image)


def resized(image: np.ndarray, size: tuple[int, int] | None) -> np.ndarray:
    """Scale to (width, height) so that every pixel counts: a tiny target is never skipped."""
    if size is None or size == image.shape[1::-1]:
        return image
    skips_pixels = image.shape[1] > 2 * size[0] or image.shape[0] > 2 * size[1]
    return cv2.resize(
        image, size, interpolation=cv2.INTER_AREA if skips_pixels else cv2.INTER_LINEAR
    )


def _checked(card: Section) -> dict[str, Any]:
    card.check_version("format_version", FORMAT_VERSION)
    card.check_keys(
        ["format_version"] if card.get("tokenizer") else ["format_version", "classes"],
        ["license", *(key.name for key in dataclasses.fields(ModelCard))],
    )
    values = {}
    for key, value in card.items():
        if value is not None and key != "format_version":
            with card.at(key):
                values["licence" if key == "license" else key] = _value(key, value)
    for name in values.get("synonyms", ()):
        if name not in values.get("classes", ()):
            raise card["synonyms"].error(name, f"{name} is not in classes; add or remove it")
    return values


def _value(key: str, value: Any) -> Any:
    if key in _TEXT:
        if key == "prompt" and "{}" not in str(value):
            raise InputError("prompt has no {}; put it where the class name goes")
        return _TEXT[key].check(key, value)
    if key == "classes":
        if isinstance(value, dict):  # "0: person", as YOLO's data files have it
            value = [value.get(str(index)) for index in range(len(value))]
        if not 0 < len(names := _names(key, value)) <= MAX_CLASSES:
            raise InputError(f"classes must list 1 to {MAX_CLASSES} names, in the model's order")
        return names
    if key == "synonyms":
        if not isinstance(value, dict):
            raise InputError("synonyms must give names for a class, as in vehicle: [car, bus]")
        return {name: _names(f"synonyms of {name}", others) for name, others in value.items()}
    if key in ("mean", "std"):
        numbers = _numbers(key, value, (1, 3))
        if max(numbers) > 1:
            raise InputError(f"{key} is for pixels of 0 to 1; divide it by 255")
        if key == "std" and min(numbers) <= 0:
            raise InputError("std must be above 0")
        return numbers
    if key == "input_size":
        sides = _numbers(key, value, (1, 2))
        check_size(key, int(sides[0]), int(sides[-1]))
        return int(sides[0]), int(sides[-1])
    return value


def _names(key: str, value: Any) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise InputError(f"{key} must be a list of names, as in [sky, car]; put numbers in quotes")
    return tuple(value)


def _numbers(key: str, value: Any, lengths: tuple[int, int]) -> tuple[float, ...]:
    numbers = value if isinstance(value, list) else [value]
    finite = all(type(number) in (int, float) and math.isfinite(number) for number in numbers)
    if len(numbers) not in lengths or not finite:
        raise InputError(f"{key} is {value!r}; give one number or a list of {lengths[1]}")
    return tuple(map(float, numbers))
