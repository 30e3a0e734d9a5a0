"""What every lesson has, read without running it."""

import ast
import re
from itertools import pairwise

import nbformat
import numpy as np
import pytest

from docs import make_gallery
from tests.course import lessons
from tinygrad_lab import course, grading, nn, ops, tensor
from tinygrad_lab._paths import data_dir
from tinygrad_lab.grading.check.catalog import CHAPTERS

every_lesson = pytest.mark.parametrize("chapter", lessons.PATHS)


def test_there_is_a_lesson_for_each_chapter():
    assert set(lessons.PATHS) == {exercise.chapter for exercise in grading.exercises()}


@every_lesson
def test_it_is_saved_without_outputs(chapter):
    notebook = lessons.read(chapter)
    nbformat.validate(notebook)
    assert not lessons.outputs(notebook) and "widgets" not in notebook.metadata
    assert not any(cell.get("execution_count") for cell in notebook.cells)


@every_lesson
def test_it_keeps_the_rhythm(chapter):
    notebook = lessons.read(chapter)
    prose, code = ("\n".join(lessons.texts(notebook, kind)) for kind in ("markdown", "code"))
    assert re.match(rf"# {chapter} · .*\n\n\*\*.*\?\*\*\n", prose)
    headings = re.findall(r"^## (Predict|Watch|Implement|Break|In PyTorch|In the engine)", prose, re.M)
    assert re.search("^Predict Watch .*Implement .*Break .*In PyTorch In the engine$", " ".join(headings))
    assert code.index("labs.predict(") < code.index("viz.show(") < code.index("course.source(")
    assert "$$" in prose and prose.count("$") % 2 == 0


@every_lesson
def test_it_opens_with_goals_and_ends_with_a_summary_questions_and_the_way_on(chapter):
    first, *_ = cells = lessons.texts(lessons.read(chapter), "markdown")
    assert first.index("**You will learn**") < first.index("**You need**")
    prose = "\n".join(cells)
    assert re.findall(r"^## (.*)", prose, re.M)[-2:] == ["Summary", "Check yourself"]
    assert prose.split("## Check yourself")[1].count("<details><summary>Answer</summary>\n\n") >= 3
    if chapter < max(CHAPTERS):
        assert re.search(
            rf"^Next: \[{chapter + 1} · .*\]\({chapter + 1:02}_\w+\.ipynb\)\.?\s*\Z", prose, re.M
        )


def test_links_lead_to_other_notebooks():
    """Any other link would break in a workspace."""
    notebooks = {path.name: nbformat.read(path, 4) for path in data_dir("notebooks").glob("*.ipynb")}
    for name, notebook in notebooks.items():
        links = re.findall(
            r"\]\((\S*?)\)",
            re.sub(r"(?s:```.*?```)|\$.*?\$|`.*?`", "", "\n".join(lessons.texts(notebook, "markdown"))),
        )
        assert set(links) <= set(notebooks), name


@every_lesson
def test_no_player_opens_on_the_answer_to_a_prediction(chapter):
    cells = lessons.texts(lessons.read(chapter), "code")
    for question, picture in pairwise(cells):
        if "labs.predict(" in question and picture.startswith("viz.show("):
            assert picture.endswith(".before_backward()")


@every_lesson
def test_each_exercise_is_its_own_stub_with_a_check(chapter):
    cells = [text for text in lessons.texts(lessons.read(chapter), "code") if "grading.check(" in text]
    for text, exercise in zip(cells, grading.exercises(chapter), strict=True):
        assert lessons.definition(text) == (
            f"{lessons.definition(exercise.stub)}\n\n\ngrading.check({exercise.name})"
        )


@every_lesson
def test_no_line_of_a_solution_is_shown(chapter):
    text = "\n".join(cell.source for cell in lessons.read(chapter).cells)
    for exercise in grading.exercises(chapter):
        statements = (n for n in ast.walk(ast.parse(exercise.solution)) if isinstance(n, ast.Return))
        telling = [ast.unparse(n.value) for n in statements if not isinstance(n.value, ast.Name)]
        assert [code for code in telling if code in text and code not in exercise.stub] == []


@pytest.mark.slow
@every_lesson
def test_its_pytorch_code_runs_in_pytorch(chapter, torch):
    prose = "\n".join(lessons.texts(lessons.read(chapter), "markdown"))
    (sample,) = re.findall(r"^```python\n(.*?)^```", prose, re.M | re.S)
    assert "assert " in sample
    torch.manual_seed(0)
    exec(sample, {})


@pytest.mark.slow
def test_the_transformer_runs_in_pytorch_unchanged(torch):
    (cell,) = [text for text in lessons.texts(lessons.read(12), "code") if text.startswith("class Block")]
    models = []
    for library in (nn, torch.nn):
        space = {
            "nn": library,
            "F": library.functional,
            "letters": "abc",
            "CONTEXT": 4,
            "WIDTH": 8,
            "HEADS": 2,
        }
        exec(cell, space)
        models.append(space["Transformer"]())
    ours, theirs = models
    ours.load_state_dict(theirs.state_dict())
    tokens = [[0, 2, 1, 1]]
    np.testing.assert_allclose(
        ours(tensor(tokens)).tolist(), theirs(torch.tensor(tokens)).tolist(), atol=1e-5
    )


def test_the_held_out_digits_are_fixed_and_unseen():
    train_x, test_x, train_y, test_y = course.digits()
    assert (train_x.shape, test_x.shape, len(train_y)) == ((1347, 8, 8), (450, 8, 8), 1347)
    assert (train_x.min(), train_x.max()) == (0, 1) and np.bincount(test_y).min() >= 43
    assert not {image.tobytes() for image in train_x} & {image.tobytes() for image in test_x}
    assert (course.digits()[1] == test_x).all()


def test_source_shows_the_installed_code(capsys):
    course.source(ops.Mul)
    assert re.match(r"# tinygrad_lab/ops/arithmetic.py, line \d+\nclass Mul\(", capsys.readouterr().out)


def test_source_goes_on_past_a_name_that_has_moved(capsys):
    course.source("core.gone.sweep", "ops.Gone", "ops.Mul")
    shown = capsys.readouterr().out
    assert "has no core.gone.sweep." in shown and "has no ops.Gone." in shown and "class Mul(" in shown


@every_lesson
def test_it_names_engine_source_that_exists(chapter, capsys):
    (cell,) = [text for text in lessons.texts(lessons.read(chapter), "code") if "course.source(" in text]
    names = [ast.literal_eval(name) for name in ast.parse(cell, mode="eval").body.args]
    course.source(*names)
    assert len(re.findall(r"^# tinygrad_lab/\S+, line \d+$", capsys.readouterr().out, re.M)) == len(names)


def test_the_gallery_page_is_current():
    assert make_gallery.PAGE.read_text("utf-8") == make_gallery.page(), "run: python -m docs.make_gallery"
    assert {path.name for path in make_gallery.FOLDER.iterdir()} == set(make_gallery.PICTURES)


@pytest.mark.slow
def test_the_gallery_can_be_drawn_again_and_is_small(tmp_path):
    make_gallery.draw(tmp_path)
    sizes = {path.name: path.stat().st_size for path in tmp_path.iterdir()}
    assert sizes.keys() == make_gallery.PICTURES.keys()
    assert all(2_000 < size < 150_000 for size in sizes.values()), sizes
