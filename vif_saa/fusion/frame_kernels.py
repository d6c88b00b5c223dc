"""Analysis and synthesis with a separable 4x4 tight frame, a row of coefficients at a time.

The 16 coefficients at (y, x) belong to the patch whose top left pixel that is. They live in
registers only: a kernel analyses them, decides, and synthesises straight away. Coefficient row `y`
completes picture row `y`, so a kernel starts `BORDER` rows above its first result.
"""

from vif_saa.fusion.arithmetic import clip, summed
from vif_saa.fusion.dictionary import Frame, Turn
from vif_saa.fusion.memory import (
    Plane,
    load,
    load_rows,
    peek,
    peek_rows,
    poke,
    poke_rows,
    prefetch,
    store,
)
from vif_saa.fusion.pixels import BORDER
from vif_saa.fusion.simd import LANES, Vector, align_stack, join, slide, splat, split
from vif_saa.jit import stage_kernel, vector_helper, vector_kernel

FILTERS = 16

# The rows of a thread's scratch plane. Row 0 is the finished picture row, and rows 1 to 3 are the
# partial sums of the next. Then each layer has four, for its transform down the columns.
LAYER_ROWS = 4
SCRATCH_ROWS = 20


@vector_helper
def _transform(turn: Turn, vector: Vector) -> Vector:
    """Twice the basis times the vector's quarters: a butterfly, since the basis is symmetric."""
    (cos, sin), (a, b, c, d) = turn, split(vector)
    outer, inner, far, near = a + d, b + c, a - d, b - c
    return join(outer + inner, cos * far + sin * near, outer - inner, sin * far - cos * near)


@vector_helper
def _transform_back(turn: Turn, vector: Vector) -> Vector:
    """The transpose of `_transform`."""
    (cos, sin), (a, b, c, d) = turn, split(vector)
    outer, inner, far, near = a + c, a - c, cos * b + sin * d, sin * b - cos * d
    return join(outer + far, inner + near, inner - near, outer - far)


@vector_helper
def _start(frame: Frame, rows: Vector, scratch: Plane, layer: int, x: int) -> None:
    poke_rows(scratch, LAYER_ROWS + 4 * layer, x, _transform(frame[0], 0.25 * rows))


@vector_helper
def start_analysis(frame: Frame, source: Plane, y: int, scratch: Plane, layer: int) -> None:
    """Transform the four rows from `y` down the columns, ready for `analyse`."""
    for x in range(-LANES, source.shape[1] + BORDER, LANES):
        _start(frame, load_rows(source, y, x), scratch, layer, x)


@vector_helper
def analyse(frame: Frame, scratch: Plane, layer: int, x: int) -> Vector:
    """Return the correlations `D^T I` at `x`."""
    y = LAYER_ROWS + 4 * layer
    left = peek_rows(scratch, y, x), peek_rows(scratch, y, x + 1)
    right = peek_rows(scratch, y, x + 2), peek_rows(scratch, y, x + 3)
    return _transform(frame[1], join(left[0], left[1], right[0], right[1]))


@vector_helper
def analyse_patch(frame: Frame, pixels: Vector) -> Vector:
    """Return the correlations of patches whose 16 pixels are given, row by row."""
    (a, b, c, d), turn = split(_transform(frame[0], 0.25 * pixels)), frame[1]
    return join(_transform(turn, a), _transform(turn, b), _transform(turn, c), _transform(turn, d))


@vector_helper
def shrink(correlations: Vector, threshold: Vector) -> Vector:
    """The soft threshold, which is the elastic net's solution up to its scale."""
    return correlations - clip(correlations, -threshold, threshold)


@vector_helper
def total(vector: Vector) -> Vector:
    """Sum over the 16 filters."""
    return summed(summed(vector))


@vector_helper
def without_flat_part(coefficients: Vector) -> Vector:
    """The coefficients with the flat filter's, which is the patch's brightness, set to zero."""
    first, second, third, fourth = split(coefficients)
    _, b, c, d = split(first)
    return join(join(splat(0), b, c, d), second, third, fourth)


@vector_helper
def nothing_carried() -> tuple:
    """The state with which `synthesise` starts a row."""
    zero = join(splat(0), splat(0), splat(0), splat(0))
    return zero, zero, zero


@vector_helper
def _patch_rows(frame: Frame, coefficients: Vector, carried: tuple) -> tuple:
    """Return the four rows of `4 D coefficients`, and what reaches past this vector."""
    line, second, third, fourth = split(_transform_back(frame[1], coefficients))
    third += slide(carried[2], fourth)
    second += slide(carried[1], third)
    line += slide(carried[0], second)
    return _transform_back(frame[0], line), (second, third, fourth)


@vector_helper
def synthesise(frame: Frame, coefficients: Vector, carried: tuple, scratch: Plane, x: int) -> tuple:
    """Add `D coefficients / 16` at `x` to the sums, and return what reaches past this vector."""
    rows, carried = _patch_rows(frame, coefficients, carried)
    (a, b, c, d), (_, sum_a, sum_b, sum_c) = split(rows), split(peek_rows(scratch, 0, x))
    poke_rows(scratch, 0, x, join((a + sum_a) * (0.25 / FILTERS), b + sum_b, c + sum_c, d))
    return carried


@vector_kernel
def clipped_part(frame: Frame, layer: Plane, threshold: float, out: Plane, scratch: Plane) -> None:
    """`out = D clip(D^T layer, -threshold, threshold) / 16`: what the soft threshold removes."""
    align_stack()
    height, width = layer.shape
    for y in range(-BORDER, height):
        start_analysis(frame, layer, y, scratch, 0)
        carried = nothing_carried()
        for x in range(-LANES, width, LANES):
            clipped = clip(analyse(frame, scratch, 0, x), -threshold, threshold)
            carried = synthesise(frame, clipped, carried, scratch, x)
            store(out, y, x, peek(scratch, 0, x))


@stage_kernel
def add_coded_texture(
    frame: Frame, image: Plane, structure: Plane, threshold: float, out: Plane, scratch: Plane
) -> None:
    """Add the texture layer's sparse code to the structure layer: the image without its noise.

    Patches on every other row are a tight frame too, and cost half as much.
    """
    align_stack()
    height, width = image.shape
    for y in range(-2, height, 2):
        for x in range(-LANES, width + BORDER, LANES):
            _start(frame, load_rows(image, y, x) - load_rows(structure, y, x), scratch, 0, x)
        carried = nothing_carried()
        for x in range(-LANES, width, LANES):
            code = shrink(analyse(frame, scratch, 0, x), splat(threshold))
            rows, carried = _patch_rows(frame, code, carried)
            a, b, c, d = split(rows * (0.5 / FILTERS))
            store(out, y, x, load(structure, y, x) + a + peek(scratch, 0, x))
            store(out, y + 1, x, load(structure, y + 1, x) + b + peek(scratch, 1, x))
            poke(scratch, 0, x, c)
            poke(scratch, 1, x, d)
            for ahead in range(y + 4, y + 6):
                for plane in (image, structure, out):
                    prefetch(plane, ahead, x)
