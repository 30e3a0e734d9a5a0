"""Questions about the user's code: what it names, which of it ran, and where it stands."""

import dis
import functools
import inspect
import linecache
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from ..source import SourceLine

PACKAGE = __name__.partition(".")[0]
_LIBRARIES = (str(Path(__file__).parents[1]) + os.sep, sysconfig.get_path("stdlib") + os.sep, "<frozen")


def is_library(file: str) -> bool:
    return "-packages" in file or file.startswith(_LIBRARIES)


class Names(NamedTuple):
    variables: set[str]  # globals
    values: set[str]  # attributes that it reads but does not call, and strings, which may be keys
    all: set[str]


@functools.lru_cache(maxsize=1024)
def names_in(code: CodeType) -> Names:
    """With those of the functions inside it."""
    found = Names(set(), {text for text in code.co_consts if isinstance(text, str)}, set(code.co_names))
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "STORE_GLOBAL", "LOAD_NAME"):
            found.variables.add(instruction.argval)
        elif instruction.opname == "LOAD_ATTR" and "NULL" not in instruction.argrepr:
            found.values.add(instruction.argval)
    for inner in (names_in(each) for each in code.co_consts if isinstance(each, CodeType)):
        for own, more in zip(found, inner):
            own |= more
    found.all.update(found.values)
    return found


@contextmanager
def noting_calls(codes: set[CodeType]) -> Iterator[None]:
    """Collect the code of each function that is called. If a debugger has that hook, `codes` stays empty."""
    if sys.gettrace() is not None:
        yield
        return
    try:
        sys.settrace(lambda frame, event, argument: codes.add(frame.f_code))
        yield
    finally:
        sys.settrace(None)


def users_line(function: Any) -> str:
    """The innermost line of the function's that is running, or else where it begins."""
    frame: Any = sys._getframe(1)
    while frame and is_library(frame.f_code.co_filename) and frame.f_code.co_qualname != "Cache.call":
        frame = frame.f_back
    if frame and not is_library(frame.f_code.co_filename):
        return _line(frame.f_code.co_filename, frame.f_lineno)
    code = getattr(inspect.unwrap(getattr(function, "forward", function)), "__code__", None)
    return _line(code.co_filename, code.co_firstlineno) if code else type(function).__name__


def _line(file: str, number: int) -> str:
    text = linecache.getline(file, number).strip()
    return f"{SourceLine(file, number).notebook_cell or file}, line {number}" + f" (`{text}`)" * bool(text)
