"""Metrics that filter by the eye's contrast sensitivity: Q_CB and Q_CV."""

import functools

import cv2
import numpy as np
from scipy import fft

from vif_saa.quality.metrics.triple import Triple, shared

BLOCK = 16
_TINY = np.float32(1e-18)


def _stretch(image: np.ndarray) -> np.ndarray:
    """Map the darkest level to 0 and the brightest to 255. A flat image stays as it is."""
    low, high = int(image.min()), int(image.max())
    levels = np.arange(256.0)
    if high > low:
        levels = np.floor((levels - low) / (high - low) * 255 + 0.5)
    return cv2.LUT(image, levels.astype(np.float32))


@shared
def _stretched(triple: Triple) -> list[np.ndarray]:
    return [_stretch(image) for image in triple.images]


@shared
def _spectra(triple: Triple) -> list[np.ndarray]:
    return [fft.rfft2(image) for image in _stretched(triple)]


@functools.lru_cache(maxsize=2)
def _sensitivities(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the difference-of-Gaussians filter of Q_CB, and Mannos and Sakrison's of Q_CV."""
    radius = np.hypot(fft.fftfreq(rows)[:, None] * rows, fft.rfftfreq(columns) * columns)
    r = radius / 15
    gaussians = np.exp(-((r / 15.3870) ** 2)) - 0.7622 * np.exp(-((r / 1.3456) ** 2))
    r = radius / 4
    mannos = 2.6 * (0.0192 + 0.144 * r) * np.exp(-((0.144 * r) ** 1.1))
    gaussians, mannos = (np.where(s < 1e-15, 0, s).astype(np.float32) for s in (gaussians, mannos))
    return gaussians, mannos


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    taps = np.exp(-(np.arange(-15, 16) ** 2) / (2 * sigma**2)) / (np.sqrt(2 * np.pi) * sigma)
    return cv2.sepFilter2D(image, -1, taps, taps, borderType=cv2.BORDER_CONSTANT)


def _masked_contrast(image: np.ndarray) -> np.ndarray:
    centre, surround = _blur(image, 2), _blur(image, 4)
    c = np.minimum(np.abs(centre - surround) / (np.abs(surround) + _TINY), np.float32(1e9))
    return c * c * c / (c * c + np.float32(1e-4)) + _TINY


def q_cb(triple: Triple) -> float:
    """Local contrast that the fused image keeps (Chen and Blum)."""
    shape = triple.f.shape
    sensitivity, _ = _sensitivities(*shape)
    a, b, f = (_masked_contrast(fft.irfft2(s * sensitivity, shape)) for s in _spectra(triple))
    kept_a, kept_b = (np.minimum(p, f) / np.maximum(p, f) for p in (a, b))
    share_a = a * a / (a * a + b * b)
    return float(np.mean(kept_b + share_a * (kept_a - kept_b)))


def _block_sums(image: np.ndarray) -> np.ndarray:
    rows, columns = image.shape
    image = np.pad(image, ((0, -rows % BLOCK), (0, -columns % BLOCK)))
    strips = image.reshape(-1, BLOCK, image.shape[1]).sum(axis=1)
    return strips.reshape(len(strips), -1, BLOCK).sum(axis=2, dtype=np.float64)


def q_cv(triple: Triple) -> float:
    """Visible error against the sources, weighted by their edges (Chen and Varshney)."""
    shape = triple.f.shape
    _, sensitivity = _sensitivities(*shape)
    *spectra, fused = _spectra(triple)
    error = total = 0.0
    for source, spectrum in zip(_stretched(triple)[:2], spectra, strict=True):
        sx = cv2.Sobel(source, -1, 1, 0, borderType=cv2.BORDER_CONSTANT)
        sy = cv2.Sobel(source, -1, 0, 1, borderType=cv2.BORDER_CONSTANT)
        square = sx * sx + sy * sy
        saliency = _block_sums(square * square * np.sqrt(square))
        difference = fft.irfft2((spectrum - fused) * sensitivity, shape)
        error += (saliency * _block_sums(difference * difference)).sum() / BLOCK**2
        total += saliency.sum()
    return error / total if total else 0.0
