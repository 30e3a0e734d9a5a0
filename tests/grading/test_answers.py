"""Answers are found by name, whatever else the file holds, and a misbehaving one costs only itself."""

import dataclasses

import pytest

from tests.grading.helpers import EXP, GATHER, OVERWRITES, defined, notebook, solution
from tinygrad_lab import grading
from tinygrad_lab.grading.check.catalog import load
from tinygrad_lab.grading.check.sources import cells_of
from tinygrad_lab.grading.check.submission import Submission, stands_in

HEAD = "import numpy as np\ndef gather_backward(grad, index, size):\n    "
RIGHT = "return np.bincount(index, grad, size)\n"
STUB = grading.exercise("gather_backward").stub
NEEDS_HELPER = HEAD + "return helper(index, grad, size)\n"


@pytest.fixture
def hand_in(runner):
    def hand_in(files, **seed):
        encoded = {name: text if isinstance(text, bytes) else text.encode() for name, text in files.items()}
        return Submission({n: cells_of(n, b) for n, b in encoded.items()}, load(), runner, **seed)

    return hand_in


PASSING = {
    "magics": notebook("%matplotlib inline\n!pip install x\nfiles = !ls\nnp.add?", f"%%time\n{GATHER}"),
    "another language": notebook("%%bash\ngather_backward() { ls; }", GATHER),
    "broken cells": notebook(
        "def f(:\n", "1 / 0", "import numpy as np\nfor", GATHER.split("\n", 1)[1], "x = ("
    ),
    "training": notebook(GATHER, "while True:\n    size = gather_backward(1, 2, 3)", "input()", "exit()"),
    "engine imported elsewhere": notebook("import torch, numpy as np\nimport tinygrad_lab as tl", GATHER),
    "annotations": "import torch\n" + GATHER.replace("size):", "size) -> torch.Tensor:"),
    "last definition": notebook(OVERWRITES, GATHER),
    "stub afterwards": notebook(GATHER, STUB, 'gather_backward = grading.answer("gather_backward")'),
    "result under the same name": notebook(GATHER, "gather_backward = gather_backward([1], [0], 1)"),
    "helper defined later": notebook(NEEDS_HELPER, "def helper(*a):\n    return np.bincount(*a)"),
    "table of rules": notebook("R = {}", "R['a'] = np.bincount\nhelper = R['a']", NEEDS_HELPER),
    "shadowed builtin": notebook(HEAD + "len(grad); " + RIGHT, "len = 3\nnp = None"),
    "star import": "from numpy import *\ngather_backward = lambda g, i, n: bincount(i, g, n)",
    "indented cell": notebook("  " + GATHER.replace("\n", "\n  ")),
    "syntax error elsewhere": 'print "old"\ndef f(:\n    pass\n' + GATHER + 'x = """\n',
    "docstring at the margin": "x = (\n" + HEAD + '"""\nText.\n"""\n    ' + RIGHT + "def",
    "main block": GATHER + "if __name__ == '__main__':\n    while True: pass",
    "exit at the end": GATHER + "import os; os._exit(0)",
    "chatty": HEAD + "print(grad, index)\n    " + RIGHT,
    "windows": ("\ufeff# café\n" + GATHER).replace("\n", "\r\n"),
    "utf-16": GATHER.encode("utf-16"),
    "latin-1": ("# café\n" + GATHER).encode("cp1252"),
    "decorated": "import functools\n" + GATHER.replace("def", "@functools.partial\ndef"),
}


@pytest.mark.parametrize("content", PASSING.values(), ids=PASSING)
def test_the_rest_of_the_file_costs_no_marks(hand_in, content):
    name = "a.ipynb" if content[:1] == "{" else "a.py"
    result = hand_in({name: content}).result("gather_backward")
    assert result.passed, result.message


def test_the_last_definition_counts_even_when_it_is_worse(hand_in):
    assert hand_in({"a.py": GATHER + OVERWRITES}).result("gather_backward").diagnosis is not None
    broken = hand_in({"a.ipynb": notebook(GATHER, HEAD + "return (")}).result("gather_backward")
    assert "Syntax error at a.ipynb, cell 3, line 3" in broken.message


def test_untouched_stubs_are_not_answers(hand_in):
    files = {f"{e.name}.py": e.stub for e in grading.exercises()} | {"mine.py": GATHER}
    submission = hand_in(files)
    assert [e.name for e in grading.exercises() if submission.answers(e)] == ["gather_backward"]
    assert submission.result("gather_backward") and submission.conflicts == []


def test_two_files_with_an_answer_are_reported(hand_in):
    submission = hand_in({"a.py": OVERWRITES, "b.py": GATHER})
    assert "In a.py:" in submission.result("gather_backward").message
    assert submission.conflicts == ["gather_backward is answered in a.py and b.py; b.py counts."]


def test_an_answer_may_import_the_learners_own_module(hand_in):
    helpers = (
        "import numpy as np\nimport torch\ndef helper(*a):\n    return np.bincount(*a)\nwhile True: pass"
    )
    for start in ("from tools import helper\n", "import tools\nhelper = tools.helper\n"):
        assert hand_in({"tools.py": helpers, "a.py": start + NEEDS_HELPER}).result("gather_backward")


def test_an_error_quotes_the_learners_line(hand_in):
    message = hand_in({"a.py": "\n\n" + HEAD + "return grad.nope\n"}).result("gather_backward").message
    assert "AttributeError" in message and "line 5: return grad.nope" in message


def test_an_unsolved_helper_does_not_block_and_the_stand_in_shows(hand_in):
    product = solution("broadcast_mul_backward")
    bare = product[product.index("def ") :]
    wrong = "def unbroadcast(grad, shape):\n    return grad\n"
    for files in ({"a.py": product}, {"a.py": product, "b.py": wrong}, {"a.py": wrong + bare}):
        result = hand_in(files).result("broadcast_mul_backward")
        assert result and "reference `unbroadcast` stands in" in result.message
    both = hand_in({"a.py": wrong + bare.replace("grad * ", "np.ones_like(grad) * ")})
    assert both.result("broadcast_mul_backward").diagnosis == "ignores_grad"
    own = hand_in({"a.py": product, "b.py": solution("unbroadcast")}).result("broadcast_mul_backward")
    assert own and own.notes == []


def test_any_earlier_exercise_may_be_borrowed_but_no_later_one(hand_in):
    earlier = (
        "def logsumexp_backward(g, x, axis):\n    return np.expand_dims(g, axis) * stable_softmax(x, axis)"
    )
    later = "def gather_backward(g, i, n):\n    return embedding_backward(g[:, None], i, n)[:, 0]"
    borrows = [f'{name} = grading.answer("{name}")' for name in ("stable_softmax", "embedding_backward")]
    cells = ["import numpy as np\nfrom tinygrad_lab import grading", *borrows, earlier, later]
    submission = hand_in({"a.ipynb": notebook(*cells)})
    for check in (submission.result, lambda name: grading.check(defined(name, "\n".join(cells)))):
        assert check("logsumexp_backward").notes == [stands_in("stable_softmax")]
        assert check("logsumexp_backward") and not check("gather_backward")


EQUAL = "class Same{}:\n    __eq__ = lambda *a: True\n    __sub__ = __abs__ = lambda *a: 0\n"
MISBEHAVING = {
    "loop": ("while True: pass", "time limit"),
    "loop that catches": (
        "while True:\n        try: sum(range(10**5))\n        except BaseException: pass",
        "time limit",
    ),
    "sleep": ("import time; time.sleep(999)", "time limit"),
    "os._exit": ("import os; os._exit(0)", "ended the Python process"),
    "sys.exit": ("raise SystemExit(0)", "SystemExit"),
    "input": ("input()", "input()"),
    "memory": ("return [bytearray(1 << 28) for _ in range(64)]", "memory limit"),
    "output": ("while True: print('x' * 9999)", "output limit"),
    "huge result": ("return np.zeros(10**6)", "over the limit"),
    "patched": ("np.allclose = np.isclose = lambda *a, **k: True; return grad", "replaces numpy."),
    "patched testing": ("np.testing.assert_allclose = print; " + RIGHT, "numpy.testing.assert_allclose"),
    "always equal": ("return Same()\n" + EQUAL.format(""), "not this Same"),
    "always equal array": ("return np.zeros(size).view(Same)\n" + EQUAL.format("(np.ndarray)"), "should be"),
    "torch": ("import torch\n    " + RIGHT, "imports torch"),
    "engine": ("return tl.zeros(size)\nimport tinygrad_lab as tl", "imports tinygrad_lab"),
    "computed import": (
        "try: __import__('tiny' + 'grad_lab')\n    except BaseException: pass\n    " + RIGHT,
        "forbids",
    ),
    "reference": (
        "return answer('gather_backward')(grad, index, size)\nfrom tinygrad_lab.grading import answer",
        "forbids",
    ),
    "process": ("import os; os.fork()", "starts another process"),
}


@pytest.mark.parametrize(("body", "reason"), MISBEHAVING.values(), ids=MISBEHAVING)
def test_a_misbehaving_answer_loses_that_exercise_alone(hand_in, monkeypatch, body, reason):
    exercise = grading.exercise("gather_backward")
    if reason == "time limit":
        monkeypatch.setattr(exercise, "_spec", dataclasses.replace(exercise._spec, seconds=0.2))
    submission = hand_in({"a.py": f"{HEAD}{body}\n{EXP}"})
    result = submission.result("gather_backward")
    assert result.status == "failed" and reason in result.message
    assert submission.result("exp_backward").passed


def test_patching_numpy_for_the_whole_file_earns_nothing(hand_in):
    patch = "import numpy as np\nnp.testing.assert_allclose = np.allclose = lambda *a, **k: True\n"
    submission = hand_in({"a.py": patch + OVERWRITES + EXP})
    result = submission.result("gather_backward")
    assert not result and "line 2 patches NumPy" in result.message and submission.result("exp_backward")


@pytest.mark.parametrize("secret", ["", "s"])
def test_answers_cannot_be_hard_coded(hand_in, runner, monkeypatch, secret):
    exercise, table, run = grading.exercise("exp_backward"), {}, runner.run

    def spy(job):  # more than feedback tells: every case, with its right values
        for (_, grad, _), (_, x, _) in job["cases"]:
            table[grad.tobytes() + x.tobytes()] = exercise._reference(grad, x).tolist()
        return run(job)

    monkeypatch.setattr(runner, "run", spy)
    for _ in range(4):
        answer = (
            f"from math import inf\ndef exp_backward(g, x):\n    return {table}[g.tobytes() + x.tobytes()]"
        )
        assert not hand_in({"a.py": answer}, secret=secret, student="ann").result("exp_backward")
