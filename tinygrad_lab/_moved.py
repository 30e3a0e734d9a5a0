"""A pickle names each class and function by where it was defined. These keep released names working."""

import sys
from typing import Any

from . import errors, modes
from .arrays import devices, dtypes
from .core import op
from .ops import conventions
from .tensors import arithmetic, comparisons, creation, data, generators, pointwise, random, sampling

_MODULES = {
    "core.backend": devices,
    "core.conventions": conventions,
    "core.dtypes": dtypes,
    "core.errors": errors,
    "core.modes": modes,
}
_MEMBERS: list[tuple[Any, str, Any]] = [  # where they were, their names, and where they are
    (op, "raw", devices),
    (creation, "as_tensor from_numpy tensor", data),
    (random, "manual_seed", generators),
    (
        pointwise.Pointwise,
        "add div floor_divide mul neg pow reciprocal remainder square sub",
        arithmetic.Arithmetic,
    ),
    (
        pointwise.Pointwise,
        "allclose eq equal ge gt isclose isfinite isinf isnan le logical_and logical_not logical_or "
        "logical_xor lt ne",
        comparisons.Comparisons,
    ),
]

sys.modules.update({f"tinygrad_lab.{name}": module for name, module in _MODULES.items()})
vars(random)["Random"] = sampling.Sampling
for old, names, new in _MEMBERS:
    for name in names.split():
        setattr(old, name, getattr(new, name))
