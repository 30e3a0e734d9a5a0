"""Read arguments as PyTorch does: axes, sizes and keyword names."""

import functools
import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from ..arrays.devices import Shape
from ..core.record import Traced
from ..errors import ArgumentError, RangeError, UnsupportedError

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)
Dims = int | Sequence[int] | None

_ALIASES = {"axis": "dim", "keepdims": "keepdim", "input": "self", "split_size": "split_size_or_sections"}


def checked(function: F) -> F:
    """Accept NumPy's `axis=` and `keepdims=`, and explain a keyword that is not supported."""
    parameters = inspect.signature(function).parameters.values()
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        return function
    accepted = [p.name for p in parameters if p.kind is not p.VAR_POSITIONAL]
    known, is_method = frozenset(accepted), accepted[:1] == ["self"] and function.__name__ != "__init__"

    @functools.wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        if not options and (not is_method or (args and isinstance(args[0], Traced))):
            return function(*args)
        if not known.issuperset(options):
            called = type(args[0]) if function.__name__ == "__init__" else function
            options = _renamed(called.__name__, accepted, options)
        if is_method and args and not isinstance(args[0], Traced):
            _check_number_first(function.__name__, accepted, args)
        return function(*args, **options)

    return cast(F, call)


def checked_methods(cls: C) -> C:
    """Apply `checked` to each public method of a family of Tensor methods."""
    for name, method in list(vars(cls).items()):
        if inspect.isfunction(method) and not name.startswith("_"):
            setattr(cls, name, checked(method))
    return cls


def _renamed(name: str, accepted: list[str], options: dict[str, Any]) -> dict[str, Any]:
    result = {}
    for key, value in options.items():
        spelling = key if key in accepted else _ALIASES.get(key, "axis" if key == "dim" else key)
        if spelling not in accepted:
            others = ", ".join(other for other in accepted if other != "self") or "no keywords"
            advice = "Assign the result instead." if key == "out" else "Leave it out, or check its spelling."
            raise UnsupportedError(
                f"{name}() does not support the argument {key!r}. It takes {others}. {advice}"
            )
        if spelling in result:
            raise TypeError(f"{name}() got {spelling!r} twice, under two spellings. Give only one.")
        result[spelling] = value
    return result


def _check_number_first(name: str, accepted: list[str], args: Sequence[Any]) -> None:
    """tl.pow(2, x) is fine, but tl.exp(2) has no tensor to work on."""
    binary = accepted[1:2] in (["other"], ["exponent"])
    if not (binary and len(args) > 1 and isinstance(args[1], Traced)):
        raise TypeError(
            f"{name}() needs a Tensor, but got {type(args[0]).__name__}. Wrap it in tl.tensor(...)."
        )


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
