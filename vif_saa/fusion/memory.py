"""Planes, and the loads and stores that move vectors in and out of them.

A plane is a float32 view with `MARGIN` spare columns and `MARGIN_ROWS` spare rows around it. Loads
and stores are unchecked and a negative index reaches into the margin, so a loop may run past a
row's end by less than `WIDE` pixels and needs no scalar tail.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from vif_saa.fusion.simd import LANES, REGISTER, VectorType, primitive, shuffle, unpack
from vif_saa.limits import MAX_SIDE

Plane = NDArray[np.float32]

WIDE = 4 * LANES  # pixels in `load_wide`: four independent registers hide latency
MARGIN_ROWS = 16  # a band of LANES rows may start on the last row
MARGIN = 48  # either side; a row's right margin adjoins the next row's left one


def _pitch(width: int) -> int:
    return -(-width // 64) * 64 + 2 * MARGIN + 16  # an odd number of lines spreads cache sets


def new_scratch(rows: int, width: int) -> Plane:
    """Return a plane for `peek` and `poke`. Its fixed pitch saves them address registers."""
    return new_plane(rows, MAX_SIDE)[:, :width]


def new_plane(height: int, width: int) -> Plane:
    """Return a zeroed plane whose rows start on cache lines."""
    pitch = _pitch(width)
    rows = max(height, 2) + 2 * MARGIN_ROWS
    memory = np.zeros(rows * pitch + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    whole = memory[start : start + rows * pitch].reshape(rows, pitch)
    return whole[MARGIN_ROWS : rows - MARGIN_ROWS, MARGIN : MARGIN + width]


def with_margin(plane: Plane, margin: int) -> Plane:
    """Return a view of `plane` and the `margin` pixels around it."""
    flat: Any = plane.base
    offset = plane.ctypes.data - flat.ctypes.data - margin * sum(plane.strides)
    shape = (plane.shape[0] + 2 * margin, plane.shape[1] + 2 * margin)
    return np.ndarray(shape, np.float32, flat, offset, plane.strides)


def _pointers(
    context: Any, builder: Any, signature: Any, values: Any, fixed: bool = False
) -> Callable[..., Any]:
    """For arguments that start (array, y, x): a maker of pointers to (y + down, x + right)."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    pitch = (
        context.get_constant(types.intp, 4 * _pitch(MAX_SIDE))
        if fixed
        else builder.extract_value(array.strides, 0)
    )
    size = signature.args[0].dtype.bitwidth // 8
    y, x = (context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2))
    start = builder.bitcast(array.data, ir.IntType(8).as_pointer())

    def pointer(kind: Any, down: int = 0, right: int = 0) -> Any:
        row = builder.gep(start, [builder.mul(builder.add(y, y.type(down)), pitch)])
        column = builder.mul(builder.add(x, x.type(right)), x.type(size))
        return builder.bitcast(builder.gep(row, [column]), kind.as_pointer())

    return pointer


def _access(
    places: list[tuple[int, int]], fixed: bool = False
) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Make `load(plane, y, x)` and `store(plane, y, x, vector)` for registers at these offsets."""
    kind = VectorType(len(places))

    def load(typing: Any, plane: Any, y: Any, x: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pointer = _pointers(context, builder, signature, values, fixed)
            registers = [builder.load(pointer(REGISTER, *place), align=4) for place in places]
            return cgutils.pack_array(builder, registers)

        return kind(plane, types.intp, types.intp), emit

    def store(typing: Any, plane: Any, y: Any, x: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            pointer = _pointers(context, builder, signature, values, fixed)
            registers = unpack(builder, values[3]) * (kind.count // vector.count)
            for place, register in zip(places, registers, strict=True):
                builder.store(register, pointer(REGISTER, *place), align=4)

        return types.void(plane, types.intp, types.intp, vector), emit

    return primitive(load), primitive(store)


load, store = _access([(0, 0)])
load_wide, store_wide = _access([(0, i * LANES) for i in range(4)])
load_rows, store_rows = _access([(i, 0) for i in range(4)])
load_wide_rows, _ = _access([(i, j * LANES) for i in range(4) for j in range(4)])
load_tile, _ = _access([(i, 0) for i in range(LANES)])
peek, poke = _access([(0, 0)], fixed=True)
peek_wide, poke_wide = _access([(0, i * LANES) for i in range(4)], fixed=True)
peek_rows, poke_rows = _access([(i, 0) for i in range(4)], fixed=True)
peek_tile, poke_tile = _access([(i, 0) for i in range(LANES)], fixed=True)


@primitive
def prefetch(typing: Any, array: Any, y: Any, x: Any) -> Any:
    """Start to bring `array[y, x]` into the second-level cache. It may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = _pointers(context, builder, signature, values)(ir.IntType(8))
        hints = [ir.IntType(32)(hint) for hint in (0, 2, 1)]  # to read, soon, as data
        kind = ir.FunctionType(ir.VoidType(), [place.type, *(hint.type for hint in hints)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [place.type], kind)
        builder.call(function, [place, *hints])

    return types.void(array, types.intp, types.intp), emit


@primitive
def load_spread(typing: Any, plane: Any, y: Any, x: Any) -> Any:
    """Four neighbouring numbers, each in every lane of its own register."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _pointers(context, builder, signature, values)
        single = ir.VectorType(ir.FloatType(), 1)
        numbers = [builder.load(pointer(single, 0, i), align=4) for i in range(4)]
        return cgutils.pack_array(builder, [shuffle(builder, n, n, [0] * LANES) for n in numbers])

    return VectorType(4)(plane, types.intp, types.intp), emit


@primitive
def copy_pixel(typing: Any, plane: Any, y: Any, x: Any, source_x: Any) -> Any:
    """`plane[y, x] = plane[y, source_x]`, where `x` may lie in the margin."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        source = _pointers(context, builder, signature, [*values[:2], values[3]])(ir.FloatType())
        target = _pointers(context, builder, signature, values)(ir.FloatType())
        builder.store(builder.load(source), target)

    return types.void(plane, types.intp, types.intp, types.intp), emit


@primitive
def transpose(typing: Any, tile: Any) -> Any:
    """Swap the rows and columns of a `load_tile` vector, in registers."""

    quads = range(0, LANES, 4)
    # Shuffles within four lanes, or of whole fours, are the quick ones on every processor.
    zipped = [
        [q + lane + b for q in quads for lane in half for b in (0, LANES)]
        for half in ((0, 1), (2, 3))
    ]
    dealt = [
        [q + lane for q in range(first, 2 * LANES, 8) for lane in range(4)] for first in (0, 4)
    ]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = unpack(builder, values[0])
        for _ in range(2):
            pairs = [(rows[q + i], rows[q + i + 2]) for q in quads for i in range(2)]
            rows = [shuffle(builder, *pair, lanes) for pair in pairs for lanes in zipped]
        for _ in range(len(quads).bit_length() - 1):
            pairs = [(rows[q + i], rows[q + i + 4]) for q in quads[::2] for i in range(4)]
            rows = [shuffle(builder, *pair, lanes) for lanes in dealt for pair in pairs]
        return cgutils.pack_array(builder, rows)

    return tile(tile), emit


@primitive
def store_shifted(typing: Any, source: Any, y: Any, x: Any, target: Any, shift: Any) -> Any:
    """Copy `LANES` BGR pixels, adding `shift`, rounded and saturating, to every channel."""
    packed, words = (ir.VectorType(ir.IntType(bits), 3 * LANES) for bits in (8, 16))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = _pointers(context, builder, signature, values)(packed)
        end = _pointers(
            context, builder, signature.replace(args=(target, y, x)), [values[3], *values[1:3]]
        )(packed)
        raised = builder.fadd(unpack(builder, values[4])[0], ir.Constant(REGISTER, 256.5))
        whole = builder.fptosi(raised, ir.VectorType(ir.IntType(32), LANES))
        short = builder.trunc(whole, ir.VectorType(ir.IntType(16), LANES))
        total = shuffle(builder, short, short, [lane // 3 for lane in range(3 * LANES)])
        total = builder.add(total, builder.zext(builder.load(start, align=1), words))
        for relation, bound in (("<", ir.Constant(words, 256)), (">", ir.Constant(words, 511))):
            total = builder.select(builder.icmp_signed(relation, total, bound), bound, total)
        builder.store(builder.trunc(total, packed), end, align=1)

    return types.void(source, types.intp, types.intp, target, shift), emit


def _byte_access(channels: int) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Make the load and store of `LANES` interleaved uint8 pixels, as one vector per channel.

    Images have no margin. They are (rows, bytes), and `x` counts bytes. Stored values must lie in
    0..255.99 and are rounded down.
    """
    packed = ir.VectorType(ir.IntType(8), channels * LANES)
    pixels = types.UniTuple(VectorType(1), channels)

    def load(typing: Any, image: Any, y: Any, x: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            data = builder.load(_pointers(context, builder, signature, values)(packed), align=1)
            parts = [shuffle(builder, data, data, range(c, packed.count, channels)) for c in order]
            vectors = [cgutils.pack_array(builder, [builder.uitofp(p, REGISTER)]) for p in parts]
            return context.make_tuple(builder, pixels, vectors)

        return pixels(image, types.intp, types.intp), emit

    def store(typing: Any, image: Any, y: Any, x: Any, vectors: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            parts = [
                builder.trunc(
                    builder.fptosi(unpack(builder, v)[0], ir.VectorType(ir.IntType(32), LANES)),
                    ir.VectorType(ir.IntType(8), LANES),
                )
                for v in unpack(builder, values[3])
            ]
            first = shuffle(builder, parts[0], parts[channels // 2], range(2 * LANES))
            last = shuffle(builder, parts[-1], parts[-1], range(2 * LANES))
            lanes = [c * LANES + lane for lane in range(LANES) for c in order]
            target = _pointers(context, builder, signature, values)(packed)
            builder.store(shuffle(builder, first, last, lanes), target, align=1)

        return types.void(image, types.intp, types.intp, pixels), emit

    order = range(channels)
    return primitive(load), primitive(store)


load_grey, store_grey = _byte_access(1)
load_bgr, store_bgr = _byte_access(3)
