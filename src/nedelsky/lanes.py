"""Eight doubles that Numba keeps in vector registers.

The pass multiplies scattered table rows. Written as plain loops, each product goes through memory and pays
for a loop's set-up; with `Lanes` it stays in registers. LLVM lowers the type to whatever the processor has.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, cast

import numba
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function once for each installation, and run it without the GIL."""
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    # With nowhere to write, not even the user's own cache folder, each process compiles afresh.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, args[0])
    row, column = (context.cast(builder, args[k], signature.args[k], types.intp) for k in (1, 2))
    offset = builder.add(builder.mul(row, builder.extract_value(matrix.shape, 1)), column)
    return builder.bitcast(builder.gep(matrix.data, [offset]), _VECTOR.as_pointer())


def _is_matrix(kind: Any) -> bool:
    return (kind.dtype, kind.ndim, kind.layout) == (types.float64, 2, "C")


@_instruction
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column:column + WIDTH]`, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return (_LANES(matrix, row, column), emit) if _is_matrix(matrix) else None


@_instruction
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """`matrix[row, column:column + WIDTH] = value`, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args), align=8)

    return (types.void(matrix, row, column, value), emit) if _is_matrix(matrix) else None


@_instruction
def splat(_: Any, value: Any) -> Any:
    """The same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = _VECTOR(ir.Undefined)
        for lane in range(WIDTH):
            lanes = builder.insert_element(lanes, args[0], ir.IntType(32)(lane))
        return lanes

    return _LANES(types.float64), emit


def _larger(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", one, other), other, one)


def _reduced(builder: Any, lanes: Any, combine: Callable[[Any, Any], Any]) -> Any:
    width = WIDTH
    while width := width // 2:
        mask = ir.VectorType(ir.IntType(32), width)
        halves = (mask(list(range(first, first + width))) for first in (0, width))
        lanes = combine(*(builder.shuffle_vector(lanes, lanes, half) for half in halves))
    return builder.extract_element(lanes, ir.IntType(32)(0))


@_instruction
def larger(_: Any, one: Any, other: Any) -> Any:
    """The larger of the two in each lane."""
    return _LANES(one, other), lambda context, builder, signature, args: _larger(builder, *args)


@_instruction
def plus_product(_: Any, start: Any, one: Any, other: Any) -> Any:
    """`start + one * other`, in one instruction where the processor has it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fused = get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f64")
        return builder.call(fused, [*args[1:], args[0]])

    return _LANES(start, one, other), emit


@_instruction
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, added in a fixed order."""
    return types.float64(lanes), lambda context, builder, signature, args: _reduced(
        builder, args[0], builder.fadd
    )


@_instruction
def largest(_: Any, lanes: Any) -> Any:
    """The largest of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _reduced(builder, args[0], partial(_larger, builder))

    return types.float64(lanes), emit


def _define(operation: Callable[[Any, Any], Any], opcode: str) -> None:
    @_instruction
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _LANES(left, right), lambda context, builder, signature, args: getattr(builder, opcode)(*args)

    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
_define(operator.sub, "fsub")
_define(operator.truediv, "fdiv")
