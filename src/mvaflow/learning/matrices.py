"""Products of the small matrices in a network's step.

BLAS first copies its operands into a layout of its own, which at these sizes costs about as much as the
product. Here a tile of the result stays in vector registers, and the operands are read where they lie. Rows
that hold events must be a whole number of vectors long. A sum's order does not depend on the size of a tile.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from mvaflow.arrays import FloatArray
from mvaflow.intrinsics import inner, intrinsic

VECTOR_BYTES = 64


def _has_wide_registers() -> bool:
    try:
        return bool(binding.get_host_cpu_features().get("avx512f"))
    except RuntimeError:  # LLVM cannot tell on every system.
        return False


# A tile must fit in the registers. AVX-512 has room for 32 vectors, and AVX2 and NEON for 8.
_ROWS = 4
_VECTORS, _PARTNERS = (4, 4) if _has_wide_registers() else (1, 1)


class _Tile:
    """Writes the code of one tile, from the arguments (a, b, out, row, column, …)."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.builder, self.kinds = context, builder, signature.args[:3]
        self.arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(self.kinds, arguments, strict=False)
        ]
        self.row, self.column = arguments[3:5]
        self.bits = self.kinds[0].dtype.bitwidth
        self.lanes = 8 * VECTOR_BYTES // self.bits
        self.vector = ir.VectorType(context.get_value_type(self.kinds[0].dtype), self.lanes)

    def length(self, array: int, axis: int) -> Any:
        return self.builder.extract_value(self.arrays[array].shape, axis)

    def rows(self, array: int, first: Any, count: int) -> list[Any]:
        """Beyond the array's end they repeat its last row, so that the edge needs no code of its own."""
        builder = self.builder
        last = builder.sub(self.length(array, 0), first.type(1))
        rows = [builder.add(first, first.type(i)) for i in range(count)]
        return [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]

    def number_at(self, array: int, *index: Any) -> Any:
        return cgutils.get_item_pointer(
            self.context, self.builder, self.kinds[array], self.arrays[array], index
        )

    def vector_at(self, array: int, *index: Any) -> Any:
        return self.builder.bitcast(self.number_at(array, *index), self.vector.as_pointer())

    def load(self, array: int, *index: Any) -> Any:
        return self.builder.load(self.vector_at(array, *index), align=self.bits // 8)

    def pick(self, first: Any, second: Any, lanes: Any) -> Any:
        return self.builder.shuffle_vector(
            first, second, ir.VectorType(ir.IntType(32), self.lanes)(list(lanes))
        )

    def zeros(self, count: int) -> list[Any]:
        return [cgutils.alloca_once_value(self.builder, self.vector(None)) for _ in range(count)]

    def add_products(self, totals: list[Any], left: list[Any], right: list[Any]) -> None:
        """Each of `left` times each of `right`."""
        builder, kind = self.builder, ir.FunctionType(self.vector, [self.vector] * 3)
        fused = cgutils.get_or_insert_function(
            builder.module, kind, f"llvm.fmuladd.v{self.lanes}f{self.bits}"
        )
        for total, pair in zip(totals, ((a, b) for a in left for b in right), strict=True):
            builder.store(builder.call(fused, [*pair, builder.load(total)]), total)


@intrinsic(prefer_literal=True)
def _product_tile(
    typing_context: Any, a: Any, b: Any, out: Any, row: Any, column: Any, n_vectors: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        tile = _Tile(context, builder, signature, arguments)
        rows = tile.rows(0, tile.row, _ROWS)
        columns = [
            builder.add(tile.column, tile.column.type(i * tile.lanes)) for i in range(n_vectors.literal_value)
        ]
        totals = tile.zeros(len(rows) * len(columns))
        with cgutils.for_range(builder, tile.length(0, 1)) as loop:
            numbers = [builder.load(tile.number_at(0, i, loop.index)) for i in rows]
            firsts = [builder.insert_element(tile.vector(None), x, ir.IntType(32)(0)) for x in numbers]
            spread = [tile.pick(first, first, [0] * tile.lanes) for first in firsts]
            tile.add_products(totals, spread, [tile.load(1, loop.index, j) for j in columns])
        for total, index in zip(totals, ((i, j) for i in rows for j in columns), strict=True):
            builder.store(builder.load(total), tile.vector_at(2, *index), align=tile.bits // 8)

    return types.void(a, b, out, types.int64, types.int64, n_vectors), generate


@intrinsic
def _dots_tile(typing_context: Any, a: Any, b: Any, out: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        tile = _Tile(context, builder, signature, arguments)
        rows, partners, whole = (
            tile.rows(0, tile.row, _ROWS),
            tile.rows(1, tile.column, _PARTNERS),
            tile.row.type,
        )
        totals = tile.zeros(len(rows) * len(partners))
        with cgutils.for_range_slice(builder, whole(0), tile.length(0, 1), whole(tile.lanes)) as (k, _):
            tile.add_products(
                totals, [tile.load(0, i, k) for i in rows], [tile.load(1, j, k) for j in partners]
            )
        # Adding neighbouring lanes halves two vectors into one, until each total is a single lane.
        sums, (even, odd) = list(map(builder.load, totals)), (range(i, 2 * tile.lanes, 2) for i in (0, 1))
        for _ in range(tile.lanes.bit_length() - 1):
            pairs = zip(sums[::2], sums[1::2] or sums, strict=True)
            sums = [builder.fadd(tile.pick(*pair, even), tile.pick(*pair, odd)) for pair in pairs]
        for place, index in enumerate((i, j) for i in rows for j in partners):
            total = builder.extract_element(sums[place // tile.lanes], ir.IntType(32)(place % tile.lanes))
            builder.store(total, tile.number_at(2, *index))

    return types.void(a, b, out, types.int64, types.int64), generate


@inner
def multiply(a: FloatArray, b: FloatArray, out: FloatArray) -> None:
    """out = a @ b. The rows of `b` and `out` hold events."""
    lanes, n = VECTOR_BYTES // b.itemsize, b.shape[1]
    tiled = n - n % (_VECTORS * lanes)
    for column in range(0, tiled, _VECTORS * lanes):
        for row in range(0, len(a), _ROWS):
            _product_tile(a, b, out, row, column, _VECTORS)
    for column in range(tiled, n, lanes):
        for row in range(0, len(a), _ROWS):
            _product_tile(a, b, out, row, column, 1)


@inner
def multiply_rows(a: FloatArray, b: FloatArray, out: FloatArray) -> None:
    """out = a @ b.T. The rows of `a` and `b` hold events."""
    for row in range(0, len(a), _ROWS):
        for column in range(0, len(b), _PARTNERS):
            _dots_tile(a, b, out, row, column)
