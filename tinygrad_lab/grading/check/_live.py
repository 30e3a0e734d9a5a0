"""Check a function or class that lives in this process, as in a notebook."""

import contextlib
import dis
import io
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

from tinygrad_lab.grading.check._child import calls, guards
from tinygrad_lab.grading.check._judge import judge
from tinygrad_lab.grading.check.catalog import Exercise
from tinygrad_lab.grading.check.result import Result

_SLOTS = (types.MemberDescriptorType, types.GetSetDescriptorType)


class _Printed(io.StringIO):
    """Keeps the start of what an answer prints, so that thirty cases do not flood the page."""

    def write(self, text: str) -> int:
        super().write(text[: max(0, 600 - self.tell())])
        return len(text)


def check_object(
    exercise: Exercise, answer: Any, helpers: dict[str, Any] | None = None, secret: str = ""
) -> Result:
    """`helpers` replaces the earlier exercises that the answer and its driver call."""
    if banned := sorted(_packages(answer, exercise._helpers) & set(exercise._spec.forbidden)):
        return Result(exercise.name, "failed", guards.not_allowed(banned[0]))
    cases = exercise._cases(secret)
    references = {name: exercise._catalog[name]._reference for name in exercise._spec.uses}
    function = calls.with_driver(answer, exercise._driver, references | (helpers or {}))
    outcomes, printed, stop = [], {}, ""
    try:
        with _swapped(globals_of(answer), helpers or {}), guards.time_limit(exercise._spec.seconds):
            for case in cases:
                with contextlib.redirect_stdout(_Printed()) as output:
                    outcomes.append(exercise._call(function, case))
                printed[id(case)] = output.getvalue().strip()
    except calls.Stop as reason:
        stop = str(reason)
    result = judge(exercise, cases, outcomes, stop)
    if result._evidence and (text := printed[id(result._evidence.case)]):
        result.notes.append(f"On this input it printed:\n{text}")
    return result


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
        return types.FunctionType(f.__code__, space, f.__name__, f.__defaults__, f.__closure__)

    if not isinstance(answer, type):
        return copied(answer) if _functions(answer) else answer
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
        return calls.build(job["program"], lambda: guards.time_limit(1))[job["program"]["name"]]
    finally:
        sys.meta_path.remove(finder)


def _functions(thing: Any) -> list[types.FunctionType]:
    members = vars(thing).values() if isinstance(thing, type) else [thing]
    return [member for member in members if isinstance(member, types.FunctionType)]


def globals_of(answer: Callable[..., Any]) -> dict[str, Any]:
    return next((function.__globals__ for function in _functions(answer)), {})


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def names_read(answer: Any) -> set[str]:
    steps = (step for function in _functions(answer) for step in _instructions(function.__code__))
    return {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}


def _packages(answer: Any, allowed: list[str]) -> set[str]:
    """The packages that an answer reaches by name, through the learner's own helpers too."""
    home, found, seen, waiting = getattr(answer, "__module__", None), set(), set(), [answer]
    while waiting:
        thing = waiting.pop()
        module = thing.__name__ if isinstance(thing, types.ModuleType) else getattr(thing, "__module__", None)
        if id(thing) in seen:
            continue
        seen.add(id(thing))
        found.add(str(module).split(".")[0])
        for function in _functions(thing) if module == home else []:
            steps = _instructions(function.__code__)
            found |= {step.argval.split(".")[0] for step in steps if step.opname == "IMPORT_NAME"}
            waiting += [function.__globals__.get(name) for name in names_read(function) - set(allowed)]
            for cell in function.__closure__ or ():
                with contextlib.suppress(ValueError):  # a cell may be empty
                    waiting.append(cell.cell_contents)
    return found
