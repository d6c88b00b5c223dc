"""The methods of a study, from the words that a user types."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import vif_saa
from vif_saa.errors import InputError
from vif_saa.evaluation import baselines, methods
from vif_saa.resources import MODELS
from vif_saa.settings.fusion import METHODS

PACKAGE = Path(vif_saa.__file__).parent


def digest(files: Iterable[Path], *facts: object) -> str:
    """Return a stamp that changes when one of the files or facts does."""
    stats = [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.is_file()]
    return hashlib.sha256(repr((vif_saa.__version__, stats, facts)).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Entry:
    """A row of the results: a method that `new_stream` runs, or a folder of finished images."""

    label: str
    method: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    folder: Path | None = None

    def new_stream(self) -> methods.Fuse:
        """Return a fusion that has seen no frame yet."""
        return methods.new_stream(self.method, **self.settings)

    @property
    def folder_name(self) -> str:
        """The label as a safe file name."""
        return re.sub(r"^\.|[^\w.+-]", "_", self.label)[:80]

    def stamp(self) -> str:
        """Return what a stored result of this method is valid for, its code included."""
        files = [Path(self.method), Path(baselines.__file__)]
        if self.method in METHODS:
            dictionary = Path(self.settings.get("dictionary") or MODELS / "dictionary.npz")
            code = [PACKAGE / "fuser.py", *sorted(PACKAGE.glob("fusion/*.py"))]
            files = [dictionary, MODELS / "gate.npz", *code]
        return digest(files, self.method, sorted(self.settings.items()))


def named_path(word: str) -> tuple[str, Path]:
    """Split `NAME=PATH`. A bare path is named after its folder or file."""
    name, equals, rest = word.partition("=")
    if equals and name and not Path(word).exists():
        return name, Path(rest).expanduser().resolve()
    path = Path(word).expanduser().absolute()
    return path.resolve().name if path.is_dir() else path.stem, path.resolve()


def parse_entries(words: Sequence[str], settings: Mapping[str, Any]) -> list[Entry]:
    """Return each camera alone, then the built-in names, ONNX files and folders in `words`."""
    entries: dict[str, Entry] = {}
    for word in (*methods.CAMERAS, *words):
        label, path = named_path(word)
        if word in methods.BUILT_IN:
            entry = Entry(word, word, settings if word in METHODS else {})
        elif path.is_dir():
            entry = Entry(label, folder=path)
        elif path.suffix.lower() == ".onnx":
            entry = Entry(label, str(path))
        else:
            raise InputError(
                f"unknown method {word!r}; use one of {', '.join(methods.BUILT_IN)}, "
                "an ONNX file or a folder of results"
            )
        if entries.setdefault(entry.folder_name.casefold(), entry) != entry:
            raise InputError(f"two methods are called {label}; name one as NAME={word}")
        if entry.method:
            entry.new_stream()  # a missing extra or a bad file stops the study before it starts
    return list(entries.values())
