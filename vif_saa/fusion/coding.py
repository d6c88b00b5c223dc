"""Elastic-net convolutional sparse coding (equation 8).

    minimise  1/2 |D x - I|^2 + lam |x|_1 + (1 - lam) |x|^2

With c = 2 (1 - lam) and a tight frame of M filters, the solution is `x = soft(D^T u, t) / (c + M)`
with `t = lam (c + M) / c`, where the single image u solves

    u = I + D clip(D^T u, -t, t) / (c + M)

At a small `lam`, u = I is already close.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from vif_saa.fusion.admm import admm_code
from vif_saa.fusion.dictionary import Frame, Source, load_dictionary
from vif_saa.fusion.frame_kernels import FILTERS, SCRATCH_ROWS, clipped_part
from vif_saa.fusion.inputs import unit_image
from vif_saa.fusion.memory import Plane, new_plane, new_scratch, with_margin
from vif_saa.fusion.pixels import BORDER
from vif_saa.settings.fusion import FusionSettings

_DEFAULTS = FusionSettings()


def threshold(lam: float) -> float:
    """Return t, for images on the scale 0..1."""
    return lam * (1 + FILTERS / (2 * (1 - lam)))


def steps_for(lam: float, tolerance: float) -> int:
    """Return how many steps bring u within about `tolerance` of its solution."""
    rate = math.sqrt(lam / threshold(lam))  # one over the root of the condition number
    return max(0, math.ceil(math.log(threshold(lam) / tolerance) / rate))


class Refiner:
    """Solves for u by Nesterov's method, in memory of its own."""

    def __init__(self, frame: Frame, height: int, width: int) -> None:
        self._frame = frame
        self._scratch = new_scratch(SCRATCH_ROWS, width)
        self._layer, self._last, self._next = (new_plane(height, width) for _ in range(3))

    def refine(
        self, u: Plane, lam: float, white: float, steps: int, extend: Callable[[Plane], None]
    ) -> None:
        """Turn the layer in `u`, on the scale 0..white, into its u. `extend` fills a border."""
        condition = threshold(lam) / lam
        momentum = (math.sqrt(condition) - 1) / (math.sqrt(condition) + 1)
        last, current = self._last, self._next
        self._layer[:] = last[:] = u
        for step in range(steps):
            extend(u)
            clipped_part(self._frame, u, white * threshold(lam), current, self._scratch)
            current *= 1 - 1 / condition
            current += self._layer
            np.subtract(current, last, out=u)
            u *= momentum if step < steps - 1 else 0
            u += current
            last, current = current, last
        extend(u)


def _wrap(plane: Plane) -> None:
    with_margin(plane, BORDER)[:] = np.pad(plane, BORDER, mode="wrap")


def sparse_code(
    texture: ArrayLike, lam: float = _DEFAULTS.lam, *, dictionary: Source = None
) -> NDArray[np.float32]:
    """Return the converged coefficient maps of a layer, (filters, rows, columns).

    The maps are periodic, as SPORCO's are: `D x` is a circular convolution. Fusion mirrors borders.
    """
    lam = FusionSettings(lam=lam).lam
    layer, chosen = unit_image("the layer", texture), load_dictionary(dictionary)
    if chosen.frame is None:
        return admm_code(chosen.filters, layer, lam)
    u = new_plane(*layer.shape)
    u[:] = layer
    Refiner(chosen.frame, *u.shape).refine(u, lam, 1, steps_for(lam, 1e-6), _wrap)
    patches = sliding_window_view(with_margin(u, BORDER)[BORDER:, BORDER:], (4, 4))
    x = np.tensordot(chosen.filters.astype(np.float32), patches, ((1, 2), (2, 3)))
    x -= np.clip(x, -threshold(lam), threshold(lam))
    x /= 2 * (1 - lam) + FILTERS
    return x
