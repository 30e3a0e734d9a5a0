"""The bundled exercises hold up, and the proof notices when one does not."""

import inspect

import numpy as np
import pytest

from tests.grading.helpers import cube_exercise, run, write
from tinygrad_lab import grading
from tinygrad_lab.grading.check import proof
from tinygrad_lab.grading.check.catalog import EXPLANATIONS, Exercise

EXERCISES = grading.exercises()
every_exercise = pytest.mark.parametrize("exercise", EXERCISES, ids=lambda exercise: exercise.name)


@every_exercise
@pytest.mark.slow
def test_exercise_is_sound(exercise, runner, request):
    if exercise._spec.oracle and "torch" in inspect.getsource(exercise._spec.oracle):
        request.getfixturevalue("torch")
    assert proof.faults(exercise, runner, seeds=1) == []


@pytest.mark.slow
@every_exercise
def test_verdicts_do_not_depend_on_the_student(exercise):
    assert [fault for seed in range(5) for fault in proof.of_verdicts(exercise, f"student {seed}")] == []


def test_the_course_fills_its_chapters_and_builds_only_on_earlier_work():
    names = [exercise.name for exercise in EXERCISES]
    assert len(names) >= 80
    assert all(len(grading.exercises(chapter)) >= 4 for chapter in range(1, 19))
    assert all(names.index(used) < i for i, e in enumerate(EXERCISES) for used in e._spec.uses)
    assert all(len(e._spec.hints) >= 2 for e in EXERCISES)


def test_every_catalogued_mistake_is_used():
    used = {mistake.name for exercise in EXERCISES for mistake in exercise._spec.mistakes}
    assert set(EXPLANATIONS) - used == {
        "returns_none",
        "first_two_axes_only",
        "keeps_state",
        "variable_for_argument",
    }  # every exercise knows these


def test_ties_agree_with_pytorch(torch):
    for name, forward, operands in [
        ("maximum_backward", lambda case, a, b: torch.maximum(a, b), ("left", "right")),
        ("amax_backward", lambda case, x: x.amax(case["axis"]), ("x",)),
        ("relu_backward", lambda case, x: x.relu(), ("x",)),
        ("clamp_backward", lambda case, x: x.clamp(case["low"], case["high"]), ("x",)),
    ]:
        exercise = grading.exercise(name)
        for case in (case for case in exercise._cases() if case.get("ties", "split") == "split"):
            leaves = [torch.tensor(case[key], dtype=torch.float64, requires_grad=True) for key in operands]
            forward(case, *leaves).backward(torch.tensor(case["grad"]))
            for leaf, ours in zip(leaves, exercise._call(exercise._right_rule, case).values.values()):
                np.testing.assert_allclose(ours, leaf.grad.numpy())


def test_an_instructors_exercise_validates(tmp_path):
    done = run("validate", write(tmp_path / "mine", cube_exercise()))
    assert done.code == 0 and done.out.startswith("✓ cube_backward: 2 known mistakes caught and named; ")


@pytest.mark.parametrize(
    ("file", "old", "new", "fault"),
    [
        ("exercise.py", "x: x**3", "x: x**4", "the oracle"),
        ("exercise.py", '"3 * ", ""', '"3 * ", "3.0 * "', "(missing_factor) passes"),
        ("exercise.py", '"3 * ", ""', '"grad * ", ""', "cannot tell ignores_grad from missing_factor"),
        ("exercise.py", '"3 * ", ""', '"4 * ", ""', "which the solution lacks"),
        ("exercise.py", '"missing_factor"', '"my_own"', "needs a `why`"),
        ("exercise.py", "3 * x * x", "2 * x * x", "Alternative 1 fails"),
        (
            "exercise.py",
            "numbers(rng,",
            "numbers(__import__('numpy').random.default_rng(),",
            "differ between",
        ),
        ("exercise.py", "    forward=lambda x: x**3,\n", "", "needs `forward` or `oracle`"),
        (
            "exercise.py",
            "    forward=",
            "    domain=lambda x: x.ndim == 1, forward=",
            "rules out one of its own",
        ),
        ("stub.py", "12.0", "11.0", "worked example disagrees"),
        ("stub.py", "raise NotImplementedError", "return 3 * grad * x * x", "The stub passes"),
        (
            "solution.py",
            "    return",
            "    import scipy\n    return",
            "solution, handed in, is marked failed",
        ),
    ],
)
def test_a_faulty_exercise_is_refused(tmp_path, runner, file, old, new, fault):
    files = cube_exercise()
    assert old in files[f"cube_backward/{file}"]
    files[f"cube_backward/{file}"] = files[f"cube_backward/{file}"].replace(old, new)
    exercise = Exercise(write(tmp_path, files) / "cube_backward", {})
    exercise._catalog["cube_backward"] = exercise
    assert fault in "\n".join(proof.faults(exercise, runner, seeds=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [("format=2,", "has format 2"), ("uses=['nope'],", "uses nope"), ("oops=1,", "oops")],
)
def test_an_unusable_folder_is_an_error(tmp_path, options, message):
    done = run("validate", write(tmp_path / "mine", cube_exercise(options)))
    assert done.code == 2 and message in done.err
