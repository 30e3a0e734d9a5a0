"""Build the autograder, unpack it as Gradescope does, and run it."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.grading.helpers import EXP, OVERWRITES, TWO, cube_exercise, notebook, run, write
from tinygrad_lab.grading.classroom import gradescope, sandbox


@pytest.fixture
def root(tmp_path):
    mine = write(tmp_path / "mine", cube_exercise())
    assert run("gradescope", *TWO, "--only", "13", "--exercises", mine).code == 0
    root = tmp_path / "autograder"
    with zipfile.ZipFile("autograder.zip") as archive:
        for info in archive.infolist():
            os.chmod(archive.extract(info, root / "source"), info.external_attr >> 16)
    shutil.copy(root / "source" / "run_autograder", root)
    work = notebook(OVERWRITES, EXP, "cube_backward = lambda g, x: 3 * g * x * x")
    users = json.dumps({"users": [{"email": "ann@example.edu", "sid": "17"}]})
    return write(root, {"submission/work.ipynb": work, "submission_metadata.json": users})


def results(root):
    return json.loads((root / "results" / "results.json").read_text())


def test_run_autograder_writes_results(root):
    subprocess.run(["bash", "-n", root / "source" / "setup.sh"], check=True)
    subprocess.run([root / "run_autograder"], env={**os.environ, "PYTHON": sys.executable}, check=True)
    tests = results(root)["tests"]
    assert results(root)["score"] == 3.5
    assert [(t["name"], t["score"], t["max_score"], t["status"]) for t in tests] == [
        ("exp_backward", 1, 1, "passed"),
        ("gather_backward", 0, 1, "failed"),
        ("cube_backward", 2.5, 2.5, "passed"),
    ]
    assert "repeated_indices_overwrite" in tests[1]["output"]


def test_past_the_deadline_there_are_still_results(root):
    gradescope.run(root, deadline=0)
    assert results(root)["score"] == 0 and "ran out" in results(root)["tests"][0]["output"]


def test_without_bubblewrap_answers_never_run_as_root(root, monkeypatch):
    monkeypatch.setattr(sandbox, "obstacle", lambda: "bubblewrap is not installed")
    monkeypatch.setattr(gradescope, "_anyone_can_import", lambda: True)  # as under /opt
    monkeypatch.setattr(gradescope, "data_dir", lambda _: root / "source/tinygrad_lab/_data/exercises")
    write(
        root,
        {"submission/work.ipynb": notebook("import os\ndef exp_backward(g, x): raise OSError(os.getuid())")},
    )
    gradescope.run(root)
    assert f"OSError: {os.getuid() or gradescope.NOBODY} " in results(root)["tests"][0]["output"]


def test_a_rebuild_keeps_the_secret_and_never_replaces_another_file(tmp_path):
    run("gradescope", *TWO)
    first = (tmp_path / "autograder.zip").read_bytes()
    run("gradescope", *TWO)
    with (
        zipfile.ZipFile("autograder.zip") as new,
        zipfile.ZipFile(write(tmp_path, {"a": first}) / "a") as old,
    ):
        assert new.read("assignment.json") == old.read("assignment.json")
    assert run("gradescope", "--out", write(tmp_path, {"notes": "mine"}) / "notes").code == 2
    assert (tmp_path / "notes").read_text() == "mine"
