"""Questions about the user's code: what it names, which of it ran, and where it stands."""

import dis
import functools
import inspect
import itertools
import linecache
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from ..errors import RangeError
from ..source import SourceLine

PACKAGE = __name__.partition(".")[0]
_LIBRARIES = (str(Path(__file__).parents[1]) + os.sep, sysconfig.get_path("stdlib") + os.sep, "<frozen")


def is_library(file: str) -> bool:
    return "-packages" in file or file.startswith(_LIBRARIES)


class Names(NamedTuple):
    variables: set[str]  # globals
    values: set[str]  # attributes that it reads but does not call, and strings, which may be keys
    all: set[str]
    read: set[str]  # variables, and as ".x" attributes and keys, that it does more with than `+=` or assign
    whole: set[str]  # those of them that it does more with than `["key"]` or `.append`


@functools.lru_cache(maxsize=1024)
def names_in(code: CodeType) -> Names:
    """With those of the functions inside it."""
    texts = {text for text in code.co_consts if isinstance(text, str)}
    found, steps = Names(set(), texts, set(code.co_names), set(), set()), list(dis.get_instructions(code))
    tallies = {_start(step) for step in steps if step.opname == "BINARY_OP" and step.argrepr.endswith("=")}
    for k, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "STORE_GLOBAL", "LOAD_NAME"):
            found.variables.add(step.argval)
            if step.argval == "getattr" and not _spells_its_name(steps[k + 2 :]):
                found.all.add("__dict__")  # it may be any attribute
        elif _is_attribute(step):
            found.values.add(step.argval)
        if (word := _loaded(step, steps[k + 1 : k + 2])) and _start(step) not in tallies:
            after = steps[k + 1 + _is_text(step) : k + 3 + _is_text(step)]  # a key is followed by its []
            found.read.add(word)
            found.whole.update([word] * (not _picks_one(after)))
    for inner in (names_in(each) for each in code.co_consts if isinstance(each, CodeType)):
        for own, more in zip(found, inner):
            own |= more
    found.all.update(found.values)
    return found


def _start(step: dis.Instruction) -> Any:
    """`a.b += 1` starts where `a` and `a.b` do."""
    return step.positions and (step.positions.lineno, step.positions.col_offset)


def _is_attribute(step: dis.Instruction) -> bool:
    return step.opname == "LOAD_ATTR" and "NULL" not in step.argrepr


def _is_text(step: dis.Instruction) -> bool:
    return step.opname == "LOAD_CONST" and isinstance(step.argval, str)


def _loaded(step: dis.Instruction, after: list[dis.Instruction]) -> str:
    if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME"):
        return step.argval
    is_key = _is_text(step) and not any(each.opname in ("COPY", "STORE_SUBSCR") for each in after)
    return f".{step.argval}" if is_key or _is_attribute(step) else ""


def _spells_its_name(after: list[dis.Instruction]) -> bool:
    """Do the instructions after `getattr(x` go on as `, "name")` or `, "name", None)` does?"""
    rest = [*itertools.dropwhile(_is_attribute, after)]
    return len(rest) > 1 and _is_text(rest[0]) and rest[1].opname in ("LOAD_CONST", "PRECALL", "CALL")


def _picks_one(after: list[dis.Instruction]) -> bool:
    """Do these two instructions spell `["key"]`, `.get("key"` or `.append`?"""
    if len(after) < 2:
        return False
    if _is_text(after[0]):
        return after[1].opname in ("BINARY_SUBSCR", "STORE_SUBSCR", "COPY") or after[1].argrepr == "[]"
    is_method = after[0].opname in ("LOAD_METHOD", "LOAD_ATTR")
    return is_method and (after[0].argval == "append" or (after[0].argval == "get" and _is_text(after[1])))


@contextmanager
def noting_calls(codes: set[CodeType], errors: list[str]) -> Iterator[None]:
    """Collect the code of each function that is called, and each line where an op's error reaches the user.

    If a debugger has that hook, both stay empty.
    """

    def on_call(frame: Any, event: str, argument: Any) -> Any:
        codes.add(frame.f_code)
        frame.f_trace_lines = False
        return on_event if frame.f_code.co_exceptiontable else None

    def on_event(frame: Any, event: str, argument: Any) -> Any:
        if event == "exception" and issubclass(argument[0], RuntimeError | ValueError | RangeError):
            inner, file = argument[2].tb_next, frame.f_code.co_filename
            if inner and inner.tb_frame.f_code.co_filename.startswith(_LIBRARIES[0]) and not is_library(file):
                errors.append(_line(file, frame.f_lineno))
        return on_event

    if sys.gettrace() is not None:
        yield
        return
    try:
        sys.settrace(on_call)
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
