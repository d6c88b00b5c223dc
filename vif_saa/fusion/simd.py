"""Explicit float32 vectors for Numba kernels.

A loop that LLVM fails to vectorise says nothing and runs ten times slower, so the kernels state
their vectors. A `Vector` is one or more registers of `LANES` neighbouring pixels. Arithmetic is
element-wise; a number, or a single register, is broadcast. The generated code names no instruction
set: LLVM lowers it to AVX-512, AVX2, SSE or NEON.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import llvmlite.binding
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Function = TypeVar("Function", bound=Callable[..., Any])
Vector = Any  # in annotations: a value of `VectorType`, which exists only in compiled code


def _native_lanes() -> int:
    features = vars(config)["CPU_FEATURES"]
    if features is None:
        features = llvmlite.binding.get_host_cpu_features().flatten()
    enabled = features.split(",")
    return 16 if "+avx512f" in enabled else 8 if "+avx" in enabled else 4


LANES = _native_lanes()
REGISTER = ir.VectorType(ir.FloatType(), LANES)
_FLAGS = ("contract", "nnan", "nsz")


class VectorType(types.Type):
    """`count` registers. A comparison gives 1.0 where it holds and 0.0 elsewhere."""

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Vector{count}x{LANES}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.ArrayType(REGISTER, kind.count))


def primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`: `definition` maps argument types to a signature and an IR emitter."""
    return cast(Callable[..., Any], intrinsic(definition))


def shuffle(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    """Emit the vector made of the given lanes of `first` followed by `second`."""
    picks = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(first, second, picks)


def unpack(builder: Any, vector: Any) -> list[Any]:
    """Emit the registers of a vector."""
    return [builder.extract_value(vector, i) for i in range(vector.type.count)]


def _registers(context: Any, builder: Any, kind: Any, value: Any, count: int) -> list[Any]:
    if isinstance(kind, VectorType):
        return unpack(builder, value) * (count // kind.count)
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(REGISTER, None), number, ir.IntType(32)(0))
    return [shuffle(builder, first, first, [0] * LANES)] * count


def _elementwise(function: Function, arity: int, emit: Callable[..., Any]) -> Function:
    """Teach Numba `function` on vectors; `emit(builder, *registers)` makes one register of it."""

    def result(*kinds: Any) -> VectorType | None:
        counts = [kind.count for kind in kinds if isinstance(kind, VectorType)]
        return VectorType(max(counts)) if counts else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = signature.return_type.count
        columns = [
            _registers(context, builder, kind, value, count)
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return cgutils.pack_array(
            builder, [emit(builder, *row) for row in zip(*columns, strict=True)]
        )

    typers: list[Any] = [
        lambda a: result(a),
        lambda a, b: result(a, b),
        lambda a, b, c: result(a, b, c),
    ]
    type_callable(function)(lambda context: typers[arity - 1])
    lower_builtin(function, VectorType, *[types.Any] * (arity - 1))(lower)
    if arity == 2:
        lower_builtin(function, types.Number, VectorType)(lower)
    return function


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *registers: Any) -> Any:
        kind = ir.FunctionType(REGISTER, [REGISTER] * len(registers))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, registers, fastmath=_FLAGS)

    return emit


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=_FLAGS)


def _comparison(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(relation, a, b), REGISTER)


def _where(builder: Any, condition: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("!=", condition, ir.Constant(REGISTER, None)), a, b)


def _compiled_only(name: str) -> Callable[..., Vector]:
    def function(*arguments: Vector) -> Vector:
        raise TypeError(f"{name} works only inside a kernel")

    function.__name__ = function.__qualname__ = name
    return function


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _elementwise(getattr(operator, _name), 2, _arithmetic(_instruction))
    _elementwise(getattr(operator, "i" + _name), 2, _arithmetic(_instruction))
_elementwise(operator.neg, 1, lambda builder, a: builder.fneg(a))
_elementwise(operator.gt, 2, _comparison(">"))
_elementwise(operator.lt, 2, _comparison("<"))
_elementwise(abs, 1, _llvm("fabs"))
sqrt = _elementwise(_compiled_only("sqrt"), 1, _llvm("sqrt"))
minimum = _elementwise(_compiled_only("minimum"), 2, _llvm("minnum"))
maximum = _elementwise(_compiled_only("maximum"), 2, _llvm("maxnum"))
copysign = _elementwise(_compiled_only("copysign"), 2, _llvm("copysign"))
where = _elementwise(_compiled_only("where"), 3, _where)


@primitive
def splat(typing: Any, number: Any) -> Any:
    """One register with `number` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.pack_array(builder, _registers(context, builder, number, values[0], 1))

    return VectorType(1)(number), emit


@primitive
def join(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Four vectors as one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.pack_array(builder, [r for value in values for r in unpack(builder, value)])

    return VectorType(4 * a.count)(a, a, a, a), emit


@primitive
def split(typing: Any, vector: Any) -> Any:
    """The four quarters of a vector: the inverse of `join`."""
    size = vector.count // 4

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        registers = unpack(builder, values[0])
        quarters = [cgutils.pack_array(builder, registers[i * size :][:size]) for i in range(4)]
        return context.make_tuple(builder, signature.return_type, quarters)

    return types.UniTuple(VectorType(size), 4)(vector), emit


def _sliding(first: int) -> Callable[..., Any]:
    """Make a function that picks, from two neighbouring vectors, the pixels from `first` on."""

    def between(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(unpack(builder, values[0]), unpack(builder, values[1]), strict=True)
            lanes = range(first, first + LANES)
            return cgutils.pack_array(builder, [shuffle(builder, a, b, lanes) for a, b in pairs])

        return right(right, right), emit

    return primitive(between)


slide = _sliding(LANES - 1)  # the right vector's neighbours to the left
slide_back = _sliding(1)  # the left vector's neighbours to the right


@primitive
def stretch(typing: Any, vector: Any) -> Any:
    """A register's first lane twice, then the next ones four times each: cells under pixels."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (register,) = unpack(builder, values[0])
        lanes = [(lane + 2) // 4 for lane in range(LANES)]
        return cgutils.pack_array(builder, [shuffle(builder, register, register, lanes)])

    return vector(vector), emit


def _regrouping(first: Sequence[int], second: Sequence[int]) -> Callable[..., Any]:
    """Make a function of two registers that returns two, picked from the lanes of both."""
    pair = types.UniTuple(VectorType(1), 2)

    def regroup(typing: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            (a,), (b,) = (unpack(builder, value) for value in values)
            picked = ([shuffle(builder, a, b, lanes)] for lanes in (first, second))
            return context.make_tuple(
                builder, pair, [cgutils.pack_array(builder, p) for p in picked]
            )

        return pair(a, b), emit

    return primitive(regroup)


_ZIPPED = [lane + offset for lane in range(LANES) for offset in (0, LANES)]
deal = _regrouping(range(0, 2 * LANES, 2), range(1, 2 * LANES, 2))  # into even and odd pixels
interleave = _regrouping(_ZIPPED[:LANES], _ZIPPED[LANES:])  # the inverse


@primitive
def every_fourth(typing: Any, vector: Any) -> Any:
    """Four registers of consecutive pixels, regrouped by their position modulo four."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, c, d = unpack(builder, values[0])
        halves = [shuffle(builder, *pair, range(2 * LANES)) for pair in ((a, b), (c, d))]
        picks = [range(phase, 4 * LANES, 4) for phase in range(4)]
        return cgutils.pack_array(
            builder, [shuffle(builder, halves[0], halves[1], p) for p in picks]
        )

    return vector(vector), emit


@primitive
def lane_numbers(typing: Any) -> Any:
    """0, 1, 2 and so on, across one register."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.pack_array(builder, [ir.Constant(REGISTER, list(map(float, range(LANES))))])

    return VectorType(1)(), emit


@primitive
def align_stack(typing: Any) -> Any:
    """Call this in a kernel that spills registers, or each spill straddles two cache lines."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.function.attributes.add("nounwind")  # llvmlite prints no empty set
        builder.function.attributes.alignstack = 4 * LANES

    return types.void(), emit


@primitive
def any_lane(typing: Any, condition: Any) -> Any:
    """Whether a comparison of one register holds anywhere."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        holds = builder.fcmp_ordered(
            "!=", unpack(builder, values[0])[0], ir.Constant(REGISTER, None)
        )
        bits = builder.bitcast(holds, ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(condition), emit
