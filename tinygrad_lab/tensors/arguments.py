"""Read arguments as PyTorch does: axes, sizes and keyword names."""

import functools
import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from ..arrays.devices import Shape
from ..arrays.dtypes import Number, can_cast, dtype_of_number
from ..arrays.formats import contiguous_format, preserve_format, strided
from ..core.record import Traced, wrap
from ..core.state import state
from ..errors import ArgumentError, DtypeError, RangeError, UnsupportedError

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)
Dims = int | Sequence[int] | None

_ALIASES = {"axis": "dim", "keepdims": "keepdim", "input": "self", "split_size": "split_size_or_sections"}
# These choose how PyTorch does its work, and cannot change a result.
_HINTS = ("pin_memory", "non_blocking", "foreach", "fused", "_use_new_zipfile_serialization")
_FROM_NUMPY = (
    "If NumPy made this call, write x.{}() yourself to keep the gradient, or give NumPy the bare values: "
    "x.detach().cpu().numpy()."
)


def checked(function: F) -> F:
    """Accept `out=` and NumPy's `axis=` and `keepdims=`, and explain a keyword that is not supported."""
    parameters = inspect.signature(function).parameters.values()
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        return function
    accepted = [p.name for p in parameters if p.kind is not p.VAR_POSITIONAL]
    known, is_method = frozenset(accepted), accepted[:1] == ["self"] and function.__name__ != "__init__"

    @functools.wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        if not options and (not is_method or (args and isinstance(args[0], Traced))):
            return function(*args)
        if options.get("out") is not None and "out" not in known:
            out = options.pop("out")
            return _deliver(function.__name__, call(*args, **options), out)
        if options.get("memory_format") is contiguous_format:
            del options["memory_format"]
            return call(*args, **options).contiguous()
        if not known.issuperset(options):
            called = type(args[0]) if function.__name__ == "__init__" else function
            options = _renamed(called.__name__, accepted, options)
        if is_method and not args and "self" in options:
            args = (options.pop("self"),)
        if is_method and args and not isinstance(args[0], Traced):
            args = (_number_first(function.__name__, accepted, args, options), *args[1:])
        return function(*args, **options)

    return cast(F, call)


def checked_methods(cls: C) -> C:
    """Apply `checked` to each public method of a family of Tensor methods."""
    for name, method in list(vars(cls).items()):
        if inspect.isfunction(method) and not name.startswith("_"):
            setattr(cls, name, checked(method))
    return cls


def _renamed(name: str, accepted: list[str], options: dict[str, Any]) -> dict[str, Any]:
    result, from_numpy = {}, "out" in options and "axis" in options  # as np.mean(x) calls x.mean
    for key, value in options.items():
        if key not in accepted and (key in _HINTS or value is strided or value is preserve_format):
            continue
        spelling = key if key in accepted else _ALIASES.get(key, "axis" if key == "dim" else key)
        if spelling not in accepted:
            others = ", ".join(other for other in accepted if other != "self") or "no keywords"
            advice = _FROM_NUMPY.format(name) if from_numpy else "Leave it out, or check its spelling."
            raise UnsupportedError(
                f"{name}() does not support the argument {key!r}. It takes {others}. {advice}"
            )
        if spelling in result:
            raise TypeError(f"{name}() got {spelling!r} twice, under two spellings. Give only one.")
        result[spelling] = value
    return result


def _number_first(name: str, accepted: list[str], args: Sequence[Any], options: dict[str, Any]) -> Any:
    """The first operand, if it is no tensor. tl.pow(2, x) and tl.mul(2, 3) are fine, but tl.exp(2) is not."""
    if accepted[1:2] in (["other"], ["exponent"]):
        first, second = args[0], args[1] if len(args) > 1 else options.get(accepted[1])
        if isinstance(second, Traced):
            return first
        if isinstance(first, Number | np.number) and isinstance(second, Number | np.number):
            first = first.item() if isinstance(first, np.number) else first
            return wrap(np.array(first, dtype_of_number(first)))
    raise TypeError(f"{name}() needs a Tensor, but got {type(args[0]).__name__}. Wrap it in tl.tensor(...).")


def _deliver(name: str, result: Any, out: Any) -> Any:
    """Copy a result into the tensor that was given as `out=`, or each result into its own."""
    if isinstance(result, tuple) and isinstance(out, tuple | list) and len(result) == len(out):
        parts = [_deliver(name, *pair) for pair in zip(result, out)]
        return type(result)(*parts) if hasattr(result, "_fields") else tuple(parts)
    target: Any = out
    if not isinstance(result, Traced) or not isinstance(out, Traced):
        raise UnsupportedError(f"{name}() cannot write to out={out!r:.80}. Assign the result instead.")
    if result.node is not None or (out.node is not None and state.grad_enabled):
        raise UnsupportedError(
            f"{name}() does not support the argument 'out' where a gradient is needed, because out= records "
            "no history. Assign the result instead."
        )
    if not can_cast(result.array.dtype, target.dtype):
        raise DtypeError(f"{name}() gives {result.array.dtype}, which cannot be stored in {target.dtype}.")
    return target.resize_(result.array.shape).copy_(result)


def whole(value: Any, what: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{what} must be a whole number, not {value!r}.") from None


def axis_of(dim: int, shape: Shape, extra: int = 0) -> int:
    """Count an axis from 0. `extra` is for axes about to be added; a 0-d tensor accepts 0 and -1."""
    dim, count = whole(dim, "An axis"), max(len(shape) + extra, 1)
    if not -count <= dim < count:
        raise RangeError(
            f"Axis {dim} is out of range for shape {shape}: it must be from {-count} to {count - 1}."
        )
    return dim % count


def axes_of(dims: Dims, shape: Shape) -> Shape:
    """The axes to reduce, in order. None, or an empty list, means all."""
    if dims is None:
        return tuple(range(len(shape)))
    listed = tuple(dims) if isinstance(dims, Sequence) else (dims,)
    axes = sorted({axis_of(dim, shape) for dim in listed})
    if len(axes) != len(listed):
        raise ArgumentError(f"Axes {dims} name the same axis of shape {shape} twice.")
    return tuple(axes if axes and shape else range(len(shape)))


def sizes_of(args: Sequence[Any], keyword: Sequence[int] | None = None) -> Shape:
    """f(2, 3), f((2, 3)) and f(size=(2, 3)) all mean (2, 3)."""
    if keyword is not None and args:
        raise TypeError(f"The sizes were given twice: as {tuple(args)} and as {keyword}.")
    if keyword is not None:
        args = (keyword,)
    listed = args[0] if len(args) == 1 and isinstance(args[0], Sequence) else args
    return tuple([whole(size, "A size") for size in listed])
