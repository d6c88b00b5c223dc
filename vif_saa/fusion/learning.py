"""Learn the filters (equation 9) under the constraint that keeps the fast route.

The filters stay the outer products of two orthonormal bases whose first vector is flat, so that
they form a tight frame and one filter carries all brightness. Each step alternates as the paper
does: code the training patches, then fit each basis to the codes by least squares, which under
the constraint is one SVD.
"""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vif_saa.errors import InputError
from vif_saa.fusion.coding import threshold
from vif_saa.fusion.dictionary import SIZE, dct_basis, outer_filters
from vif_saa.fusion.rtv import decompose

MAX_PATCHES = 60_000
STARTS, STEPS = 4, 300


def texture_patches(images: Iterable[NDArray], count: int, rng: np.random.Generator) -> NDArray:
    """Return about `MAX_PATCHES` patches, drawn evenly from the textures of `count` images."""
    drawn = []
    for image in images:
        windows = sliding_window_view(decompose(image)[1], (SIZE, SIZE))
        y, x = rng.integers(windows.shape[:2], size=(-(-MAX_PATCHES // count), 2)).T
        drawn.append(windows[y, x])
    return np.concatenate(drawn)


def l1_norm(filters: NDArray, patches: NDArray, lam: float) -> float:
    """Return the mean l1 norm of the patches' codes, up to a factor that depends on `lam` alone."""
    correlations = patches.reshape(len(patches), -1) @ filters.reshape(len(filters), -1).T
    return float(np.maximum(np.abs(correlations) - threshold(lam), 0).sum(axis=1).mean())


def _nearest_basis(target: NDArray) -> NDArray:
    """Return the orthonormal basis with a flat first row that is closest to `target`."""
    flat, rest = np.split(dct_basis(), [1])
    left, _, right = np.linalg.svd(target[1:] @ rest.T)
    return np.concatenate([flat, left @ right @ rest])


def learn_filters(
    patches: NDArray,
    lam: float,
    rng: np.random.Generator,
    on_step: Callable[[], object] = lambda: None,
) -> NDArray[np.float64]:
    """Return the sparsest of `STARTS` runs: one from the DCT and the others from random bases."""
    limit = threshold(lam)
    rows = patches.reshape(len(patches), -1)
    rows = rows[np.linalg.norm(rows, axis=1) > limit]  # the others have no code in any basis
    if len(rows) < 100:
        raise InputError("the images have almost no texture; give sharper ones, or lower lam")
    candidates = []
    for start in range(STARTS):
        down, along = (
            _nearest_basis(rng.normal(size=(SIZE, SIZE))) if start else dct_basis() for _ in "yx"
        )
        for _ in range(STEPS):
            codes = rows @ np.kron(down, along).T.astype(np.float32)
            # Coding at twice the threshold converges sooner, and to sparser filters.
            codes -= np.clip(codes, -2 * limit, 2 * limit)
            moments = (codes.T @ rows).reshape((SIZE,) * 4)
            down = _nearest_basis(np.einsum("abij,bj->ai", moments, along))
            along = _nearest_basis(np.einsum("abij,ai->bj", moments, down))
            on_step()
        candidates.append(outer_filters(down, along))
    return min(candidates, key=lambda filters: l1_norm(filters, patches, lam))
