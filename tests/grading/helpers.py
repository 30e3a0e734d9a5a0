"""Submissions, workspaces and the command line, for the tests."""

import contextlib
import csv
import io
import json
import tempfile
import textwrap
import zipfile
from pathlib import Path
from types import SimpleNamespace

from tinygrad_lab import grading
from tinygrad_lab.cli import main

GATHER = """\
import numpy as np
def gather_backward(grad, index, size):
    return np.bincount(index, grad, size)
"""
OVERWRITES = """\
import numpy as np
def gather_backward(grad, index, size):
    out = np.zeros(size)
    out[index] += grad
    return out
"""
EXP = "import numpy as np\ndef exp_backward(grad, x):\n    return grad * np.exp(x)\n"
TWO = ("--only", "gather_backward", "--only", "exp_backward")


def run(*arguments):
    """The command line, in this process: its exit code, and what it printed."""
    out, err, code = io.StringIO(), io.StringIO(), 0
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as exit:
            code = exit.code
    return SimpleNamespace(code=code, out=out.getvalue(), err=err.getvalue())


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def notebook(*cells):
    listed = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": "markdown", "source": "def x("}, *listed]})


def totals(out):
    with open(out / "grades.csv", newline="", encoding="utf-8") as file:
        return {row["student"]: float(row["total"]) for row in csv.DictReader(file)}


def table(out):
    """grades.csv: each student's marks, and their total last."""
    with open(out / "grades.csv", newline="", encoding="utf-8") as file:
        return {student: [float(mark) for mark in marks] for student, *marks in list(csv.reader(file))[1:]}


def grade_into(out, files, *options, only=TWO):
    """Grade one download, in a folder of its own. With no files, the options apply to the marks in `out`."""
    source = [write(Path(tempfile.mkdtemp(prefix="download", dir=".")), files)] if files else []
    done = run("grade", *source, "--out", out, "--jobs", 1, "--secret", "s", *only, *options)
    assert done.code == 0, done.err
    return done.out


def saved(name, content):
    return write(Path(), {name: content}) / name


def defined(name, source):
    """The function or class `name` of a source text, as if it had been typed in a notebook."""
    space = {"__name__": "typed"}
    exec("import math\nimport numpy as np\n" + textwrap.dedent(source), space)
    return space[name]


def solution(name):
    return grading.exercise(name).solution


def cube_exercise(spec_options=""):
    """An instructor's own exercise, as files."""
    return {
        "cube_backward/stub.py": (
            'def cube_backward(grad, x):\n    """out = x ** 3.\n\n    >>> cube_backward(1.0, 2.0)\n    12.0\n'
            '    """\n    raise NotImplementedError\n'
        ),
        "cube_backward/solution.py": "def cube_backward(grad, x):\n    return grad * 3 * x**2\n",
        "cube_backward/exercise.py": f"""\
from tinygrad_lab.grading.authoring import SHAPES, Spec, edit, ignores_grad, numbers
SPEC = Spec(
    title="Cubes", chapter=13, points=2.5, hints=["The power rule."], {spec_options}
    cases=lambda rng: ({{"x": numbers(rng, shape)}} for shape in SHAPES),
    forward=lambda x: x**3,
    alternatives=[lambda grad, x: 3 * x * x * grad],
    mistakes=[ignores_grad(), edit("missing_factor", "3 * ", "")],
)
""",
    }
