"""Compare two results, under the name of `torch.testing`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .tensors.arguments import checked
from .tensors.data import tensor
from .tensors.tensor import Tensor

__all__ = ["assert_close"]

_TOLERANCES = {"float16": (1e-3, 1e-5), "float32": (1.3e-6, 1e-5), "float64": (1e-7, 1e-7)}


def _difference(actual: Any, expected: Any, options: dict[str, Any], place: str = "") -> str | None:
    """What differs, in words, or None."""
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        if actual.keys() != expected.keys():
            return f"The keys{place} differ: {list(actual)} and {list(expected)}."
        keys: Any = expected
    elif isinstance(actual, list | tuple) and isinstance(expected, list | tuple):
        if len(actual) != len(expected):
            return f"The lengths{place} differ: {len(actual)} and {len(expected)}."
        keys = range(len(expected))
    else:
        return _cell_difference(_as_tensor(actual), _as_tensor(expected), place, **options)
    found = (_difference(actual[key], expected[key], options, f"{place or ' at '}[{key!r}]") for key in keys)
    return next(filter(None, found), None)


def _as_tensor(value: Any) -> Tensor:
    if isinstance(value, Sequence | Mapping):
        raise TypeError(f"assert_close cannot compare a {type(value).__name__} with a tensor or a number.")
    return value.detach() if isinstance(value, Tensor) else tensor(np.asarray(value), device="cpu")


def _cell_difference(
    a: Tensor, b: Tensor, place: str, tolerances: Any, equal_nan: bool, same: Any
) -> str | None:
    for name in same:
        if getattr(a, name) != getattr(b, name):
            return f"The {name}s{place} differ: {getattr(a, name)} and {getattr(b, name)}."
    rtol, atol = tolerances or map(max, *(_TOLERANCES.get(x.dtype.name, (0, 0)) for x in (a, b)))
    a, b = a.cpu(), b.cpu()
    wrong = (
        ~a.isclose(b, rtol, atol, equal_nan)
        if rtol or atol
        else (a != b) & ~(a.isnan() & b.isnan() & equal_nan)
    )
    if not wrong.any():
        return None
    cell = tuple(wrong.nonzero()[0].tolist())
    return (
        f"The values{place} are not close: {int(wrong.sum())} of {wrong.numel()} cells differ by more than "
        f"{atol} + {rtol} × |expected|. Cell {cell} is {a[cell].item()}, where {b[cell].item()} is expected."
    )


@checked
def assert_close(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise AssertionError unless |actual − expected| ≤ atol + rtol · |expected| in every cell.

    Each may be a tensor, an array, a number, or a list or dict of them. The dtype sets the tolerances.
    """
    if (rtol is None) != (atol is None):
        raise ValueError("assert_close needs both rtol and atol, or neither.")
    same = ["shape", *["dtype"] * check_dtype, *["device"] * check_device]
    options = {"tolerances": None if rtol is None else (rtol, atol), "equal_nan": equal_nan, "same": same}
    if text := _difference(actual, expected, options):
        raise AssertionError(msg(text) if callable(msg) else msg or text)
