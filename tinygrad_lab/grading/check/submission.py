"""One learner's files, checked in a child process: a workspace, or what a student handed in."""

import ast
import hashlib
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tinygrad_lab.grading.check import _variables
from tinygrad_lab.grading.check._answers import Answer, File, own_modules
from tinygrad_lab.grading.check._child.calls import Outcome
from tinygrad_lab.grading.check._child.guards import not_allowed
from tinygrad_lab.grading.check._judge import Verdict, not_started, refused
from tinygrad_lab.grading.check._statements import BORROWED
from tinygrad_lab.grading.check.catalog import Case, Catalog, Exercise
from tinygrad_lab.grading.check.result import Result
from tinygrad_lab.grading.check.runner import Runner
from tinygrad_lab.grading.errors import GradingError

Cells = list[tuple[str, str]]
Job = dict[str, Any]  # all that a child process needs to run an answer, but for the cases
RECORDED = ".tinygrad-lab/answers"  # where check(fn) keeps what was typed in a notebook
MEGABYTES = 512
MAX_ANSWERS = 16


class _Reading(NamedTuple):
    """One way to read an answer's file, once it has run. Saying why it fails takes longer, so that waits."""

    passed: bool
    result: Callable[[], Result]


def stands_in(name: str) -> str:
    return f"The reference `{name}` stands in, since yours does not pass yet."


def require_working(runner: Runner, catalog: Catalog) -> None:
    """A fault of this machine must stop the grading, and never pass for a student's wrong answer."""
    name = "matmul_backward"
    result = Submission({"a.py": [("a.py", catalog[name].solution)]}, catalog, runner, "any").result(name)
    if not result:
        raise GradingError(f"Answers cannot be run here: even the solution of {name} fails. {result.summary}")


class Submission:
    """Results are worked out on demand, once each."""

    def __init__(
        self, files: dict[str, Cells], catalog: Catalog, runner: Runner, secret: str = "", student: str = ""
    ) -> None:
        self._catalog, self._runner, self._secret, self._student = catalog, runner, secret, student
        self._files = [File(name, cells, catalog) for name, cells in sorted(files.items())]
        self._scripts = [f for f in self._files if f.name.endswith(".py") and RECORDED not in f.name]
        self._modules = {file.module: file for file in self._scripts}
        self._answers: dict[str, list[tuple[File, Answer]]] = {}
        self._results: dict[str, Result] = {}
        self.conflicts: list[str] = []

    def answers(self, exercise: Exercise) -> list[tuple[File, Answer]]:
        """A recorded copy counts only where no other file has an answer."""
        found = self._found(exercise)
        return [pair for pair in found if RECORDED not in pair[0].name] or found

    def _found(self, exercise: Exercise) -> list[tuple[File, Answer]]:
        if (name := exercise.name) not in self._answers:
            found = [(file, a) for file in self._files if (a := file.answer(exercise, own=self._modules))]
            self._answers[name] = sorted(found, key=lambda pair: pair[0].module != name)
        return self._answers[name]

    def result(self, name: str) -> Result:
        if name not in self._results:
            self._results[name] = self._best(self._catalog[name])
        return self._results[name]

    def passing_job(self, name: str) -> Job | None:
        return self.result(name)._job if self.result(name) else None

    def stands_in(self, name: str) -> str:
        return stands_in(name)

    def _best(self, exercise: Exercise) -> Result:
        found = self.answers(exercise)
        tried = [(file.name, self.check(exercise, file, answer)) for file, answer in found[:MAX_ANSWERS]]
        if not tried:
            return not_started(exercise)
        counted, result = max(tried, key=lambda pair: (pair[1].share, pair[1].status != "todo"))
        if len(found) > 1:
            places = " and ".join(file.name for file, _ in found)
            limit = f" Only the first {MAX_ANSWERS} were tried." * (len(found) > MAX_ANSWERS)
            self.conflicts.append(f"{exercise.name} is answered in {places}; {counted} counts.{limit}")
            result.notes.append(self.conflicts[-1])
            result.notes += [f"In {file}: {r.summary}" for file, r in tried if file != counted and not r]
        return result

    def check(self, exercise: Exercise, file: File, answer: Answer) -> Result:
        """Try the answer as written. If that fails, try the other ways in which its file can be read."""
        as_written, tried, helped = self._attempt(exercise, file, answer), [answer.statements], []
        for other, has_stand_ins in () if as_written.passed else self._readings(exercise, file, answer):
            if other and other.statements not in tried:
                tried.append(other.statements)
                if (reading := self._attempt(exercise, file, other)).passed:
                    return reading.result()
                helped += [reading] * has_stand_ins
        results = [reading.result() for reading in helped]
        if named := [result for result in results if result.diagnosis]:
            return named[-1]
        results.insert(0, as_written.result())
        return next((result for result in results if result.status != "todo"), results[-1])

    def _readings(
        self, exercise: Exercise, file: File, answer: Answer
    ) -> Iterator[tuple[Answer | None, bool]]:
        yield file.answer(exercise, own=self._modules, late=True), False  # cells can be run in any order
        if any(statement.binds.intersection(exercise._helpers) for statement in answer.statements):
            for late in (False, True):  # an earlier exercise in the same file may be at fault
                yield file.answer(exercise, exercise._helpers, self._modules, late), True

    def _attempt(self, exercise: Exercise, file: File, answer: Answer) -> _Reading:
        modules = own_modules(answer, self._modules_near(file))
        if reason := _obstacle(exercise, answer, modules):
            return _Reading(False, lambda: refused(exercise, reason))
        job = self._job(exercise, answer, modules)
        verdict = self._verdict(exercise, job)
        return _Reading(verdict.passed, lambda: self._with_notes(exercise, answer, modules, job, verdict))

    def _with_notes(
        self, exercise: Exercise, answer: Answer, modules: dict[str, Answer], job: Job, verdict: Verdict
    ) -> Result:
        result = self._explain(exercise, job, verdict)
        if result.status == "failed":
            self._name_variables(exercise, answer, job, result)
            broken = [s for part in (answer, *modules.values()) for s in part.statements if s.error]
            result.notes += [f"Syntax error at {statement.error}" for statement in broken]
        result.notes += [*answer.notes, *job["stand_ins"]]
        result._job = job
        return result

    def _modules_near(self, file: File) -> dict[str, File]:
        """Of two modules with one name, Python finds the one beside the file."""
        return self._modules | {s.module: s for s in self._scripts if s.folder == file.folder}

    def _job(self, exercise: Exercise, answer: Answer, modules: dict[str, Answer]) -> Job:
        programs = {name: module.program({}) for name, module in modules.items()}
        helpers, notes = {}, []
        for name in _missing(exercise, answer, modules):
            if job := self.passing_job(name):
                helpers[name] = job["program"]
                programs = job["modules"] | programs
                notes += job["stand_ins"]
            elif self._catalog[name].solution:
                source = (f"<reference {name}>", 1, self._catalog[name]._source, True)
                helpers[name] = {"name": name, "statements": [source], "helpers": {}}
                notes.append(self.stands_in(name))
            else:
                notes.append(f"It needs `{name}`, which has no reference to stand in. Solve that first.")
        return {
            "program": answer.program(helpers),
            "modules": programs | {name: module.program(helpers) for name, module in modules.items()},
            "stand_ins": list(dict.fromkeys(notes)),
            "driver": exercise._driver,
            "megabytes": MEGABYTES,
            **{key: getattr(exercise._spec, key) for key in ("uses", "returns", "forbidden", "seconds")},
        }

    def _draws(self, exercise: Exercise, job: Job) -> Iterator[list[Case]]:
        """The answer's own text seeds its cases, so values copied from feedback are of no use to it.

        A learner's first cases never change, so that feedback can be compared from one try to the next.
        """
        if not self._secret:
            yield exercise._cases()
        text = repr([_texts(program) for program in (job["program"], *job["modules"].values())])
        yield exercise._cases(self._secret, self._student + hashlib.sha256(text.encode()).hexdigest())

    def _run(
        self, exercise: Exercise, job: Job, cases: list[Case], amend: Any = None
    ) -> tuple[list[Outcome], str]:
        return self._runner.run(
            job | {"cases": [exercise._arguments(case) for case in cases], "amend": amend}
        )

    def _verdict(self, exercise: Exercise, job: Job) -> Verdict:
        for cases in self._draws(exercise, job):
            verdict = Verdict(exercise, cases, *self._run(exercise, job, cases))
            if not verdict.passed:
                break
        return verdict

    def _explain(self, exercise: Exercise, job: Job, verdict: Verdict) -> Result:
        return verdict.result(lambda more: self._run(exercise, job, more))

    def _name_variables(self, exercise: Exercise, answer: Answer, job: Job, result: Result) -> None:
        def passes_with(variable: str, position: int) -> bool:
            cases = exercise._cases(self._secret)
            return Verdict(exercise, cases, *self._run(exercise, job, cases, (variable, position))).passed

        places = {name: f"in {place}" for name, place in answer.variables().items()}
        for name, place in places.items():
            if re.search(rf"NameError: name '{name}'.*which this exercise forbids", result.pattern or ""):
                vars(result).update(vars(refused(exercise, _variables.made_by_a_library(name, place))))
        node = answer.definition.node if answer.definition else None
        if places and node:
            parameters = (
                [argument.arg for argument in node.args.args] if isinstance(node, ast.FunctionDef) else []
            )
            used = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
            _variables.explain(result, places, parameters, used, passes_with)


def _texts(program: dict[str, Any]) -> list[Any]:
    return [[source for _, _, source, _ in program["statements"]], *map(_texts, program["helpers"].values())]


def _obstacle(exercise: Exercise, answer: Answer, modules: dict[str, Answer]) -> str:
    """Why an answer fails without being run, or ""."""
    if answer.definition and answer.definition.error:
        return f"Syntax error at {answer.definition.error}"
    code = [statement for part in (answer, *modules.values()) for statement in part.code]
    imported = {name for statement in code for name in statement.imports} - set(modules)
    if banned := sorted(imported.intersection(exercise._spec.forbidden)):
        return not_allowed(banned[0])
    borrowed = {n.removeprefix(BORROWED) for s in code for n in s.needs if n.startswith(BORROWED)}
    if banned := sorted(borrowed.intersection(exercise._catalog).difference(exercise._helpers)):
        return f"It borrows `{banned[0]}`, which this exercise forbids: only earlier exercises may stand in."
    return ""


def _missing(exercise: Exercise, answer: Answer, modules: dict[str, Answer]) -> list[str]:
    """The earlier exercises that the answer or its driver calls, and that its own files do not define."""
    wanted = set(exercise._called(())) - _defined(answer)
    for part in (answer, *modules.values()):
        needed = {name for statement in part.statements for name in statement.needs} - _defined(part)
        wanted |= {name.removeprefix(BORROWED) for name in needed}
    return [name for name in exercise._helpers if name in wanted]


def _defined(answer: Answer) -> set[str]:
    return {name for statement in answer.statements if statement.node for name in statement.binds}
