"""The passes. Each takes a program, and gives one that leaves the same results with less work."""

from collections.abc import Callable

from ..program import Program
from .constants import constants
from .dead_code import dead_code
from .fusion import fusion
from .sharing import common_subexpressions

PASSES: dict[str, Callable[[Program], Program]] = {
    "dead code": dead_code,
    "constants": constants,
    "common subexpressions": common_subexpressions,
    "fusion": fusion,  # it chooses NumPy's kernels, so it is left out for XLA, which fuses for itself
}
