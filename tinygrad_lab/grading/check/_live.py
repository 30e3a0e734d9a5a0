"""Check a function or class in this process, where there is no source to hand to a child."""

import contextlib
import dis
import functools
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

from tinygrad_lab.grading.check import _variables
from tinygrad_lab.grading.check._child import calls, guards, timing
from tinygrad_lab.grading.check._exercise import REFERENCE
from tinygrad_lab.grading.check._judge import Verdict, judge, refused
from tinygrad_lab.grading.check.catalog import Case, Exercise
from tinygrad_lab.grading.check.result import Result

_SLOTS = (types.MemberDescriptorType, types.GetSetDescriptorType)
_ELSEWHERE = "outside the function"


def check_object(exercise: Exercise, answer: Any, helpers: dict[str, Any]) -> Result:
    """`helpers` replaces the earlier exercises that the answer and its driver call."""
    packages, variables = _reach(answer, exercise._helpers)
    if banned := sorted(packages.intersection(exercise._spec.forbidden)):
        return refused(exercise, guards.not_allowed(banned[0]))
    cases = exercise._cases()
    foreign = [name for name, value in variables.items() if _package(value) in exercise._spec.forbidden]
    if foreign:
        result = refused(exercise, _variables.made_by_a_library(foreign[0], _ELSEWHERE))
    else:
        outcomes, stop = _run(exercise, answer, helpers, cases)
        result = judge(exercise, cases, outcomes, stop, lambda more: _run(exercise, answer, helpers, more))

    def passes_with(variable: str, position: int) -> bool:
        with _swapped(answer.__globals__, helpers | {variable: None}):
            return works(exercise, calls.with_argument_as(answer, variable, position), helpers)

    if result.status == "failed":
        code = getattr(answer, "__code__", None)
        parameters = code.co_varnames[: code.co_argcount] if code else ()
        used = {step.argval for step in _instructions(code) if isinstance(step.argval, str)} if code else ()
        _variables.explain(result, dict.fromkeys(variables, _ELSEWHERE), parameters, used, passes_with)
    return result


def works(exercise: Exercise, answer: Any, helpers: dict[str, Any]) -> bool:
    cases = exercise._cases()
    return Verdict(exercise, cases, *_run(exercise, answer, helpers, cases)).passed


def _run(
    exercise: Exercise, answer: Any, helpers: dict[str, Any], cases: list[Case]
) -> tuple[list[calls.Outcome], str]:
    used = {name: exercise._catalog[name] for name in exercise._spec.uses}
    references = {name: other._reference for name, other in used.items() if other.solution}
    function = calls.with_driver(answer, exercise._driver, references | helpers)
    outcomes, depth = [], sys.getrecursionlimit()
    try:
        with _swapped(globals_of(answer), helpers), timing.time_limit(exercise._spec.seconds):
            for outcome in calls.call_each(
                function, map(exercise._arguments, cases), [*exercise._spec.returns]
            ):
                outcomes.append(outcome)
    except calls.Stop as reason:
        return outcomes, str(reason)
    finally:
        sys.setrecursionlimit(depth)  # one answer's setting must not help the next
    return outcomes, ""


@contextlib.contextmanager
def _swapped(space: dict[str, Any], values: dict[str, Any]) -> Iterator[None]:
    before = {name: space[name] for name in values if name in space}
    space.update(values)
    try:
        yield
    finally:
        for name in values:
            space.pop(name, None)
        space.update(before)


def rebound(answer: Any, helpers: dict[str, Any]) -> Any:
    """A copy of an answer that calls `helpers`, whatever those names mean in its notebook."""
    space = globals_of(answer) | helpers

    def copied(f: types.FunctionType) -> types.FunctionType:
        home = space if f.__globals__ is globals_of(answer) else f.__globals__
        copy = types.FunctionType(f.__code__, home, f.__name__, f.__defaults__, f.__closure__)
        copy.__kwdefaults__ = f.__kwdefaults__
        return functools.update_wrapper(copy, f)  # type: ignore[return-value]

    if not isinstance(answer, type):
        return copied(answer) if functions_of(answer) else answer
    # A subclass would not do: the class's operators build the class by its name.
    methods = {name: copied(f) for name, f in vars(answer).items() if isinstance(f, types.FunctionType)}
    members = {name: m for name, m in vars(answer).items() if not isinstance(m, _SLOTS)}
    space[answer.__name__] = type(answer.__name__, answer.__bases__, members | methods)
    return space[answer.__name__]


def build_job(job: dict[str, Any]) -> Any:
    """The function or class of a saved answer, built in this process."""
    finder = guards.OwnModules(job["modules"])
    sys.meta_path.insert(0, finder)
    try:
        return calls.build(job["program"], lambda: timing.time_limit(1))[job["program"]["name"]]
    finally:
        sys.meta_path.remove(finder)


def functions_of(thing: Any) -> list[types.FunctionType]:
    members = vars(thing).values() if isinstance(thing, type) else [thing]
    return [member for member in members if isinstance(member, types.FunctionType)]


def globals_of(answer: Callable[..., Any]) -> dict[str, Any]:
    return next((function.__globals__ for function in functions_of(answer)), {})


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def names_read(answer: Any) -> set[str]:
    steps = (step for function in functions_of(answer) for step in _instructions(function.__code__))
    return {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}


def _package(thing: Any) -> str:
    module = thing.__name__ if isinstance(thing, types.ModuleType) else getattr(thing, "__module__", None)
    return str(module).split(".")[0]


def _is_code(thing: Any) -> bool:
    return callable(thing) or isinstance(thing, types.ModuleType)


def _reach(answer: Any, allowed: list[str]) -> tuple[set[str], dict[str, Any]]:
    """The packages and the global variables that an answer reads, through the learner's own helpers too."""
    home, packages, reached = getattr(answer, "__module__", None), set(), [answer]
    variables: dict[str, Any] = {}
    for thing in reached:
        module = getattr(thing, "__module__", None)
        if module != REFERENCE or thing.__name__ not in allowed:
            packages.add(_package(thing))
        for function in functions_of(thing) if module == home else []:
            steps = _instructions(function.__code__)
            packages |= {step.argval.split(".")[0] for step in steps if step.opname == "IMPORT_NAME"}
            space = function.__globals__
            read = {
                name: space[name] for name in sorted(names_read(function)) if name in space.keys() - allowed
            }
            variables |= {name: value for name, value in read.items() if not _is_code(value)}
            found = [value for value in read.values() if _is_code(value)]
            for cell in function.__closure__ or ():
                with contextlib.suppress(ValueError):  # a cell may be empty
                    found.append(cell.cell_contents)
            reached += [new for new in found if not any(new is old for old in reached)]
    return packages, variables
