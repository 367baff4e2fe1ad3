"""Compiled code's contact with the machine: alignment, and the few operations that numba has no word for."""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numpy.typing import DTypeLike, NDArray

from mvaflow.compiled import kernel

Record = Any
"""An element of a structured array. Kernels read and write its fields as attributes."""

inner = kernel(_nrt=False, no_cpython_wrapper=True)
"""For kernels that allocate nothing and that only kernels call. Counting references to their arrays would
cost up to a tenth of a training, and make threads fight over the counters."""

inlined = kernel(_nrt=False, no_cpython_wrapper=True, forceinline=True)
"""The same, for the body of a loop that must vectorise."""

outer = kernel(_nrt=False)
"""For kernels that allocate nothing and that Python calls."""

# Callers do not pass the typing context, which the declared type would have them do.
intrinsic: Any = extending.intrinsic

_INT32 = ir.IntType(32)
_ADDRESS = ir.IntType(8).as_pointer()
_PAIR = ir.VectorType(ir.IntType(64), 2)


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line. A vector that straddles two lines costs two loads."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    skip = -memory.ctypes.data % 64
    return memory[skip : skip + size].view(dtype).reshape(shape)


def _data(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of the first argument's first element."""
    return context.make_array(signature.args[0])(context, builder, arguments[0]).data


def _element(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(_data(context, builder, signature, arguments), [arguments[1]])


def vector_at(context: Any, builder: Any, array_type: Any, array: Any, position: Any, length: int) -> Any:
    """The address of `length` elements from array[position] on, as one vector."""
    address = builder.gep(context.make_array(array_type)(context, builder, array).data, [position])
    return builder.bitcast(
        address, ir.VectorType(context.get_data_type(array_type.dtype), length).as_pointer()
    )


def declared(builder: Any, kind: Any, name: str) -> Any:
    return builder.module.globals.get(name) or ir.Function(builder.module, kind, name)


@intrinsic
def in_a_row(typing_context: Any, pairs: Any) -> Any:
    """An n × 2 array as a pointer to 2n numbers. Not knowing that 2, the compiler would not vectorise."""
    return types.CPointer(pairs.dtype)(pairs), _data


@intrinsic
def add_pair(typing_context: Any, cells: Any, row: Any, first: Any, second: Any) -> Any:
    """cells[row] += (first, second) in an n × 2 array of int64 or float64, as one vector addition."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        position = builder.add(arguments[1], arguments[1])
        cell = vector_at(context, builder, signature.args[0], arguments[0], position, 2)
        before = builder.load(cell, align=8)
        pair = builder.insert_element(before.type(None), arguments[2], _INT32(0))
        pair = builder.insert_element(pair, arguments[3], _INT32(1))
        builder.store((builder.add if before.type == _PAIR else builder.fadd)(before, pair), cell, align=8)

    return types.void(cells, types.int64, cells.dtype, cells.dtype), generate


@intrinsic
def accumulate_pairs(typing_context: Any, cells: Any, n: Any) -> Any:
    """Replace the first n rows of such an array of int64 by their running sums."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pairs = builder.bitcast(_data(context, builder, signature, arguments), _PAIR.as_pointer())
        running = cgutils.alloca_once_value(builder, _PAIR(None))
        with cgutils.for_range(builder, arguments[1]) as loop:
            cell = builder.gep(pairs, [loop.index])
            builder.store(builder.add(builder.load(running), builder.load(cell, align=8)), running)
            builder.store(builder.load(running), cell, align=8)

    return types.void(cells, types.int64), generate


@intrinsic
def positive_bits(typing_context: Any, values: Any, first: Any) -> Any:
    """A word whose bit i says whether values[first + i] > 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = vector_at(context, builder, signature.args[0], arguments[0], arguments[1], 64)
        vector = builder.load(address, align=4)
        return builder.bitcast(builder.fcmp_ordered(">", vector, vector.type(None)), ir.IntType(64))

    return types.int64(values, types.int64), generate


@intrinsic
def count_ones(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, position: Any) -> Any:
    """Start to bring array.flat[position] into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_element(context, builder, signature, arguments), _ADDRESS)
        kind = ir.FunctionType(ir.VoidType(), [_ADDRESS, _INT32, _INT32, _INT32])
        function = declared(builder, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.void(array, types.int64), generate


@intrinsic
def atomic_add(typing_context: Any, counters: Any, position: Any, amount: Any) -> Any:
    """Add to counters[position] and return what it held before."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _element(context, builder, signature, arguments)
        return builder.atomic_rmw("add", address, arguments[2], "seq_cst")

    return types.int64(counters, types.int64, types.int64), generate


@intrinsic
def atomic_load(typing_context: Any, counters: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _element(context, builder, signature, arguments)
        return builder.load_atomic(address, "seq_cst", 8, typ=ir.IntType(64))

    return types.int64(counters, types.int64), generate


@intrinsic
def atomic_replace(typing_context: Any, counters: Any, position: Any, old: Any, new: Any) -> Any:
    """Set counters[position] to `new` if it still holds `old`, and say whether it did."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _element(context, builder, signature, arguments)
        return builder.extract_value(builder.cmpxchg(address, arguments[2], arguments[3], "seq_cst"), 1)

    return types.boolean(counters, types.int64, types.int64, types.int64), generate


@intrinsic
def yield_core(typing_context: Any) -> Any:
    """Let any other thread that waits for this core have it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
        builder.call(declared(builder, ir.FunctionType(_INT32, []), name), [])

    return types.void(), generate


@intrinsic
def float_from_bits(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.FloatType())

    return types.float32(types.int32), generate


@intrinsic
def bits_of_float(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], _INT32)

    return types.int32(types.float32), generate
