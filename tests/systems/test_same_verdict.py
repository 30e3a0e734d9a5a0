"""With no fork, or no process at all, answers get the verdicts that they get on Linux."""

import builtins
import dataclasses
import importlib
import math
import os
import random
import re
import sys

import numpy as np
import pytest

from tests.grading.helpers import EXP, GATHER, OVERWRITES, run, totals, write
from tinygrad_lab import grading
from tinygrad_lab.grading.check._child import timing
from tinygrad_lab.grading.check.catalog import load
from tinygrad_lab.grading.check.runner import _START, OwnRunner, Runner
from tinygrad_lab.grading.check.submission import Submission

pytestmark = pytest.mark.slow
RULE = "import numpy as np\ndef exp_backward(grad, x):\n    {}\n    return grad * np.exp(x)\n"
DEEP = "def deep(n):\n    return n and deep(n - 1)\n"
ANSWERS = {  # each with words of its feedback
    "right": (EXP, "pass"),
    "wrong": (EXP.replace("grad * ", ""), "Mistake: "),
    "endless": (RULE.format("while True: pass"), "time limit"),
    "endless default": (EXP.replace("x):", "x, k=any(0 for _ in iter(int, 1))):"), "time limit"),
    "endless above": ("k = 1\nwhile k: k += 1\n" + RULE.format("k"), "pass"),
    "loud": (RULE.format("while True: print('x' * 9999)"), "output limit"),
    "asks": (RULE.format("input()"), "input()"),
    "exits": (RULE.format("raise SystemExit"), "SystemExit"),
    "engine": (RULE.format("__import__('tinygrad_lab')"), "forbids"),
    "engine's variable": ("from tinygrad_lab.nn import Tanh\nk = Tanh()\n" + RULE.format("k"), "`k`"),
    "replaces NumPy": (RULE.format("np.sin = np.cos"), "replaces numpy.sin"),
    "meddles": (RULE.format("import math, builtins; math.tau = builtins.extra = 3"), "pass"),
    "writes a file": (RULE.format("open('mine.txt', 'w').close()"), "pass"),
    "reads a file": (RULE.format("open('mine.txt').close()"), "FileNotFoundError"),
    "deeper": ("import sys\nsys.setrecursionlimit(5000)\n" + DEEP + RULE.format("deep(1500)"), "pass"),
    "deep": (DEEP + RULE.format("deep(900)"), "pass"),
    "too deep": (DEEP + RULE.format("deep(1500)"), "RecursionError"),
    "too deep, then endless": (
        DEEP + "seen = []\n" + RULE.format("while seen: pass\n    seen.append(1)\n    deep(1500)"),
        "time limit",
    ),
    "tests itself": (RULE.format("np.testing.assert_allclose(x, x)"), "pass"),
    "own module": ("import mine\n" + RULE.format("assert mine.k == 2"), "pass"),
}


def verdicts(runner):
    """In one runner, so that what an answer leaves behind would show in the next."""
    found = {}
    for name, (text, _) in ANSWERS.items():
        files = {"a.py": [("a.py", text)], "mine.py": [("mine.py", "k = 2")]}
        result = Submission(files, load(), runner).result("exp_backward")
        message = re.sub(r"`n` is \d+", "", result.message)  # the checker's own frames count as depth
        found[name] = result.passed, result.diagnosis, message
    return found


@pytest.fixture(scope="module")
def on_linux():
    return {}


@pytest.mark.parametrize("system", ["windows", "macos", "pyodide"])
def test_each_verdict_is_the_same_and_nothing_is_left_behind(
    system, on_linux, request, monkeypatch, tmp_path
):
    exercise = load()["exp_backward"]
    seconds = 1.2  # longer than a supporting statement has
    monkeypatch.setitem(vars(exercise), "_spec", dataclasses.replace(exercise._spec, seconds=seconds))
    monkeypatch.setattr(timing, "PATIENCE", 99)  # so that only computing counts, however busy the machine
    patient = _START.replace("worker.main()", "worker.timing.PATIENCE = 99; worker.main()")
    monkeypatch.setattr(sys.modules[Runner.__module__], "_START", patient)
    write(tmp_path, {"mine.txt": "precious"})
    if not on_linux:
        with Runner() as runner:
            on_linux |= verdicts(runner)
    assert [name for name, (_, words) in ANSWERS.items() if words not in on_linux[name][2]] == []

    def state():
        spaces = [dict(vars(module)) for module in (builtins, math, np)]
        settings = sys.getrecursionlimit(), list(sys.meta_path), os.getcwd(), random.getstate(), sys.stdout
        return (
            [{k: id(v) for k, v in s.items()} for s in spaces],
            settings,
            type(np),
            sys.modules["tinygrad_lab"],
        )

    importlib.import_module("numpy.testing")  # a part of NumPy that an answer loads is meant to stay
    request.getfixturevalue(system)
    before = state()
    with OwnRunner() as runner:
        assert verdicts(runner) == on_linux
    assert state() == before and "mine" not in sys.modules
    assert (tmp_path / "mine.txt").read_text() == "precious"


def test_every_solution_passes_with_no_process(pyodide, tmp_path):
    run("init", "course")
    write(tmp_path / "course", {f"exercises/{e.name}.py": e.solution for e in grading.exercises()})
    assert [r.message for r in grading.progress(workspace="course").values() if not r] == []


def test_a_class_is_graded_with_no_fork(windows, tmp_path):
    write(tmp_path / "in", {"ann.py": GATHER + EXP, "bob.py": OVERWRITES + EXP})
    assert run("grade", "in", "--out", "out", "--jobs", 1, "--no-sandbox").code == 0
    assert totals(tmp_path / "out") == {"ann": 2, "bob": 1}


def test_a_class_is_never_graded_in_the_graders_own_process(no_process, tmp_path):
    write(tmp_path / "in", {"ann.py": GATHER})
    done = run("grade", "in", "--out", "out", "--jobs", 1, "--no-sandbox")
    assert done.code == 2 and "processes" in done.err
