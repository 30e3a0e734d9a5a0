"""An old workspace gets the new course, and loses nothing. `unnoted` has files of the first release."""

import json
import shutil
from pathlib import Path

import nbformat
import pytest

from tests.grading.helpers import EXP, run
from tinygrad_lab import grading
from tinygrad_lab._paths import data_dir

SAMPLES = Path(__file__).with_name("samples")
LESSON, STUB = "notebooks/04_vector_jacobian_products.ipynb", "exercises/pad_backward.py"
NEWEST = (data_dir("notebooks").parent / LESSON).read_bytes()


@pytest.fixture
def root(tmp_path):
    return shutil.copytree(SAMPLES / "unnoted", tmp_path / "course")


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def edit(path, change):
    notebook = nbformat.read(path, 4)
    change(notebook)
    nbformat.write(notebook, path)
    return path.read_bytes()


def test_it_becomes_what_a_new_workspace_is(root, tmp_path):
    assert (root / LESSON).read_bytes() != NEWEST
    said = run("init", root).out
    run("init", tmp_path / "new")
    new = {
        root / path.relative_to(tmp_path / "new"): text for path, text in contents(tmp_path / "new").items()
    }
    assert contents(root) == new and "brought up to date" in said and "newer edition" not in said
    assert "up to date" not in run("init", root).out and contents(root) == new


def test_a_noted_edition_is_updated_too(tmp_path):
    root = shutil.copytree(SAMPLES / "editions-1", tmp_path / "course")
    assert "1 brought up to date" in run("init", root).out
    assert (root / "exercises/exp_backward.py").read_text("utf-8") == grading.exercise("exp_backward").stub


def test_a_notebook_that_was_only_run_is_updated_and_its_outputs_are_kept(root):
    def as_jupyter_saves_it(notebook):
        code = next(cell for cell in notebook.cells if cell.cell_type == "code")
        code.execution_count, code.outputs = 1, [nbformat.v4.new_output("stream", text="seen")]
        notebook.metadata["language_info"] = {"name": "python", "version": "3.13.1"}
        notebook.cells.append(nbformat.v4.new_code_cell())

    saved = edit(root / LESSON, as_jupyter_saves_it)
    (root / STUB).write_bytes((root / STUB).read_bytes().replace(b"\n", b"\r\n"))  # as git does on Windows
    said = run("init", root).out
    assert "newer edition" not in said and (root / LESSON).read_bytes() == NEWEST
    (copy,) = (root / ".tinygrad-lab/.earlier").iterdir()
    assert copy.read_bytes() == saved and copy.relative_to(root).as_posix() in said


@pytest.mark.parametrize(
    "change",
    [
        lambda notebook: notebook.cells.append(nbformat.v4.new_markdown_cell("my notes")),
        lambda notebook: notebook.cells.append(nbformat.v4.new_raw_cell("my notes")),
        lambda notebook: notebook.cells[1].update(source=notebook.cells[1].source + " "),
        lambda notebook: notebook.cells.pop(),
        lambda notebook: notebook.cells.reverse(),
    ],
)
def test_a_changed_notebook_is_named_at_each_start_and_never_touched(root, change):
    mine = edit(root / LESSON, change)
    for _ in range(2):
        said = run("init", root).out
        assert f"You have changed {LESSON}" in said and "tinygrad-lab init --newer" in said
        assert (root / LESSON).read_bytes() == mine


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b'{"cells": [3]}', b"\xff\xfe"])
def test_a_damaged_notebook_is_not_touched(root, content):
    (root / LESSON).write_bytes(content)
    assert run("init", root).code == 0 and (root / LESSON).read_bytes() == content


def test_a_link_is_not_written_through(root, tmp_path):
    elsewhere = Path(shutil.move(root / STUB, tmp_path / "elsewhere.py"))
    (root / STUB).symlink_to(elsewhere)
    assert run("init", root).code == 0
    assert elsewhere.read_bytes() == (SAMPLES / "unnoted" / STUB).read_bytes()


def test_the_newer_edition_comes_beside_it_once_and_the_old_answer_still_counts(root):
    solved = nbformat.v4.new_code_cell(grading.exercise("cumsum_backward").solution)
    mine = edit(root / LESSON, lambda notebook: notebook.cells.append(solved))
    taken = root / LESSON.replace(".ipynb", ".new.ipynb")
    nbformat.write(nbformat.v4.new_notebook(), taken)
    beside = LESSON.replace(".ipynb", ".new-2.ipynb")
    run("init", root)
    said = run("init", root, "--newer").out
    assert f"{beside} is the newer edition" in said and ": 1 files added" in said
    assert (root / beside).read_bytes() == NEWEST and (root / LESSON).read_bytes() == mine
    assert nbformat.read(taken, 4).cells == []
    before = contents(root)
    assert "newer edition" not in run("init", root, "--newer").out and contents(root) == before
    assert grading.progress(4, workspace=root)["cumsum_backward"].passed


def test_a_changed_file_with_no_newer_edition_is_not_named(tmp_path):
    run("init", tmp_path)
    (tmp_path / "exercises/exp_backward.py").write_text(EXP)
    assert "newer edition" not in run("init", tmp_path).out


def test_a_handout_keeps_to_its_own_files(root):
    (root / ".tinygrad-lab/workspace.json").write_text(json.dumps({"format": 1, "only": ["cumsum_backward"]}))
    run("init", root)
    assert [path.read_bytes() for path in root.glob("notebooks/*.ipynb")] == [NEWEST]


@pytest.mark.parametrize(("notes", "said"), [("{", "is damaged"), ('{"format": 2}', "Upgrade")])
def test_notes_that_cannot_be_read_change_nothing(root, notes, said):
    (root / ".tinygrad-lab/editions.json").write_text(notes)
    before = contents(root)
    assert said in run("init", root).err and contents(root) == before
