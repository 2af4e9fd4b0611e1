"""Machine instructions that numba has no words for, chiefly the innermost step of a matrix product."""

from typing import Any

from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils, codegen

_FEATURES = (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(
    ","
)
_VNNI = 16 if "+avx512vnni" in _FEATURES else 8 if "+avxvnni" in _FEATURES else 0  # lanes of `vpdpbusd`

# A tile's sums stay in registers, which sets its size.
ROWS = 4
FLOAT_COLUMNS = 16
BYTE_COLUMNS = 64 if _VNNI == 16 else 16

_INT = ir.IntType(32)
intrinsic: Any = extending.intrinsic  # its callers leave out the first parameter


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.int64(types.uint64), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to load `array[at]` into the cache. An index out of range is harmless."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, values[0]).data, values[1:])
        address = builder.bitcast(address, cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(2), _INT(1))  # data, to read

    return types.void(array, types.intp), emit


@intrinsic
def tile(_: Any, out: Any, a: Any, b: Any, top: Any, start: Any) -> Any:
    """`out[:ROWS, start:start + COLUMNS] = a[top:top + ROWS] @ b[:, start:start + COLUMNS]`, unchecked.

    Cells are float32, or int32 that hold four bytes of the summed axis: signed in `a`, unsigned in `b`.
    """
    floats = a.dtype == types.float32
    lanes = FLOAT_COLUMNS if floats else _VNNI or 8
    columns = range(0, FLOAT_COLUMNS if floats else BYTE_COLUMNS, lanes)
    vector = ir.VectorType(ir.FloatType() if floats else _INT, lanes)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        out, a, b = (
            context.make_array(t)(context, builder, v)
            for t, v in zip(signature.args, values[:3], strict=False)
        )
        top, start = values[3:]
        size = cgutils.intp_t

        def cell(array: Any, *at: ir.Value) -> ir.Value:
            shape, strides = (cgutils.unpack_tuple(builder, part) for part in (array.shape, array.strides))
            return cgutils.get_item_pointer2(context, builder, array.data, shape, strides, "A", at)

        def run(array: Any, row: ir.Value, column: int) -> ir.Value:
            return builder.bitcast(cell(array, row, builder.add(start, size(column))), vector.as_pointer())

        sums = {
            (i, j): cgutils.alloca_once_value(builder, vector(None)) for i in range(ROWS) for j in columns
        }
        with cgutils.for_range(builder, builder.extract_value(b.shape, 0)) as loop:
            right = {j: builder.load(run(b, loop.index, j), align=4) for j in columns}
            for (i, j), total in sums.items():
                left = builder.load(cell(a, builder.add(top, size(i)), loop.index))
                left = builder.insert_element(vector(None), left, _INT(0))
                left = builder.shuffle_vector(left, left, ir.VectorType(_INT, lanes)(None))
                step = _add_floats if floats else _add_bytes
                builder.store(step(builder, builder.load(total), left, right[j]), total)
        for (i, j), total in sums.items():
            builder.store(builder.load(total), run(out, size(i), j), align=4)

    return types.void(out, a, b, types.intp, types.intp), emit


def _add_floats(builder: ir.IRBuilder, total: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.fadd(total, builder.fmul(left, right, flags=["contract"]), flags=["contract"])


def _add_bytes(builder: ir.IRBuilder, total: ir.Value, signed: ir.Value, unsigned: ir.Value) -> ir.Value:
    """Add to each lane the dot product of its four bytes. The sums are exact, so all CPUs agree."""
    lanes = total.type.count
    if _VNNI:
        operands = (builder.bitcast(v, ir.VectorType(ir.IntType(8), 4 * lanes)) for v in (unsigned, signed))
        return _call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * lanes}", total.type, total, *operands)
    # Low bytes, then high bytes, as 16-bit pairs: the form that compiles to a multiply-and-add-pairs.
    halves, wide = ir.VectorType(ir.IntType(16), 2 * lanes), ir.VectorType(_INT, 2 * lanes)
    signed, unsigned = builder.bitcast(signed, halves), builder.bitcast(unsigned, halves)
    for shift in (8, 0):
        left = builder.ashr(builder.shl(signed, halves(shift)), halves(8))
        right = builder.lshr(builder.shl(unsigned, halves(shift)), halves(8))
        products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
        even, odd = (total.type(list(range(first, 2 * lanes, 2))) for first in (0, 1))
        pairs = builder.add(*(builder.shuffle_vector(products, products, pick) for pick in (even, odd)))
        total = builder.add(total, pairs)
    return total


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *operands: ir.Value) -> ir.Value:
    shape = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), operands)
