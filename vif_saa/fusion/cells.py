"""Filters on planes of cells. A cell is the mean of 4x4 pixels; borders are mirrored."""

from vif_saa.fusion.memory import Plane, load, store
from vif_saa.fusion.pixels import BORDER, mirror_ends, mirror_row, reflect
from vif_saa.fusion.simd import (
    LANES,
    Vector,
    every_fourth,
    join,
    lane_numbers,
    maximum,
    splat,
    split,
    stretch,
)
from vif_saa.jit import vector_helper, vector_kernel

CELL = 4


def cell_count(pixels: int) -> int:
    """Return how many cells cover a side."""
    return -(-pixels // CELL)


@vector_helper
def into_cells(rows: Vector) -> Vector:
    """Regroup the pixels of `load_wide_rows`: a register for each of the 16 places in a cell."""
    a, b, c, d = split(rows)
    return join(every_fourth(a), every_fourth(b), every_fourth(c), every_fourth(d))


@vector_helper
def along_cells(cells: Plane, row: int, x: int) -> Vector:
    """Interpolate a row of cells to the pixels from `x` on."""
    left, right = stretch(load(cells, row, (x >> 2) - 1)), stretch(load(cells, row, x >> 2))
    share = (lane_numbers() + 2.5) * (1 / CELL) - stretch(lane_numbers())
    return left + share * (right - left)


@vector_helper
def between_cells(cells: Plane, above: int, below: int, x: int) -> Vector:
    """Interpolate two rows of cells to the four rows of pixels between their middles."""
    upper = along_cells(cells, above, x)
    step = along_cells(cells, below, x) - upper
    return upper + step * join(splat(0.125), splat(0.375), splat(0.625), splat(0.875))


@vector_helper
def _binomial(a: Vector, b: Vector, c: Vector, d: Vector, e: Vector) -> Vector:
    return 0.0625 * (a + e) + 0.25 * (b + d) + 0.375 * c


@vector_kernel
def blur(cells: Plane, out: Plane, spare: Plane) -> None:
    """Smooth by five binomial taps. `out` may be `cells`."""
    height, width = cells.shape
    for y in range(height):
        a, b = reflect(y - 2, height), reflect(y - 1, height)
        d, e = reflect(y + 1, height), reflect(y + 2, height)
        for x in range(0, width, LANES):
            upper = load(cells, a, x), load(cells, b, x)
            lower = load(cells, d, x), load(cells, e, x)
            store(spare, y, x, _binomial(*upper, load(cells, y, x), *lower))
        mirror_row(spare, y, 2)
    for y in range(height):
        for x in range(0, width, LANES):
            left = load(spare, y, x - 2), load(spare, y, x - 1)
            right = load(spare, y, x + 1), load(spare, y, x + 2)
            store(out, y, x, _binomial(*left, load(spare, y, x), *right))
        mirror_row(out, y, BORDER)
    mirror_ends(out)


@vector_kernel
def extreme(cells: Plane, reach: int, largest: bool, out: Plane, spare: Plane) -> None:
    """Dilate or erode by a square of `reach` cells either way. `out` may be `cells`."""
    height, width = cells.shape
    pick = splat(1 if largest else -1)
    for y in range(height):
        for x in range(0, width, LANES):
            best = pick * load(cells, y, x)
            for row in range(max(y - reach, 0), min(y + reach + 1, height)):
                best = maximum(best, pick * load(cells, row, x))
            store(spare, y, x, best)
        mirror_row(spare, y, reach)
    for y in range(height):
        for x in range(0, width, LANES):
            best = load(spare, y, x - reach)
            for column in range(x - reach + 1, x + reach + 1):
                best = maximum(best, load(spare, y, column))
            store(out, y, x, pick * best)
