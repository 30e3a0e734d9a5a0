"""Build an answer from its source, call it, and reduce what it returns to plain arrays."""

import __future__

import linecache
import pickle
import sys
import traceback
import types
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

MAX_CELLS = 200_000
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
    changed: list[str] = field(default_factory=list)


def build(program: dict[str, Any], limit: Limit = nullcontext) -> dict[str, Any]:
    """Run a program's statements one by one and return their namespace.

    A supporting statement that fails or outlasts `limit` is skipped: the answer may not need it.
    """
    module = types.ModuleType("learner_" + program["name"])
    sys.modules[module.__name__] = module  # dataclasses look their module up
    space = vars(module)
    space.update(np=np, __skipped__=[])
    for name, helper in program["helpers"].items():
        space[name] = build(helper, limit)[name]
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


def call(function: Callable[..., Any], arguments: list[Argument], returns: list[str]) -> Outcome:
    """Call `function` on its own copy of the arguments."""
    given = [
        eval(compile(value, "<driver>", "eval"), {"np": np}) if is_code else _copy(value)
        for _, value, is_code in arguments
    ]
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            outcome = Outcome(values=as_arrays(function(*given), returns))
    except (Exception, SystemExit) as error:
        outcome = failure(error)
    outcome.changed = [
        name for (name, old, is_code), value in zip(arguments, given) if not is_code and not _same(value, old)
    ]
    return outcome


def _copy(value: Any) -> Any:
    return value.copy() if type(value) is np.ndarray else pickle.loads(pickle.dumps(value))


def _same(value: Any, original: Any) -> bool:
    if isinstance(value, np.ndarray):
        return (value.shape, value.tobytes()) == (original.shape, original.tobytes())
    return pickle.dumps(value) == pickle.dumps(original) or repr(value) == repr(original)


def failure(error: BaseException) -> Outcome:
    """Describe an exception, with the last line of the learner's own code that it passed through."""
    where = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        package = str(frame.f_globals.get("__name__")).split(".")[0]
        file, ours = frame.f_code.co_filename, ("numpy", "_child", "tinygrad_lab")
        if package not in ours and package not in sys.stdlib_module_names and linecache.getline(file, line):
            where = f"in {frame.f_code.co_name}, line {line}: {linecache.getline(file, line).strip()}"
    return Outcome(error=type(error).__name__, text=str(error)[:500], where=where[:300].rstrip(": "))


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
