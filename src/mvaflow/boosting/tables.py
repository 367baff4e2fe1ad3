"""Adds to each event the entry of a small table: the leaf of a tree, in training and in scoring."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.intrinsics import declared, inlined, intrinsic, vector_at

SMALL_TABLE = 64
"""AVX-512 holds this many entries in four registers, and looks up 16 events at once. No table is shorter."""
_EVENTS = 16
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), _EVENTS), ir.VectorType(_INT32, _EVENTS)


def _permuted(builder: Any, table: Any, cells: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS, _INTEGERS, _FLOATS])
    permute = declared(builder, kind, "llvm.x86.avx512.vpermi2var.ps.512")
    cells = builder.zext(builder.load(cells, align=1), _INTEGERS)
    a, b, c, d = (builder.load(builder.gep(table, [_INT64(k)]), align=4) for k in range(4))
    in_first_half = builder.icmp_unsigned("<", cells, _INTEGERS([SMALL_TABLE // 2] * _EVENTS))
    return builder.select(
        in_first_half, builder.call(permute, [a, cells, b]), builder.call(permute, [c, cells, d])
    )


def _gathered(builder: Any, table: Any, cells: Any) -> Any:
    """One load for each event. The compiler, left alone, would also convert and add for each event."""
    table = builder.bitcast(table, _FLOATS.element.as_pointer())
    cells, entries = builder.bitcast(cells, cells.type.pointee.element.as_pointer()), _FLOATS(None)
    for k in range(_EVENTS):
        cell = builder.zext(builder.load(builder.gep(cells, [_INT64(k)])), _INT64)
        entries = builder.insert_element(entries, builder.load(builder.gep(table, [cell])), _INT32(k))
    return entries


@intrinsic(prefer_literal=True)
def _add_vector(typing_context: Any, total: Any, table: Any, cell: Any, first: Any, small: Any) -> Any:
    """total[i] += table[cell[i]] for 16 events from `first` on. `small` is True or False, written out."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, entries, cells = (
            vector_at(context, builder, signature.args[k], arguments[k], position, _EVENTS)
            for k, position in enumerate((arguments[3], _INT64(0), arguments[3]))
        )
        # These are the features of the processor that numba compiles for, which need not be this one.
        avx512 = "+avx512f" in context.codegen().magic_tuple()[2].split(",")
        found = (_permuted if small.literal_value and avx512 else _gathered)(builder, entries, cells)
        before = builder.load(sums, align=4)
        found = found if before.type == _FLOATS else builder.fpext(found, before.type)
        builder.store(builder.fadd(before, found), sums, align=4)

    return types.void(total, table, cell, types.int64, small), generate


@inlined
def add_entries(total: FloatArray, table: FloatArray, n_cells: int, cell: IntArray) -> None:
    """total[i] += table[cell[i]], from the first `n_cells` entries of a float32 table."""
    for step in range(len(total) // _EVENTS):
        if n_cells <= SMALL_TABLE:
            _add_vector(total, table, cell, step * _EVENTS, True)
        else:
            _add_vector(total, table, cell, step * _EVENTS, False)
    for i in range(np.uint64(len(total) & -_EVENTS), np.uint64(len(total))):
        total[i] += table[cell[i]]
