"""One learner's files, checked in a child process: a workspace, or what a student handed in."""

from pathlib import PurePosixPath
from typing import Any

from tinygrad_lab.grading.check._answers import Answer, File, own_modules
from tinygrad_lab.grading.check._child.guards import not_allowed
from tinygrad_lab.grading.check._judge import judge, not_started
from tinygrad_lab.grading.check.catalog import Catalog, Exercise
from tinygrad_lab.grading.check.result import Result
from tinygrad_lab.grading.check.runner import Runner
from tinygrad_lab.grading.check.sources import statements_of
from tinygrad_lab.grading.errors import GradingError

Cells = list[tuple[str, str]]
RECORDED = ".tinygrad-lab/answers"  # where check(fn) keeps what was typed in a notebook
MEGABYTES = 512
MAX_ANSWERS = 4


def stands_in(name: str) -> str:
    return f"The reference `{name}` stands in, since yours does not pass yet."


def is_clearer(with_stand_ins: Result, as_written: Result) -> bool:
    """A wrong helper may fail a right answer, or hide the answer's own mistake."""
    return with_stand_ins.passed or with_stand_ins.diagnosis is not None or as_written.status == "todo"


def require_working(runner: Runner, catalog: Catalog) -> None:
    """A fault of this machine must stop the grading, and never pass for a student's wrong answer."""
    name = "matmul_backward"
    result = Submission({"a.py": [("a.py", catalog[name].solution)]}, catalog, runner).result(name)
    if not result:
        raise GradingError(f"Answers cannot be run here: even the solution of {name} fails. {result.summary}")


class Submission:
    """Results are worked out on demand, once each."""

    def __init__(
        self, files: dict[str, Cells], catalog: Catalog, runner: Runner, secret: str = "", student: str = ""
    ) -> None:
        self._catalog, self._runner, self._seed = catalog, runner, (secret, student)
        self._files = [File(name, statements_of(cells), catalog) for name, cells in sorted(files.items())]
        scripts = [f for f in self._files if f.name.endswith(".py") and RECORDED not in f.name]
        self._modules = {PurePosixPath(file.name).stem: file for file in scripts}
        self._results: dict[str, Result] = {}
        self.conflicts: list[str] = []

    def answers(self, exercise: Exercise) -> list[tuple[File, Answer]]:
        found = [(file, a) for file in self._files if (a := file.answer(exercise, own=self._modules))]
        found = self._current(found)
        return sorted(found, key=lambda pair: PurePosixPath(pair[0].name).stem != exercise.name)

    def _current(self, found: list[tuple[File, Answer]]) -> list[tuple[File, Answer]]:
        """A recorded copy counts only where no handed-in file has the answer."""
        return [pair for pair in found if RECORDED not in pair[0].name] or found

    def result(self, name: str) -> Result:
        if name not in self._results:
            self._results[name] = self._best(self._catalog[name])
        return self._results[name]

    def passing_job(self, name: str) -> dict[str, Any] | None:
        return self.result(name)._job if self.result(name) else None

    def _best(self, exercise: Exercise) -> Result:
        found = self.answers(exercise)
        tried = [(file.name, self._check(exercise, file, answer)) for file, answer in found[:MAX_ANSWERS]]
        if not tried:
            return not_started(exercise)
        counted, result = max(tried, key=lambda pair: (pair[1].passed, pair[1].status == "failed"))
        if len(found) > 1:
            places = " and ".join(file.name for file, _ in found)
            self.conflicts.append(f"{exercise.name} is answered in {places}; {counted} counts.")
            result.notes.append(self.conflicts[-1])
            result.notes += [
                f"In {file}: {other.summary}" for file, other in tried if file != counted and not other
            ]
        return result

    def _check(self, exercise: Exercise, file: File, answer: Answer) -> Result:
        """Try the answer as written. If a helper in the same file may be at fault, try without that."""
        result = self._attempt(exercise, answer)
        uses = exercise._helpers
        if not result and any(statement.binds & set(uses) for statement in answer.statements):
            bare = file.answer(exercise, without=uses)
            if bare and is_clearer(second := self._attempt(exercise, bare), result):
                return second
        return result

    def _attempt(self, exercise: Exercise, answer: Answer) -> Result:
        spec = exercise._spec
        if answer.definition and answer.definition.error:
            return Result(exercise.name, "failed", f"Syntax error at {answer.definition.error}")
        modules = own_modules(answer, self._modules)
        statements = [s for part in (answer, *modules.values()) for s in part.statements]
        if banned := sorted(
            {name for s in statements for name in s.imports} & set(spec.forbidden) - set(modules)
        ):
            return Result(exercise.name, "failed", not_allowed(banned[0]))

        programs = {name: module.program({}) for name, module in modules.items()}
        helpers, notes = {}, list(answer.notes)
        for name in self._missing(exercise, answer):
            if job := self.passing_job(name):
                helpers[name] = job["program"]
                programs = job["modules"] | programs
                notes += job["stand_ins"]
            else:
                source = (f"<reference {name}>", 1, self._catalog[name]._source, True)
                helpers[name] = {"name": name, "statements": [source], "helpers": {}}
                notes.append(stands_in(name))
        cases = exercise._cases(*self._seed)
        job = {
            "program": answer.program(helpers),
            "modules": programs,
            "stand_ins": notes[len(answer.notes) :],
            "driver": exercise._driver,
            "cases": [exercise._arguments(case) for case in cases],
            "megabytes": MEGABYTES,
            **{key: getattr(spec, key) for key in ("uses", "returns", "forbidden", "seconds")},
        }
        result = judge(exercise, cases, *self._runner.run(job))
        if not result:
            notes += [f"Syntax error at {s.error}" for s in statements if s.error]
        result.notes += notes
        result._job = job
        return result

    def _missing(self, exercise: Exercise, answer: Answer) -> list[str]:
        """The earlier exercises that the answer or its driver calls, and that its file does not define."""
        called = exercise._called({name for s in answer.statements for name in s.needs})
        return [name for name in called if not any(name in s.binds and s.node for s in answer.statements)]
