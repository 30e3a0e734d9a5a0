"""The proof finds the holes in an exercise's cases by itself."""

import time

import pytest

from tests.grading.helpers import cube_exercise, run, write
from tinygrad_lab import grading
from tinygrad_lab.grading.check.mutation import trial
from tinygrad_lab.grading.check.mutation.edits import edits

FLIP = {
    "flip_backward/stub.py": '''
def flip_backward(grad, axis, twice):
    """out = np.flip(x, axis), doubled if `twice`.

    >>> flip_backward(np.array([1.0, 2.0]), 0, False)
    array([2., 1.])
    """
    raise NotImplementedError
''',
    "flip_backward/solution.py": """import numpy as np
def flip_backward(grad, axis, twice):
    return np.flip(grad, axis) * (2 if twice else 1)
""",
    "flip_backward/exercise.py": """import numpy as np
from tinygrad_lab.grading.authoring import AXES, Spec, ignores_grad, numbers
SPEC = Spec(
    title="Flip", chapter=6, hints=["Flip it back."], mistakes=[ignores_grad()], DOMAIN
    cases=lambda rng: (
        dict(x=numbers(rng, shape), axis=axis, twice=twice)
        for shape, axis in AXES for twice in (False, True) if KEPT
    ),
    forward=lambda x, axis, twice: np.flip(x, axis) * (1 + twice),
    alternatives=[lambda grad, axis, twice: grad.take(np.arange(grad.shape[axis])[::-1], axis) * (1 + twice)],
)
""",
}


@pytest.fixture(autouse=True)
def _fewer_draws(monkeypatch, request):
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(trial, "DRAWS", 200)


def validate(tmp_path, kept, domain=""):
    files = {name: text.replace("KEPT", kept).replace("DOMAIN", domain) for name, text in FLIP.items()}
    return run("validate", write(tmp_path / "mine", files), "--seeds", 1)


@pytest.mark.parametrize(
    ("kept", "hole"),
    [
        ("len(shape) < 3 or axis % len(shape) == 1", "spoiled when `axis` names axis 2 of 3-D input"),
        ("len(shape) != 3", "spoiled when `grad` is 3-D"),
        ("axis >= 0", "spoiled when `axis` is negative"),
        ("not twice", "spoiled when `twice` is True"),
        ("not twice", "`3` for `2`, on line 3"),
    ],
)
def test_a_hole_in_an_instructors_cases_is_found(tmp_path, kept, hole):
    done = validate(tmp_path, kept)
    assert done.code == 1 and hole in done.out and "This input would expose it: grad = " in done.out


@pytest.mark.parametrize(("kept", "domain"), [("True", ""), ("axis >= 0", "domain=lambda axis: axis >= 0,")])
def test_cases_that_cover_the_domain_leave_no_survivor(tmp_path, kept, domain):
    done = validate(tmp_path, kept, domain)
    assert done.code == 0 and " 0 survived" in done.out


def test_an_edge_fails_only_a_strict_proof(tmp_path):
    folder = write(tmp_path / "mine", cube_exercise())
    lenient, strict = (run("validate", folder, "--seeds", 1, *option) for option in ([], ["--strict"]))
    assert lenient.code == 0 and "`x` has a zero cell" in lenient.out
    assert strict.code == 1 and "survives: a result spoiled when `x` has a zero cell" in strict.out


def test_a_mutant_that_never_ends_is_caught(tmp_path):
    files = cube_exercise()
    loop = "    n = 0\n    while n < 1:\n        n += 1\n    return"
    files["cube_backward/solution.py"] = files["cube_backward/solution.py"].replace("    return", loop)
    done = run("validate", write(tmp_path / "mine", files), "--seeds", 1)
    assert done.code == 0 and " 0 survived" in done.out


def test_a_pause_changes_no_verdict():
    """A busy machine or the garbage collector can add seconds to any call, but no lines."""
    exercise = grading.exercises()[0]
    one = trial._Input(exercise, exercise._cases()[0], is_drawn=True)

    def paused(*arguments):
        until = time.thread_time() + 0.5
        while time.thread_time() < until:
            pass
        return exercise._right_rule(*arguments)

    def spinning(turns):
        spin = exercise._run(f"def spin():\n    for _ in range({turns}):\n        pass")["spin"]
        return lambda *arguments: spin() or exercise._right_rule(*arguments)

    assert one.passes(paused) and one.passes(spinning(trial.LINES // 4))
    assert not one.passes(spinning(trial.LINES))


def test_the_slips_of_one_line():
    assert set(edits("a - 1")) == {"a + 1", "a", "1", "1 - a", "a - 2", "a - 0", "pass"}


@pytest.mark.slow
@pytest.mark.parametrize("exercise", grading.exercises(), ids=lambda exercise: exercise.name)
def test_no_mutant_of_a_bundled_solution_survives(exercise):
    tally = trial.try_mutants(exercise, strict=True)
    assert [str(survivor) for survivor in tally.survivors] == []
    assert tally.caught > 3 * tally.equivalent and tally.inputs > 3 * len(exercise._cases())
