"""Filters on planes of cells. A cell is the mean of 4x4 pixels; borders are mirrored."""

from vif_saa.fusion.lines import CUT, Lines, eliminate_columns, solve_rows, substitute
from vif_saa.fusion.memory import Plane, load, load_wide, peek, poke, store
from vif_saa.fusion.pixels import BORDER, mirror_ends, mirror_row, reflect
from vif_saa.fusion.simd import (
    LANES,
    Vector,
    every_fourth,
    lane_numbers,
    maximum,
    minimum,
    splat,
    split,
    stretch,
)
from vif_saa.jit import vector_helper, vector_kernel

CELL = 4


def cell_count(pixels: int) -> int:
    """Return how many cells cover a side."""
    return -(-pixels // CELL)


@vector_kernel
def to_cells(plane: Plane, cells: Plane) -> None:
    """Average a plane with a filled border into its cells."""
    for row in range(cells.shape[0]):
        for column in range(0, cells.shape[1], LANES):
            y, x = CELL * row, CELL * column
            rows = load_wide(plane, y, x) + load_wide(plane, y + 1, x)
            rows += load_wide(plane, y + 2, x) + load_wide(plane, y + 3, x)
            a, b, c, d = split(every_fourth(rows))
            store(cells, row, column, (a + b + c + d) * (1 / CELL**2))
        mirror_row(cells, row, BORDER)
    mirror_ends(cells)


@vector_helper
def start_row(cells: Plane, y: int, scratch: Plane, index: int) -> None:
    """Interpolate `cells` for the patches whose top is pixel row `y`, into `scratch[index]`."""
    above, share = y // CELL, y % CELL / CELL
    for x in range(-LANES, cells.shape[1] + 1, LANES):
        upper = load(cells, above, x)
        poke(scratch, index, x, upper + share * (load(cells, above + 1, x) - upper))


@vector_helper
def at_patches(scratch: Plane, index: int, x: int) -> Vector:
    """Finish `start_row` for the patches whose left edges are the pixels from `x` on."""
    left = stretch(peek(scratch, index, x >> 2))
    right = stretch(peek(scratch, index, (x >> 2) + 1))
    return left + (lane_numbers() * (1 / CELL) - stretch(lane_numbers())) * (right - left)


@vector_helper
def _binomial(a: Vector, b: Vector, c: Vector, d: Vector, e: Vector) -> Vector:
    return 0.0625 * (a + e) + 0.25 * (b + d) + 0.375 * c


@vector_kernel
def blur(cells: Plane, step: int, out: Plane, spare: Plane) -> None:
    """Smooth by five binomial taps that lie `step` cells apart. `out` may be `cells`."""
    height, width = cells.shape
    for y in range(height):
        a, b = reflect(y - 2 * step, height), reflect(y - step, height)
        d, e = reflect(y + step, height), reflect(y + 2 * step, height)
        for x in range(0, width, LANES):
            upper = load(cells, a, x), load(cells, b, x)
            lower = load(cells, d, x), load(cells, e, x)
            store(spare, y, x, _binomial(*upper, load(cells, y, x), *lower))
        mirror_row(spare, y, 2 * step)
    for y in range(height):
        for x in range(0, width, LANES):
            left = load(spare, y, x - 2 * step), load(spare, y, x - step)
            right = load(spare, y, x + step), load(spare, y, x + 2 * step)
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


@vector_kernel
def spread(cells: Plane, conductance: Plane, work: Lines) -> None:
    """Diffuse `cells` in place. A link conducts as the poorer of the two cells that it joins."""
    height, width = cells.shape
    for top in range(0, height, LANES):
        bottom = min(top + LANES, height)
        for y in range(top, bottom):
            for x in range(0, width, LANES):
                here = load(conductance, y, x)
                right = maximum(minimum(here, load(conductance, y, x + 1)), 1 / CUT)
                below = maximum(minimum(here, load(conductance, y + 1, x)), 1 / CUT)
                store(work.across, y - top, x, 1 / right)
                store(work.down, y - top, x, 1 / below if y < height - 1 else splat(CUT))
            store(work.across, y - top, width - 1, splat(CUT))
        solve_rows(cells, top, 1.0, work)
        eliminate_columns(top, bottom, 1.0, work)
    substitute(0, height, height, 0.0, cells, work)
