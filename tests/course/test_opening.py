"""The primer and the tour, which come before the lessons and have no exercises."""

import re

import nbformat
import pytest

from tests.course import lessons
from tinygrad_lab._paths import data_dir

# The self-test's answers, worked out by hand. The marker finds its own by nudging, and from NumPy.
RIGHT = {
    1: 13,
    2: 12,
    3: -0.01,
    4: 54,
    5: 33,
    6: 1,
    7: (4, 6),
    8: (3, 4),
    9: [[10, 200], [30, 400]],
    10: [210, 430],
    11: (2, 3),
    12: [[5, 4], [1, 2]],
}
SLIPS = {
    1: 9,
    2: 16,
    3: 0.01,
    4: 27,
    5: 24,
    6: 0,
    7: (5, 6),
    8: "error",
    9: [[10, 20], [300]],
    10: [[210], [430]],
    11: (3, 2),
    12: [[3, 0], [0, 2]],
}


def read(name):
    return nbformat.read(data_dir("notebooks") / f"00_{name}.ipynb", 4)


@pytest.fixture
def marked(capsys):
    """What the marker says, for one who ran no other cell."""
    (cell,) = [text for text in lessons.texts(read("primer"), "code") if "def mark(" in text]
    space = {}
    exec(cell, space)

    def marked(answers):
        space["mark"](answers)
        return capsys.readouterr().out

    return marked


@pytest.mark.parametrize("name", ["primer", "tour"])
def test_it_ends_with_a_link_to_lesson_1(name):
    notebook = read(name)
    nbformat.validate(notebook)
    assert notebook.cells[-1].source.endswith(f"Next: [1 · Slopes]({lessons.PATHS[1].name})")
    assert not lessons.outputs(notebook)


def test_right_answers_pass_the_self_test(marked):
    said = marked(RIGHT)
    assert "12 of 12 right" in said and "ready" in said and "Reread" not in said


@pytest.mark.parametrize("number", RIGHT)
def test_a_wrong_answer_names_the_section_to_reread(number, marked):
    sections = re.findall(r"^## (\d\. .*)", "\n".join(lessons.texts(read("primer"), "markdown")), re.M)
    said = marked(RIGHT | {number: SLIPS[number]})
    assert re.findall("Reread section (.*)", said) == [sections[(number - 1) // 3]]
    assert f"Question {number} is wrong" in said and "11 of 12 right" in said and "ready" not in said


def test_a_blank_is_neither_right_nor_wrong(marked):
    said = marked(RIGHT | {5: None})
    assert "Not answered yet: 5." in said and "11 of 12 right" in said and "Reread" not in said


def test_the_primer_runs_and_shows_what_it_says(capsys):
    exec("\n".join(lessons.texts(read("primer"), "code")), {})
    shown = capsys.readouterr().out
    lines = ["slope in x: 20.0", "slope in y: 7.0", "change: 0.0597", "\n60.0\n", "[[1, 17], [0, 5]]"]
    assert [line for line in [*lines, "ValueError", "\n0 of 12 right"] if line not in shown] == []


@pytest.mark.slow
def test_the_tour_fits_its_line_until_the_steps_are_too_large(tmp_path):
    pytest.importorskip("nbclient", reason="needs nbclient: install the `test` extra")
    (tmp_path / "course" / "notebooks").mkdir(parents=True)
    notebook = read("tour")
    start, descend = lessons.texts(notebook, "code")[-3:-1]
    too_large = descend.replace("learning_rate = 0.1", "learning_rate = 0.55")
    lessons.run(notebook, tmp_path / "course", start, too_large, "assert losses[-1] > 100 * losses[0]")
    shown = lessons.shown(notebook)
    assert "backward says -2.000, and nudging says -2.000" in shown and "slope 2.05, bias 1.00" in shown
    assert "lost a tie" in shown and "x (3,): 1 2 3 | gradient 30 40 0" in shown
