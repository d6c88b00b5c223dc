"""The readings taken so far, on disk, so that a run continues after a kill."""

import contextlib
import json
from pathlib import Path
from typing import Any

from vif_saa.errors import InputError

FORMAT_VERSION = 1
FILE_NAME = "journal.jsonl"
Slot = tuple[str, str, str]  # method, pair, instrument


class Journal:
    """A header line, then one line for each reading; the last for a slot counts.

    The header also marks the folder as this run's own. Any other folder must be empty.
    """

    def __init__(self, folder: Path, command: str, dataset: Path) -> None:
        self._path = folder / FILE_NAME
        self._readings: dict[Slot, tuple[str, Any]] = {}
        header = {"format_version": FORMAT_VERSION, "command": command, "dataset": str(dataset)}
        if not self._path.is_file() or not self._path.stat().st_size:
            if folder.exists() and (folder.is_file() or set(folder.iterdir()) - {self._path}):
                raise InputError(f"{folder} holds other files; choose a new or empty folder")
            folder.mkdir(parents=True, exist_ok=True)
            self._path.write_text(json.dumps(header), encoding="utf-8")
        with self._path.open(encoding="utf-8", errors="replace") as lines:
            if next(lines).strip() != json.dumps(header):
                raise InputError(
                    f"{folder} holds the results of another data set, command or version; "
                    "choose a new folder"
                )
            for line in lines:
                with contextlib.suppress(ValueError, TypeError):  # a line that a kill cut short
                    slot, stamp, value = json.loads(line)
                    self._readings[tuple(slot)] = stamp, value

    def get(self, slot: Slot, stamp: str) -> Any:
        """Return the reading in `slot` if it was taken under `stamp`, and else None."""
        stored, value = self._readings.get(slot, ("", None))
        return value if stored == stamp else None

    def put(self, slot: Slot, stamp: str, value: Any) -> None:
        """Store a reading."""
        with self._path.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps([slot, stamp, value], separators=(",", ":")))
