"""A notebook with no workspace checks, hints and shows progress, and `grade` then agrees with it."""

import json
import subprocess
import sys
import zipfile

import nbformat
import pytest

from tests.course import lessons
from tests.grading.helpers import EXP, GATHER, OVERWRITES, defined, run, table, write
from tinygrad_lab import grading
from tinygrad_lab.grading.colab import with_setup

WHEEL = "https://example.org/a b/tinygrad_lab-0.1.0-py3-none-any.whl?x=1&y={$HOME}'\""
RULE = "def {}:\n    return {}\n"


def as_colab_saves(notebook):
    """Format 4.0: an id is in a cell's metadata, and outputs have types and fields of Colab's own."""
    saved = json.loads(nbformat.writes(notebook))
    for cell in saved["cells"]:
        cell["metadata"] = {"id": cell.pop("id"), "colab": {"base_uri": "https://localhost:8080/"}}
        for output in cell.get("outputs", []):
            output["metadata"] = {"tags": []}
    widgets = {"application/vnd.jupyter.widget-state+json": {"ab12": {"model_name": "AnyModel", "state": {}}}}
    metadata = {"colab": {"provenance": []}, "kernelspec": {"name": "python3"}, "widgets": widgets}
    return json.dumps(saved | {"nbformat_minor": 0, "metadata": metadata})


@pytest.mark.slow
def test_a_notebook_alone_gets_the_verdicts_that_it_is_graded_with(tmp_path):
    softmax = "stable_softmax(x, axis)"
    cells = [
        "import numpy as np\nimport tinygrad_lab as tl\nfrom tinygrad_lab import grading",
        "grading.progress(2)",
        "#@title Mine\n!echo hello\n" + GATHER + "grading.check(gather_backward)",
        OVERWRITES + "grading.check(gather_backward)\ngrading.hint('gather_backward')",
        "from mine import one\n" + EXP.replace("grad *", "one() * grad *") + "grading.check(exp_backward)",
        'mul = grading.answer("mul_backward")',  # of another lesson
        RULE.format("div_backward(grad, a, b)", "mul(grad, -a / b**2, 1 / b)")
        + "grading.check(div_backward)",
        grading.exercise("unbroadcast").solution + "\ngrading.answer('unbroadcast');",  # and never checked
        f"def {softmax}:\n    input()\ngrading.check('stable_softmax')",
        "grading.progress()",
    ]
    due = {"gather_backward": 0, "exp_backward": 1, "div_backward": 1, "unbroadcast": 1, "stable_softmax": 0}
    book = with_setup(nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)]), WHEEL)
    home = write(tmp_path / "content", {"notebooks/mine.py": "def one():\n    return 1"})
    write(home, {"notebooks/someone_elses.py": grading.exercise("tanh_backward").solution})
    lessons.run(book, home)
    shown, progress = lessons.shown(book), lessons.outputs(book)[-1].data["text/plain"]
    for words in ["0 of 6 pass", "✓ gather_backward: All", "repeated_indices_overwrite", "Hint 1 of"]:
        assert words in shown
    assert "`mul_backward` stands in" in shown and "Using your own `unbroadcast`" in shown
    assert "✗ stable_softmax: It calls input()" in shown and "\n3 of " in progress
    assert all(f"{'✓' if passes else '✗'} {name}" in progress for name, passes in due.items())
    assert not list(home.rglob(".tinygrad-lab"))

    write(
        tmp_path,
        {"in/ann/Copy of lesson (1).ipynb": as_colab_saves(book), "in/ann/mine.py": "one = lambda: 1"},
    )
    run("grade", "in", "--out", "out", "--jobs", 1, *(word for name in due for word in ("--only", name)))
    in_order = [e.points * due[e.name] for e in grading.exercises() if e.name in due]
    assert table(tmp_path / "out") == {"ann": [*in_order, sum(in_order)]}


def test_a_script_alone_sees_what_it_has_checked():
    with pytest.raises(grading.GradingError, match="not in a course workspace"):
        grading.progress()
    grading.check(defined("exp_backward", EXP))
    assert [name for name, result in grading.progress(2).items() if result] == ["exp_backward"]


def test_each_lesson_gets_one_set_up_cell_before_its_code(tmp_path):
    assert run("colab", "out", "--url", "git+https://example.org/old").code == 0
    path = tmp_path / "out" / lessons.PATHS[3].name
    path.write_bytes(path.read_bytes().replace(b"course.style()", b"course.style()  # an instructor's edit"))
    assert run("colab", "out", "--url", WHEEL, "--only", "Value").out.startswith("1 notebook in")
    assert len(list(path.parent.iterdir())) == len(list(lessons.PATHS[3].parent.glob("*.ipynb")))
    nbformat.validate(book := nbformat.read(path, 4))
    setup, first, *rest = lessons.texts(book, "code")
    assert json.dumps(WHEEL) in setup and "an instructor's edit" in first
    assert rest == lessons.texts(lessons.read(3), "code")[1:]


@pytest.mark.parametrize("address", ["", "tinygrad-lab", "--index-url=/x", "https://a/b\nimport os"])
def test_what_is_no_address_is_refused(address, tmp_path):
    done = run("colab", "out", f"--url={address}")
    assert done.code == 2 and "not an address" in done.err and not (tmp_path / "out").exists()


def test_a_damaged_notebook_is_left_as_it_is(tmp_path):
    write(tmp_path, {f"out/{lessons.PATHS[3].name}": "{"})
    done = run("colab", "out", "--url", WHEEL)
    assert done.code == 2 and "not a readable" in done.err and len(list((tmp_path / "out").iterdir())) == 1


@pytest.mark.slow
def test_the_set_up_cell_installs_once_and_says_why_it_cannot(tmp_path):
    wheel = tmp_path / "a b $HOME" / "tinygrad_lab-0-py3-none-any.whl"
    subprocess.run([sys.executable, "-m", "venv", "bare"], check=True)
    cell = with_setup({"cells": []}, str(wheel))["cells"][0]["source"] + "\nimport tinygrad_lab"

    def set_up():
        return subprocess.run(["bare/bin/python", "-I", "-c", cell], capture_output=True, text=True)

    assert "pip could not install" in (failed := set_up()).stderr and "ready" not in failed.stdout
    wheel.parent.mkdir()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tinygrad_lab/__init__.py", "")
        archive.writestr("tinygrad_lab-0.dist-info/METADATA", "Name: tinygrad-lab\nVersion: 0\n")
        archive.writestr("tinygrad_lab-0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("tinygrad_lab-0.dist-info/RECORD", "")
    assert set_up().returncode == 0
    wheel.unlink()
    assert set_up().stdout == "tinygrad-lab is ready.\n"
