"""Proof that an exercise's checks work: right answers pass, and wrong ones fail under their own name."""

import doctest
from collections.abc import Iterator
from typing import Any

import numpy as np

from tinygrad_lab.grading.authoring import slopes
from tinygrad_lab.grading.check._child.calls import Arrays, as_arrays
from tinygrad_lab.grading.check._judge import judge
from tinygrad_lab.grading.check._trials import right_values
from tinygrad_lab.grading.check.catalog import BORROWS, EXPLANATIONS, Case, Exercise, by_name
from tinygrad_lab.grading.check.result import Result
from tinygrad_lab.grading.check.runner import Runner
from tinygrad_lab.grading.check.submission import Submission
from tinygrad_lab.grading.files import as_disks_compare, not_reserved

_NEEDED = {
    "hints": "a nudge towards the rule",
    "mistakes": "`ignores_grad()` or an `edit` of the solution",
    "alternatives": "a lambda that gets the right result in another way",
}


def faults(exercise: Exercise, runner: Runner, seeds: int = 3) -> list[str]:
    """Everything that is wrong with an exercise. Each seed is another student's set of cases."""
    try:
        found = [*_of_parts(exercise)]
        if not found:
            found += [*_of_example(exercise), *_of_files(exercise, runner), *of_oracle(exercise)]
            found += [fault for secret in secrets(seeds) for fault in of_verdicts(exercise, secret)]
    except Exception as error:
        return [f"It cannot be checked: {type(error).__name__}: {error}"]
    return list(dict.fromkeys(found))


def mistake_count(exercise: Exercise) -> int:
    return len(exercise._spec.mistakes)


def secrets(seeds: int) -> list[str]:
    """The first gives the cases that a learner's own check uses."""
    return [str(seed or "") for seed in range(seeds)]


def _of_parts(exercise: Exercise) -> Iterator[str]:
    spec, name = exercise._spec, exercise.name
    if not_reserved(name) != name:
        yield f"Windows cannot have a file called {name}.py. Give it another name."
    for other in exercise._catalog:
        if other != name and as_disks_compare(other) == as_disks_compare(name):
            yield f"On Windows and macOS, {name}.py and {other}.py are one file. Give it another name."
    for part, example in _NEEDED.items():
        if not getattr(spec, part):
            yield f"It has no {part}. Give `{part}` at least one, such as {example}."
    if not (spec.forward or spec.oracle):
        yield "It needs `forward` or `oracle`, so that the solution is held against something independent."
        return
    for mistake in spec.mistakes:
        if not (mistake.why or mistake.name in EXPLANATIONS):
            yield f"Mistake {mistake.name} is not in the shared catalogue, so it needs a `why`."
    if spec.domain and not all(by_name(spec.domain, case) for case in exercise._cases()):
        yield "Its `domain` rules out one of its own cases."
    first, again, other = (repr(exercise._cases(secret)) for secret in ("a", "a", "b"))
    if first != again:
        yield "Its cases differ between runs: draw every number from `rng`."
    elif first == other:
        yield "Its cases are the same for every student: draw numbers from `rng`."


def _of_example(exercise: Exercise) -> Iterator[str]:
    space = exercise._run(exercise._source) | {"np": np}
    example = doctest.DocTestParser().get_doctest(exercise.statement, space, exercise.name, None, 0)
    report: list[str] = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    if not example.examples:
        yield "The stub's docstring has no worked example (`>>> ...`)."
    elif runner.run(example, out=report.append).failed:
        yield "The worked example disagrees with the solution:\n" + "".join(report).lstrip("*\n")


def _of_files(exercise: Exercise, runner: Runner) -> Iterator[str]:
    """Hand in the stub and the solution as a student would."""
    for label, source in (("stub", exercise.stub), ("solution", exercise.solution)):
        name = f"{exercise.name}.py"
        result = Submission({name: [(name, source)]}, exercise._catalog, runner).result(exercise.name)
        if result.status != ("todo" if label == "stub" else "passed"):
            yield f"The {label}, handed in, is marked {result.status}: {result.summary}"
    if verdict(exercise, exercise._driven(exercise._run(_stub_source(exercise))[exercise.name]), ""):
        yield "The stub passes."


def _stub_source(exercise: Exercise) -> str:
    helpers = [exercise._catalog[name]._source for name in exercise._spec.uses]
    return "\n".join([*helpers, BORROWS.sub("", exercise.stub)])


def verdict(exercise: Exercise, rule: Any, secret: str) -> Result:
    cases = exercise._cases(secret)
    return judge(exercise, cases, [exercise._call(rule, case) for case in cases])


def of_verdicts(exercise: Exercise, secret: str) -> Iterator[str]:
    for i, right in enumerate([exercise._reference, *exercise._spec.alternatives]):
        if not (result := verdict(exercise, exercise._driven(right), secret)):
            yield f"{f'Alternative {i}' if i else 'The solution'} fails: {result.message}"
    for i, mistake in enumerate(exercise._spec.mistakes, 1):
        for rule in exercise._rules_of(mistake):
            result = verdict(exercise, rule, secret)
            if result:
                yield f"Mistake {i} ({mistake.name}) passes: add a case that shows it."
            elif result.diagnosis != mistake.name:
                yield f"Mistake {i} ({mistake.name}) is diagnosed as {result.diagnosis}. {result._why}"


def of_oracle(exercise: Exercise) -> Iterator[str]:
    """Hold the solution against finite differences or the oracle, wherever they give a number."""
    compared = 0
    for case in exercise._cases():
        want = right_values(exercise, case)
        for label, truth in truths(exercise, case, list(want)).items():
            compared += np.isfinite(truth).sum()
            if not agrees(want[label], truth):
                inputs = {name: case[name] for name in exercise._inputs}
                yield f"The solution gives {label} = {want[label]}, the oracle {truth}, for {inputs}."
                return
    if not compared:
        yield "The oracle gave nothing to compare the solution with."


def agrees(result: np.ndarray, truth: np.ndarray) -> bool:
    known = np.isfinite(truth)
    return truth.shape == result.shape and np.allclose(result[known], truth[known], 1e-4, 1e-5)


def truths(exercise: Exercise, case: Case, labels: list[str]) -> Arrays:
    """The results by the oracle or by finite differences, with NaN for a cell that they cannot tell."""
    spec = exercise._spec
    if spec.oracle:
        truth = by_name(spec.oracle, case)
        return {} if truth is None else as_arrays(truth, list(spec.returns))
    forward: Any = spec.forward

    def of(operand: str) -> np.ndarray:
        def change(x: np.ndarray) -> Any:  # subtracting first keeps a huge cell from drowning the others
            return np.sum((by_name(forward, {**case, operand: x}) - case["out"]) * case["grad"])

        coarse, fine = (slopes(change, case[operand], h) for h in (1e-6, 3e-7))
        return np.where(np.isclose(coarse, fine, 2e-5, 2e-6), coarse, np.nan)  # else round-off has taken over

    with np.errstate(all="ignore"):
        return {label: case["out"] if label == "out" else of(label.removeprefix("grad_")) for label in labels}
