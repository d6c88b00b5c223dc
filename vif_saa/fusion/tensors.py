"""The layers of a small convolutional network, a row at a time. Borders repeat."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vif_saa.fusion.memory import Plane, load, load_spread, new_plane, store, store_rows
from vif_saa.fusion.pixels import mirror_row
from vif_saa.fusion.simd import LANES, Vector, deal, interleave, maximum
from vif_saa.jit import vector_helper, vector_kernel

LEAK = 0.1  # the slope of the activation below zero
_BLOCK = 8  # output channels in registers at once


class Tensor(NamedTuple):
    """A picture of several channels. Each of its rows is `channels` rows of `plane`."""

    plane: Plane
    channels: int
    height: int
    ring: int  # masks a row's number, so that a passing result takes little cache


class Layer(NamedTuple):
    """A convolution and its activation."""

    weights: Plane  # a row for each block: its biases, then by row, input, column and output
    reach: int  # 1 for a 3x3 filter, 0 for 1x1
    leak: float


def new_tensor(channels: int, height: int, width: int, kept: int = 0) -> Tensor:
    """Allocate a tensor, or only its last `kept` rows, which must be a power of two."""
    return Tensor(new_plane((kept or height) * channels, width), channels, height, kept - 1)


def new_layer(weights: NDArray, bias: NDArray, leak: float) -> Layer:
    """Arrange weights that are shaped (outputs, inputs, rows, columns)."""
    table = np.c_[bias, weights.transpose(0, 2, 1, 3).reshape(len(bias), -1)]
    table = np.pad(table, [(0, -len(bias) % _BLOCK), (0, 0)])
    blocks = table.reshape(-1, _BLOCK, table.shape[1]).transpose(0, 2, 1)
    packed = np.ascontiguousarray(blocks.reshape(len(blocks), -1), np.float32)
    return Layer(packed, weights.shape[2] // 2, leak)


@vector_helper
def row_of(tensor: Tensor, y: int) -> int:
    """Return where the first channel of row `y` is in the plane."""
    return (min(max(y, 0), tensor.height - 1) & tensor.ring) * tensor.channels


@vector_helper
def repeat_ends(tensor: Tensor, y: int) -> None:
    """Fill the margins of row `y`, for a reader that looks to the sides."""
    for channel in range(tensor.channels):
        mirror_row(tensor.plane, row_of(tensor, y) + channel, 1)


@vector_helper
def _add_tap(sums: tuple, weights: Plane, block: int, i: int, value: Vector) -> tuple:
    low, high = load_spread(weights, block, i), load_spread(weights, block, i + 4)
    return sums[0] + low * value, sums[1] + high * value


@vector_helper
def _convolve(layer: Layer, reach: int, source: Tensor, y: int, out: Tensor) -> None:
    weights, plane = layer.weights, source.plane
    for block in range(len(weights)):
        row = row_of(out, y) + _BLOCK * block
        for x in range(0, out.plane.shape[1], LANES):
            sums, i = (load_spread(weights, block, 0), load_spread(weights, block, 4)), _BLOCK
            for down in range(-reach, reach + 1):
                first = row_of(source, y + down)
                for c in range(first, first + source.channels):
                    sums = _add_tap(sums, weights, block, i, load(plane, c, x - reach))
                    if reach:  # LLVM does not unroll a loop over the three
                        sums = _add_tap(sums, weights, block, i + _BLOCK, load(plane, c, x))
                        sums = _add_tap(sums, weights, block, i + 2 * _BLOCK, load(plane, c, x + 1))
                    i += (2 * reach + 1) * _BLOCK
            low, high = sums
            store_rows(out.plane, row, x, maximum(low, layer.leak * low))
            store_rows(out.plane, row + 4, x, maximum(high, layer.leak * high))


@vector_kernel
def convolve(layer: Layer, source: Tensor, y: int, out: Tensor) -> None:
    """Compute row `y` of a layer, into the first channels of `out`."""
    if layer.reach:
        _convolve(layer, 1, source, y, out)
    else:
        _convolve(layer, 0, source, y, out)


@vector_helper
def _two_rows(tensor: Tensor, y: int, channel: int, x: int) -> Vector:
    upper, lower = row_of(tensor, y) + channel, row_of(tensor, y + 1) + channel
    return load(tensor.plane, upper, x) + load(tensor.plane, lower, x)


@vector_kernel
def halve(source: Tensor, y: int, out: Tensor) -> None:
    """Compute row `y` of the means of 2x2 pixels."""
    if source.plane.shape[1] % 2:
        repeat_ends(source, 2 * y)
        repeat_ends(source, 2 * y + 1)
    for channel in range(out.channels):
        for x in range(0, out.plane.shape[1], LANES):
            left = _two_rows(source, 2 * y, channel, 2 * x)
            even, odd = deal(left, _two_rows(source, 2 * y, channel, 2 * x + LANES))
            store(out.plane, row_of(out, y) + channel, x, 0.25 * (even + odd))
    repeat_ends(out, y)


@vector_helper
def _between(tensor: Tensor, near: int, far: int, x: int) -> Vector:
    return 0.75 * load(tensor.plane, near, x) + 0.25 * load(tensor.plane, far, x)


@vector_kernel
def add_doubled(coarse: Tensor, fine: Tensor, y: int, out: Tensor) -> None:
    """Compute row `y` of `coarse`, enlarged bilinearly, plus the first channels of `fine`."""
    near, far = row_of(coarse, y // 2), row_of(coarse, y // 2 + 2 * (y % 2) - 1)
    for c in range(out.channels):
        source, row = row_of(fine, y) + c, row_of(out, y) + c
        for x in range(0, coarse.plane.shape[1], LANES):
            middle = 0.75 * _between(coarse, near + c, far + c, x)
            even = middle + 0.25 * _between(coarse, near + c, far + c, x - 1)
            odd = middle + 0.25 * _between(coarse, near + c, far + c, x + 1)
            left, right = interleave(even, odd)
            store(out.plane, row, 2 * x, left + load(fine.plane, source, 2 * x))
            store(out.plane, row, 2 * x + LANES, right + load(fine.plane, source, 2 * x + LANES))
    repeat_ends(out, y)
