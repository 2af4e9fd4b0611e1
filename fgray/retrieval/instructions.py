"""Two processor instructions for the top-k kernel that numba has no names for."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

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
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(
            function, [builder.bitcast(address, cgutils.voidptr_t), _INT(0), _INT(2), _INT(1)]
        )  # to read

    return types.void(array, types.intp), emit
