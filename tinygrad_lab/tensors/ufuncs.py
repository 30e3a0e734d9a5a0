"""What happens when one of NumPy's cell-by-cell functions, its *ufuncs*, is handed a tensor."""

from typing import Any

import numpy as np

from ..core.record import Traced
from .data import tensor

# NumPy turns `array * x` into np.multiply(array, x). The tensor's own operator keeps the graph.
_OPERATORS = {
    np.add: "__radd__", np.subtract: "__rsub__", np.multiply: "__rmul__", np.divide: "__rtruediv__",
    np.floor_divide: "__rfloordiv__", np.remainder: "__rmod__", np.power: "__rpow__",
    np.bitwise_and: "__rand__", np.bitwise_or: "__ror__", np.bitwise_xor: "__rxor__", np.equal: "__eq__",
    np.not_equal: "__ne__", np.less: "__gt__", np.less_equal: "__ge__", np.greater: "__lt__",
    np.greater_equal: "__le__", np.matmul: "__rmatmul__", np.left_shift: "__rlshift__",
    np.right_shift: "__rrshift__",
}  # fmt: skip
_OUR_NAMES = {"absolute": "abs", "fabs": "abs", "power": "pow", "rint": "round", "expit": "sigmoid"}


class Ufuncs:
    """A tensor's `__array_ufunc__`. NumPy asks the class for it, and gets the function below.

    Masked arrays ask the tensor, and get None: that tells `array * x` to let x do the work.
    """

    lenient = False  # `as_torch` sets it: as in PyTorch, NumPy may then compute where no gradient is lost

    def __get__(self, x: Any, owner: type | None = None) -> Any:
        return _call if x is None else None


def _refusal(ufunc: np.ufunc, x: Any, in_place: bool) -> TypeError:
    name = _OUR_NAMES.get(ufunc.__name__, ufunc.__name__)
    ours = (
        f"Write tl.{name}(...) to keep the gradient, or" if hasattr(x, name) else "Use tensor functions, or"
    )
    if in_place:
        ours = "A NumPy array cannot hold a history, so write `a = a + x` for `a += x`, or"
    return TypeError(
        f"NumPy's ufunc {ufunc.__name__} got a tensor of shape {x.shape}. NumPy records no history, so no "
        f"gradient could flow back through it. {ours} give NumPy the bare values: x.detach().cpu().numpy()."
    )


def _call(x: Any, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
    plain = method == "__call__" and not options
    if plain and ufunc in _OPERATORS and not isinstance(first := operands[0], Traced):
        if isinstance(first, np.ndarray) and not first.ndim and not _OPERATORS[ufunc].startswith("__r"):
            first = first[()]  # for a comparison, NumPy has made an array of what was a number
        return getattr(x, _OPERATORS[ufunc])(first)
    tensors: list[Any] = [y for y in operands if isinstance(y, Traced)]
    writes_to_tensor = method == "at" or any(isinstance(y, Traced) for y in options.get("out", ()))
    if not Ufuncs.lenient or writes_to_tensor or any(y.requires_grad for y in tensors):
        raise _refusal(ufunc, x, "out" in options)
    result = getattr(ufunc, method)(
        *[np.asarray(y) if isinstance(y, Traced) else y for y in operands], **options
    )
    if "out" in options:
        return result
    return tuple(map(tensor, result)) if isinstance(result, tuple) else tensor(result)
