"""Build an answer from its source, call it, and reduce what it returns to plain arrays."""

import __future__

import functools
import io
import linecache
import pickle
import re
import sys
import traceback
import types
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from dataclasses import dataclass, field
from typing import Any

import numpy as np

MAX_CELLS = 200_000
MAX_PRINTED = 1 << 20
TOO_LOUD = f"It printed past the output limit of {MAX_PRINTED >> 20} MB."
Arrays = dict[str, np.ndarray]
Argument = tuple[str, Any, bool]  # name, value, and whether the value is the source of a function
Limit = Callable[[], AbstractContextManager[Any]]


class Stop(BaseException):
    """Ends an exercise's run with a reason. An answer's `except Exception` does not catch it."""


class Unusable(Exception):
    """The answer returned something other than the arrays that were asked for."""


@dataclass
class Outcome:
    """What one call did: it gave `values`, or else it has an `error` (a type's name) and its `text`."""

    values: Arrays | None = None
    error: str = ""
    text: str = ""
    where: str = ""
    there: str = ""  # the shapes and values of the variables on that line
    printed: str = ""
    changed: list[str] = field(default_factory=list)
    listing: str = ""  # the result as text, if a driver wrote it out. It is shown, and never compared


def build(program: dict[str, Any], limit: Limit = nullcontext) -> dict[str, Any]:
    """Run a program's statements one by one and return their namespace.

    A supporting statement that fails or outlasts `limit` is skipped: the answer may not need it.
    """
    module = types.ModuleType("learner_" + program["name"])
    sys.modules[module.__name__] = module  # dataclasses look their module up
    space = vars(module)
    space.update(np=np, display=print, __skipped__=[])  # in a notebook, `display` needs no import
    for name, helper in program["helpers"].items():
        space[name] = space["_answer_" + name] = build(helper, limit)[name]
    for file, line, source, essential in program["statements"]:
        _remember(file, line, source)
        try:
            code = compile("\n" * (line - 1) + source, file, "exec", __future__.annotations.compiler_flag)
            with nullcontext() if essential else limit():
                exec(code, space)
        except (Exception, SystemExit, Stop) as error:
            if essential:
                raise
            space["__skipped__"].append(f"{file}, line {line} was skipped ({type(error).__name__}: {error})")
    return space


def _remember(file: str, line: int, source: str) -> None:
    """Let tracebacks quote a statement, although its file is not on this disk."""
    entry: Any = linecache.cache.get(file, ())
    lines = list(entry[2]) if len(entry) == 4 else []
    new = source.splitlines(keepends=True)
    lines += ["\n"] * (line - 1 + len(new) - len(lines))
    lines[line - 1 : line - 1 + len(new)] = new
    linecache.cache[file] = (0, None, lines, file)


def with_driver(answer: Any, driver: str | None, helpers: dict[str, Any]) -> Callable[..., Any]:
    """An exercise's driver uses a class or a higher-order answer, and returns arrays."""
    if driver is None:
        return answer
    space = {"__name__": "driver", **helpers}
    exec(compile(driver, "<driver>", "exec"), space)
    return lambda *arguments: space["run"](answer, *arguments)


def with_argument_as(answer: Any, variable: str, position: int) -> Callable[..., Any]:
    """The answer as it would be if a global variable that it reads were one of its arguments."""

    def amended(*arguments: Any) -> Any:
        answer.__globals__[variable] = arguments[position]
        return answer(*arguments)

    return amended


class Printed(io.StringIO):
    """Keeps the start of what an answer prints, so that thirty cases do not flood the page."""

    count = 0

    def write(self, text: str) -> int:
        self.count += len(text)
        if self.count > MAX_PRINTED:
            raise Stop(TOO_LOUD)
        super().write(text[: max(0, 600 - self.tell())])
        return len(text)


def call_each(
    function: Callable[..., Any], cases: Iterable[list[Argument]], returns: list[str]
) -> Iterator[Outcome]:
    """Call a learner's answer on each case, and keep what it prints."""
    printed, tracer = Printed(), sys.gettrace()
    for arguments in cases:
        with redirect_stdout(printed):
            outcome = call(function, arguments, returns)
        if tracer and not sys.gettrace():
            sys.settrace(tracer)  # it may be the time limit, which a RecursionError switches off
        outcome.printed = printed.getvalue().strip()
        printed.seek(0)
        printed.truncate()
        yield outcome


def call(function: Callable[..., Any], arguments: list[Argument], returns: list[str]) -> Outcome:
    """Call `function` on its own copy of the arguments."""
    given = [
        eval(_compiled(value), {"np": np}) if is_code else _copy(value) for _, value, is_code in arguments
    ]
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            outcome = _outcome(function(*given), returns)
    except (Exception, SystemExit) as error:
        outcome = failure(error)
    outcome.changed = [
        name for (name, old, is_code), value in zip(arguments, given) if not is_code and not _same(value, old)
    ]
    return outcome


def _outcome(result: Any, returns: list[str]) -> Outcome:
    has_listing = not returns and isinstance(result, dict) and isinstance(result.get("listing"), str)
    listing = result.pop("listing") if has_listing else ""
    return Outcome(as_arrays(result, returns), listing=listing)


@functools.lru_cache(256)
def _compiled(source: str) -> types.CodeType:
    return compile(source, "<driver>", "eval")


def _copy(value: Any) -> Any:
    if type(value) in (int, float, bool, str):
        return value
    return value.copy() if type(value) is np.ndarray else pickle.loads(pickle.dumps(value))


def _same(value: Any, original: Any) -> bool:
    if value is original:
        return True
    if isinstance(value, np.ndarray):
        return (value.shape, value.tobytes()) == (original.shape, original.tobytes())
    return pickle.dumps(value) == pickle.dumps(original) or repr(value) == repr(original)


def is_library(frame: types.FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package in ("numpy", "_child", "tinygrad_lab") or package in sys.stdlib_module_names


def failure(error: BaseException) -> Outcome:
    """Describe an exception, with the last line of the learner's own code that it passed through."""
    outcome = Outcome(error=type(error).__name__, text=str(error)[:500])
    steps = list(traceback.walk_tb(error.__traceback__))
    if type(error) is RecursionError:  # where exactly the stack ran out says nothing, and a tracer moves it
        steps = steps[:-10] or steps
        outcome.text = re.sub(r"(?<=depth exceeded) .*", "", outcome.text)
    for frame, line in reversed(steps):
        if not is_library(frame) and (text := linecache.getline(frame.f_code.co_filename, line).strip()):
            outcome.where = f"in {frame.f_code.co_name}, line {line}: {text}"[:300]
            outcome.there = _variables(text, frame.f_locals)
            break
    return outcome


def _variables(line: str, values: dict[str, Any]) -> str:
    facts = []
    for name in dict.fromkeys(re.findall(r"(?<![\w.])\w+", line)):
        value = values.get(name, ...)
        if type(value) is np.ndarray:
            facts.append(f"`{name}` has shape {value.shape}")
        elif _is_short(value) or (
            type(value) in (tuple, list) and len(value) < 7 and all(map(_is_short, value))
        ):
            facts.append(f"`{name}` is {value}")
    return ", ".join(facts[:5])


def _is_short(value: Any) -> bool:
    return value is None or (type(value) in (int, float, bool, np.int64, np.float64) and abs(value) < 1e15)


def as_arrays(result: Any, returns: list[str]) -> Arrays:
    """Label a result's parts. With no labels given, a driver has labelled them itself in a dict."""
    if result is None:
        raise Unusable("It returned None.")
    if not returns:
        return {str(label): _as_array(part, label) for label, part in result.items()}
    if len(returns) == 1:
        return {returns[0]: _as_array(result, returns[0])}
    if not isinstance(result, tuple | list) or len(result) != len(returns):
        kind = type(result).__name__
        gave = f"a {kind} of length {len(result)}" if isinstance(result, tuple | list) else f"one {kind}"
        raise Unusable(f"It returned {gave}, and should return the tuple ({', '.join(returns)}).")
    return {label: _as_array(part, label) for label, part in zip(returns, result)}


def _as_array(part: Any, label: str) -> np.ndarray:
    if part is None or (isinstance(part, list | tuple) and any(item is None for item in part)):
        raise Unusable(f"It returned None for {label}.")
    try:
        plain = isinstance(part, np.ndarray | np.generic | int | float | list | tuple)
        array = np.asarray(part) if plain else None
    except (ValueError, TypeError):
        array = None
    if array is None or array.dtype.kind not in "biuf":
        raise Unusable(f"{label} should be a number or an array of numbers, not this {type(part).__name__}.")
    if array.size > MAX_CELLS:
        raise Unusable(f"{label} has shape {array.shape}, which is over the limit of {MAX_CELLS:,} cells.")
    return np.array(array, dtype=bool if array.dtype.kind == "b" else np.float64)
