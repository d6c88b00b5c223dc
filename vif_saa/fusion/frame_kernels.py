"""Analysis and synthesis with a separable 4x4 tight frame, a row of coefficients at a time.

The 16 coefficients at (y, x) belong to the patch whose top left pixel that is. They live in
registers only: a kernel analyses them, decides, and synthesises straight away. Coefficient row `y`
completes picture row `y`, so a kernel starts `BORDER` rows above its first result.
"""

from typing import NamedTuple

from vif_saa.fusion.dictionary import Matrix
from vif_saa.fusion.memory import Plane, load, load_rows, new_plane, store, store_rows
from vif_saa.fusion.pixels import BORDER, clip
from vif_saa.fusion.simd import LANES, Vector, join, slide, splat, split
from vif_saa.jit import vector_helper, vector_kernel

FILTERS = 16


class Frame(NamedTuple):
    """The two factors of a dictionary."""

    down: Matrix
    along: Matrix


class Rows(NamedTuple):
    """One thread's working memory."""

    columns: Plane  # for up to four layers, four rows each: the transform down the columns
    sums: Plane  # the finished picture row, and the partial sums of the next three


def new_rows(width: int) -> Rows:
    """Allocate one thread's working memory."""
    return Rows(new_plane(16, width), new_plane(4, width))


@vector_helper
def _dot(weights: tuple, parts: tuple) -> Vector:
    a, b, c, d = parts
    return weights[0] * a + weights[1] * b + weights[2] * c + weights[3] * d


@vector_helper
def _multiply(matrix: Matrix, vector: Vector) -> Vector:
    m, v = matrix, split(vector)
    return join(_dot(m[0], v), _dot(m[1], v), _dot(m[2], v), _dot(m[3], v))


@vector_helper
def _multiply_transposed(matrix: Matrix, vector: Vector) -> Vector:
    a, b, c, d = matrix
    columns = (
        (a[0], b[0], c[0], d[0]),
        (a[1], b[1], c[1], d[1]),
        (a[2], b[2], c[2], d[2]),
        (a[3], b[3], c[3], d[3]),
    )
    return _multiply(columns, vector)


@vector_helper
def start_analysis(frame: Frame, pixels: Vector, rows: Rows, layer: int, x: int) -> None:
    """Transform four rows of `pixels` down the columns, ready for `analyse`."""
    store_rows(rows.columns, 4 * layer, x, _multiply(frame.down, pixels))


@vector_helper
def analyse(frame: Frame, rows: Rows, layer: int, x: int) -> Vector:
    """Return the correlations `D^T I` at `x`."""
    columns, y = rows.columns, 4 * layer
    patch = join(
        load_rows(columns, y, x),
        load_rows(columns, y, x + 1),
        load_rows(columns, y, x + 2),
        load_rows(columns, y, x + 3),
    )
    return _multiply(frame.along, patch)


@vector_helper
def shrink(correlations: Vector, threshold: Vector) -> Vector:
    """The soft threshold, which is the elastic net's solution up to its scale."""
    return correlations - clip(correlations, -threshold, threshold)


@vector_helper
def total(vector: Vector) -> Vector:
    """Sum over the 16 filters."""
    a, b, c, d = split(vector)
    a, b, c, d = split((a + b) + (c + d))
    return (a + b) + (c + d)


@vector_helper
def flat_part(coefficients: Vector) -> Vector:
    """The first filter's coefficient: four times the patch's mean, if that filter is flat."""
    return split(split(coefficients)[0])[0]


@vector_helper
def with_flat_part(coefficients: Vector, value: Vector) -> Vector:
    """The coefficients with the first replaced."""
    first, second, third, fourth = split(coefficients)
    _, b, c, d = split(first)
    return join(join(value, b, c, d), second, third, fourth)


@vector_helper
def nothing_carried() -> tuple:
    """The state with which `synthesise` starts a row."""
    zero = join(splat(0), splat(0), splat(0), splat(0))
    return zero, zero, zero


@vector_helper
def synthesise(frame: Frame, coefficients: Vector, carried: tuple, rows: Rows, x: int) -> tuple:
    """Add `D coefficients / 16` at `x` to `rows.sums`, and return what reaches past this vector."""
    line, second, third, fourth = split(_multiply_transposed(frame.along, coefficients))
    third += slide(carried[2], fourth)
    second += slide(carried[1], third)
    line += slide(carried[0], second)
    a, b, c, d = split(_multiply_transposed(frame.down, line))
    _, sum_a, sum_b, sum_c = split(load_rows(rows.sums, 0, x))
    store_rows(rows.sums, 0, x, join((a + sum_a) * (1 / FILTERS), b + sum_b, c + sum_c, d))
    return second, third, fourth


@vector_kernel
def clipped_part(frame: Frame, layer: Plane, threshold: float, out: Plane, rows: Rows) -> None:
    """`out = D clip(D^T layer, -threshold, threshold) / 16`: what the soft threshold removes."""
    height, width = layer.shape
    for y in range(-BORDER, height):
        for x in range(-LANES, width + BORDER, LANES):
            start_analysis(frame, load_rows(layer, y, x), rows, 0, x)
        carried = nothing_carried()
        for x in range(-LANES, width, LANES):
            clipped = clip(analyse(frame, rows, 0, x), -threshold, threshold)
            carried = synthesise(frame, clipped, carried, rows, x)
            store(out, y, x, load(rows.sums, 0, x))
