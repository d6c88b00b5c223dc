"""Classical fusion rules to compare against. Each takes and returns float32 luma, 0 to 255."""

import functools
import warnings

import cv2
import numpy as np

PYRAMID_LEVELS = 4
PATCH, PATCH_STEP, PATCH_ATOMS = 8, 4, 10
CSR_LAMBDA, CSR_SMOOTHING, CSR_ITERATIONS, CSR_WINDOW, CSR_BORDER = 0.01, 5, 40, 7, 8


def average(visible: np.ndarray, infrared: np.ndarray) -> np.ndarray:
    """Take the mean of each pixel."""
    return (visible + infrared) / 2


def maximum(visible: np.ndarray, infrared: np.ndarray) -> np.ndarray:
    """Take the brighter pixel."""
    return np.maximum(visible, infrared)


def laplacian(
    visible: np.ndarray, infrared: np.ndarray, levels: int = PYRAMID_LEVELS
) -> np.ndarray:
    """Take the larger detail at each level of a Laplacian pyramid, and the mean of the tops."""
    if not levels:
        return average(visible, infrared)
    expand = functools.partial(cv2.pyrUp, dstsize=visible.shape[::-1])
    coarse_a, coarse_b = cv2.pyrDown(visible), cv2.pyrDown(infrared)
    a, b = visible - expand(coarse_a), infrared - expand(coarse_b)
    return expand(laplacian(coarse_a, coarse_b, levels - 1)) + np.where(abs(a) >= abs(b), a, b)


def _overcomplete_dct() -> np.ndarray:
    """Return the (64, 256) dictionary, whose first atom is constant."""
    waves = np.cos(np.outer(np.arange(PATCH), np.arange(2 * PATCH)) * np.pi / (2 * PATCH))
    waves[:, 1:] -= waves[:, 1:].mean(axis=0)
    waves /= np.linalg.norm(waves, axis=0)
    return np.kron(waves, waves)


def patch_sr(visible: np.ndarray, infrared: np.ndarray) -> np.ndarray:
    """Take each sliding patch from the source whose sparse code has the larger l1 norm.

    Yang and Li (2010) pursue each code until it reproduces its patch. Here the pursuit stops at the
    atoms that carry the norm, and the winning patch itself is used, so that nothing is lost.
    """
    from sklearn.linear_model import orthogonal_mp_gram

    atoms = _overcomplete_dct()
    gram = atoms.T @ atoms
    rows, columns = visible.shape
    tops, lefts = (sorted({*range(0, n - PATCH, PATCH_STEP), n - PATCH}) for n in (rows, columns))
    sources = np.array([visible, infrared])
    windows = np.lib.stride_tricks.sliding_window_view(sources, (PATCH, PATCH), axis=(1, 2))
    total, count = np.zeros((2, rows, columns), np.float32)
    for top in tops:
        patches = windows[:, top, lefts]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # a flat patch needs fewer atoms
            products = atoms.T @ patches.reshape(-1, PATCH**2).T
            codes = orthogonal_mp_gram(gram, products, n_nonzero_coefs=PATCH_ATOMS)
        winners = np.abs(codes).sum(axis=0).reshape(2, -1).argmax(axis=0)
        for index, left in enumerate(lefts):
            total[top : top + PATCH, left : left + PATCH] += patches[winners[index], index]
            count[top : top + PATCH, left : left + PATCH] += 1
    return total / count


def lasso_csr(visible: np.ndarray, infrared: np.ndarray) -> np.ndarray:
    """Average the base layers, and choose the detail by its convolutional lasso code.

    Liu, Chen, Ward and Wang (2016), on SPORCO's ADMM and its 32 stock filters of 8x8.
    """
    from scipy.fft import next_fast_len
    from sporco import fft, signal, util
    from sporco.admm.cbpdn import ConvBPDN

    fft.pyfftw_threads, fft.pyfftw_planner_effort = 1, "FFTW_ESTIMATE"  # each size is used once
    filters = util.convdicts()["G:8x8x32"].astype(np.float32)
    options = ConvBPDN.Options({"MaxMainIter": CSR_ITERATIONS, "FastSolve": True})
    borders = [
        (CSR_BORDER, next_fast_len(n + 2 * CSR_BORDER) - n - CSR_BORDER) for n in visible.shape
    ]
    bases, codes, activities = [], [], []
    for source in (visible, infrared):
        padded = np.pad(source / 255, borders, mode="symmetric")
        base, detail = signal.tikhonov_filter(padded, CSR_SMOOTHING)
        solver = ConvBPDN(filters, detail, CSR_LAMBDA, options, dimK=0)
        # ADMM's adaptive step divides by the residuals, which are 0 for a flat picture.
        code = solver.solve() if np.abs(detail).max() > 1e-5 else solver.getcoef()
        bases.append(base)
        codes.append(code)
        activities.append(cv2.blur(np.abs(code).sum(axis=(2, 3, 4)), (CSR_WINDOW, CSR_WINDOW)))
    chosen = np.where((activities[0] >= activities[1])[..., None, None, None], *codes)
    fused = average(*bases) + solver.reconstruct(chosen).reshape(padded.shape)
    return 255 * fused[CSR_BORDER:, CSR_BORDER:][: visible.shape[0], : visible.shape[1]]
