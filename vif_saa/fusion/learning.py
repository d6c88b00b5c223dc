"""Learn the filters (equation 9) under the constraint that keeps the fast route.

The filters stay the outer products of two orthonormal, symmetric bases with a flat vector, so that
they form a tight frame, one filter carries all brightness, and the kernels can use butterflies.
Each step alternates as the paper does: code the training patches, then fit each basis to the codes
by least squares, which under the constraint has a closed form.
"""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vif_saa.errors import InputError
from vif_saa.fusion.coding import threshold
from vif_saa.fusion.dictionary import DCT_ANGLE, SIZE, frame_filters, symmetric_basis
from vif_saa.fusion.rtv import decompose

MAX_PATCHES = 60_000
STEPS = 300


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


def _nearest_angle(target: NDArray) -> float:
    """Return the angle of the `symmetric_basis` that is closest to `target`."""
    far, near = (target - target[:, ::-1])[:, :2].T
    return float(np.arctan2(near[1] + far[3], far[1] - near[3]))


def learn_filters(
    patches: NDArray, lam: float, on_step: Callable[[], object] = lambda: None
) -> NDArray[np.float64]:
    """Return the filters that code the patches most sparsely, starting from the DCT."""
    limit = threshold(lam)
    rows = patches.reshape(len(patches), -1)
    rows = rows[np.linalg.norm(rows, axis=1) > limit]  # the others have no code in any basis
    if len(rows) < 100:
        raise InputError("the images have almost no texture; give sharper ones, or lower lam")
    down = along = DCT_ANGLE
    for _ in range(STEPS):
        codes = rows @ frame_filters(down, along).reshape(SIZE**2, -1).T.astype(np.float32)
        codes -= np.clip(codes, -2 * limit, 2 * limit)  # twice the threshold converges sooner
        moments = (codes.T @ rows).reshape((SIZE,) * 4)
        down = _nearest_angle(np.einsum("abij,bj->ai", moments, symmetric_basis(along)))
        along = _nearest_angle(np.einsum("abij,ai->bj", moments, symmetric_basis(down)))
        on_step()
    return frame_filters(down, along)
