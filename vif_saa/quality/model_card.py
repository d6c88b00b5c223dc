"""The YAML card that tells how to feed an ONNX model and what its classes are."""

import dataclasses
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vif_saa.errors import InputError
from vif_saa.limits import check_size
from vif_saa.settings.files import read_yaml
from vif_saa.settings.schema import Spec, refuse_unknown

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
        values = read_yaml(path)
        try:
            card = cls(**_checked(values))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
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
            planes = [image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)]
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


def _checked(card: Any) -> dict[str, Any]:
    if not isinstance(card, dict):
        raise InputError("not a model card; write keys such as format_version and classes")
    values = {key: value for key, value in card.items() if value is not None}
    version = values.pop("format_version", "missing")
    if version != FORMAT_VERSION:
        raise InputError(f"format_version is {version}; this release reads {FORMAT_VERSION}")
    if "license" in values:
        values["licence"] = values.pop("license")
    refuse_unknown(values, [key.name for key in dataclasses.fields(ModelCard)])
    for key in _TEXT.keys() & values.keys():
        values[key] = _TEXT[key].check(key, values[key])
    if "{}" not in values.get("prompt", "{}"):
        raise InputError("prompt has no {}; put it where the class name goes")
    classes = values["classes"] = _names("classes", values.get("classes", []))
    if not (classes or values.get("tokenizer")) or len(classes) > MAX_CLASSES:
        raise InputError(f"classes must list 1 to {MAX_CLASSES} names, in the model's order")
    synonyms = values.get("synonyms", {})
    if not isinstance(synonyms, dict):
        raise InputError("synonyms must give a list of names for a class, as in vehicle: [car]")
    for name in synonyms:
        if name not in classes:
            raise InputError(f"synonyms names {name!r}, which is not in classes; add or remove it")
    values["synonyms"] = {key: _names(f"synonyms of {key}", synonyms[key]) for key in synonyms}
    for key in {"mean", "std"} & values.keys():
        values[key] = _numbers(key, values[key], (1, 3))
    if min(values.get("std", [1])) <= 0:
        raise InputError("std must be above 0")
    if max(values.get("mean", [0])) > 1 or max(values.get("std", [1])) > 1:
        raise InputError("mean and std are for pixels of 0 to 1; divide them by 255")
    if "input_size" in values:
        sides = _numbers("input_size", values["input_size"], (1, 2))
        values["input_size"] = int(sides[0]), int(sides[-1])
        check_size("input_size", *values["input_size"])
    return values


def _names(key: str, value: Any) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise InputError(f"{key} must be a list of names, as in [sky, car]; quote numbers and no")
    return tuple(value)


def _numbers(key: str, value: Any, lengths: tuple[int, int]) -> tuple[float, ...]:
    numbers = value if isinstance(value, list) else [value]
    finite = all(type(number) in (int, float) and math.isfinite(number) for number in numbers)
    if len(numbers) not in lengths or not finite:
        raise InputError(f"{key} is {value!r}; give one number or a list of {lengths[1]}")
    return tuple(map(float, numbers))
