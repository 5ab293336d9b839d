"""SIMD vector types and operations for numba-compiled loops.

numba auto-vectorizes long, simple loops, but not the eight bins of a SIFT cell, 8-bit dot products
or sums that must stay in registers. A vector has 8 or 16 float32 lanes, or 32 uint16 lanes. Arrays
are addressed by flat offset without bounds checks, so callers must validate shapes. LLVM selects
the instructions for the host CPU.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 32  # of a uint16 vector
_CACHE_LINE_BYTES = 64


def allocate_aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Allocate an uninitialized array that starts at a cache line boundary."""
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(byte_count + _CACHE_LINE_BYTES, np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE_BYTES
    return buffer[start : start + byte_count].view(dtype).reshape(shape)


def copy_aligned(array: np.ndarray) -> np.ndarray:
    """Copy an array to C-contiguous memory that starts at a cache line boundary."""
    copy = allocate_aligned(array.shape, array.dtype.type)
    copy[...] = array
    return copy


class _Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.is_float = dtype == types.float32
        self.llvm_type = ir.VectorType(ir.FloatType() if self.is_float else ir.IntType(16), lanes)
        self.dtype = dtype
        super().__init__(f"{lanes} lanes of {dtype}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Vector) -> None:
        super().__init__(manager, numba_type, numba_type.llvm_type)


def _emit_call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _emit_address(
    context: Any, builder: Any, numba_type: Any, array: Any, offset: Any, llvm_type: Any
) -> Any:
    data = context.make_array(numba_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), llvm_type.as_pointer())


def _emit_shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(first, second, order)


def _emit_broadcast(builder: Any, value: Any, count: int) -> Any:
    zeros = ir.VectorType(value.type, count)(None)
    first_lane = builder.insert_element(zeros, value, ir.IntType(32)(0))
    return _emit_shuffle(builder, first_lane, first_lane, [0] * count)


def _define_load(float_lanes: int) -> Any:
    @intrinsic
    def load_vector(_: Any, array: Any, offset: Any) -> tuple[Any, Callable]:
        """Load the vector that starts at ``array.flat[offset]``."""
        vector = _Vector(array.dtype, float_lanes if array.dtype == types.float32 else LANES)

        def generate_code(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return builder.load(
                _emit_address(context, builder, array, *values, vector.llvm_type), align=1
            )

        return vector(array, types.intp), generate_code

    return load_vector


load = _define_load(8)
load16 = _define_load(16)  # one register with AVX-512, and two with AVX2


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> tuple[Any, Callable]:
    """Store a vector starting at ``array.flat[offset]``."""

    def generate_code(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(
            values[2], _emit_address(context, builder, array, *values[:2], vector.llvm_type), 1
        )

    return types.void(array, types.intp, vector), generate_code


def _define_elementwise(operation: Callable[[Any, bool, Any, Any], Any]) -> Any:
    """Define a binary operation. A scalar second operand is broadcast to all lanes."""

    @intrinsic
    def apply_operation(_: Any, a: Any, b: Any) -> tuple[Any, Callable]:
        def generate_code(_: Any, builder: Any, __: Any, values: Any) -> Any:
            other = values[1] if b == a else _emit_broadcast(builder, values[1], a.llvm_type.count)
            return operation(builder, a.is_float, values[0], other)

        return a(a, a if b == a else a.dtype), generate_code

    return apply_operation


add = _define_elementwise(
    lambda builder, is_float, a, b: (builder.fadd if is_float else builder.add)(a, b)
)
multiply = _define_elementwise(lambda builder, _, a, b: builder.fmul(a, b))
divide = _define_elementwise(lambda builder, _, a, b: builder.fdiv(a, b))
minimum = _define_elementwise(
    lambda builder, is_float, a, b: builder.select(
        (builder.fcmp_ordered if is_float else builder.icmp_unsigned)("<", a, b), a, b
    )
)
maximum = _define_elementwise(
    lambda builder, _, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
)
#: The lanes of the first operand that exceed the second, with 0 in the others.
keep_above = _define_elementwise(
    lambda builder, _, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, a.type(None))
)
add_saturating = _define_elementwise(
    lambda builder, _, a, b: _emit_call(builder, "llvm.uadd.sat.v32i16", a.type, a, b)
)


@intrinsic
def reduce_min(_: Any, vector: Any) -> tuple[Any, Callable]:
    """Return the minimum of a uint16 vector."""

    def generate_code(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _emit_call(builder, "llvm.vector.reduce.umin.v32i16", ir.IntType(16), *values)

    return types.uint16(vector), generate_code


@intrinsic
def mask_less_equal(_: Any, vector: Any, limit: Any) -> tuple[Any, Callable]:
    """Return a mask whose bit i is set if lane i of a uint16 vector is at most `limit`."""

    def generate_code(_: Any, builder: Any, __: Any, values: Any) -> Any:
        is_within = builder.icmp_unsigned(
            "<=", values[0], _emit_broadcast(builder, values[1], LANES)
        )
        return builder.zext(builder.bitcast(is_within, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(vector, types.uint16), generate_code


def _emit_pmaddubsw(builder: Any, signed: Any, unsigned: Any) -> Any:
    """Emit the AVX2 instruction for `multiply_add_bytes`, which LLVM does not infer."""
    byte_vector = ir.VectorType(ir.IntType(8), LANES)
    b = builder.bitcast(_emit_broadcast(builder, unsigned, LANES // 4), byte_vector)
    halves = []
    for start in (0, LANES // 2):
        a = _emit_shuffle(builder, signed, signed, range(start, start + LANES // 2))
        operands = b, builder.bitcast(a, byte_vector)
        halves.append(_emit_call(builder, "llvm.x86.avx2.pmadd.ub.sw", a.type, *operands))
    return _emit_shuffle(builder, halves[0], halves[1], range(LANES))


@intrinsic
def multiply_add_bytes(_: Any, signed: Any, unsigned: Any) -> tuple[Any, Callable]:
    """Compute, per lane, a₀b₀ + a₁b₁ of its two signed bytes a and two unsigned bytes b."""
    # `unsigned` is a uint32 that contains b twice. Each sum must fit a signed 16-bit integer.

    def generate_code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if "+avx2" in context.codegen().magic_tuple()[2]:
            return _emit_pmaddubsw(builder, *values)
        # Elsewhere, 16-bit multiplications are the widest that every instruction set has.
        a, eight = values[0], _emit_broadcast(builder, ir.IntType(16)(8), LANES)
        b = builder.bitcast(_emit_broadcast(builder, values[1], LANES // 2), a.type)
        low = builder.mul(
            builder.ashr(builder.shl(a, eight), eight), builder.lshr(builder.shl(b, eight), eight)
        )
        return builder.add(low, builder.mul(builder.ashr(a, eight), builder.lshr(b, eight)))

    return signed(signed, types.uint32), generate_code


@intrinsic
def dot_integers(_: Any, a: Any, b: Any, b_offset: Any, length: Any) -> tuple[Any, Callable]:
    """Compute the dot product of int16 array `a` with int8 array `b` from `b_offset` on."""
    # `length` is a multiple of LANES. LLVM combines the products in pairs into one instruction.
    wide, pair_sums = (ir.VectorType(ir.IntType(32), count) for count in (LANES, LANES // 2))

    def generate_code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        total = cgutils.alloca_once_value(builder, pair_sums(None))
        start, step = (values[3].type(value) for value in (0, LANES))
        with cgutils.for_range_slice(builder, start, values[3], step) as (index, _):
            factors = []
            for numba_type, array, offset in (a, values[0], start), (b, *values[1:3]):
                narrow = ir.VectorType(ir.IntType(numba_type.dtype.bitwidth), LANES)
                position = builder.add(offset, index)
                address = _emit_address(context, builder, numba_type, array, position, narrow)
                factors.append(builder.sext(builder.load(address, align=1), wide))
            products = builder.mul(*factors)
            even, odd = (
                _emit_shuffle(builder, products, products, range(i, LANES, 2)) for i in (0, 1)
            )
            builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        return _emit_call(
            builder, "llvm.vector.reduce.add.v16i32", ir.IntType(32), builder.load(total)
        )

    return types.int32(a, b, types.intp, types.intp), generate_code


@intrinsic
def mask_positive(_: Any, vector: Any) -> tuple[Any, Callable]:
    """Return a mask whose bit i is set if lane i is positive."""

    def generate_code(_: Any, builder: Any, __: Any, values: Any) -> Any:
        is_positive = builder.fcmp_ordered(">", values[0], vector.llvm_type(None))
        return builder.zext(builder.bitcast(is_positive, ir.IntType(8)), ir.IntType(64))

    return types.int64(vector), generate_code
