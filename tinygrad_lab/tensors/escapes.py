"""Remember the last few times that a value which needs a gradient became plain numbers.

`x * math.sin(x)` runs with no error, and its gradient is wrong: `math.sin` makes a float, which has no
history. The graph cannot show what is missing from it, so the visualizer looks here.
"""

import collections
import sys
import weakref
from types import CodeType, FrameType
from typing import Any, NamedTuple

from ..core.graph import Node, Version

NEARBY = 16  # nodes
_CALLERS = 6
_PACKAGE = __name__.partition(".")[0] + "."
_WAYS = {
    "__float__": "math or float()", "item": ".item()", "tolist": ".tolist()", "numpy": "NumPy",
    "__array__": "NumPy", "tensor": "tl.tensor()", "as_tensor": "tl.as_tensor()",
    "new_tensor": "new_tensor()", "__init__": "tl.Tensor()", "__new__": "tl.Tensor()", "full": "tl.full()",
    "full_like": "tl.full_like()",
}  # fmt: skip


class Escape(NamedTuple):
    order: int  # when it happened, on the clock of the nodes
    how: str
    behind: list[int]  # the orders of the nearest nodes in the value's history. Empty if it was detached
    calls: list[tuple[CodeType, int]]  # the user's code and its instruction, innermost first


recent: collections.deque[Escape] = collections.deque(maxlen=256)
detached: weakref.WeakSet[Version] = weakref.WeakSet()  # memory whose history `detach` has dropped


def note_escape(tensor: Any) -> None:
    """`tensor` is being read out. The engine's own reads, and those of `if` and `int`, lose no gradient."""
    if tensor.node is None and not (tensor.version.shared and tensor.version in detached):
        return
    frame, method = sys._getframe(1), ""
    while frame.f_back is not None and _module(frame).startswith(_PACKAGE):
        method = method if frame.f_code.co_name == "call" else frame.f_code.co_name  # not `checked`'s wrapper
        frame = frame.f_back
    if method in _WAYS:
        now = Node(None, None, (), [], {}).order
        recent.append(Escape(now, _WAYS[method], _behind(tensor.node), _calls(frame)))


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _calls(frame: FrameType | None) -> list[tuple[CodeType, int]]:
    """They end at a cell, or at a lab that called the user's function."""
    calls: list[tuple[CodeType, int]] = []
    while frame is not None and len(calls) < _CALLERS and not _module(frame).startswith(f"{_PACKAGE}viz."):
        if not _module(frame).startswith(_PACKAGE):
            calls.append((frame.f_code, frame.f_lasti))
        frame = None if frame.f_code.co_name == "<module>" else frame.f_back
    return calls


def _behind(node: Node | None) -> list[int]:
    nodes = [] if node is None else [node]
    for each in nodes:  # the list grows meanwhile
        nodes += [source for source in each.inputs[: NEARBY - len(nodes)] if source is not None]
    return [each.order for each in nodes]
