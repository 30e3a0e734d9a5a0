"""check, hint, progress and answer, in a workspace and in a notebook."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest

from tests.grading.helpers import (
    EXP,
    GATHER,
    OVERWRITES,
    TWO,
    cube_exercise,
    defined,
    notebook,
    run,
    solution,
    totals,
    write,
)
from tinygrad_lab import grading


@pytest.fixture
def course(tmp_path, monkeypatch):
    run("init", "course")
    monkeypatch.chdir("course")
    return tmp_path / "course"


def test_the_command_line_pytest_and_progress_agree(course):
    write(course, {"exercises/gather_backward.py": OVERWRITES, "notebooks/mine.ipynb": notebook(EXP)})
    done = run("check", "--json")
    rows = {row["exercise"]: row for row in json.loads(done.out)}
    assert done.code == 1 and list(rows["exp_backward"]) == [
        "exercise",
        "passed",
        "diagnosis",
        "message",
        "pattern",
    ]
    assert [name for name, row in rows.items() if row["passed"]] == ["exp_backward"]
    assert {row["diagnosis"] for row in rows.values()} == {None, "repeated_indices_overwrite"}
    assert rows["gather_backward"]["message"] == grading.progress()["gather_backward"].message
    assert f"1 of {len(rows)} pass. Next: central_difference." in run("check").out
    assert run("check", "exp_backward").code == 0 and "index = [0, 0]" in run("check", "7").out

    tested = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert (
        f"{len(rows) - 1} failed, 1 passed" in tested.stdout and "repeated_indices_overwrite" in tested.stdout
    )


def test_hints_come_one_at_a_time(capsys):
    grading.hint("unbroadcast")
    assert capsys.readouterr().out.count("Hint") == 1
    grading.hint("unbroadcast")
    assert "Hint 2 of 3" in capsys.readouterr().out
    assert run("hint", "unbroadcast", 9).out.count("Hint") == 3


def test_bad_requests_name_the_way_out():
    assert "tinygrad-lab init" in run("check").err
    with pytest.raises(grading.GradingError, match="Did you mean unbroadcast"):
        grading.check(lambda: 0, "unbrodcast")
    with pytest.raises(grading.GradingError, match="function or class itself"):
        grading.check(np.zeros(2))


def test_answer_says_whose_code_it_gives(course, capsys):
    reference = grading.answer("gather_backward")
    assert "reference `gather_backward` stands in" in capsys.readouterr().out
    assert not grading.check(reference)
    write(course, {"exercises/gather_backward.py": GATHER})
    assert "bincount" in grading.answer("gather_backward").__code__.co_names
    assert capsys.readouterr().out.endswith("Using your own `gather_backward`.\n")


def test_a_live_answer_is_not_blocked_by_its_unsolved_helper(capsys):
    engine = defined("Value", solution("Value") + "\ndef backpropagate(root):\n    raise NotImplementedError")
    assert "reference `backpropagate` stands in" in grading.check(engine).message
    x = grading.answer("Value")(3.0)
    (x * x + 1).backward()
    assert x.grad == 6 and "own `Value`. The reference `backpropagate`" in capsys.readouterr().out


def test_a_live_answer_may_not_use_the_engine_or_loop_forever(monkeypatch):
    source = "import tinygrad_lab as tl\nhelper = lambda x: tl.exp(x)\nexp_backward = lambda g, x: helper(x)"
    assert "imports tinygrad_lab" in grading.check(defined("exp_backward", source), "exp_backward").message
    assert grading.check(defined("exp_backward", "import tinygrad_lab as tl\n" + EXP))
    monkeypatch.setitem(vars(grading.exercise("exp_backward")._spec), "seconds", 0.1)
    assert (
        "time limit"
        in grading.check(defined("f", "def f(g, x):\n while 1: print(x)"), "exp_backward").message
    )


def test_two_moons_train_on_the_learners_own_engine(course, capsys):
    from sklearn.datasets import make_moons

    names = ("topological_sort", "backpropagate", "Value", "train_loop")
    write(course, {f"exercises/{name}.py": solution(name) for name in names})
    Value, train_loop = grading.answer("Value"), grading.answer("train_loop")
    assert "reference" not in capsys.readouterr().out
    points, labels = make_moons(20, noise=0.05, random_state=0)
    rows = [[Value(w) for w in row] for row in np.random.default_rng(0).normal(size=(6, 4)).tolist()]

    def score(x, y):
        return sum((a * (x - 0.5) + b * y + c).tanh() * d for a, b, c, d in rows)

    def loss():
        return sum((1 - score(*p) * int(2 * t - 1)).relu() for p, t in zip(points.tolist(), labels)) / 20

    train_loop([w for row in rows for w in row], loss, 0.5, 150)
    assert [int(score(*p).data > 0) for p in points.tolist()] == labels.tolist()


def test_a_released_workspace_keeps_its_recorded_answer(tmp_path):
    root = shutil.copytree(Path(__file__).parent / "samples" / "workspace-1", tmp_path / "old")
    assert grading.progress(workspace=root)["exp_backward"]
    assert run("init", root).code == 0
    assert grading.progress(workspace=root)["exp_backward"]


def test_init_brings_an_instructors_exercises_along(tmp_path, monkeypatch):
    run("init", "course", "--exercises", write(tmp_path / "mine", cube_exercise()))
    monkeypatch.chdir("course")
    assert grading.check("cube_backward").status == "todo"
    write(Path("exercises"), {"cube_backward.py": "def cube_backward(g, x):\n    return 3 * g * x * x"})
    assert run("check", "cube_backward").code == 0


@pytest.mark.slow
def test_an_answer_typed_in_a_notebook_counts_before_it_is_saved(course):
    nbclient = pytest.importorskip("nbclient", reason="needs nbclient: install the `test` extra")
    cells = [
        "import tinygrad_lab as tl\nfrom tinygrad_lab import grading\n%time 1",
        OVERWRITES + "grading.check(gather_backward)",
        "scale = 1.0\n" + EXP.replace("return", "return scale *") + "grading.check(exp_backward);",
        "grading.progress()",
    ]
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    nbclient.execute(book, cwd=course / "notebooks", kernel_name="python3")
    (wrong,), (right,), (progress,) = (cell.outputs for cell in book.cells[1:])
    assert [wrong.data["text/html"].count(part) for part in ('class="tinygrad-player"', "<img alt=")] == [
        1,
        2,
    ]
    assert right.data["text/plain"].startswith("✓") and "✓ exp_backward" in progress.data["text/plain"]
    assert run("grade", course, "--out", "../out", *TWO).code == 0
    assert totals(course.parent / "out") == {"course": 1}
