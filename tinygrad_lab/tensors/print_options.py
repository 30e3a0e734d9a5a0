"""The settings that decide how much of a tensor is printed, and with how many digits."""

import math
from dataclasses import dataclass

from ..errors import ArgumentError
from .arguments import checked


@dataclass
class PrintOptions:
    precision: int = 4  # digits after the point
    threshold: float = 1000  # a tensor with more cells shows only its edges
    edgeitems: int = 3  # how many cells that is, at each end of an axis
    linewidth: int = 80
    sci_mode: bool | None = None  # powers of ten: always, never, or None for when the values need them


options = PrintOptions()
_PROFILES = {
    "default": PrintOptions(),
    "short": PrintOptions(precision=2, edgeitems=2),
    "full": PrintOptions(threshold=math.inf),
}


@checked
def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Choose how tensors print. What is left out stays as it is, except `sci_mode`, as in PyTorch."""
    if profile is not None and profile not in _PROFILES:
        raise ArgumentError(f"The print profiles are 'default', 'short' and 'full', not {profile!r}.")
    given = {"precision": precision, "threshold": threshold, "edgeitems": edgeitems, "linewidth": linewidth}
    given = {name: value for name, value in given.items() if value is not None}
    for name, value in given.items():
        if not isinstance(value, int if name in ("precision", "edgeitems") else int | float) or value < 0:
            raise ArgumentError(f"{name} must be a whole number of at least 0, not {value!r}.")
    vars(options).update(vars(_PROFILES[profile] if profile else options) | given, sci_mode=sci_mode)
