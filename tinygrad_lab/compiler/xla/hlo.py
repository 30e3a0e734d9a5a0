"""StableHLO's instructions. They are strict: operands agree in dtype, and nothing broadcasts by itself."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...arrays.devices import Shape, to_device
from .symbol import Symbol, provides


def type_of(shape: Sequence[int], dtype: Any) -> str:
    kind, bits = np.dtype(dtype).kind, 8 * np.dtype(dtype).itemsize
    cell = {"b": "i1", "u": f"ui{bits}"}.get(kind, f"{kind}{bits}")
    return f"tensor<{''.join(f'{size}x' for size in shape)}{cell}>"


def types_of(values: Sequence[Any]) -> str:
    return ", ".join(type_of(x.shape, x.dtype) for x in values)


def emit(text: str, operands: Sequence[Symbol], shape: Sequence[int], dtype: Any = None) -> Symbol:
    """An instruction, with its signature. The dtype is that of the first operand, unless it is given."""
    dtype = operands[0].dtype if dtype is None else dtype
    if 0 in shape:
        return constant(np.zeros(shape, dtype))
    return Symbol(shape, dtype, f"{text} : ({types_of(operands)}) -> {type_of(shape, dtype)}", operands)


def emit_many(text: str, operands: Sequence[Symbol], like: Sequence[Symbol]) -> list[Symbol]:
    if len(like) == 1:
        return [emit(text, operands, like[0].shape, like[0].dtype)]
    whole = Symbol((), bool, f"{text} : ({types_of(operands)}) -> ({types_of(like)})", operands)
    whole.results = len(like)
    return [Symbol(x.shape, x.dtype, f"#{k}", [whole]) for k, x in enumerate(like)]


def tested(x: Symbol, test: Callable[..., None], *values: Symbol) -> Symbol:
    """x, on condition that `test`, given the arrays of these values, does not raise."""
    x.tests = [*x.tests, (test, values)]
    return x


def slots(operands: Sequence[Any]) -> str:
    return ", ".join("$" * len(operands))


def integers(values: Sequence[int]) -> str:
    return f"array<i64: {', '.join(map(str, values))}>" if len(values) else "array<i64>"


def _literal(cells: Any) -> str:
    if cells.ndim:
        return f"[{', '.join(map(_literal, cells))}]"
    if cells.dtype.kind != "f":
        return str(cells).lower()
    if np.isfinite(cells):  # the fewest digits that give the same number back
        return np.format_float_scientific(cells[()], trim="0")
    return f"0x{int(cells.view(f'u{cells.itemsize}')):X}"


def constant(value: Any, dtype: Any = None) -> Symbol:
    """A number or an array as a symbol. A symbol is only converted."""
    if isinstance(value, Symbol):
        return value if dtype is None else convert(value, dtype)
    cells = np.asarray(to_device(value, "cpu") if hasattr(value, "shape") else value)
    cells = cells if dtype is None else cells.astype(dtype)
    bits = cells.view(f"u{cells.itemsize}")
    if not cells.size or (bits == bits.flat[0]).all():
        text = _literal(cells.flat[0]) if cells.size else ""
    elif cells.size <= 32:
        text = _literal(cells)
    elif cells.dtype.kind == "b":
        return convert(constant(bits), bool)
    else:
        text = f'"0x{cells.tobytes().hex()}"'
    text = f"stablehlo.constant dense<{text}> : {type_of(cells.shape, cells.dtype)}"
    return Symbol(cells.shape, cells.dtype, text)


def iota(shape: Shape, axis: int, dtype: Any = "int64") -> Symbol:
    """Each cell's position along an axis."""
    return Symbol(shape, dtype, f"stablehlo.iota dim = {axis} : {type_of(shape, dtype)}")


def cellwise(name: str, *operands: Symbol) -> Symbol:
    x = operands[0]
    if name.startswith("chlo."):  # StableHLO's companion, for functions that XLA builds from plainer ones
        return emit(f'"{name}"({slots(operands)})', operands, x.shape)
    return Symbol(x.shape, x.dtype, f"stablehlo.{name} {slots(operands)} : {types_of([x])}", operands)


def compare(direction: str, a: Symbol, b: Symbol) -> Symbol:
    return emit(f"stablehlo.compare {direction}, $, $", [a, b], a.shape, bool)


@provides("astype")
def convert(x: Symbol, dtype: Any, **layout: Any) -> Symbol:
    dtype = np.dtype(dtype)
    if x.dtype == dtype:
        return x
    if x.dtype.kind == "f" and dtype.kind in "iu" and dtype.itemsize < 4:  # −1.0 wraps round, as −1 does
        x = convert(x, "int32")
    result = emit("stablehlo.convert $", [x], x.shape, dtype)
    return _as_numpy_overflows(x, result) if x.dtype.kind == "f" and dtype.kind == "i" else result


def _as_numpy_overflows(x: Symbol, whole: Symbol) -> Symbol:
    """XLA makes 0 of NaN, which would pass for a good index. What NumPy makes of it depends on the CPU."""
    with np.errstate(all="ignore"):
        of_nan, of_large = np.array([np.nan, np.inf], x.dtype).astype(whole.dtype)
        limit = x.dtype.type(2.0 ** (8 * whole.itemsize - 1))
    return np.where(x != x, of_nan, np.where(x >= limit, of_large, whole))  # type: ignore[return-value]


@provides()
def reshape(x: Symbol, shape: Sequence[int]) -> Symbol:
    shape = tuple(x.size // -math.prod(shape) if size < 0 else size for size in shape)
    x = x.operands[0] if x.text.startswith("stablehlo.reshape") else x
    return x if shape == x.shape else emit("stablehlo.reshape $", [x], shape)


@provides()
def transpose(x: Symbol, axes: Sequence[int]) -> Symbol:
    if x.order:  # two in a row are one
        x, axes = x.operands[0], [x.order[axis] for axis in axes]
    if list(axes) == sorted(axes):
        return x
    result = emit(f"stablehlo.transpose $, dims = {list(axes)}", [x], [x.shape[axis] for axis in axes])
    result.order = tuple(axes) if result.size else ()
    return result


@provides()
def broadcast_to(x: Symbol, shape: Shape) -> Symbol:
    if x.shape == tuple(shape):
        return x
    axes = list(range(len(shape) - x.ndim, len(shape)))
    return emit(f"stablehlo.broadcast_in_dim $, dims = {axes}", [x], shape)


@provides()
def flip(x: Symbol, axis: int | Shape) -> Symbol:
    axes = [axis] if isinstance(axis, int) else list(axis)
    return emit(f"stablehlo.reverse $, dims = {axes}", [x], x.shape) if axes else x


@provides()
def concatenate(parts: Sequence[Any], axis: int = 0) -> Symbol:
    parts = [*map(constant, parts)]
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    text = f"stablehlo.concatenate {slots(parts)}, dim = {axis}"
    return emit(text, parts, shape) if len(parts) > 1 else parts[0]


def along(axis: int, cells: range, shape: Sequence[int]) -> list[range]:
    """Ranges that take these cells of one axis, and all of the others."""
    return [cells if k == axis else range(size) for k, size in enumerate(shape)]


def cut(x: Symbol, ranges: Sequence[range]) -> Symbol:
    """The cells in a rising range on each axis."""
    if (shape := tuple(map(len, ranges))) == x.shape:
        return x
    bounds = ", ".join(f"{r[0]}:{r[-1] + 1}" + f":{r.step}" * (r.step > 1) for r in ranges if r)
    return emit(f"stablehlo.slice $ [{bounds}]", [x], shape)


def spread(x: Symbol, ranges: Sequence[range], shape: Shape) -> Symbol:
    """The adjoint of `cut`: x in those ranges, among zeros."""
    if x.shape == tuple(shape) or not x.size:
        return x if x.size else constant(np.zeros(shape, x.dtype))
    low, high = [r[0] for r in ranges], [size - 1 - r[-1] for r, size in zip(ranges, shape)]
    text = f"stablehlo.pad $, $, low = {low}, high = {high}, interior = {[r.step - 1 for r in ranges]}"
    return emit(text, [x, constant(0, x.dtype)], shape)


def named(name: str, dtype: np.dtype) -> str:
    return (
        {"add": "or", "maximum": "or", "multiply": "and", "minimum": "and"}.get(name, name)
        if dtype.kind == "b"
        else name
    )


def merging(name: str, dtype: np.dtype) -> str:
    """A region: a small function that merges two cells. With no name, the new cell replaces the old."""
    cell = type_of((), dtype)
    body = f"%both.cells = stablehlo.{named(name, dtype)} %old.cell, %new.cell : {cell}\n  " if name else ""
    result = "%both.cells" if name else "%new.cell"
    return (
        f"({{\n^cells(%old.cell: {cell}, %new.cell: {cell}):\n  {body}stablehlo.return {result} : {cell}\n}})"
    )


def _neutral(name: str, dtype: np.dtype) -> Symbol:
    if name in ("add", "multiply") or dtype.kind == "b":
        return constant(name in ("multiply", "minimum"), dtype)
    low, high = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return constant(low if name == "maximum" else high, dtype)


def reduce(name: str, x: Symbol, axes: Sequence[int]) -> Symbol:
    text = f"stablehlo.reduce($ init: $) applies stablehlo.{named(name, x.dtype)} across dimensions = "
    shape = [size for axis, size in enumerate(x.shape) if axis not in axes]
    return emit(f"{text}{list(axes)}", [x, _neutral(name, x.dtype)], shape) if axes else x


def running(name: str, x: Symbol, axis: int) -> Symbol:
    """Each cell merged with all those before it."""
    window = [size if k == axis else 1 for k, size in enumerate(x.shape)]
    padding = f"dense<{[[size - 1, 0] for size in window]}> : tensor<{x.ndim}x2xi64>"
    settings = f"<{{window_dimensions = {integers(window)}, padding = {padding}}}>"
    text = f'"stablehlo.reduce_window"($, $) {settings} {merging(name, x.dtype)}'
    return emit(text, [x, _neutral(name, x.dtype)], x.shape)


def in_turn(x: Symbol) -> Symbol:
    """The running sum down the columns of a matrix, as a loop that rounds at each step."""
    whole, row, index = types_of([x]), type_of((1, x.shape[1]), x.dtype), "tensor<i64>"
    head, sizes = f"^loop(%this.k: {index}, %all.rows: {whole}):", f"sizes = [1, {x.shape[1]}]"
    text = f"""\
"stablehlo.while"($, $) ({{
{head}
  %goes.on = stablehlo.compare LT, %this.k, $ : ({index}, {index}) -> tensor<i1>
  stablehlo.return %goes.on : tensor<i1>
}}, {{
{head}
  %next.k = stablehlo.add %this.k, $ : {index}
  %this.row = stablehlo.dynamic_slice %all.rows, %this.k, $, {sizes} : ({whole}, {index}, {index}) -> {row}
  %next.row = stablehlo.dynamic_slice %all.rows, %next.k, $, {sizes} : ({whole}, {index}, {index}) -> {row}
  %both.rows = stablehlo.add %this.row, %next.row : {row}
  %new.rows = stablehlo.dynamic_update_slice %all.rows, %both.rows, %next.k, $
    : ({whole}, {row}, {index}, {index}) -> {whole}
  stablehlo.return %next.k, %new.rows : {index}, {whole}
}}) : ({index}, {whole}) -> ({index}, {whole})"""
    zero, one, last = (constant(k, "int64") for k in (0, 1, x.shape[0] - 1))
    loop = Symbol((), bool, text, [zero, x, last, one, zero, zero, zero])
    loop.results = 2
    return Symbol(x.shape, x.dtype, "#1", [loop])


def dot(a: Symbol, b: Symbol, over: tuple[list[int], list[int]], batch: Sequence[int] = ()) -> Symbol:
    """Sum products `over` these axes of a and b. The result has the batch's axes, then a's, then b's."""
    rest = [n for x, axes in zip((a, b), over) for k, n in enumerate(x.shape) if k not in (*axes, *batch)]
    text = f"batching_dims = {list(batch)} x {list(batch)}, " * bool(batch)
    text += f"contracting_dims = {over[0]} x {over[1]}, precision = [HIGHEST, HIGHEST]"
    return emit(f"stablehlo.dot_general $, $, {text}", [a, b], [*(a.shape[k] for k in batch), *rest])


def settled(x: Symbol) -> Symbol:
    """x, worked out once and kept in memory. XLA may otherwise compute it anew for each use."""
    if x.order:
        return transpose(settled(x.operands[0]), x.order)
    is_settled = not x.operands or x.text.startswith("stablehlo.optimization_barrier")
    return x if is_settled else cellwise("optimization_barrier", x)
