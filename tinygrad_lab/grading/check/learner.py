"""What a learner calls: check, hint, progress and answer."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from types import FunctionType
from typing import Any

from tinygrad_lab.grading.check import _live, _typed
from tinygrad_lab.grading.check._answers import Answer, File
from tinygrad_lab.grading.check._exercise import REFERENCE
from tinygrad_lab.grading.check.alone import HOW_TO_HAND_IN, Alone
from tinygrad_lab.grading.check.catalog import Catalog, Exercise, pick, select
from tinygrad_lab.grading.check.evidence import for_console
from tinygrad_lab.grading.check.result import Progress, Result
from tinygrad_lab.grading.check.runner import OwnRunner
from tinygrad_lab.grading.check.saved import Saved, check_all
from tinygrad_lab.grading.check.workspace import catalog, chosen, find, require
from tinygrad_lab.grading.errors import GradingError

_passed: dict[str, Any] = {}  # the answers that passed in this process
_stand_ins: dict[Any, list[str]] = {}  # for each answer handed out, a note on every reference inside it
_checked_live: dict[str, Result] = {}  # with no workspace, the last verdicts on answers that have no text
_hints_seen: Counter[str] = Counter()


def _course() -> Catalog:
    return catalog(find())


@contextmanager
def _answers() -> Iterator[Saved | Alone]:
    """The learner's work: that of the workspace, or else that of the running notebook."""
    with OwnRunner() as runner:
        yield Saved(root, runner) if (root := find()) else Alone(_shell(), runner, _checked_live)


def _is_alone() -> bool:
    """A script that has checked nothing is more likely to be in the wrong folder."""
    return find() is None and bool(_shell() or _checked_live)


def exercise(name: str) -> Exercise:
    """An exercise, with its `title`, `chapter`, `statement`, and the source of its `stub` and `solution`."""
    return pick(_course(), name)


def exercises(chapter: int | None = None) -> list[Exercise]:
    """The exercises in course order: all of them, or one chapter's."""
    return [e for e in _course().values() if chapter in (None, e.chapter)]


def check(fn: Any, name: str | None = None) -> Result:
    """Check a function or class against the exercise of the same name (or `name`), and show the feedback.

    Given a name alone, check the answer that is saved in the workspace, or with none, in this notebook.
    """
    if isinstance(fn, str):
        result = _check_saved(exercise(fn))
    elif not callable(fn):
        raise GradingError(
            f"check takes your function or class itself, as in check(unbroadcast), not {fn!r}."
        )
    else:
        task = exercise(name or _name_of(fn))
        result = _check_given(task, fn)
    if _shell() is None:
        print(repr(result))
    else:
        result._ipython_display_()
        result._shown_in = _shell().execution_count
    return result


def _name_of(fn: Any) -> str:
    """A lambda or a decorated function goes by the name that the notebook gave it, as it does once saved."""
    own, course = getattr(fn, "__name__", repr(fn)), _course()
    variables = _shell().user_ns if _shell() else vars(sys.modules["__main__"])
    return own if own in course else next((name for name in course if variables.get(name) is fn), own)


def _check_saved(task: Exercise) -> Result:
    if not _is_alone():
        require()
    with _answers() as saved:
        result = saved.result(task.name)
    if not result:
        result.notes += saved.unreadable
    return _with_replay(task, result)


def _with_replay(task: Exercise, result: Result) -> Result:
    """The player probes the answer in this process, which is safe once a child has run it to the end."""
    if result._evidence and result._evidence.want and result._job and task._is_played and _shell():
        result._replay = task, _live.build_job(result._job)
    return result


def _check_given(task: Exercise, fn: Any) -> Result:
    if getattr(fn, "__module__", "") == REFERENCE:
        return Result(task.name, "todo", "This is the reference that stood in. Run your own cell again.")
    _passed.pop(task.name, None)
    _checked_live.pop(task.name, None)
    if _shell() and (typed := _typed.find(_shell(), task, fn)):
        return _check_typed(task, fn, *typed)
    result = _check_live(task, fn)
    if find() is None:
        _checked_live[task.name] = result
    return result


def _check_typed(task: Exercise, fn: Any, file: File, typed: Answer) -> Result:
    """Check the text of a notebook's answer in a child process, just as `grade` will once it is saved."""
    with _answers() as saved:
        result = saved.check(task, file, typed)
        try:
            if result.status != "todo" and isinstance(saved, Saved):
                saved.record(task, typed, result.passed)
        except OSError as error:
            result.notes.append(f"This answer counts once you save the notebook; no copy was kept ({error}).")
    if result and result._job:
        # Later cells may reuse a helper's name, so an answer with helpers gets a namespace of its own.
        working = fn if typed.stands_alone and _live.works(task, fn, {}) else _live.build_job(result._job)
        _passed[task.name], _stand_ins[working] = working, result._job["stand_ins"]
    return _with_replay(task, result)


def _check_live(task: Exercise, fn: Any) -> Result:
    space, needed = _live.globals_of(fn), task._called(_live.names_read(fn))
    own = {n: space[n] for n in needed if n in space and getattr(space[n], "__module__", "") != REFERENCE}
    has_helpers = any(isinstance(space.get(name), FunctionType) for name in _live.names_read(fn))
    working = _live.rebound(fn, {}) if has_helpers and isinstance(fn, FunctionType) else fn
    result, notes = None, []
    if len(own) == len(needed):
        result = _live.check_object(task, fn, own)
        notes = [note for helper in own.values() for note in _stand_ins.get(helper, [])]
    if result is None or (needed and not result):  # an unsolved exercise must not block this one
        borrowed = {name: _borrow(name) for name in needed}
        second = _live.check_object(task, fn, borrowed)
        # A wrong helper may fail a right answer, or hide the answer's own mistake.
        if result is None or second or second.diagnosis or result.status == "todo":
            result, working = second, _live.rebound(fn, borrowed)
            notes = [note for helper in borrowed.values() for note in _stand_ins[helper]]
    if result.status != "todo":
        result.notes += notes
    if result:
        _passed[task.name], _stand_ins[working] = working, notes
    if task._is_played and (result._evidence is None or result._evidence.want):
        result._replay = task, working
    return result


def _borrow(name: str) -> Any:
    """The learner's passing answer, or else the reference."""
    task = exercise(name)
    if name in _passed:
        return _passed[name]
    with _answers() as saved:
        job = saved.passing_job(name)
    found = _live.build_job(job) if job else task._run(task._source)[name]
    _stand_ins[found] = job["stand_ins"] if job else [saved.stands_in(name)]
    return found


def answer(name: str) -> Any:
    """Your own answer to an exercise if it passes, and otherwise the reference. A notice says which."""
    found = _borrow(name)
    notes, yours = _stand_ins[found], getattr(found, "__module__", "") != REFERENCE
    _say(" ".join([f"Using your own `{name}`."] * yours + notes), "notice" if notes else "passed")
    return found


def hint(name: Any, stage: int | None = None) -> None:
    """Show an exercise's next hint, or its hints up to `stage`. Later hints give more away."""
    try:
        task = exercise(_name_of(name) if callable(name) else name)
        if stage is None:
            _hints_seen[task.name] += 1
        _say(hints_up_to(task, _hints_seen[task.name] if stage is None else stage), "hint")
    except GradingError as error:  # someone who is stuck has no use for a traceback
        _say(str(error), "notice")


def hint_count(task: Exercise) -> int:
    return len(task._spec.hints)


def hints_up_to(task: Exercise, stage: int) -> str:
    hints = task._spec.hints
    if not isinstance(stage, Integral) or stage < 1:
        raise GradingError(f"{task.name} has hints 1 to {len(hints)}, and no hint {stage!r}.")
    return "\n".join(f"Hint {i} of {len(hints)}: {text}" for i, text in enumerate(hints[:stage], 1))


def progress(chapter: int | None = None, *, workspace: str | Path | None = None) -> Progress:
    """Check every answer in the workspace, or one chapter's, from files and notebooks alike.

    With no workspace, check those in the running notebook.
    """
    words = [] if chapter is None else [str(chapter)]
    if workspace is None and _is_alone():
        with _answers() as alone:
            rows = [(task, alone.result(task.name)) for task in select(_course(), words)]
        return Progress(rows, [*alone.unreadable, *[HOW_TO_HAND_IN] * bool(_shell())])
    root = require(workspace)
    return check_all(root, chosen(root, words))


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def _say(text: str, tone: str) -> None:
    if _shell() is None:
        print(for_console(text))
    else:
        from tinygrad_lab.grading.check import cards

        cards.display(text, cards.notice(text, tone))
