"""Between 8-bit images and planes of grey levels, and the mirrored borders of planes."""

import numpy as np
from numpy.typing import NDArray

from vif_saa.fusion.arithmetic import clip, ramp
from vif_saa.fusion.memory import (
    WIDE,
    Plane,
    copy_pixel,
    load,
    load_bgr,
    load_grey,
    load_wide,
    store,
    store_bgr,
    store_grey,
    store_shifted,
    store_wide,
)
from vif_saa.fusion.simd import LANES, Vector, any_lane
from vif_saa.jit import vector_helper, vector_kernel

Bytes = NDArray[np.uint8]  # an image as (rows, bytes): one byte a pixel for grey, three for BGR

BORDER = 3  # mirrored pixels around a plane: what a 4x4 filter reaches


@vector_helper
def reflect(index: int, size: int) -> int:
    """Map any index into 0..size-1 by mirroring at the borders."""
    while index < 0 or index >= size:
        index = -1 - index if index < 0 else 2 * size - 1 - index
    return index


@vector_helper
def mirror_row(plane: Plane, y: int, reach: int) -> None:
    """Mirror `reach` pixels into the margins of row `y`."""
    width = plane.shape[1]
    for i in range(reach):
        copy_pixel(plane, y, -1 - i, reflect(i, width))
        copy_pixel(plane, y, width + i, reflect(width + i, width))


@vector_helper
def mirror_ends(plane: Plane) -> None:
    """Mirror the first and last rows, with their margins, above and below the plane."""
    height, width = plane.shape
    for i in range(BORDER):
        for x in range(-LANES, width + BORDER, LANES):
            store(plane, -1 - i, x, load(plane, i, x))
            store(plane, height + i, x, load(plane, height - 1 - i, x))


@vector_kernel
def mirror(plane: Plane) -> None:
    """Fill the border all around a plane."""
    for y in range(plane.shape[0]):
        mirror_row(plane, y, BORDER)
    mirror_ends(plane)


@vector_kernel
def subtract(first: Plane, second: Plane, out: Plane) -> None:
    """`out = first - second`, with its border."""
    for y in range(out.shape[0]):
        for x in range(0, out.shape[1], WIDE):
            store_wide(out, y, x, load_wide(first, y, x) - load_wide(second, y, x))
        mirror_row(out, y, BORDER)
    mirror_ends(out)


@vector_helper
def _luma(blue: Vector, green: Vector, red: Vector) -> Vector:
    return 0.114 * blue + 0.587 * green + 0.299 * red


@vector_kernel
def read_luma(image: Bytes, out: Plane) -> None:
    """Fill a plane and its border with the luma of a grey or BGR image."""
    height, width = out.shape
    for y in range(height):
        for start in range(0, width, LANES):
            x = min(start, width - LANES)
            if image.shape[1] == width:
                store(out, y, x, load_grey(image, y, x)[0])
            else:
                store(out, y, x, _luma(*load_bgr(image, y, 3 * x)))
        mirror_row(out, y, BORDER)
    mirror_ends(out)


@vector_helper
def write_row(luma: Plane, row: int, original: Plane, visible: Bytes, out: Bytes, y: int) -> None:
    """Write row `y` of the result: row `row` of `luma` with the chroma of `visible`.

    `original` is the luma of `visible`. A pixel that darkens much loses chroma in proportion, or a
    pastel would turn lurid.
    """
    width = luma.shape[1]
    for start in range(0, width, LANES):
        x = min(start, width - LANES)
        fused, before = clip(load(luma, row, x), 0, 255), load(original, y, x)
        if out.shape[1] == width:
            store_grey(out, y, x, (fused + 0.5,))
        elif any_lane(1.25 * fused < before):
            tint = ramp((1.25 * fused + 8) / (before + 8))
            (b, g, r), grey = load_bgr(visible, y, 3 * x), fused + 0.5 - tint * before
            b, g, r = grey + tint * b, grey + tint * g, grey + tint * r
            store_bgr(out, y, 3 * x, (clip(b, 0, 255), clip(g, 0, 255), clip(r, 0, 255)))
        else:
            store_shifted(visible, y, 3 * x, out, fused - before)


@vector_kernel
def write_image(luma: Plane, original: Plane, visible: Bytes, out: Bytes) -> None:
    """Write the whole result from a plane of fused luma."""
    for y in range(luma.shape[0]):
        write_row(luma, y, original, visible, out, y)
