"""A camera's noise, from a sparse sample of one frame."""

import numpy as np
from numpy.typing import NDArray

from vif_saa.fusion.memory import Plane
from vif_saa.jit import vector_kernel

RUNS = 192  # short runs of pixels, spread over the frame
_LENGTH = 12
_LEAST = 0.5  # grey levels: about the rounding to 8 bits


@vector_kernel
def sample_runs(plane: Plane, roughness: NDArray[np.float32]) -> None:
    """Fill in each run's estimate of the noise."""
    height, width = plane.shape
    for run in range(RUNS):
        y = run * (height - 1) // RUNS
        left = int(run * 0.618034 % 1 * (width - _LENGTH))
        energy = 0.0
        for x in range(left, left + _LENGTH):
            energy += (plane[y, x] - plane[y, x + 1] - plane[y + 1, x] + plane[y + 1, x + 1]) ** 2
        roughness[run] = np.sqrt(energy / (4 * _LENGTH))


def noise_level(plane: Plane, roughness: NDArray[np.float32]) -> float:
    """Return the noise's standard deviation in grey levels. `roughness` is scratch.

    The quieter runs hold noise and no scene. The lower third of them reads about 0.86 of it.
    """
    sample_runs(plane, roughness)
    roughness.sort()
    return max(float(roughness[RUNS // 3]) / 0.86, _LEAST)
