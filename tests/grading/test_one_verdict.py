"""The notebook, `check`, pytest and `grade` agree, and progress tells what is saved."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from tests.course import lessons
from tests.grading.helpers import EXP, GATHER, OVERWRITES, notebook, run, totals, write
from tinygrad_lab import grading
from tinygrad_lab.grading.check.catalog import load
from tinygrad_lab.grading.check.sources import cells_of
from tinygrad_lab.grading.check.submission import Submission

START = "import sys\nimport numpy as np\nimport tinygrad_lab as tl\nfrom tinygrad_lab import grading"
RULE = "def exp_backward(grad, x):\n    return {}\n"
CHECK = "grading.check(exp_backward)"
RECURSIVE = """
def topological_sort(root):
    order = {}
    def visit(node):
        if node not in order:
            for parent in node.parents:
                visit(parent)
            order[node] = None
    visit(root)
    return list(order)
"""
USES_SLOPE = RULE.format("grad * slope(x)")
SLOPE = "def slope(x):\n    return np.exp(x)\n"
RIGHT = {
    "helper's name reused for a result": [SLOPE + USES_SLOPE + CHECK, "slope = tl.tensor(2.0) * 3"],
    "helper's name reused for a borrowing": [SLOPE, USES_SLOPE, 'slope = grading.answer("Dual")'],
    "helper's name reused for a helper": [SLOPE + USES_SLOPE, "def slope(x):\n    return tl.tanh(x)"],
    "helper's name used before": ["slope = tl.ones(2)", SLOPE, USES_SLOPE + CHECK],
    "helper mended below": ["slope = np.sin", USES_SLOPE + CHECK, SLOPE],
    "built on an earlier try": [
        RULE.format("np.exp(x)"),
        "first = exp_backward",
        RULE.format("grad * first(1, x)"),
    ],
    "earlier try as a default": [
        RULE.format("np.exp(x)"),
        "def exp_backward(grad, x, first=exp_backward):\n    return grad * first(1, x)",
    ],
    "constant reused": [
        "k = 1\n" + RULE.format("k * grad * np.exp(x)"),
        CHECK,
        "k = 5",
        "for k in [2]: pass",
    ],
    "constant worked out": [
        "k = 3\nk -= 1\nhalf = 1 / k\nk = 9",
        RULE.format("2 * half * grad * np.exp(x)"),
        "half = 0",
    ],
    "constant summed": ["k = 0\nfor _ in range(4):\n    k += 0.25", RULE.format("k * grad * np.exp(x)")],
    "table filled by a function": [
        "T = {}\ndef register(f):\n    T['f'] = f\nregister(np.exp)",
        RULE.format("grad * T['f'](x)"),
        "T = None",
    ],
    "table sorted": ["T = [2, 1]\nT.sort()", RULE.format("T[0] * grad * np.exp(x)") + CHECK, "T.clear()"],
    "array filled": [
        "T = np.zeros((1, 1))\nnp.fill_diagonal(T, 1)",
        RULE.format("T[0, 0] * grad * np.exp(x)"),
    ],
    "global set by a function": [
        "def setup():\n    global k\n    k = 1\nsetup()",
        RULE.format("k * grad * np.exp(x)"),
    ],
    "earlier exercise under another name": [
        'product = grading.answer("mul_backward")',
        RULE.format("product(grad, x, np.exp(x))[0]"),
    ],
    "earlier exercise borrowed inside": [
        RULE.format('grading.answer("mul_backward")(grad, x, np.exp(x))[0]')
    ],
    "timed": ["%time k = 1", "%%time\n%env A=1\n" + RULE.format("k * grad * np.exp(x)")],
    "magic inside": ["def exp_backward(grad, x):\n    %env A=1\n    return grad * np.exp(x)"],
    "display inside": ["def exp_backward(grad, x):\n    display(x.shape)\n    return grad * np.exp(x)"],
    "pasted with prompts": [">>> def exp_backward(grad, x):\n...     return grad * np.exp(x)"],
}


def handed_in(runner, name, *cells):
    files = {"a.ipynb": cells_of("a.ipynb", notebook(START, *cells).encode())}
    return Submission(files, load(), runner, "secret").result(name)


@pytest.mark.parametrize("cells", RIGHT.values(), ids=RIGHT)
def test_a_right_answer_passes_whatever_the_rest_of_the_notebook_does(runner, cells):
    result = handed_in(runner, "exp_backward", *cells)
    assert result, result.message


def test_a_helper_that_was_spoiled_before_the_last_check_fails(runner):
    assert not handed_in(
        runner, "exp_backward", SLOPE + USES_SLOPE + CHECK, SLOPE.replace("exp", "sin"), CHECK
    )


def test_only_earlier_exercises_can_be_borrowed_under_another_name(runner):
    result = handed_in(
        runner, "exp_backward", 'f = grading.answer("exp_backward")', RULE.format("f(grad, x)")
    )
    assert not result and "only earlier exercises" in result.message


@pytest.mark.parametrize(
    "limit",
    [
        "sys.setrecursionlimit(20_000)",
        "from sys import *\nsetrecursionlimit(9999)",
        "from sys import setrecursionlimit as deepen\ndeepen(9999)",
    ],
)
def test_a_raised_recursion_limit_counts_for_its_own_file(runner, limit):
    assert handed_in(runner, "topological_sort", limit, RECURSIVE)
    assert handed_in(runner, "topological_sort", RECURSIVE, limit)
    assert handed_in(runner, "topological_sort", RECURSIVE).diagnosis == "recursive_sort"


@pytest.mark.parametrize("value", ["tl.tensor([1.0, 2.0])", "np.ones(3)", "2.0"])
def test_a_variable_in_place_of_an_argument_is_named(runner, value):
    cells = [f"g = {value}", RULE.format("g * np.exp(x)")]
    space = {"__name__": "typed"}
    exec("\n".join([START, *cells]), space)
    for result in (handed_in(runner, "exp_backward", *cells), grading.check(space["exp_backward"])):
        assert result.diagnosis == "variable_for_argument" and "imports" not in result.message
        assert result.message.count("reads `g`") == 1 and "With `grad` in its place" in result.pattern


def test_a_variable_that_is_not_the_mistake_is_only_mentioned(runner):
    result = handed_in(runner, "exp_backward", "k = 1", RULE.format("k * grad * x"))
    assert result.diagnosis == "input_for_output" and "set in a.ipynb, cell 3, line 1" in result.message


def test_a_notebook_of_format_3_is_read(runner):
    sheet = nbformat.v3.new_worksheet(cells=[nbformat.v3.new_code_cell(EXP)])
    old = nbformat.v3.writes_json(nbformat.v3.new_notebook(worksheets=[sheet]))
    assert Submission({"a.ipynb": cells_of("a.ipynb", old.encode())}, load(), runner).result("exp_backward")


@pytest.fixture
def course(tmp_path, monkeypatch):
    run("init", "course")
    monkeypatch.chdir("course")
    return tmp_path / "course"


def checked(*names):
    return {row["exercise"]: row for row in json.loads(run("check", "--json", *names).out)}


def in_a_kernel(course, *cells):
    pytest.importorskip("nbclient", reason="needs nbclient: install the `test` extra")
    return lessons.shown(lessons.run(nbformat.v4.new_notebook(), course, START, *cells))


@pytest.mark.slow
def test_all_four_agree_on_a_lesson_with_right_and_wrong_answers(course):
    book = lessons.read(1)
    answers = {
        "central_difference": "def slope(a, b, run):\n    return (b - a) / run\n"
        "def central_difference(f, x, h):\n    return slope(f(x - h), f(x + h), 2 * h)",
        "numerical_gradient": "def numerical_gradient(f, x, h):\n    return np.zeros(a.shape)",
    }
    for name, text in answers.items():
        for cell in book.cells:
            cell.source = cell.source.replace(lessons.definition(grading.exercise(name).stub), text)
    more = [
        "import sys\nsys.setrecursionlimit(20_000)" + RECURSIVE + "grading.check(topological_sort)",
        "from mine import double\n" + RULE.format("double(grad) * np.exp(x) / 2") + CHECK,
        "def tanh_backward(grad, out):\n    input()\ngrading.check(tanh_backward)",
        "def div_backward(grad, a, b):\n    bytearray(1 << 30)\n    return grad / b, -grad * a / b**2\n"
        "grading.check(div_backward)",
    ]
    book.cells += map(nbformat.v4.new_code_cell, more)
    write(course, {"notebooks/mine.py": "def double(x):\n    return 2 * x"})
    lessons.run(book, course)
    nbformat.write(book, course / "notebooks" / "01_slopes.ipynb")

    due = {"central_difference": True, "numerical_gradient": False, "topological_sort": True}
    due |= {"exp_backward": True, "tanh_backward": False, "div_backward": False}
    shown, rows = lessons.shown(book), checked(*due)
    tested = subprocess.run([sys.executable, "-m", "pytest", "-rA"], capture_output=True, text=True).stdout
    for name, passes in due.items():
        assert f"{'✓' if passes else '✗'} {name}:" in shown and rows[name]["passed"] == passes
        assert f"{'PASSED' if passes else 'FAILED'} test_exercises.py::test_exercise[{name}]" in tested
        assert "not saved" not in rows[name]["message"]
    assert "reads `a`" in shown and "reads `a`" in rows["numerical_gradient"]["message"]
    run("grade", course, "--out", "../out", *(word for name in due for word in ("--only", name)))
    assert totals(course.parent / "out") == {"course": 3}


@pytest.mark.slow
def test_a_fix_that_is_not_saved_does_not_count_and_says_so(course):
    write(course, {"notebooks/a.ipynb": notebook(OVERWRITES)})
    shown = in_a_kernel(course, GATHER + "grading.check(gather_backward)", EXP + CHECK, "grading.progress()")
    assert "✗ gather_backward (not saved)" in shown and "✓ exp_backward (not saved)" in shown
    row = checked("gather_backward")["gather_backward"]
    assert not row["passed"] and "not saved" in row["message"] and "not saved" in run("check").out
    write(course, {"notebooks/a.ipynb": notebook(GATHER, EXP)})
    assert run("check", "gather_backward", "exp_backward").code == 0 and "not saved" not in run("check").out


@pytest.mark.slow
@pytest.mark.parametrize(
    "cell",
    [
        "exp_backward = lambda grad, x: grad * np.exp(x)",
        "from functools import partial\nexp_backward = partial(lambda grad, x, k: k * grad * np.exp(x), k=1)",
        "def logged(f):\n    return lambda *a: f(*a)\n@logged\n" + RULE.format("grad * np.exp(x)"),
        "%%time\n" + RULE.format("grad * np.exp(x)"),
    ],
    ids=["lambda", "partial", "decorated", "timed"],
)
def test_an_answer_that_is_no_plain_def_is_checked_and_recorded(course, cell):
    shown = in_a_kernel(course, cell, CHECK, "grading.progress(2)")
    assert "✓ exp_backward: All" in shown and "✓ exp_backward (not saved)" in shown


def test_a_chapter_that_does_not_exist_is_called_a_chapter(course):
    assert "no chapter 77. The chapters are 1, 2," in run("check", 77).err


@pytest.mark.slow
def test_an_experiment_hides_no_pass(course):
    write(course, {"notebooks/a.ipynb": notebook(GATHER)})
    in_a_kernel(course, EXP + CHECK)
    experiments = [OVERWRITES + "grading.check(gather_backward)", RULE.format("x") + CHECK]
    assert in_a_kernel(course, *experiments).count("✗") == 2
    write(course, {f"notebooks/{i}.ipynb": notebook(OVERWRITES) for i in range(5)})
    assert run("check", "gather_backward", "exp_backward").code == 0


@pytest.mark.parametrize("moved", ["notebooks/02_local_rules.ipynb", "exercises/exp_backward.py"])
@pytest.mark.slow
def test_starting_afresh_resets_progress_and_keeps_the_copy(course, moved):
    write(
        course,
        {".tinygrad-lab/answers/exp_backward.py": EXP, ".tinygrad-lab/answers/gather_backward.py": GATHER},
    )
    run("init")
    assert grading.progress()["exp_backward"]
    shutil.move(moved, "..")
    run("init")
    assert grading.progress()["exp_backward"].status == "todo" and grading.progress()["gather_backward"]
    assert Path(".tinygrad-lab/answers/exp_backward.old-1.txt").read_text() == EXP


@pytest.mark.parametrize("words", [[], ["."], ["course"], ["--no-browser"]])
def test_inside_a_workspace_that_workspace_opens(course, monkeypatch, words):
    started, before = [], sorted(course.rglob("*"))
    monkeypatch.setattr(os, "execv", lambda _, command: started.extend(command))
    monkeypatch.setenv("PATH", os.environ["PATH"])
    monkeypatch.chdir("notebooks")
    run(*words)
    assert f"--ServerApp.root_dir={course}" in started and sorted(course.rglob("*")) == before


def test_a_windows_console_gets_marks_that_differ(course):
    write(course, {"a.py": GATHER + RULE.format("print('→ 好')")})
    script = (
        "from tinygrad_lab import grading as g; g.check('exp_backward'); g.hint('Dual'); print(g.progress())"
    )
    for command in (["-c", script], ["-m", "tinygrad_lab.cli", "check"]):
        environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
        done = subprocess.run([sys.executable, *command], env=environment, capture_output=True)
        assert (
            b"[ok] gather_backward" in done.stdout and b"[x] exp_backward" in done.stdout and not done.stderr
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["unbrodcast"], "Did you mean unbroadcast?"),
        ([5], "Name an exercise"),
        ([[]], "Name an exercise"),
        (["Dual", "two"], "hints 1 to 3, and no hint 'two'"),
        (["Dual", 0], "no hint 0"),
        (["Dual", 1.5], "no hint 1.5"),
    ],
)
def test_a_mistyped_hint_gets_a_message(capsys, arguments, message):
    grading.hint(*arguments)
    assert message in capsys.readouterr().out
    done = run("hint", *arguments)
    assert done.code == 2 and done.err and "Traceback" not in done.err
