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

Matrix = tuple[tuple[np.float32, ...], ...]  # as the kernels take it
Source = str | os.PathLike[str] | NDArray | None


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Unit-norm filters, (filters, k, k).

    `factors` is set when they are all the outer products of the rows of two orthonormal 4x4
    matrices, down the columns and along the rows. They then form a tight frame.
    """

    filters: NDArray[np.float64]
    factors: tuple[Matrix, Matrix] | None

    @property
    def starts_flat(self) -> bool:
        """Whether it has `factors`, and their first filter alone carries brightness."""
        return bool(self.factors and np.allclose([f[0] for f in self.factors], 0.5, atol=1e-4))


def outer_filters(down: NDArray, along: NDArray) -> NDArray[np.float64]:
    """Return the separable filters that two bases span."""
    return np.einsum("ai,bj->abij", down, along).reshape(-1, len(down), len(along))


def dct_basis() -> NDArray[np.float64]:
    """Return the orthonormal DCT-II of length `SIZE`, one frequency a row."""
    basis = np.cos(np.pi / SIZE * np.outer(np.arange(SIZE), np.arange(SIZE) + 0.5))
    return basis / np.linalg.norm(basis, axis=1, keepdims=True)


def _factors(filters: NDArray) -> tuple[Matrix, Matrix] | None:
    if filters.shape != (SIZE * SIZE, SIZE, SIZE):
        return None
    left, _, right = np.linalg.svd(filters)
    bases = []
    for vectors in (left[:, :, 0], right[:, 0]):
        first_alike = (np.abs(vectors @ vectors.T) > 0.5).argmax(axis=1)
        basis = vectors[np.unique(first_alike)]
        if basis.shape != (SIZE, SIZE) or not np.allclose(basis @ basis.T, np.eye(SIZE), atol=1e-4):
            return None
        basis = basis[np.argsort(-np.abs(basis.sum(axis=1)), kind="stable")]
        bases.append(basis * np.copysign(1, basis[0].sum()))
    likeness = np.abs(np.einsum("mij,nij->mn", outer_filters(*bases), filters))
    if not np.allclose(likeness.max(axis=1), 1, atol=1e-6):
        return None
    down, along = (tuple(map(tuple, basis.astype(np.float32))) for basis in bases)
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
    return Dictionary(filters / norms, _factors(filters / norms))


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
