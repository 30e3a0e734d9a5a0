"""Marking for a student who can read the feedback and hand in again.

New cases for each try are not enough: short numbers come round again, so a table of shown values would
fill up. Instead, values are shown only for the public cases, which never change. Of the hidden cases,
which make the mark, a student learns only a count and words of ours.
"""

import builtins
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from tinygrad_lab.grading.check import _pattern, _sealed, _symptoms
from tinygrad_lab.grading.check._child.timing import too_slow
from tinygrad_lab.grading.check._diagnosis import IN_PART
from tinygrad_lab.grading.check._facts import facts_of
from tinygrad_lab.grading.check._judge import Verdict
from tinygrad_lab.grading.check._separate import bits
from tinygrad_lab.grading.check._trials import Trial
from tinygrad_lab.grading.check.catalog import Case, Catalog, Exercise, load
from tinygrad_lab.grading.check.result import Result
from tinygrad_lab.grading.check.submission import Job, Submission
from tinygrad_lab.grading.errors import GradingError

__all__ = ["Hidden", "Public", "handed_out", "has_no_hidden_case"]

_A_RULE = 3  # what is true of this many failures describes the answer, and gives no value away


class Public(Submission):
    """Full feedback, on the cases that the student's own `check` begins with."""

    def _draws(self, exercise: Exercise, job: Job) -> Iterator[list[Case]]:
        yield exercise._cases()


class Hidden(Submission):
    """The marks that `grade` gives, with no value from a case and no text that the answer made."""

    @cached_property
    def _in_full(self) -> list[tuple[Job, str]]:
        return []

    def _explain(self, exercise: Exercise, job: Job, verdict: Verdict) -> Result:
        full, cases, stop = super()._explain(exercise, job, verdict), verdict.cases, verdict.stop
        if full.status != "failed":
            return full
        self._in_full.append((job, full.message))
        summary = f"{round((1 - full.share) * len(cases))} of {len(cases)} hidden cases fail."
        result = Result(exercise.name, "failed", summary, full.diagnosis, share=full.share)
        result._why = full._why.removesuffix(IN_PART).strip() if full.diagnosis else ""
        if stop:
            result.pattern = stop if stop == too_slow(job["seconds"]) else "It stops before the last one."
        else:
            result.pattern = _in_words(verdict.trials)
        result.summary += f" {result.pattern}"
        return result

    def in_full(self, name: str) -> str:
        """For the instructor alone: the hidden case on which an answer fails, or ""."""
        counted = self.result(name)._job
        return next((message for job, message in self._in_full if job is counted), "")


def _in_words(trials: list[Trial]) -> str:
    wrong = [trial for trial in trials if not trial.is_right]
    if not wrong:
        return "It changes an input in place."
    search = _pattern._Search(trials)
    _forget_hidden_values(search)
    when = search.when("fails", bits(not t.is_right for t in trials), bits(t.is_right for t in trials))
    with np.errstate(all="ignore"):
        return f"{when} {_how(wrong)}".strip()


def _forget_hidden_values(search: _pattern._Search) -> None:
    """Words such as "`size` is 37" quote an input, so they are only for values that are public too."""
    exercise = search.exercise
    public = [facts_of({n: case[n] for n in exercise._inputs}) for case in exercise._cases(public=True)]
    known = {item for row in public for item in row.items()}
    unknown = {fact for row in search.table for fact, value in row.items() if (fact, value) not in known}
    quoting = {fact for fact in unknown if fact.yes.endswith((" is {}", " {} entries"))}
    search.table = [{fact: row[fact] for fact in row if fact not in quoting} for row in search.table]


def _how(wrong: list[Trial]) -> str:
    kind = wrong[0].kind
    if any(trial.kind != kind for trial in wrong):
        return ""
    if kind == "Unusable":
        return "It gives no array."
    if not wrong[0].got:  # an answer can put anything in an exception's text, or in its name
        return f"It raises {kind if isinstance(getattr(builtins, kind, 0), type) else 'an exception'}."
    if kind == "shape":
        return _symptoms.of_shapes(wrong)
    is_a_rule = all(sum(label in t.wrong for t in wrong) >= _A_RULE for t in wrong for label in t.wrong)
    words = _symptoms.of_values(wrong) if is_a_rule else ""
    return "" if "depends on the input" in words else words


@contextmanager
def handed_out(own: Iterable[Exercise]) -> Iterator[Catalog]:
    """The course as students have it, with an instructor's `own` exercises reduced to their public cases.

    One that cannot be handed out is missing from it, as are those that build on it.
    """
    own, parts = list(own), {}
    for exercise in own:
        with suppress(GradingError):
            parts[exercise.name] = _sealed.files_of(exercise)
    missing = {exercise.name for exercise in own} - set(parts)
    while more := {e.name for e in own if missing.intersection(e._spec.uses)} - missing:
        missing |= more
    with tempfile.TemporaryDirectory(prefix="tinygrad-lab-") as root:
        folders = [Path(root, name) for name in parts if name not in missing]
        for folder in folders:
            folder.mkdir()
            for name, content in parts[folder.name].items():
                (folder / name).write_bytes(content)
        yield {name: exercise for name, exercise in load(folders).items() if name not in missing}


def has_no_hidden_case(exercise: Exercise, secret: str) -> bool:
    """If so, a table of the public results earns the full mark."""

    def inputs(cases: list[Case]) -> set[str]:
        return {repr(_sealed._to_json([case[name] for name in exercise._inputs])) for case in cases}

    hidden = exercise._cases(secret)
    with suppress(GradingError):  # cases that cannot be handed out are not public
        return inputs(hidden) <= inputs(exercise._cases(public=True))
    return False
