"""Short vectors that stay in registers, and prefetching, for numba kernels.

LLVM's own vectoriser keeps the accumulators of our inner loops in memory and gives up on rows
as short as ours. These are LLVM's generic vectors, which it maps to whatever the processor has.
A vector has 16 lanes of float64 or 8 of float32, and supports ``+``, ``-``, ``*``, ``/`` and ``abs``.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

DOUBLE_LANES = 16
FLOAT_LANES = 8


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = DOUBLE_LANES if dtype == types.float64 else FLOAT_LANES
        super().__init__(name=f"sk_perslay.Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(Vector(array_type.dtype))
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Read a vector at a flat index of a contiguous array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return Vector(array.dtype)(array, types.intp), build


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector at a flat index of a contiguous array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1]), align=4)

    return types.void(array, types.intp, Vector(array.dtype)), build


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to load the cache line at a flat index of a contiguous array. Any index is safe."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address, word = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])

    return types.void(array, types.intp), build


@intrinsic
def splat(typing: Any, scalar: Any) -> Any:
    """Repeat a float in every lane."""
    vector = Vector(scalar)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
        first = builder.insert_element(blank, args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), vector.lanes)(None))

    return vector(scalar), build


@intrinsic
def if_greater(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Choose ``then`` in the lanes where ``left > right``, and ``otherwise`` in the rest."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])

    return then(left, right, then, otherwise), build


@intrinsic
def exp2(typing: Any, vector: Any) -> Any:
    """Return 2**x for float32 x <= 0, to 3e-7 relative, and 0 below -60: denormal floats are slow."""
    series = (1.0, 0.6931471806, 0.2402265070, 0.0555041087, 0.0096181291, 0.0013333558, 0.0001540353)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats, ints = args[0].type, ir.VectorType(ir.IntType(32), FLOAT_LANES)

        def constant(value: float) -> Any:
            return floats([value] * FLOAT_LANES)

        # Adding 1.5 * 2**23 rounds to an integer and leaves that integer in the low bits.
        shifted = builder.fadd(args[0], constant(12582912.0))
        fraction = builder.fsub(args[0], builder.fsub(shifted, constant(12582912.0)))
        result = constant(series[-1])
        for term in series[-2::-1]:
            product = builder.fmul(result, fraction, flags=["contract"])
            result = builder.fadd(product, constant(term), flags=["contract"])
        exponent = builder.shl(builder.bitcast(shifted, ints), ints([23] * FLOAT_LANES))
        result = builder.bitcast(builder.add(builder.bitcast(result, ints), exponent), floats)
        return builder.select(builder.fcmp_ordered(">", args[0], constant(-60.0)), result, constant(0.0))

    return vector(vector), build


@intrinsic
def log(typing: Any, vector: Any) -> Any:
    """Return ln x for finite float32 x >= 1, to 2e-7 relative."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats, ints = args[0].type, ir.VectorType(ir.IntType(32), FLOAT_LANES)

        def constant(value: float) -> Any:
            return floats([value] * FLOAT_LANES)

        # x = 2**e * m with m between sqrt(1/2) and sqrt(2), and ln m = 2 artanh((m - 1) / (m + 1)).
        bits, shift = builder.bitcast(args[0], ints), ints([23] * FLOAT_LANES)
        exponent = builder.ashr(builder.sub(bits, ints([0x3F3504F3] * FLOAT_LANES)), shift)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), floats)
        ratio = builder.fdiv(builder.fsub(mantissa, constant(1.0)), builder.fadd(mantissa, constant(1.0)))
        square, result = builder.fmul(ratio, ratio), constant(2 / 7)
        for term in (2 / 5, 2 / 3, 2.0):
            result = builder.fadd(builder.fmul(result, square), constant(term))
        whole = builder.fmul(builder.sitofp(exponent, floats), constant(0.6931471806))
        return builder.fadd(whole, builder.fmul(result, ratio))

    return vector(vector), build


# These are lowered in place. As overloads, each would be compiled as a function of its own first.
@type_callable(abs)
def _type_absolute(context: Any) -> Any:
    return lambda vector: vector if isinstance(vector, Vector) else None


@lower_builtin(abs, Vector)
def _absolute(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    name = f"llvm.fabs.v{signature.return_type.lanes}f{signature.return_type.dtype.bitwidth}"
    kind = ir.FunctionType(args[0].type, [args[0].type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    @type_callable(function)
    def result(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) and left == right else None

    @lower_builtin(function, Vector, Vector)
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=["contract"])


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
