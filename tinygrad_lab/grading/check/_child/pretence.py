"""Where Python cannot fork, make this process look new to an answer, and put it back afterwards.

This keeps an honest answer's verdict the same on every system. It is no defence against a hostile one.
"""

import builtins
import contextlib
import decimal
import inspect
import math
import random
import re
import sys
import tempfile
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from . import calls, guards

_NEW_RECURSION_LIMIT = 1000


@contextlib.contextmanager
def as_if_new(hidden: Collection[str]) -> Iterator[None]:
    """The `hidden` packages have to be imported anew, so that a forbidden one is refused."""
    with contextlib.ExitStack() as undo:
        folder = undo.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        undo.enter_context(contextlib.chdir(folder))
        undo.enter_context(contextlib.redirect_stdout(calls.Printed()))
        undo.enter_context(contextlib.redirect_stderr(calls.Printed()))
        undo.enter_context(_unloaded(hidden))
        undo.enter_context(np.errstate())
        undo.enter_context(np.printoptions())
        undo.enter_context(decimal.localcontext(decimal.DefaultContext))
        for module in (builtins, math, random, np, np.linalg, np.random):
            undo.callback(_restore, vars(module), vars(module).copy())
        undo.callback(guards.Watch.end)
        undo.callback(setattr, sys, "meta_path", sys.meta_path)
        sys.meta_path = list(sys.meta_path)
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        np.random.seed(0)
        undo.callback(sys.set_int_max_str_digits, sys.get_int_max_str_digits())
        undo.callback(sys.setrecursionlimit, sys.getrecursionlimit())
        sys.setrecursionlimit(_NEW_RECURSION_LIMIT + _depth())
        yield


def _depth() -> int:
    """As Python counts it, which in a browser is far more than the frames. It says so only in a refusal."""
    try:
        sys.setrecursionlimit(1)
    except RecursionError as refusal:
        return int(re.findall(r"\d+", str(refusal))[-1])
    return 0


def _restore(space: dict[str, Any], before: dict[str, Any]) -> None:
    """A part of NumPy that has loaded meanwhile stays."""
    space.update(before)
    for name in space.keys() - before.keys():
        if not inspect.ismodule(space[name]):
            del space[name]


@contextlib.contextmanager
def _unloaded(packages: Collection[str]) -> Iterator[None]:
    wanted = set(packages)

    def take_out() -> dict[str, Any]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in wanted}

    loaded = take_out()
    try:
        yield
    finally:
        take_out()
        sys.modules.update(loaded)
