"""The result folder: nothing appears in it until all is done, and nothing else in it is lost."""

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from vif_saa.errors import InputError

REPORT, SUMMARY, TABLE, VIDEO = "report.html", "summary.json", "frames.csv", "side_by_side.mp4"
_FILES = (SUMMARY, REPORT, TABLE, VIDEO)
_BAG = re.compile(r"fused(-\d+)?")


def bag_name(variant: int) -> str:
    """Return the folder name of a variant's fused bag."""
    return f"fused-{variant + 1}" if variant else "fused"


def is_result(name: str) -> bool:
    """Say whether a replay writes something of this name."""
    return name in _FILES or bool(_BAG.fullmatch(name))


def earlier_results(folder: Path, bag: Path, overwrite: bool) -> list[Path]:
    """Return what a replay of `bag` into `folder` would replace, or refuse to."""
    folder, bag = folder.resolve(), bag.resolve()
    source = bag.parent if bag.name == "metadata.yaml" else bag
    if folder.is_relative_to(source):
        raise InputError(f"{folder} lies in the bag; choose an output folder outside it")
    if not folder.exists():
        return []
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; choose another output")
    bags = [path for path in folder.iterdir() if _BAG.fullmatch(path.name)]
    files = [folder / name for name in _FILES]
    found = [path for path in (*files, *bags) if path.exists()]
    for path in found:
        if source.is_relative_to(path):
            raise InputError(f"{path} is also the input; choose another output")
        ours = {"metadata.yaml", path.name + ".mcap"} if path in bags else None
        if ({each.name for each in path.iterdir()} if path.is_dir() else None) != ours:
            raise InputError(f"{path} is not from a replay; move it or choose another output")
    if found and not overwrite:
        raise InputError(f"{found[0]} exists; choose another output or add --overwrite")
    return found


def remove(results: list[Path]) -> None:
    """Delete what `earlier_results` found."""
    for path in results:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


@contextlib.contextmanager
def staged(folder: Path, bag: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a scratch folder whose contents move into `folder` if the block succeeds."""
    earlier_results(folder, bag, overwrite)
    created = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as scratch:
            yield Path(scratch)
            # The summary goes first and comes last: where it is, the rest belongs to it.
            remove(earlier_results(folder, bag, overwrite))
            order = {REPORT: 1, SUMMARY: 2}
            for path in sorted(Path(scratch).iterdir(), key=lambda path: order.get(path.name, 0)):
                path.rename(folder / path.name)
    finally:
        if created and not any(folder.iterdir()):
            folder.rmdir()
