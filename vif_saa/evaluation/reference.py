"""The paper's method on stock libraries: the yardstick for speed and accuracy."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from vif_saa.fusion.admm import admm_fuse
from vif_saa.settings.fusion import FusionSettings


def direct_structure(image: NDArray, mu: float = 0.0015, sigma: float = 3.0) -> NDArray:
    """Return the RTV structure layer of a 0..1 image, each round by a direct sparse solve."""
    height, width = image.shape

    def difference(size: int) -> sparse.spmatrix:
        return sparse.diags([np.r_[-np.ones(size - 1), 0], np.ones(size - 1)], [0, 1])

    dx = sparse.kron(sparse.identity(height), difference(width), format="csr")
    dy = sparse.kron(difference(height), sparse.identity(width), format="csr")
    source = structure = image.astype(np.float64).ravel()
    for _ in range(4):
        total = np.maximum(np.hypot(dx @ structure, dy @ structure), 0.02)
        blurred = ndimage.gaussian_filter(structure.reshape(image.shape), sigma).ravel()
        system = sparse.identity(image.size)
        for d in (dx, dy):
            weight = 1 / (total * np.maximum(np.abs(d @ blurred), 0.001))
            system = system + mu / 2 * d.T @ sparse.diags(weight) @ d
        structure = spsolve(system.tocsc(), source, permc_spec="MMD_AT_PLUS_A")
        sigma = max(sigma / 2, 0.5)
    return structure.reshape(image.shape)


def reference_fuse(
    visible: NDArray, infrared: NDArray, filters: NDArray, settings: FusionSettings
) -> NDArray:
    """Return the paper's fusion of two grey 0..1 images, on SciPy and SPORCO."""
    layers = []
    for image in (visible, infrared):
        structure = direct_structure(image, settings.mu, settings.sigma)
        layers.append((structure, image - structure))
    return admm_fuse(filters, layers[0], layers[1], settings.lam)
