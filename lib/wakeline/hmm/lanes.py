"""A Numba value of eight float64 lanes, so that a kernel works on eight models at once.

Kernels read like scalar code, yet always compile to vector instructions: LLVM maps the type to
whatever registers the processor has. No operation mixes lanes, so a model's result never depends
on its neighbours.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_jitable, register_model

LANES = 8

_REALS = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
_BYTES = ir.VectorType(ir.IntType(8), LANES)
_EXPONENT_BIAS = 1023
_MANTISSA_BITS = 52


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_end_type: Any) -> None:
        super().__init__(manager, front_end_type, _REALS)


_lanes = _LanesType()
_pointer = types.CPointer(_lanes)


def aligned_zeros(*shape: int) -> np.ndarray:
    """Float64 zeros on a vector boundary, as `vectors` requires."""
    size = int(np.prod(shape))
    padded = np.zeros(size + LANES)
    skip = -padded.ctypes.data // padded.itemsize % LANES
    return padded[skip : skip + size].reshape(shape)


def into_lanes(values: np.ndarray) -> np.ndarray:
    """(n, ...) as (groups, ..., LANES), the last group filled up with copies of the last row."""
    groups = -(-len(values) // LANES)
    rows = np.minimum(np.arange(groups * LANES), len(values) - 1)
    result = aligned_zeros(groups, *values.shape[1:], LANES)
    result[...] = np.moveaxis(values[rows].reshape(groups, LANES, *values.shape[1:]), 1, -1)
    return result


def from_lanes(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The given rows of what `into_lanes` laid out."""
    return values[rows // LANES, ..., rows % LANES]


def _broadcast(builder: Any, value: Any, vector_type: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(vector_type(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _address(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    return context.make_array(array_type)(context, builder, array).data


@intrinsic
def vectors(_: Any, array: Any) -> Any:
    """A pointer to the vectors of an array from `aligned_zeros`, which the caller keeps alive."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(_address(context, builder, array, args[0]), _REALS.as_pointer())

    return _pointer(array), emit


@intrinsic(prefer_literal=True)
def registers(_: Any, count: Any) -> Any:
    """A constant number of vectors on the stack; LLVM keeps a few of them in registers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        space = cgutils.alloca_once(builder, ir.ArrayType(_REALS, count.literal_value))
        return builder.bitcast(space, _REALS.as_pointer())

    return _pointer(count), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """The same number in every lane."""
    return _lanes(types.float64), lambda c, builder, s, args: _broadcast(builder, args[0], _REALS)


@intrinsic
def where_equal(_: Any, codes: Any, step: Any, code: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where the bytes `codes[step * LANES + lane]` equal `code`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        steps = builder.bitcast(_address(context, builder, codes, args[0]), _BYTES.as_pointer())
        found = builder.load(builder.gep(steps, [args[1]]), align=1)
        equal = builder.icmp_unsigned("==", found, _broadcast(builder, args[2], _BYTES))
        return builder.select(equal, args[3], args[4])

    return _lanes(codes, types.intp, types.uint8, _lanes, _lanes), emit


@intrinsic
def binary_scale(_: Any, value: Any) -> Any:
    """(2^-e, e) with value × 2^-e in [1, 2). Scaling by a power of two adds no rounding error."""
    result = types.UniTuple(_lanes, 2)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bias, shift = _BITS([_EXPONENT_BIAS] * LANES), _BITS([_MANTISSA_BITS] * LANES)
        exponent = builder.sub(builder.lshr(builder.bitcast(args[0], _BITS), shift), bias)
        scale = builder.bitcast(builder.shl(builder.sub(bias, exponent), shift), _REALS)
        return context.make_tuple(builder, result, [scale, builder.sitofp(exponent, _REALS)])

    return result(_lanes), emit


def _define(operators: list[Callable[..., Any]], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = [_broadcast(builder, value, _REALS) for value in args]
            return getattr(builder, instruction)(*operands, flags=["contract"])

        return _lanes(*(t if t == _lanes else types.float64 for t in (left, right))), emit

    def implement(left, right):  # type: ignore[no-untyped-def]  # Numba compares annotations
        return (lambda left, right: apply(left, right)) if _lanes in (left, right) else None

    for each in operators:
        overload(each, jit_options={"forceinline": True})(implement)


_define([operator.add, operator.iadd], "fadd")
_define([operator.sub], "fsub")
_define([operator.mul, operator.imul], "fmul")
_define([operator.truediv], "fdiv")


@register_jitable(forceinline=True)
def log_scaled(value: Any, exponent: Any) -> Any:
    """log(value × 2^exponent) for positive values, by the series of 2 atanh."""
    scale, more = binary_scale(value * np.sqrt(2.0))
    near_one = value * scale
    ratio = (near_one - 1.0) / (near_one + 1.0)
    square = ratio * ratio
    series = splat(0.0)
    for power in range(21, 0, -2):  # |ratio| < 0.172, so later terms are below 1e-17
        series = series * square + 2.0 / power
    return (exponent + more) * np.log(2.0) + series * ratio
