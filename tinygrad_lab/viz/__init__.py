"""Watch gradients flow: `viz.show(loss)` plays a forward and backward pass, cell by cell.

Python does all the maths and writes one JSON trace, which the player in the `viz/` folder draws:

    sources    a library's graph, copied out as steps and values
    analysis   the gradients, the routes that they took, their causes, and names and groups
    trace      all of that as JSON, with its words and its geometry
    render     the player on a page, and pictures without it

`viz.watch(model, optimizer)` follows a whole training run, and lives in `training`.
`viz.show(step)` plays what `tl.compile` made of a step, and lives in `compiled`.
"""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

from ._check import GradientCheck, check_gradients
from ._errors import TooLargeError
from ._show import compare, describe, load, show
from ._view import View
from .sources.record import record
from .trace.flow import Route
from .training.findings import Finding
from .training.run import Run, watch

__all__ = [
    "Finding", "GradientCheck", "Route", "Run", "TooLargeError", "View", "check_gradients", "compare",
    "describe", "labs", "load", "record", "show", "watch",
]  # fmt: skip


def __getattr__(name: str) -> _ModuleType:
    """The labs need ipywidgets, so they load on first use."""
    if name == "labs":
        return _import_module(f"{__name__}.labs")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
