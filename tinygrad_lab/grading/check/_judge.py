"""The one checker: compare an answer's outcomes with the solution's, and say what went wrong."""

from tinygrad_lab.grading.check import _pattern
from tinygrad_lab.grading.check._child.calls import Outcome
from tinygrad_lab.grading.check._diagnosis import Diagnosis, diagnose, named
from tinygrad_lab.grading.check._trials import Attempt, Trial, right_values
from tinygrad_lab.grading.check.catalog import Case, Exercise
from tinygrad_lab.grading.check.evidence import Evidence
from tinygrad_lab.grading.check.result import Result


def not_started(exercise: Exercise) -> Result:
    return Result(exercise.name, "todo", "Not started.")


def refused(exercise: Exercise, reason: str) -> Result:
    """An answer that is not run at all."""
    return Result(exercise.name, "failed", reason, pattern=f"It fails whatever the input. {reason}")


class Verdict:
    """Whether outcomes are right, which is quicker to find than why not. `stop` says why a run ended."""

    def __init__(
        self, exercise: Exercise, cases: list[Case], outcomes: list[Outcome], stop: str = ""
    ) -> None:
        self._exercise, self.cases = exercise, cases
        self.trials = [Trial(exercise, c, right_values(exercise, c), o) for c, o in zip(cases, outcomes)]
        self.stop = stop or "It gave no result for some cases." * (len(self.trials) < len(cases))
        self._good = sum(trial.is_right and not trial.outcome.changed for trial in self.trials)
        self.passed = not self.stop and self._good == len(cases)

    def result(self, attempt: Attempt | None = None) -> Result:
        """With an `attempt`, a failing input is varied."""
        exercise, cases, trials = self._exercise, self.cases, self.trials
        if self.stop:
            result = _stopped(exercise, cases, trials, self.stop)
        elif all(trial.outcome.error == "NotImplementedError" for trial in trials):
            result = not_started(exercise)
        elif self.passed:
            result = Result(exercise.name, "passed", f"All {len(cases)} cases pass.")
        elif all(trial.is_right for trial in trials):
            result = _changes_input(exercise, trials)
        else:
            result = _wrong(exercise, trials, attempt)
        result.share = self._good / len(cases)
        return result


def judge(
    exercise: Exercise,
    cases: list[Case],
    outcomes: list[Outcome],
    stop: str = "",
    attempt: Attempt | None = None,
) -> Result:
    return Verdict(exercise, cases, outcomes, stop).result(attempt)


def _evidence(trial: Trial) -> Evidence:
    exercise, case = trial.exercise, trial.case
    inputs = {name: case[name] for name in exercise._inputs}
    is_labelled = trial.want and not exercise._spec.returns  # by a driver, which may also list the result
    listing = exercise._call(exercise._right_rule, case).listing if is_labelled else ""
    return Evidence(inputs, case, trial.got, trial.want, trial.wrong, trial.outcome, listing)


def _stopped(exercise: Exercise, cases: list[Case], trials: list[Trial], reason: str) -> Result:
    if not 0 < len(trials) < len(cases):
        return Result(exercise.name, "failed", reason, pattern=f"It stops on the first input. {reason}")
    last = Trial(exercise, cases[len(trials)], {}, Outcome())
    right = sum(trial.is_right for trial in trials)
    pattern = f"It finishes {len(trials)} smaller inputs ({right} right), and stops on the one below."
    return Result(exercise.name, "failed", reason, pattern=f"{pattern} {reason}", _evidence=_evidence(last))


def _changed(trials: list[Trial]) -> str:
    names = [name for trial in trials for name in trial.outcome.changed]
    return f"It changes its input `{names[0]}` in place." if names else ""


def _changes_input(exercise: Exercise, trials: list[Trial]) -> Result:
    changing = [bool(trial.outcome.changed) for trial in trials]
    shown = trials[changing.index(True)]
    name, why, _ = named("changes_input")
    summary = f"{_changed(trials)} The values that it returns are right."
    verb = f"changes `{shown.outcome.changed[0]}`" if _one_changes(trials) else "changes an input"
    pattern = _pattern.when(trials, changing, verb)
    return Result(
        exercise.name, "failed", summary, name, pattern=pattern, _why=why, _evidence=_evidence(shown)
    )


def _one_changes(trials: list[Trial]) -> bool:
    return len({name for trial in trials for name in trial.outcome.changed}) == 1


def _wrong(exercise: Exercise, trials: list[Trial], attempt: Attempt | None) -> Result:
    pattern = _pattern.find(trials, attempt)
    shown, failing = pattern.smallest, sum(not trial.is_right for trial in trials)
    evidence = _evidence(shown)
    problem = evidence.difference() if shown.got else _pattern.raised(shown.outcome, in_full=False)
    result = Result(exercise.name, "failed", f"{failing} of {len(trials)} cases fail. {problem}")
    result.pattern, result._evidence = pattern.text, evidence
    result.diagnosis, result._why, note = _name(
        pattern, [shown, *(t for t in trials if t is not shown)], attempt
    )
    result.notes += filter(None, [note, _changed(trials)])
    if "'NoneType'" in shown.outcome.text:
        result.notes.append("A None took part. Does each of your functions and methods return its result?")
    return result


def _name(pattern: _pattern.Pattern, trials: list[Trial], attempt: Attempt | None) -> Diagnosis:
    shown = pattern.smallest
    if pattern.keeps_state:  # its values then say more about earlier calls than about its rule
        return named("keeps_state")
    if pattern.fails_past_axis_1:
        return named("first_two_axes_only")
    diagnosis = diagnose(shown.exercise, trials, attempt if shown.exercise.solution else None)
    if diagnosis.name is None and shown.outcome.text.startswith("It returned None"):
        return named("returns_none")
    if diagnosis.name is None and shown.outcome.changed:
        return named("changes_input")
    return diagnosis
