"""Methods that follow from others by name: second spellings, and the in-place forms that end in `_`."""

from collections.abc import Callable
from typing import Any

from .writes import rearrange, update

_SYNONYMS = {
    "absolute": "abs", "arccos": "acos", "arccosh": "acosh", "arcsin": "asin", "arcsinh": "asinh",
    "arctan": "atan", "arctan2": "atan2", "arctanh": "atanh", "clip": "clamp", "divide": "div",
    "fix": "trunc", "ger": "outer", "greater": "gt", "greater_equal": "ge", "less": "lt", "less_equal": "le",
    "moveaxis": "movedim", "multiply": "mul", "ndimension": "dim", "negative": "neg", "not_equal": "ne",
    "sgn": "sign", "subtract": "sub", "swapaxes": "transpose", "swapdims": "transpose", "true_divide": "div",
}  # fmt: skip
_NEW_VALUES = """
    abs acos acosh addmm addmv asin asinh atan atan2 atanh baddbmm bitwise_and bitwise_left_shift bitwise_not
    bitwise_or bitwise_right_shift bitwise_xor ceil clamp_max clamp_min copysign cos cosh cumprod cumsum
    deg2rad digamma eq erf erfc erfinv exp exp2 expm1 floor floor_divide fmod frac ge gt hypot le lerp lgamma
    log log10 log1p log2 logical_and logical_not logical_or logical_xor logit lt masked_scatter nan_to_num ne
    neg rad2deg reciprocal remainder renorm round rsqrt scatter_reduce sigmoid sign sin sinh sqrt square tan
    tanh tril triu trunc xlogy
"""
_NEW_SHAPE = "squeeze t transpose unsqueeze"


def _in_place(method: Callable[..., Any], change: Callable[..., Any]) -> Callable[..., Any]:
    def call(self: Any, *args: Any, **options: Any) -> Any:
        if not hasattr(self, "requires_grad"):
            raise TypeError(f"{call.__name__}() changes a Tensor in place, but got {type(self).__name__}.")
        return change(self, method, *args, **options)

    call.__name__, call.__doc__ = f"{method.__name__}_", f"`{method.__name__}`, in place."
    call.__module__, call.__qualname__ = "tinygrad_lab", f"Tensor.{call.__name__}"  # where pickle finds it
    return call


def add_spellings(tensor_class: type) -> None:
    for names, change in ((_NEW_VALUES, update), (_NEW_SHAPE, rearrange)):
        for name in names.split():
            setattr(tensor_class, f"{name}_", _in_place(getattr(tensor_class, name), change))
    for synonym, name in _SYNONYMS.items():
        for ending in ("", "_"):
            if hasattr(tensor_class, name + ending):
                setattr(tensor_class, synonym + ending, getattr(tensor_class, name + ending))
