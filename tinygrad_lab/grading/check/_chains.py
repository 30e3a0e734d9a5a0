"""In a browser, free the learner's own graphs in a loop, as `freeing` does for the engine's.

Dropping a chain of a few thousand `Value`s there overflows the stack, which ends the kernel.
"""

import builtins
import contextlib
import functools
import sys
import types
from collections.abc import Callable
from typing import Any

from tinygrad_lab.freeing import Deferred, should_defer

_build_class = builtins.__build_class__


def build_class(body: Callable[[], Any], name: str, *bases: Any, **keywords: Any) -> Any:
    """What a `class` statement calls. A plain class from a cell, an answer or a driver gets a `__del__`."""
    made = _build_class(body, name, *bases, **keywords)
    is_plain = type(made) is type and made.__bases__ == (object,) and not hasattr(made, "__del__")
    if is_plain and "__file__" not in body.__globals__:
        made.__del__ = functools.partialmethod(_let_go)  # a function would count as part of the answer
    return made


def _let_go(dying: object) -> None:
    """Now and then, hand all that an object holds to the queue."""
    if should_defer():
        held = Deferred()
        if type(dying).__dictoffset__:
            held.append(vars(dying))
            object.__setattr__(dying, "__dict__", {})
        for slot in vars(type(dying)).values():
            if isinstance(slot, types.MemberDescriptorType):
                with contextlib.suppress(AttributeError):  # it was never set
                    held.append(slot.__get__(dying))
                    slot.__delete__(dying)


def protect() -> None:
    if sys.platform == "emscripten":
        builtins.__build_class__ = build_class
