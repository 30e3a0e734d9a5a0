"""Build the autograder, unpack it as Gradescope does, and run it."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from tests.grading.helpers import EXP, GATHER, OVERWRITES, TWO, cube_exercise, notebook, run, solution, write
from tinygrad_lab import grading
from tinygrad_lab.grading.check.hidden import has_no_hidden_case
from tinygrad_lab.grading.classroom import autograder, sandbox

CUBE = "cube_backward = lambda g, x: 3 * g * x * x"
# So few inputs that drawing new ones for each submission would soon have shown them all.
STEPS = {
    "steps/stub.py": 'def steps(n):\n    """Count."""\n    raise NotImplementedError\n',
    "steps/solution.py": "def steps(n):\n    return n * n + 5000\n",
    "steps/exercise.py": """\
from tinygrad_lab.grading.authoring import Spec
SPEC = Spec(
    title="Steps", chapter=13, hints=["Count."], returns=["count"], mistakes=[], alternatives=[],
    public=lambda rng: ({"n": n} for n in (1, 2, 3)),
    cases=lambda rng: ({"n": int(n)} for n in (1, *rng.permutation([731, 732, 733, 734])[:3])),
)
""",
}


def unpacked(*options, own=None):
    """A new autograder in Gradescope's folders."""
    added = ["--exercises", write(Path("mine"), own)] if own else []
    assert run("gradescope", "--secret", "s", *options, *added).code == 0
    root = Path("autograder").resolve()
    with zipfile.ZipFile("autograder.zip") as archive:
        for info in archive.infolist():
            os.chmod(archive.extract(info, root / "source"), info.external_attr >> 16)
    shutil.copy(root / "source" / "run_autograder", root)
    users = json.dumps({"users": [{"email": "ann@example.edu", "sid": "17"}]})
    return write(root, {"submission_metadata.json": users})


@pytest.fixture
def root():
    root = unpacked(*TWO, "--only", "13", own=cube_exercise())
    return write(root, {"submission/work.ipynb": notebook(OVERWRITES, EXP, CUBE)})


def submit(root, *cells):
    """What a student is then shown, by exercise."""
    autograder.run(write(root, {"submission/work.ipynb": notebook(*cells)}))
    return {test["name"]: test for test in results(root)["tests"]}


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
    for words in (
        "repeated_indices_overwrite",
        "It fails only when an index repeats",
        "Smallest failing input",
    ):
        assert words in tests[1]["output"]
    assert {test["visibility"] for test in tests} == {"visible"}


def test_setup_installs_the_versions_that_the_package_asks_for(root):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = re.findall(r"'(\w+>=[\d.]+)'", (root / "source" / "setup.sh").read_text())
    assert len(wanted) == 4 and set(wanted) <= set(project["dependencies"])


def test_visibility_and_partial_marks():
    root = unpacked(*TWO, "--visibility", "after_due_date", "--partial")
    tests = submit(root, OVERWRITES, EXP)
    wrong, total = map(int, re.match(r"(\d+) of (\d+) hidden", tests["gather_backward"]["output"]).groups())
    assert 0 < wrong < total and tests["gather_backward"]["status"] == "failed"
    assert tests["gather_backward"]["score"] == 100 * (total - wrong) // total / 100
    assert results(root)["score"] == 1 + tests["gather_backward"]["score"]
    assert {test["visibility"] for test in tests.values()} == {"after_due_date"}
    assert results(root)["output"] == "Files read: submission/work.ipynb."  # shown at once, so with no mark
    assert submit(root, OVERWRITES, EXP) == tests
    refusal = run("gradescope", "--visibility", "later")
    assert refusal.code == 2 and "after_published" in refusal.err


def resubmit(root, name, parameters, times):
    """Play a student who adds each correct value that feedback shows to a table, and knows no rule."""
    table, seen = {}, []
    for attempt in range(times):
        source = (
            f"import numpy as np\ndef {name}({parameters}):\n    attempt = {attempt}\n"
            f"    key = repr([np.round(1.0 * np.asarray(v), 4).tolist() for v in ({parameters},)])\n"
            f"    print(key)\n    return np.array({table!r}.get(key, -1.0))\n"
        )
        seen.append(submit(root, source)[name])
        if shown := re.search(
            r"  correct (.*?)\nNote: On this input it printed:\n(.*)", seen[-1]["output"], re.S
        ):
            with contextlib.suppress(ValueError):  # a long array is shown with a gap
                table[shown[2].strip()] = json.loads(shown[1])
    return table, seen


@pytest.mark.slow
def test_a_student_who_hard_codes_the_feedback_learns_only_the_public_cases(capsys):
    table, seen = resubmit(unpacked("--only", "steps", own=STEPS), "steps", "n", times=12)
    assert table == {"[1.0]": 5001, "[2.0]": 5004, "[3.0]": 5009}
    assert seen[-1]["output"].startswith("It passes the public cases, but 3 of 4 hidden cases fail.")
    assert {test["score"] for test in seen} == {0} and not re.search(r"73\d|5\d{5}", str(seen))
    assert re.search(r"n = 73\d", capsys.readouterr().out)  # the instructor sees them


@pytest.mark.slow
def test_nor_does_hard_coding_pass_a_bundled_exercise():
    table, seen = resubmit(unpacked("--only", "gather_backward"), "gather_backward", "grad, index, size", 30)
    assert len(table) >= 10 and {test["score"] for test in seen} == {0}


@pytest.mark.slow
def test_no_bundled_exercise_shows_new_values_to_a_changed_answer():
    root, course = unpacked(), grading.exercises()
    for exercise in course:
        assert not any(has_no_hidden_case(exercise, str(secret)) for secret in range(10))

    def shown(attempt):
        tests = submit(root, *(e.stub.replace("raise NotImplementedError", f"{attempt}") for e in course))
        return [test["output"].partition("Smallest failing input")[2] for test in tests.values()]

    first = shown(1)
    assert all(first) and shown(2) == first


@pytest.mark.parametrize(
    "trick",
    [
        "raise ValueError(n)",
        "raise type(f'E{n}', (Exception,), {})",
        "print(n); return 0",
        "return np.zeros(n)",
        "setattr(np, 'pi', n); return 0",
        "raise SystemExit(n)",
        "return 5000 + n * n if n != 732 else 1",
    ],
)
@pytest.mark.slow
def test_an_answer_cannot_carry_a_hidden_case_into_its_feedback(trick):
    source = f"import numpy as np\ndef steps(n):\n    if n < 9:\n        return n * n + 5000\n    {trick}\n"
    fixed = STEPS["steps/exercise.py"].replace("rng.permutation([731, 732, 733, 734])[:3]", "(731, 732, 733)")
    test = submit(unpacked("--only", "steps", own=STEPS | {"steps/exercise.py": fixed}), source)["steps"]
    assert test["output"].startswith("It passes the public cases, but") and test["score"] == 0
    assert not re.search(r"\d{3}", test["output"])


def test_a_failure_on_hidden_cases_alone_is_described_in_words():
    own = cube_exercise('public=lambda rng: [{"x": numbers(rng, (3,))}],')
    root = unpacked("--only", "13", own=own)
    output = submit(root, f"{CUBE} * (2 if x.ndim == 2 else 1)")["cube_backward"]["output"]
    page = (Path(__file__).parents[2] / "docs" / "gradescope.md").read_text("utf-8")
    assert "right but for a factor of 2" in output and output in " ".join(page.split())


def test_cases_that_are_all_public_get_a_warning():
    fixed = re.sub(r"cases=.*", 'cases=lambda rng: [{"n": 2}],', STEPS["steps/exercise.py"])
    built = run(
        "gradescope", "--only", 13, "--exercises", write(Path("a"), STEPS | {"steps/exercise.py": fixed})
    )
    assert built.code == 0 and "every case of steps is public" in built.err
    assert run("gradescope", "--only", 13, "--exercises", write(Path("b"), STEPS)).err == ""


@pytest.mark.slow
def test_an_endless_loop_costs_no_later_mark(root, monkeypatch):
    written, save = [], autograder.write_text
    monkeypatch.setattr(autograder, "write_text", lambda *both: (written.append(both[1]), save(*both)))
    tests = submit(root, "def exp_backward(grad, x):\n    while True: pass", GATHER, CUBE)
    assert [json.loads(text)["score"] for text in written] == [0, 1, 3.5, 3.5, 3.5]
    assert "time limit of 5 s" in tests["exp_backward"]["output"]


@pytest.mark.slow
def test_a_slow_right_answer_gets_its_whole_time(root):
    slow = "import time\ndef exp_backward(grad, x):\n    while time.process_time() < 2: pass\n"
    assert submit(root, slow + "    return grad * np.exp(x)")["exp_backward"]["score"] == 1


def test_a_fault_in_one_exercise_costs_no_other():
    root = unpacked("--only", "steps", "--only", "exp_backward", own=STEPS)
    write(root, {"source/added/steps/solution.py": "def steps(n):\n    return 1 / 0\n"})
    tests = submit(root, solution("exp_backward"), "def steps(n): return 0")
    assert tests["exp_backward"]["score"] == 1 and "Tell your instructor" in tests["steps"]["output"]


def test_past_the_deadline_there_are_still_results(root):
    autograder.run(root, deadline=0)
    assert results(root)["score"] == 0 and "ran out" in results(root)["tests"][0]["output"]


def test_without_bubblewrap_answers_never_run_as_root(root, monkeypatch):
    monkeypatch.setattr(sandbox, "obstacle", lambda: "bubblewrap is not installed")
    monkeypatch.setattr(autograder, "_anyone_can_import", lambda: True)  # as under /opt
    monkeypatch.setattr(autograder, "data_dir", lambda _: root / "source/tinygrad_lab/_data/exercises")
    write(
        root,
        {"submission/work.ipynb": notebook("import os\ndef exp_backward(g, x): raise OSError(os.getuid())")},
    )
    autograder.run(root)
    assert f"OSError: {os.getuid() or autograder.NOBODY} " in results(root)["tests"][0]["output"]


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
