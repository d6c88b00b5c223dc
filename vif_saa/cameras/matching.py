"""Find the same structure in a visible and a thermal picture.

The bands share the place and direction of edges, but neither their strength nor their sign. So the
pictures are compared as fields of edge direction with the angle doubled.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from scipy import fft

from vif_saa.cameras.lens import scaling
from vif_saa.cameras.warp import resize

Pair = tuple[np.ndarray, np.ndarray]  # grey visible, grey thermal

_COARSE = 112  # pixels across the narrower view in the global search
_COVERS = np.geomspace(0.2, 2.5, 56)  # the thermal view's extent over the visible's


def directions(image: np.ndarray, blur: float = 0.8) -> np.ndarray:
    """Return (cos, sin) of twice the edge angle, fading to zero where edges are weak."""
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), blur)
    x, y = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
    energy = x * x + y * y
    floor = cv2.blur(energy, (15, 15)) * 0.5 + 0.3 * float(np.median(energy[::3, ::3])) + 16
    return cv2.merge([(x * x - y * y) / (energy + floor), 2 * x * y / (energy + floor)])


def _coarse(image: np.ndarray, factor: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the scaled image's directions without their local mean, and the scaling matrix."""
    height, width = image.shape
    size = max(8, round(width * factor)), max(8, round(height * factor))
    field = directions(resize(image, size))
    return field - cv2.blur(field, (9, 9)), scaling((width, height), size)


def _complex(field: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(field).view(np.complex64)[..., 0]


def _turned(field: np.ndarray, degrees: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a direction field turned on a canvas that holds it, and the matrix of the turn."""
    height, width = field.shape[:2]
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    size = np.rint(np.abs(turn[:, :2]) @ [width, height]).astype(int)
    turn[:, 2] += (size - [width, height]) / 2
    moved = _complex(cv2.warpAffine(field, turn, (int(size[0]), int(size[1]))))
    return moved * np.complex64(np.exp(-2j * math.radians(degrees))), np.vstack([turn, [0, 0, 1]])


def search(pairs: Sequence[Pair], angles: Sequence[float], count: int) -> list[np.ndarray]:
    """Try every scale, shift and one of `angles`; return the best visible-to-thermal matrices."""
    extents = [math.sqrt(image.size) for image in pairs[0]]
    shrink = min(1.0, 640 / extents[0])
    size = round(pairs[0][0].shape[1] * shrink), round(pairs[0][0].shape[0] * shrink)
    visibles = [resize(visible, size) for visible, _ in pairs]
    to_small = scaling((pairs[0][0].shape[1], pairs[0][0].shape[0]), size)
    found = []
    for cover in _COVERS:
        across = _COARSE * min(1.0, 2.6 * cover)  # bounds the work for a very narrow thermal view
        scenes = [_coarse(v, across / min(cover, 1) / extents[0] / shrink) for v in visibles]
        views = [_coarse(thermal, across * max(cover, 1) / extents[1]) for _, thermal in pairs]
        scene_shape = np.array(scenes[0][0].shape[:2])
        longest = np.maximum(scene_shape, max(views[0][0].shape))
        shape = [fft.next_fast_len(int(side) + _COARSE // 2) for side in longest]
        spectra = [fft.fft2(_complex(field), shape) for field, _ in scenes]
        best = []
        for angle in angles:
            turned = [_turned(field, angle) for field, _ in views]
            product = sum(
                spectrum * fft.fft2(field, shape).conj()
                for spectrum, (field, _) in zip(spectra, turned, strict=True)
            )
            agreement = fft.ifft2(product).real
            peak = np.array(np.unravel_index(agreement.argmax(), shape))
            centred = (scene_shape - turned[0][0].shape) // 2
            y, x = (peak - centred + np.array(shape) // 2) % shape - np.array(shape) // 2 + centred
            shift = np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]])
            matrix = np.linalg.inv(turned[0][1] @ views[0][1]) @ shift @ scenes[0][1] @ to_small
            best.append((float(agreement.max() / (agreement.std() + 1e-9)), cover, matrix))
        found.append(max(best, key=lambda candidate: candidate[0]))
    chosen: list[tuple[float, float, np.ndarray]] = []
    for candidate in sorted(found, key=lambda candidate: -candidate[0]):
        if all(abs(math.log(candidate[1] / other[1])) > 0.07 for other in chosen):
            chosen.append(candidate)
    return [matrix for _, _, matrix in chosen[:count]]


def match_patches(
    fixed: np.ndarray,
    moving: np.ndarray,
    valid: np.ndarray,
    reach: int,
    stride: int,
    offset: int = 0,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Look for patches of the direction field `fixed` in `moving`, up to `reach` pixels away.

    Returns the patch centres, where each was found, and for each a 2x2 weight that is small along
    a straight edge, where a match could slide.
    """
    side = int(np.clip(np.sqrt(valid.sum()) / 9, 16, 40))
    padded = cv2.copyMakeBorder(
        moving * valid[..., None], reach, reach, reach, reach, cv2.BORDER_CONSTANT
    )
    centres, shifts, weights = [], [], []
    for top in range(2 + offset, valid.shape[0] - side - 1, stride):
        for left in range(2 + offset, valid.shape[1] - side - 1, stride):
            box = np.s_[top : top + side, left : left + side]
            if not valid[box].all() or min(_power(fixed[box]), _power(moving[box])) < 0.01:
                continue
            window = padded[top : top + side + 2 * reach, left : left + side + 2 * reach]
            scores = cv2.matchTemplate(window, fixed[box], cv2.TM_CCOEFF_NORMED)
            _, peak, _, (x, y) = cv2.minMaxLoc(scores)
            if peak < 0.2 or not (0 < x < 2 * reach and 0 < y < 2 * reach):
                continue
            near = scores[y - 1 : y + 2, x - 1 : x + 2].astype(float)
            slope = np.array([near[1, 2] - near[1, 0], near[2, 1] - near[0, 1]]) / 2
            cross = (near[0, 2] + near[2, 0] - near[0, 0] - near[2, 2]) / 4
            curvature = [
                [2 * peak - near[1, ::2].sum(), cross],
                [cross, 2 * peak - near[::2, 1].sum()],
            ]
            values, axes = np.linalg.eigh(curvature)
            if values[0] > 1e-4:
                centres.append((left + (side - 1) / 2, top + (side - 1) / 2))
                shifts.append(
                    np.linalg.solve(curvature, slope).clip(-1, 1) + np.array([x, y]) - reach
                )
                weights.append(axes * np.sqrt(values / values[1] * min(1, peak / 0.6)) @ axes.T)
    here = np.reshape(centres, (-1, 2))
    return here, here + np.reshape(shifts, (-1, 2)), np.reshape(weights, (-1, 2, 2))


def _power(field: np.ndarray) -> float:
    return cv2.norm(field, cv2.NORM_L2SQR) * 2 / field.size
