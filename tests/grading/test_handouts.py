"""`init --only` hands out a part of the course, and `init --private` an exercise without its solution."""

import json
import shutil
from pathlib import Path

import pytest

from tests.grading.helpers import EXP, cube_exercise, defined, run, totals, write
from tinygrad_lab import grading
from tinygrad_lab._paths import data_dir
from tinygrad_lab.cli import _lab
from tinygrad_lab.grading.check import _sealed
from tinygrad_lab.grading.check._exercise import Exercise
from tinygrad_lab.grading.check._judge import judge
from tinygrad_lab.grading.check.catalog import load

CUBE = "def cube_backward(g, x):\n    return 3 * g * x * x\n"


def listed():
    return [row["exercise"] for row in json.loads(run("check", "--json").out)]


def chapters(*numbers):
    return [exercise.name for number in numbers for exercise in grading.exercises(number)]


def test_an_instructors_chapter_13_is_not_the_courses(monkeypatch):
    write(Path("mine"), cube_exercise())
    run("init", "week", "--only", 13, "--exercises", "mine")
    monkeypatch.chdir("week")
    assert listed() == ["cube_backward"] and not list(Path().rglob("*.ipynb"))
    assert "13. More exercises" in run("check").out
    copy = write(Path(".tinygrad-lab/answers"), {"cube_backward.py": CUBE}) / "cube_backward.py"
    run("init", "--only", "all")  # which adds lesson 13
    assert copy.read_text() == CUBE


def test_a_handout_stays_one_chapter_until_more_is_asked_for(monkeypatch):
    run("init", "week", "--only", 3)
    run("init", "week")
    monkeypatch.chdir("week")
    assert [path.name for path in Path("notebooks").iterdir()] == ["03_your_own_engine.ipynb"]
    assert sorted(path.stem for path in Path("exercises").iterdir()) == sorted(chapters(3))
    assert listed() == list(grading.progress()) == chapters(3)
    assert _lab.jupyter_command(Path(), [])[4].endswith("03_your_own_engine.ipynb")

    write(Path(), {"exercises/Value.py": "mine"})
    run("init", "--only", "exp_backward", "--only", 4)
    assert listed() == ["exp_backward", *chapters(3, 4)] and list(grading.progress(2)) == ["exp_backward"]
    run("init", "--only", "all")
    assert len(listed()) == len(grading.exercises()) and Path("exercises/Value.py").read_text() == "mine"
    assert "takes none away" in run("init", "--only", 3).out and len(listed()) == len(grading.exercises())


def test_a_mistyped_chapter_makes_no_folder():
    assert run("init", "week", "--only", 31).code == 2 and not Path("week").exists()


def test_a_private_exercise_is_checked_with_no_solution_and_marked_on_other_cases(tmp_path, monkeypatch):
    public = "public=lambda rng: ({'x': numbers(rng, (n,))} for n in (1, 2, 3)),"
    mine = write(tmp_path / "mine", cube_exercise(public))
    assert run("init", "ann", "--private", mine, "--only", 13).code == 0
    shipped = "".join(path.read_text() for path in Path("ann").rglob("*") if path.is_file())
    assert not any(secret in shipped for secret in ("x**2", "x**3", "x * x", "numbers("))

    monkeypatch.chdir("ann")
    assert listed() == ["cube_backward"] and "The power rule." in run("hint", "cube_backward").out
    wrong = grading.check(defined("cube_backward", CUBE.replace("3 * ", "")))
    assert wrong.diagnosis == "missing_factor" and "factor of 3" in wrong.pattern
    with pytest.raises(grading.GradingError, match="is private"):
        grading.answer("cube_backward")
    vectors_only = CUBE.replace("x * x", "x * x * (x.ndim == 1)")
    for answer, mark in ((vectors_only, 0), (CUBE, 2.5)):
        write(Path(), {"exercises/cube_backward.py": answer})
        assert run("check").code == 0 and grading.answer("cube_backward")
        run("grade", ".", "--out", f"../out{mark}", "--exercises", mine, "--only", 13, "--jobs", 1)
        assert totals(tmp_path / f"out{mark}") == {"ann": mark}


def test_a_solution_is_never_left_in_a_private_handout(tmp_path):
    mine = write(tmp_path / "mine", cube_exercise())
    assert "holds the solutions" in run("init", "a", "--exercises", mine).out
    assert "would be handed out" in run("init", "a", "--private", mine).err
    assert "would be handed out" in run("init", ".", "--private", mine).err


def test_a_stored_handout_opens(tmp_path):
    root = shutil.copytree(Path(__file__).parent / "samples" / "handout-1", tmp_path / "old")
    results = grading.progress(workspace=write(root, {"a.py": EXP + CUBE}))
    assert list(results) == ["exp_backward", "cube_backward"] and all(results.values())


@pytest.mark.slow
@pytest.mark.parametrize("name", [exercise.name for exercise in grading.exercises()])
def test_any_exercise_can_be_private(tmp_path, name):
    whole = Exercise(data_dir("exercises") / name, load())
    sealed = _sealed.Sealed(write(tmp_path / name, _sealed.files_of(whole)), load())
    cases = sealed._cases()

    def verdict(rule):
        return judge(sealed, cases, [sealed._call(rule, case) for case in cases])

    assert all(verdict(whole._driven(right)) for right in (whole._reference, *whole._spec.alternatives))
    assert not all(verdict(whole._rules_of(mistake)[0]) for mistake in whole._spec.mistakes)
