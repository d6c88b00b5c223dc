"""Convolutional dictionaries: their file, and whether the fast route applies."""

import functools
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from vif_saa.errors import InputError
from vif_saa.resources import MODELS

FORMAT_VERSION = 1
SIZE = 4  # of the filters on the fast route
MAX_FILTERS, MAX_SIZE = 256, 16

Turn = tuple[np.float32, np.float32]  # the cosine and sine of a basis's angle, times the root of 2
Frame = tuple[Turn, Turn]  # down the columns, and along the rows
DCT_ANGLE = np.pi / 8
Source = str | os.PathLike[str] | NDArray | None


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Unit-norm filters, (filters, k, k).

    `frame` is set when they are the outer products of two `symmetric_basis` matrices, in any order
    and with any signs. They then form a tight frame, and the fast kernels can use them.
    """

    filters: NDArray[np.float64]
    frame: Frame | None


def symmetric_basis(angle: float) -> NDArray[np.float64]:
    """Return the orthonormal 4x4 basis with a flat row whose rows are all even or odd."""
    cos, sin = np.sqrt(2) * np.cos(angle), np.sqrt(2) * np.sin(angle)
    return (
        np.array([[1, 1, 1, 1], [cos, sin, -sin, -cos], [1, -1, -1, 1], [sin, -cos, cos, -sin]]) / 2
    )


def frame_filters(down: float = DCT_ANGLE, along: float = DCT_ANGLE) -> NDArray:
    """Return the 16 separable filters of two angles. The defaults give the DCT."""
    return np.kron(symmetric_basis(down), symmetric_basis(along)).reshape(-1, SIZE, SIZE)


def _frame(filters: NDArray) -> Frame | None:
    if filters.shape != (SIZE * SIZE, SIZE, SIZE):
        return None
    angles = []
    for profiles in (filters.sum(axis=2), filters.sum(axis=1)):  # of the filters flat the other way
        far, near = (profiles - profiles[:, ::-1])[:, :2].T
        odd = np.hypot(far, near).argmax()
        angles.append(np.arctan2(near[odd], far[odd]) % (np.pi / 2))
    likeness = np.abs(np.einsum("mij,nij->mn", frame_filters(*angles), filters))
    if not np.allclose(likeness.max(axis=1), 1, rtol=0, atol=1e-6):
        return None
    down, along = ((np.float32(2**0.5 * np.cos(a)), np.float32(2**0.5 * np.sin(a))) for a in angles)
    return down, along


def _from_filters(name: str, filters: NDArray) -> Dictionary:
    shape = filters.shape
    if len(shape) != 3 or shape[1] != shape[2] or filters.dtype.kind not in "fiu":
        raise InputError(f"{name} is {filters.dtype} {shape}; give numbers shaped (filters, k, k)")
    if not (1 <= shape[0] <= MAX_FILTERS and 2 <= shape[1] <= MAX_SIZE):
        raise InputError(
            f"{name} has shape {shape}; use 1 to {MAX_FILTERS} filters of size 2 to {MAX_SIZE}"
        )
    norms = np.linalg.norm(filters.astype(np.float64), axis=(1, 2), keepdims=True)
    if not (np.isfinite(norms).all() and norms.all()):
        raise InputError(f"{name} has a filter that is all zero or not finite; remove it")
    return Dictionary(filters / norms, _frame(filters / norms))


def _from_file(path: Path) -> Dictionary:
    try:
        with path.open("rb") as file:
            stored: Any = np.load(file)
            if isinstance(stored, np.ndarray):
                version, filters = FORMAT_VERSION, stored
            else:
                version, filters = int(stored["version"]), stored["filters"]
    except OSError as error:
        raise InputError(f"cannot read dictionary {path}: {error.strerror}") from error
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not a dictionary; give a file from learn-dictionary, or filters as .npy"
        ) from error
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}; upgrade vif_saa to read it")
    return _from_filters(str(path), filters)


@functools.cache
def _shipped() -> Dictionary:
    return _from_file(MODELS / "dictionary.npz")


def load_dictionary(source: Source = None) -> Dictionary:
    """Return the dictionary in a file or an array, or the shipped one."""
    if source is None or isinstance(source, str | os.PathLike):
        return _from_file(Path(source).expanduser()) if source else _shipped()
    return _from_filters("the dictionary", np.asarray(source))


def save_dictionary(file: BinaryIO, filters: NDArray) -> None:
    """Write filters in the versioned format."""
    np.savez(file, version=FORMAT_VERSION, filters=filters)
