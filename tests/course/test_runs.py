"""Run every lesson in a learner's workspace without PyTorch: unsolved, and with the solutions typed in."""

import csv
import json
import re
import shutil
from pathlib import Path

import nbformat
import pytest

from tests.course import lessons
from tests.grading.helpers import run as command
from tinygrad_lab import grading

pytestmark = pytest.mark.slow
pytest.importorskip("nbclient", reason="needs nbclient: install the `test` extra")

GUESS = """
quizzes = [result for result in Out.values() if hasattr(result, "guess")]
for quiz, guesses in zip(quizzes, {}, strict=True):
    assert quiz.guess(*guesses), quiz.marks
"""


def run(notebook, chapter, workspace, *more):
    claims = lessons.claims(chapter)
    facts = [f"assert {fact}" for fact in claims.HOLDS]
    lessons.run(notebook, workspace, *facts, GUESS.format(claims.GUESSES), *more)
    shown = lessons.shown(notebook)
    assert [line for line in claims.SHOWS if not re.search(line, shown)] == []
    assert [o.text for o in lessons.outputs(notebook) if o.get("name") == "stderr"] == []
    assert len(nbformat.writes(notebook)) < 3_000_000
    return shown


@pytest.fixture
def workspace(tmp_path):
    assert command("init", tmp_path / "course").code == 0
    return tmp_path / "course"


@pytest.mark.parametrize("chapter", lessons.PATHS)
def test_it_runs_unsolved(chapter, workspace):
    notebook = lessons.read(chapter)
    more = lessons.reseeded(chapter, (1, 2, 3), "assert {} >= 0.975")
    shown = run(notebook, chapter, workspace, *more)
    assert all(f"· {exercise.name}:" in shown for exercise in grading.exercises(chapter))
    assert re.search(r"^0 of \d+ pass", shown, re.M) and "Using your own" not in shown


def test_the_solved_course_earns_full_marks(workspace, tmp_path, monkeypatch):
    exercises, handed_in = grading.exercises(), tmp_path / "submissions" / "learner"
    handed_in.mkdir(parents=True)
    for chapter, path in lessons.PATHS.items():
        notebook = lessons.solve(lessons.read(chapter), chapter)
        facts = [f"assert {fact}" for fact in getattr(lessons.claims(chapter), "SOLVED", [])]
        shown = run(notebook, chapter, workspace, *facts)
        assert all(f"✓ {exercise.name}:" in shown for exercise in grading.exercises(chapter))
        assert "stands in" not in shown  # so the moons were separated by the learner's own engine
        count = len(exercises if chapter == max(lessons.PATHS) else grading.exercises(chapter))
        assert f"{count} of {count} pass." in shown  # before this notebook is even saved
        nbformat.write(notebook, workspace / "notebooks" / path.name)
        shutil.copy(workspace / "notebooks" / path.name, handed_in)

    monkeypatch.chdir(workspace)
    assert [row["passed"] for row in json.loads(command("check", "--json").out)] == [True] * len(exercises)
    assert command("grade", handed_in.parent, "--out", tmp_path / "marks").code == 0
    with open(tmp_path / "marks" / "grades.csv", encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert {e.name: float(row[e.name]) for e in exercises} == {e.name: e.points for e in exercises}


def test_the_transformer_learns_the_users_own_file(workspace):
    (workspace / "notebooks" / "mine.txt").write_text("Grüße aus Köln, 你好!\n" * 200, encoding="utf-8")
    notebook = lessons.read(12)
    for cell in notebook.cells:
        cell.source = cell.source.replace('MY_FILE = ""', 'MY_FILE = "mine.txt"')
        cell.source = re.sub(r"(train\((model|cheat)), \d+,", r"\1, 60,", cell.source)
    lessons.run(notebook, workspace, "assert 'Köln, 你好!' in write(model, 100)")


@pytest.mark.parametrize("chapter", [8, 10, 11, 12])
def test_training_moves_to_the_gpu(chapter, workspace):
    """On the CuPy double, which refuses to mix devices. The runs are cut short."""
    notebook = lessons.read(chapter)
    for cell in notebook.cells:
        cell.source = re.sub(r"(train\((model|cheat)), \d+,", r"\1, 3,", cell.source)
        cell.source = re.sub(r"(for _ in t?range\()(10|15|20|30)\b", r"\g<1>2", cell.source)
        cell.source = cell.source.replace("steps=400", "steps=3").replace("length=400", "length=3")
    root = str(Path(__file__).parents[2])
    use_double = f"import sys; sys.path.append({root!r})\nfrom tests.cuda import double\n"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(use_double + "sys.modules.update(double.MODULES)"))
    trained = {8: "usual", 10: "mlp[0].weight.grad", 11: "cnn[0].weight.grad", 12: "model.letter.weight.grad"}
    lessons.run(notebook, workspace, f"assert {trained[chapter]}.is_cuda")
