"""What the checker says about one answer, and its plain-text form."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from tinygrad_lab.grading.check import cards
from tinygrad_lab.grading.check.catalog import CHAPTERS, Exercise, is_apart
from tinygrad_lab.grading.check.evidence import MARKS, Evidence, for_console, labelled


@dataclass(repr=False)
class Result:
    """The verdict on one exercise. It is true when the answer passed.

    `diagnosis` is the name of a known mistake, or None; `message` is the whole feedback as text.
    For a failure, `pattern` says which inputs fail and how. `share` is the part of the cases that pass.
    """

    exercise: str
    status: Literal["passed", "failed", "todo"]
    summary: str
    diagnosis: str | None = None
    notes: list[str] = field(default_factory=list)
    pattern: str | None = None
    share: float = 0.0
    _why: str = ""
    _evidence: Evidence | None = None
    _job: dict[str, Any] | None = None  # what a child process was given, if one ran the answer
    _replay: tuple[Exercise, Any] | None = None  # the exercise and the live answer, for the player
    _unsaved: bool = False  # what passed in a notebook is in no saved file
    _shown_in: int | None = None  # the notebook cell in which check() has shown it already

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    def __bool__(self) -> bool:
        return self.passed

    @property
    def _more(self) -> str:
        """What the pattern adds to the summary."""
        return (self.pattern or "").replace(self.summary, "").strip() if self._evidence else ""

    @property
    def _mark(self) -> str:
        return f"{MARKS[self.status]} {self.exercise}" + " (not saved)" * self._unsaved

    @property
    def _all_notes(self) -> list[str]:
        printed = self._evidence.outcome.printed if self._evidence else ""
        return [*self.notes, *[f"On this input it printed:\n{printed}"] * bool(printed)]

    @property
    def message(self) -> str:
        lines = list(filter(None, [self.summary, self._more]))
        if self._why:
            lines.append(f"Mistake: {self.diagnosis}. {self._why}" if self.diagnosis else self._why)
        if evidence := self._evidence:
            lines += ["", "Smallest failing input:"]
            lines += [labelled(f"  {name} = ", value) for name, value in evidence.inputs.items()]
            for label, got, want in evidence.results():
                lines.append(f"{label}:")
                if got is not None:
                    lines.append(labelled("  yours   ", got))
                lines.append(labelled("  correct ", want))
        return "\n".join([*lines, *(f"Note: {note}" for note in self._all_notes)])

    def __repr__(self) -> str:
        return for_console(f"{self._mark}: {self.message}")

    def _ipython_display_(self) -> None:
        if self._shown_in != sys.modules["IPython"].get_ipython().execution_count:
            cards.display(repr(self), cards.feedback(self))


class Progress(Mapping[str, Result]):
    """Each exercise's result by name, in course order."""

    def __init__(self, rows: list[tuple[Exercise, Result]], notes: Sequence[str] = ()) -> None:
        self._results = {exercise.name: result for exercise, result in rows}
        self._chapters: dict[str, list[Result]] = {}
        for exercise, result in rows:
            known = None if is_apart(exercise) else CHAPTERS.get(exercise.chapter)
            title = f"{exercise.chapter}. {known or 'More exercises'}"
            self._chapters.setdefault(title, []).append(result)
        self._notes = list(notes)

    def __getitem__(self, name: str) -> Result:
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def _summary(self) -> str:
        left = [result for result in self.values() if not result]
        words = [f"{len(self) - len(left)} of {len(self)} pass."]
        if unsaved := [result.exercise for result in self.values() if result._unsaved]:
            words.append(f"Checked but not saved: {', '.join(unsaved)}.")
        return " ".join([*words, *(f"Next: {result.exercise}." for result in left[:1])])

    def __repr__(self) -> str:
        lines = []
        for title, results in self._chapters.items():
            lines += [title, "  " + "  ".join(r._mark for r in results)]
        return for_console("\n".join([*lines, self._summary(), *self._notes]))

    def _repr_html_(self) -> str:
        return cards.progress(self)
