"""No mark is ever lost: runs on a part of the class, runs that are killed, and folders of older formats."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.grading.helpers import (
    EXP,
    GATHER,
    OVERWRITES,
    TWO,
    cube_exercise,
    grade_into,
    run,
    saved,
    table,
    write,
    zipped,
)
from tinygrad_lab.grading.classroom import ledger

pytestmark = pytest.mark.usefixtures("one_worker")
OUT, SAMPLES = Path("out"), Path(__file__).parent / "samples"
CLASS = {"ann.py": EXP + GATHER, "bob.py": EXP + OVERWRITES, "cy.py": GATHER}
MARKS = {"ann": [1, 1, 2], "bob": [1, 0, 1], "cy": [0, 1, 1]}  # exp_backward, gather_backward, total
FIXED = MARKS | {"bob": [1, 1, 2]}
TANH = "import numpy as np\ndef tanh_backward(grad, out):\n    return grad * (1 - out**2)\n"


def feedback(folder=OUT):
    return {path.name: path.read_bytes() for path in (folder / "feedback").glob("[!.]*")}


def changed(printed):
    return [line for line in printed.splitlines() if line.startswith("changed")]


def test_a_resubmission_changes_one_row_and_says_so():
    assert changed(grade_into(OUT, CLASS)) == []
    before = feedback()
    printed = grade_into(OUT, {"bob.py": EXP + GATHER})
    assert table(OUT) == FIXED and changed(printed) == ["changed: bob: gather_backward 0 -> 1, total 1 -> 2"]
    assert {name for name in before if feedback()[name] != before[name]} == {"bob.txt", "bob.html"}
    assert "gather_backward 0 -> 1" in (OUT / "report.txt").read_text("utf-8")

    assert "before a resubmission" in grade_into(OUT, CLASS) and table(OUT) == FIXED
    assert changed(grade_into(OUT, {"ann.py": EXP + OVERWRITES})) == [
        "changed: ann: gather_backward 1 -> 0, total 2 -> 1"
    ]


@pytest.mark.parametrize("source", ["bob.py", "bob", "bob.zip"])
def test_a_resubmission_may_be_named_by_itself(source):
    grade_into(OUT, CLASS)
    work = {"a.py": EXP, "b.py": GATHER}
    write(Path(), {"bob.py": EXP + GATHER, "bob.zip": zipped(work)} | {f"bob/{n}": work[n] for n in work})
    assert run("grade", source, "--out", OUT, *TWO).code == 0 and table(OUT) == FIXED


def test_a_resubmission_with_the_roster_zeroes_nobody():
    roster = ("--roster", saved("roster.csv", "id\nann\nbob\ncy\ndi\n"))
    grade_into(OUT, CLASS, *roster)
    printed = grade_into(OUT, {"bob.py": EXP + GATHER}, *roster)
    assert table(OUT) == FIXED | {"di": [0, 0, 0]} and printed.count("missing") == 1


def test_other_exercises_keep_their_marks():
    grade_into(OUT, CLASS)
    grade_into(OUT, {"ann.py": TANH + OVERWRITES}, only=("--only", "tanh_backward"))
    assert table(OUT) == {"ann": [1, 1, 1, 3], "bob": [1, 0, 0, 1], "cy": [0, 0, 1, 1]}
    assert all(f"✓ {name}_backward".encode() in feedback()["ann.txt"] for name in ("exp", "tanh", "gather"))


@pytest.mark.parametrize(
    ("files", "reason"),
    [({"ann.py": EXP}, "has no answer there"), ({"ann.ipynb": "{"}, "could not all be read")],
)
def test_what_a_resubmission_lacks_is_kept(files, reason):
    grade_into(OUT, CLASS)
    assert reason in grade_into(OUT, files) and table(OUT) == MARKS


def test_a_doubtful_match_lowers_no_mark():
    grade_into(OUT, CLASS, "--roster", saved("roster.csv", "id\nann\nbob\ncy\n"))
    assert "may be someone else's" in grade_into(OUT, {"mary_ann.py": OVERWRITES}) and table(OUT) == MARKS


def test_a_private_exercise_keeps_its_marks_in_a_run_without_it():
    mine = ("--exercises", write(Path("mine"), cube_exercise()), "--only", 13)
    grade_into(OUT, {"ann.py": EXP + "cube_backward = lambda g, x: 3 * g * x * x"}, *mine)
    grade_into(OUT, {"ann.py": GATHER})
    assert table(OUT) == {"ann": [1, 1, 2.5, 4.5]} and b"cube_backward" in feedback()["ann.html"]
    run("init", "handout", "--private", "mine", "--only", 13)
    sealed = "handout/.tinygrad-lab/exercises"
    assert "is a handout" in run("grade", "handout", "--out", OUT, "--exercises", sealed).err


def test_rows_move_under_their_ids_when_a_roster_arrives():
    grade_into(OUT, CLASS)
    roster = saved("roster.csv", "id,username\n1,ann\n2,bob\n")
    grade_into(OUT, {"bob.py": EXP + GATHER}, "--roster", roster)
    grade_into(OUT, {"ann.py": EXP})  # the folder remembers the roster
    assert table(OUT) == {"1": [1, 1, 2], "2": [1, 1, 2], "cy": [0, 1, 1]}
    assert sorted(feedback()) == ["1.html", "1.txt", "2.html", "2.txt", "cy.html", "cy.txt"]


def test_a_row_or_a_column_goes_only_when_asked():
    grade_into(OUT, CLASS)
    assert "Its total was 1" in grade_into(OUT, {}, "--forget", "cy", "--forget", "exp_backward", only=())
    assert table(OUT) == {"ann": [1, 1], "bob": [0, 0]} and "cy.txt" not in feedback()


def test_marks_come_back_after_any_one_file_is_deleted():
    grade_into("whole", CLASS)
    for lost in ("grades.csv", ".grading/state.json", "feedback/ann.txt"):
        out = Path(shutil.copytree("whole", Path(lost).stem))
        (out / lost).unlink()
        grade_into(out, {"bob.py": EXP + GATHER})
        assert table(out) == FIXED and len(feedback(out)) == 6


def test_adjusted_marks_come_back_without_the_state():
    shutil.copytree(SAMPLES / "class-2", OUT)
    grade_into(OUT, {}, "--overrides", saved("mine.csv", "student,points\ncy,0.25\n"))
    before = table(OUT)
    (OUT / ledger.STATE).unlink()
    assert "unreadable" not in grade_into(OUT, {}) and table(OUT) == before and before["3"] == [0, 0, 0.25]


def test_a_damaged_folder_is_refused_and_left_alone():
    grade_into(OUT, CLASS)
    for damage in ('{"format": 2}', '{"form'):
        write(OUT, {".grading/state.json": damage})
        done = run("grade", saved("bob.py", EXP), "--out", OUT, *TWO)
        assert done.code == 2 and "damaged" in done.err and table(OUT) == MARKS


# The sample of format 1 has an instructor's exercise, a student who is missing, and an unreadable file.
RELEASED = {"1": [1, 1, 2.5, 4.5], "2": [1, 0, 0, 1], "3": [0, 0, 0, 0], "stranger": [0, 0, 0, 0]}
ROSTER = "id,username\n1,ann\n2,bob\n3,cy\n"


def test_a_class_of_format_1_opens_whole():
    shutil.copytree(SAMPLES / "class-1", OUT)
    before = feedback()
    printed = grade_into(OUT, {"cy.py": EXP}, "--roster", saved("roster.csv", ROSTER))
    assert table(OUT) == RELEASED | {"3": [1, 0, 0, 1]} and len(changed(printed)) == 1
    assert all(feedback()[name] == before[name] for name in before if name[0] != "3")
    report = (OUT / "report.txt").read_text("utf-8")
    assert "repeated_indices_overwrite" in report and "stranger.ipynb is not a readable" in report
    grade_into(OUT, {"bob.py": EXP}, only=("--only", "exp_backward"))
    assert b"2: 1 of 4.5" in feedback()["2.txt"] and b"repeated indices overwrite" in feedback()["2.html"]


def test_marks_edited_in_a_folder_of_format_1_stand():
    shutil.copytree(SAMPLES / "class-1", OUT)
    write(OUT, {"grades.csv": (OUT / "grades.csv").read_text().replace("2,1,0,0,1", "2,1,0.5,0,1.5")})
    grade_into(OUT, {"2.py": EXP + OVERWRITES})
    assert table(OUT) == RELEASED | {"2": [1, 0.5, 0, 1.5]}


def test_a_class_of_format_2_opens_whole():
    shutil.copytree(SAMPLES / "class-2", OUT)
    before = table(OUT)
    assert before == {"1": [0.9, 0.9, 1.8], "2": [1, 0.5, 1.5], "3": [0, 0, 0]}
    (OUT / "grades.csv").unlink()
    assert changed(grade_into(OUT, {}, only=())) == [] and table(OUT) == before
    assert b"Right idea" in feedback()["2.txt"] and b"repeated indices overwrite" in feedback()["2.html"]
    grade_into(OUT, {}, "--late-penalty", "none", only=())
    assert table(OUT)["1"] == [1, 1, 2]


def killed_at(step, *arguments):
    """Run `grade` in a copy of this process, which gets SIGKILL just before its `step`th change on disk."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    steps, out = itertools.count(), str(OUT.resolve())

    def watch(event, details):
        writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        if writes or event in ("os.rename", "os.remove", "os.mkdir"):
            is_ours = isinstance(details[0], str | Path) and os.path.abspath(details[0]).startswith(out)
            if is_ours and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(watch)
        os._exit(run(*arguments).code)
    finally:
        os._exit(1)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", ["empty", "format 1", "format 2, edited"])
def test_a_kill_at_any_write_loses_nothing(start):
    if start == "format 1":
        shutil.copytree(SAMPLES / "class-1", "start")
    elif start != "empty":
        grade_into("start", CLASS)
        saved("start/grades.csv", Path("start/grades.csv").read_text().replace("cy,0,", "cy,0.5,"))
    Path("start").mkdir(exist_ok=True)
    roster = saved("roster.csv", ROSTER.replace("username", "username,Mark"))
    command = ["grade", saved("bob.py", EXP + GATHER), "--out", OUT, *TWO, "--no-sandbox", "--secret", "s"]
    command += ["--roster", roster, "--gradebook", "Mark"]

    def results():
        return table(OUT), feedback(), (OUT / "gradebook.csv").read_bytes()

    shutil.copytree("start", OUT)
    before = table(OUT) if start != "empty" else None
    listed, after = changed(run(*command).out), results()
    for step in itertools.count():
        shutil.rmtree(OUT)
        shutil.copytree("start", OUT)
        if (code := killed_at(step, *command)) == 0:
            break
        assert code == -signal.SIGKILL
        assert (table(OUT) if (OUT / "grades.csv").exists() else None) in (before, after[0]), step
        assert run(*command).code == 0 and results() == after, step
        report = (OUT / "report.txt").read_text("utf-8")
        assert all(report.count(line.removeprefix("changed: ")) == 1 for line in listed), step
        assert not list(OUT.rglob("*.draft"))
    assert step > 20


@pytest.mark.slow
def test_two_runs_at_once_take_turns():
    grade_into(OUT, CLASS)
    command = [sys.executable, "-m", "tinygrad_lab.cli", "grade", "--out", OUT, *TWO]
    with ledger.locked(OUT, print):
        files = [saved(f"{name}.py", EXP + GATHER) for name in ("bob", "cy")]
        runs = [subprocess.Popen([*command, file], stderr=subprocess.PIPE, text=True) for file in files]
        assert all(any("Waiting" in line for line in process.stderr) for process in runs)
    assert [process.communicate() and process.returncode for process in runs] == [0, 0]
    assert table(OUT) == {name: [1, 1, 2] for name in MARKS}
