"""Gradients at ties and kinks, where there is no single right answer and libraries disagree."""

from typing import NamedTuple

from ..core.state import state
from ..errors import ArgumentError
from ..modes import Setting

TIE_RULES = ("first", "last", "split", "all")


class Convention(NamedTuple):
    """One library's choices. Ops read them when they are made, and keep them for backward."""

    maximum: str = "first"  # a tie in maximum(a, b) or minimum(a, b)
    amax: str = "split"  # a tie in amax, amin, or whole-tensor max and min
    max_pool: str = "first"  # a tie inside a pooling window
    relu: float = 0  # the slope at 0
    abs: float = 0  # the slope at 0
    clamp: float = 1  # the slope at a bound


# The four Rust libraries were read from source: topos 0.13, dfdx 0.13, numr 0.5.2, autograd 0.8.
CONVENTIONS = {
    "default": Convention(),
    "pytorch": Convention(maximum="split"),
    "jax": Convention(maximum="split", abs=1, clamp=0.5),
    "topos": Convention(relu=1, abs=1),
    "dfdx": Convention(maximum="split", amax="all", max_pool="all"),
    "numr": Convention(clamp=0),
    "rust-autograd": Convention(maximum="all", amax="all", clamp=0),
}


def convention(name: str) -> Setting:
    """Follow another library at ties and kinks: `with tl.convention("pytorch"): ...`."""
    if name not in CONVENTIONS:
        raise ArgumentError(f"There is no convention {name!r}. Choose from {', '.join(CONVENTIONS)}.")
    return Setting("convention", name)


def current() -> Convention:
    return CONVENTIONS[state.convention]


def tie_rule(ties: str | None, default: str) -> str:
    """The rule that the caller asked for, or else the convention's."""
    if ties is not None and ties not in TIE_RULES:
        raise ArgumentError(f"ties={ties!r} is not a tie rule. Choose from {', '.join(TIE_RULES)}.")
    return ties or default
