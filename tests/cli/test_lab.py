"""`tinygrad-lab [DIR]` and `init`."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.grading.helpers import run, write
from tinygrad_lab import grading
from tinygrad_lab._paths import data_dir
from tinygrad_lab.cli import _lab


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_init_copies_notebooks_and_stubs_but_no_solutions():
    assert run("init").code == 0
    copied = {path.name: path.read_text("utf-8") for path in Path("my-course/exercises").iterdir()}
    assert copied == {f"{exercise.name}.py": exercise.stub for exercise in grading.exercises()}
    for notebook in data_dir("notebooks").glob("*.ipynb"):
        assert Path("my-course/notebooks", notebook.name).read_bytes() == notebook.read_bytes()


def test_init_restores_what_is_missing_and_changes_nothing_else():
    root = write(Path("a b"), {"exercises/Value.py": "mine", "pytest.ini": "mine"})
    (root / "test_exercises.py").symlink_to("gone")
    run("init", root)
    (root / "exercises/Dual.py").unlink()
    assert "1 files added" in run("init", root).out
    assert (root / "exercises/Value.py").read_text() == (root / "pytest.ini").read_text() == "mine"
    assert not (root / "gone").exists()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x": ""}, "is a file"),
        ({"x/.tinygrad-lab/workspace.json": '{"format": 2}'}, "has format 2"),
        ({"x/tinygrad_lab/_paths.py": ""}, "own source"),
    ],
)
def test_init_refuses(files, message):
    write(Path(), files)
    done = run("init", "x")
    assert done.code == 2 and message in done.err and not Path("x/exercises").exists()


def test_a_mistyped_command_makes_no_folder():
    assert "Did you mean 'check'" in run("chek").err and os.listdir() == []


@pytest.mark.parametrize(
    ("words", "folder", "options"),
    [
        ("", "my-course", ""),
        ("--port 9999", "my-course", "--port 9999"),
        ("here --port 9999", "here", "--port 9999"),
        ("--no-browser here --ip=127.0.0.1", "here", "--no-browser --ip=127.0.0.1"),
    ],
)
def test_options_pass_through(words, folder, options):
    assert _lab.split_arguments(words.split()) == (Path(folder), options.split())


def test_root_is_allowed_and_the_users_options_win(monkeypatch):
    for user, options in ((0, ["--allow-root"]), (1000, [])):
        monkeypatch.setattr(os, "geteuid", lambda user=user: user)
        assert _lab.jupyter_command(Path("x"), ["--notebook-dir=y"])[3:] == [*options, "--notebook-dir=y"]


def test_the_clone_does_not_make_modules_of_jupyterlabs_scripts():
    """Node looks upward for a package.json, so the root's one governs .venv, where JupyterLab runs yarn."""
    assert "type" not in json.loads((Path(__file__).parents[2] / "package.json").read_text("utf-8"))


@pytest.mark.slow
def test_jupyterlab_opens_on_the_tour_behind_its_token(tmp_path):
    write(Path("course"), {"notebooks/00_primer.ipynb": "{}", "notebooks/00_tour.ipynb": "{}"})
    environment = {**os.environ, "JUPYTER_RUNTIME_DIR": str(tmp_path), "JUPYTER_CONFIG_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tinygrad_lab.cli", "course", "--no-browser", "--port", "0"]
    with open("log", "w") as log, subprocess.Popen(command, env=environment, stderr=log) as server:
        try:
            deadline = time.monotonic() + 120
            while "is running at" not in Path("log").read_text():
                assert server.poll() is None and time.monotonic() < deadline, Path("log").read_text()
                time.sleep(0.1)
            info = json.loads(Path(f"jpserver-{server.pid}.json").read_text())
            assert info["hostname"] == "localhost" and Path(info["root_dir"]) == tmp_path / "course"
            fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
            address = f"http://127.0.0.1:{info['port']}"
            with pytest.raises(urllib.error.HTTPError, match="403"):
                fetch(f"{address}/api/contents")
            signed = urllib.request.Request(address, headers={"Authorization": f"token {info['token']}"})
            assert "notebooks/00_tour.ipynb" in fetch(signed).url
        finally:
            server.terminate()


def test_with_no_jupyterlab_the_course_is_still_copied(monkeypatch):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    done = run("lab")
    assert done.code == 2 and "pip install jupyterlab" in done.err and Path("my-course/notebooks").is_dir()


@pytest.mark.slow
def test_on_windows_ctrl_c_is_left_to_jupyterlab(monkeypatch):
    slow_to_end = "import os, time; os.kill(os.getppid(), 2); time.sleep(0.3); raise SystemExit(7)"
    monkeypatch.setattr(_lab, "sys", SimpleNamespace(platform="win32", executable=sys.executable))
    monkeypatch.setattr(_lab, "jupyter_command", lambda *_: [sys.executable, "-c", slow_to_end])
    monkeypatch.setenv("PATH", os.environ["PATH"])
    handler = signal.getsignal(signal.SIGINT)
    try:
        assert run("lab").code == 7
    finally:
        signal.signal(signal.SIGINT, handler)
