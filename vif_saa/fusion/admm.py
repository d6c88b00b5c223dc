"""Coding and fusing with any dictionary, by SPORCO's ADMM. Offline only: seconds a frame."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vif_saa.errors import InputError


def admm_code(filters: NDArray, layer: NDArray, lam: float, tolerance: float = 1e-4) -> NDArray:
    """Return the periodic coefficient maps that minimise equation 8, (filters, rows, columns)."""
    try:
        from sporco.admm.cbpdn import ConvElasticNet
    except ImportError as error:
        raise InputError(
            "a dictionary that is not of the fast form needs SPORCO; install "
            "vif_saa[study], or use a dictionary from learn-dictionary"
        ) from error
    options = ConvElasticNet.Options({"MaxMainIter": 500, "RelStopTol": tolerance})
    kernels = np.moveaxis(filters, 0, -1).astype(np.float32)
    solver = ConvElasticNet(kernels, layer.astype(np.float32), lam, 2 * (1 - lam), options, dimK=0)
    return np.moveaxis(solver.solve().reshape(*layer.shape, -1), -1, 0)


def _synthesise(filters: NDArray, maps: NDArray) -> NDArray:
    shape = maps.shape[1:]
    spectra = (np.fft.rfft2(d, shape) * np.fft.rfft2(x) for d, x in zip(filters, maps, strict=True))
    return np.fft.irfft2(sum(spectra, np.zeros(1)), shape)


def admm_fuse(
    filters: NDArray, visible: Sequence[NDArray], infrared: Sequence[NDArray], lam: float
) -> NDArray:
    """Fuse the (structure, texture) layers of two cameras by equations 10 to 13.

    A picture fused with itself must come back. A tight frame's shrinkage is undone by a gain; with
    other filters, what the code leaves unexplained follows the same choice. Filters that cannot
    carry brightness get a flat one beside them.
    """
    size = filters.shape[1]
    flat = np.full((1, size, size), 1 / size)
    if np.sum(filters.sum(axis=(1, 2)) ** 2) < size:
        filters = np.concatenate([filters, flat])
    power = np.sum(np.abs(np.fft.rfft2(filters, (2 * size, 2 * size))) ** 2, axis=0)
    margin, fused = 2 * size, np.zeros(visible[0].shape)
    for pair in zip(visible, infrared, strict=True):
        layers = [np.pad(layer, margin, mode="symmetric") for layer in pair]
        codes = [admm_code(filters, layer, lam, 1e-3) for layer in layers]
        thermal = np.abs(codes[1]).sum(axis=0) > np.abs(codes[0]).sum(axis=0)
        chosen = _synthesise(filters, np.where(thermal, codes[1], codes[0]))
        if np.allclose(power, len(filters), rtol=1e-3):
            chosen *= 1 + 2 * (1 - lam) / len(filters)
        else:
            rests = [
                whole - _synthesise(filters, x) for whole, x in zip(layers, codes, strict=True)
            ]
            chosen += rests[0] + _synthesise(flat / size, thermal[None]) * (rests[1] - rests[0])
        fused += chosen[margin:-margin, margin:-margin]
    return fused
