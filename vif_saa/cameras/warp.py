"""Put one camera's 8-bit frames on the output grid, with everything precomputed."""

from collections.abc import Callable

import cv2
import numpy as np

from vif_saa.cameras.lens import Size, border, scaling, transform

_LATTICE = 4  # grid pixels between exactly mapped points; the map is linear between them
_FADE = 6.0  # source pixels, on each side of the source's edge, over which it fades into the fill
_HANDOVER = 0.12  # of the grid's longer side
_FILL_NODES = 48  # across the longer side of the grid
_EDGE_SAMPLES = 16  # along each edge of the source
# Bilinear sampling gives every source pixel a weight of at least 1/16 up to this reduction.
_SAFE_REDUCTION = 1.5


def resize(image: np.ndarray, size: Size) -> np.ndarray:
    """Scale `image` so that no pixel is skipped, through OpenCV's fast paths."""
    while image.shape[1::-1] != size:
        height, width = image.shape[:2]
        reduction = max(width / size[0], height / size[1])
        if reduction <= _SAFE_REDUCTION:
            return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
        if width % 2 or height % 2 or not min(width / size[0], height / size[1]) >= 2:
            if reduction >= 2:
                return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            image = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image


def _nodes(nodes: Size, grid: Size) -> np.ndarray:
    """Return the grid positions of the pixels of a coarser image that covers the grid."""
    return transform(scaling(nodes, grid), np.mgrid[: nodes[1], : nodes[0]][::-1].reshape(2, -1).T)


def dense_map(to_source: Callable[[np.ndarray], np.ndarray], grid: Size) -> np.ndarray:
    """Return the source position of every grid pixel, as float32 (rows, columns, 2)."""
    step = max(_LATTICE, max(grid) // 256)
    nodes = grid[0] // step + 3, grid[1] // step + 3
    padded = nodes[0] * step, nodes[1] * step
    lattice = np.clip(np.nan_to_num(to_source(_nodes(nodes, padded) - step), nan=3e4), -3e4, 3e4)
    dense = cv2.resize(lattice.reshape(nodes[1], nodes[0], 2).astype(np.float32), padded)
    return np.ascontiguousarray(dense[step : step + grid[1], step : step + grid[0]])


class Warp:
    """A resampling onto the grid. `covered` is True where the source sees the grid.

    The rest of the grid is filled with a smooth continuation of the source's border, so that the
    plane has no edge or texture that the camera did not see.
    """

    def __init__(
        self, to_source: Callable[[np.ndarray], np.ndarray], source: Size, grid: Size
    ) -> None:
        self._grid, self._source = grid, source
        positions = dense_map(to_source, grid)
        x, y = positions[..., 0], positions[..., 1]
        inside = (
            np.minimum(np.minimum(x, source[0] - 1 - x), np.minimum(y, source[1] - 1 - y)) + 0.5
        )
        self.covered: np.ndarray = inside >= 0
        self._whole = bool(inside.min() > -1)

        density = _density(positions, self.covered)
        if density > _SAFE_REDUCTION:
            halvings = 2 ** int(np.ceil(np.log2(density / _SAFE_REDUCTION)))
            self._source = max(2, source[0] // halvings), max(2, source[1] // halvings)
            positions = cv2.transform(positions, scaling(source, self._source)[:2])
        fade = _FADE * max(1.0, density)
        ramp = np.clip(0.5 + inside / (2 * fade), 0, 1)
        left, top, width, height = cv2.boundingRect((ramp > 0).astype(np.uint8))
        self._box = np.s_[top : top + max(1, height), left : left + max(1, width)]
        columns, rows = cv2.split(positions[self._box])
        self._maps = cv2.convertMaps(columns, rows, cv2.CV_16SC2)
        if not self._whole:
            ramp = ramp[self._box]
            self._weight = (ramp * ramp * (3 - 2 * ramp)).astype(np.float32)
            self._rest = 1 - self._weight
            self._plan_fill(to_source, source)

    def _plan_fill(self, to_source: Callable[[np.ndarray], np.ndarray], source: Size) -> None:
        """Weigh the source's border for each node of the fill, by inverse distance."""
        columns, rows = (max(2, side * _FILL_NODES // max(self._grid)) for side in self._grid)
        self._fill_shape = rows, columns
        nodes = np.nan_to_num(to_source(_nodes((columns, rows), self._grid)), nan=1e6) / source
        edge = border((2, 2), _EDGE_SAMPLES)
        distances = np.sum((np.clip(nodes, -50, 50)[:, None] - edge) ** 2, axis=2)
        weights = (distances + _EDGE_SAMPLES**-2) ** -2.5
        self._fill_weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
        # Each border sample is the mean of a strip, so that noise does not make the fill flicker.
        corners = border(self._source, _EDGE_SAMPLES)
        strip = np.linspace(-0.5, 0.5, 32)[:, None, None]
        along = np.where(
            strip < 0, corners - np.roll(corners, 1, 0), np.roll(corners, -1, 0) - corners
        )
        depth = (np.arange(32) % 4 + 1)[:, None, None]
        probes = np.clip(corners + strip * along, depth, np.array(self._source) - 1 - depth)
        self._probes = probes.astype(np.float32)

    def apply(self, image: np.ndarray) -> np.ndarray:
        """Return a new grey or BGR image on the grid."""
        image = resize(image, self._source)
        whole, fraction = self._maps
        warped = cv2.remap(
            image, whole, fraction, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        if self._whole:
            return warped
        edge = cv2.remap(
            image, self._probes, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
        )
        levels = edge.reshape(*edge.shape[:2], -1).mean(axis=0, dtype=np.float32)
        nodes = np.einsum("ns,sc->nc", self._fill_weights, levels) + 0.5
        plane = cv2.resize(nodes.astype(np.uint8).reshape(*self._fill_shape, -1), self._grid)
        box = plane[self._box]
        box[...] = cv2.blendLinear(warped, box, self._weight, self._rest)
        return plane


def fade_out(covered: np.ndarray) -> np.ndarray:
    """Return a weight that is 1 where `covered`, and falls gently to 0 away from there."""
    distance = cv2.distanceTransform((~covered).astype(np.uint8), cv2.DIST_L2, 5)
    near = np.clip(1 - distance / (_HANDOVER * max(covered.shape)), 0, 1)
    return (near * near * (3 - 2 * near)).astype(np.float32)


def _density(positions: np.ndarray, covered: np.ndarray) -> float:
    """Return the source pixels per grid pixel, where the source is dense."""
    here = covered[:-1:8, :-1:8]
    if not here.any():
        return 1.0
    steps = (positions[1::8, :-1:8], positions[:-1:8, 1::8]) - positions[:-1:8, :-1:8]
    return float(np.percentile(np.linalg.norm(steps, axis=-1).max(axis=0)[here], 90))
