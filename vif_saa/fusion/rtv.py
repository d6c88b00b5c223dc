"""Split an image into structure and texture by relative total variation (equations 1 to 5).

The objective is that of Xu, Yan, Xia and Jia, "Structure extraction from texture via relative
total variation" (2012), minimised by reweighting. A schedule says how closely.
"""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vif_saa.fusion.inputs import unit_image
from vif_saa.fusion.lines import new_lines
from vif_saa.fusion.memory import Plane, new_plane, new_scratch, with_margin
from vif_saa.fusion.pixels import BORDER, Bytes, mirror, read_luma
from vif_saa.fusion.rtv_kernels import RING_ROWS, SCRATCH_ROWS, Links, sweep
from vif_saa.settings.fusion import FusionSettings

_DEFAULTS = FusionSettings()


@dataclass(frozen=True)
class Round:
    """One reweighting round. The numbers multiply those of the definition."""

    sigma: float
    shifts: tuple[float, ...] = (0.0,)  # of its sweeps; see `sweep`
    mu: float = 1.0
    total_floor: float = 1.0
    inherent_floor: float = 1.0
    reach: float = 4.0  # of the Gaussian, in sigmas


Schedule = tuple[Round, ...]

# Three direct estimates, with factors fitted to the direct solve on real images.
QUICK: Schedule = (
    Round(1.0, mu=1.16, total_floor=0.89, inherent_floor=2.33, reach=2),
    Round(0.5, mu=0.48, total_floor=0.86, inherent_floor=1.21, reach=2),
    Round(0.25, mu=1.05, total_floor=0.91, inherent_floor=1.49, reach=1.3),
)
# Thermal pictures have less texture, and come as close with two.
QUICK_THERMAL: Schedule = (
    Round(0.63, mu=2.37, total_floor=1.33, inherent_floor=5.79, reach=1.6),
    Round(0.2, mu=0.83, total_floor=0.8, inherent_floor=1.19, reach=1.6),
)


def precise(mu: float) -> Schedule:
    """Return the definition's four rounds, with shifts that span the spectrum of each."""
    largest = 1 + 1e5 * mu
    shifts = np.geomspace(largest, 0.5, 2 + round(np.log(largest) / 1.6))[1:]
    return tuple(Round(0.5**i, tuple(shifts.tolist())) for i in range(4))


@functools.lru_cache(maxsize=64)
def _links(step: Round, mu: float, sigma: float) -> Links:
    sigma = max(sigma * step.sigma, 0.5)
    taps = np.exp(-0.5 * (np.arange(int(step.reach * sigma + 0.5) + 1) / sigma) ** 2)
    return Links(
        (taps / (2 * taps.sum() - 1)).astype(np.float32),
        scale=2 / (max(mu, 1e-12) * step.mu * 255**2),
        total_floor=0.02 * 255 * step.total_floor,
        inherent_floor=0.001 * 255 * step.inherent_floor,
    )


class Decomposition:
    """One image in grey levels, its structure layer, and the memory to find it."""

    def __init__(self, height: int, width: int) -> None:
        self.image = new_plane(height, width)
        self.last_image = new_plane(height, width)
        self.structure = new_plane(height, width)
        self._guide = new_plane(height, width)  # untouched, so not resident, without shifts
        self._scratch = new_scratch(SCRATCH_ROWS, width)
        self._whole, self._ring = new_lines(height, width), new_lines(RING_ROWS, width)

    def read(self, image: Bytes) -> None:
        """Take the next frame."""
        self.image, self.last_image = self.last_image, self.image
        read_luma(image, self.image)

    def solve(self, schedule: Schedule, mu: float, sigma: float) -> None:
        """Compute `structure` from `image`, whose border must be filled."""
        latest = self.image
        for step in schedule:
            guide: Plane = latest
            if any(step.shifts):  # the sweeps improve `structure` while the guide stands still
                guide = self._guide
                for plane in (guide, self.structure):
                    np.copyto(with_margin(plane, BORDER), with_margin(latest, BORDER))
            for shift in step.shifts:
                links, lines = _links(step, mu, sigma), self._whole if shift else self._ring
                sweep(self.image, guide, links, shift, self.structure, self._scratch, lines)
            latest = self.structure

    def layers(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return copies of the structure and texture layers, on the scale 0..1."""
        return self.structure / np.float32(255), (self.image - self.structure) / np.float32(255)


def decompose(
    grey: ArrayLike, mu: float = _DEFAULTS.mu, sigma: float = _DEFAULTS.sigma
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the structure and texture layers of a grey image, which sum to it.

    The image is float on the scale 0..1, or uint8; the layers are float32 on the scale 0..1.
    """
    settings = FusionSettings(mu=mu, sigma=sigma)
    image = unit_image("the image", grey)
    parts = Decomposition(*image.shape)
    np.multiply(image, 255, out=parts.image)
    mirror(parts.image)
    parts.solve(precise(settings.mu), settings.mu, settings.sigma)
    return parts.layers()
