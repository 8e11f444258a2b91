"""Eight doubles at once, and prefetching: the few instructions that Numba does not offer.

LLVM's own vectoriser only pays off from about 32 elements, and rows of features or classes are often
shorter. It lowers these vectors to whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

SIMD_WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), SIMD_WIDTH)
_INT = ir.IntType(32)


class _VectorType(types.Type):
    pass


_vector_type = _VectorType("simd_vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _call(builder: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments, **flags)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def _repeat(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, SIMD_WIDTH), None)
    first = builder.insert_element(empty, scalar, _INT(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT, SIMD_WIDTH), None))


def _is_full(builder: Any, count: Any) -> Any:
    """A choice between all the elements and some. Masks are slow on many processors, so all get a branch."""
    return builder.if_else(builder.icmp_signed(">=", count, count.type(SIMD_WIDTH)), likely=True)


@intrinsic
def load(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """`count` elements from `offset` in a contiguous array's memory; the others are zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), SIMD_WIDTH)
        address = builder.bitcast(_address(context, builder, array, *arguments[:2]), stored.as_pointer())
        name, zeros = f"llvm.masked.load.v{SIMD_WIDTH}f{array.dtype.bitwidth}.p0", ir.Constant(stored, None)
        result = cgutils.alloca_once(builder, stored)
        count = arguments[2]
        with _is_full(builder, count) as (full, partial):
            with full:
                builder.store(builder.load(address, align=1), result)
            with partial:
                positions = ir.Constant(ir.VectorType(count.type, SIMD_WIDTH), list(range(SIMD_WIDTH)))
                mask = builder.icmp_signed("<", positions, _repeat(builder, count))
                builder.store(_call(builder, name, stored, address, _INT(1), mask, zeros), result)
        vector = builder.load(result)
        return vector if stored == _VECTOR else builder.fpext(vector, _VECTOR)

    return _vector_type(array, types.intp, types.intp), generate


def _writer(adds: bool) -> Any:
    """Fewer than all the elements go as 4, 2 and 1, since a masked store is slow."""

    def write(builder: Any, address: Any, part: Any) -> None:
        place = builder.bitcast(address, part.type.as_pointer())
        result = builder.fadd(builder.load(place, align=1), part, flags=("contract",)) if adds else part
        builder.store(result, place, align=1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, (count, rest) = _address(context, builder, signature.args[0], *arguments[:2]), arguments[2:]
        with _is_full(builder, count) as (full, partial):
            with full:
                write(builder, address, rest)
            with partial:
                for size in (4, 2, 1):
                    low, high = (
                        builder.shuffle_vector(rest, rest, ir.Constant(ir.VectorType(_INT, size), list(half)))
                        for half in (range(size), range(size, 2 * size))
                    )
                    stored = builder.and_(count, count.type(size))
                    is_stored = builder.icmp_signed("!=", stored, count.type(0))
                    with builder.if_then(is_stored):
                        write(builder, address, low)
                    address, rest = builder.gep(address, [stored]), builder.select(is_stored, high, low)

    return generate


@intrinsic
def add_to(_: Any, array: Any, offset: Any, count: Any, vector: Any) -> Any:
    """Add `count` elements to a float64 array's."""
    return types.void(array, types.intp, types.intp, _vector_type), _writer(adds=True)


@intrinsic
def store(_: Any, array: Any, offset: Any, count: Any, vector: Any) -> Any:
    """Overwrite `count` of a float64 array's elements."""
    return types.void(array, types.intp, types.intp, _vector_type), _writer(adds=False)


@intrinsic
def spread(_: Any, scalar: Any) -> Any:
    """The same number in every element."""
    return _vector_type(types.float64), lambda context, builder, signature, values: _repeat(
        builder, values[0]
    )


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name, zero = f"llvm.vector.reduce.fadd.v{SIMD_WIDTH}f64", ir.DoubleType()(-0.0)
        return _call(builder, name, ir.DoubleType(), zero, arguments[0], fastmath=("reassoc",))

    return types.float64(_vector_type), generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=("contract",))

        return _vector_type(_vector_type, _vector_type), generate

    @overload(operation, jit_options={"forceinline": True})
    def choose(left, right):  # type: ignore[no-untyped-def]
        return (lambda left, right: apply(left, right)) if left == right == _vector_type else None


_define(operator.add, "fadd")
_define(operator.mul, "fmul")


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start loading the cache line at `offset` in the array's memory. Past the end it does nothing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *arguments), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))

    return types.void(array, types.intp), generate
