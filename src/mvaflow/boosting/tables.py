"""Adds to each event the entry of a small table: the leaf of a tree, in training and in scoring."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.boosting.intrinsics import declared, inlined, intrinsic, vector_at

SMALL_TABLE = 64
"""AVX-512 holds this many entries in four registers, and looks up 16 events at once. No table is shorter."""
_EVENTS = 16


@intrinsic
def _has_wide_registers(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return ir.IntType(1)(_is_avx512(context))

    return types.boolean(), generate


def _is_avx512(context: Any) -> bool:
    """Of the processor that numba compiles for, which need not be this one."""
    return "+avx512f" in context.codegen().magic_tuple()[2].split(",")


@intrinsic
def _add_from_registers(typing_context: Any, total: Any, table: Any, cell: Any, first: Any) -> Any:
    """total[i] += table[cell[i]] for 16 events from `first` on. Without AVX-512 it must not be reached."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        if not _is_avx512(context):
            return

        def at(argument: int, position: Any) -> Any:
            return vector_at(
                context, builder, signature.args[argument], arguments[argument], position, _EVENTS
            )

        integers, floats = ir.VectorType(ir.IntType(32), _EVENTS), ir.VectorType(ir.FloatType(), _EVENTS)
        kind = ir.FunctionType(floats, [floats, integers, floats])
        permute = declared(builder, kind, "llvm.x86.avx512.vpermi2var.ps.512")
        cells = builder.zext(builder.load(at(2, arguments[3]), align=1), integers)
        a, b, c, d = (builder.load(at(1, ir.IntType(64)(k * _EVENTS)), align=4) for k in range(4))
        entries = builder.select(
            builder.icmp_unsigned("<", cells, integers([SMALL_TABLE // 2] * _EVENTS)),
            builder.call(permute, [a, cells, b]),
            builder.call(permute, [c, cells, d]),
        )
        sums = builder.load(at(0, arguments[3]), align=4)
        entries = entries if sums.type == floats else builder.fpext(entries, sums.type)
        builder.store(builder.fadd(sums, entries), at(0, arguments[3]), align=4)

    return types.void(total, table, cell, types.int64), generate


@inlined
def add_entries(total: FloatArray, table: FloatArray, n_cells: int, cell: IntArray) -> None:
    """total[i] += table[cell[i]], from the first `n_cells` entries of a float32 table."""
    done = len(total) & -_EVENTS if _has_wide_registers() and n_cells <= SMALL_TABLE else 0
    for step in range(done // _EVENTS):
        _add_from_registers(total, table, cell, step * _EVENTS)
    for i in range(np.uint64(done), np.uint64(len(total))):
        total[i] += table[cell[i]]
