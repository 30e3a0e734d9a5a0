"""`tinygrad-lab grade`, from a folder of submissions to the reports."""

import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.grading.helpers import (
    EXP,
    GATHER,
    OVERWRITES,
    TWO,
    cube_exercise,
    notebook,
    run,
    totals,
    write,
    zipped,
)
from tinygrad_lab import grading
from tinygrad_lab._paths import data_dir
from tinygrad_lab.grading.classroom import marking, sandbox

CLASS = {
    "ann.py": GATHER + EXP,
    "bob.ipynb": notebook(OVERWRITES, EXP),
    "cy/a.py": OVERWRITES,
    "di.ipynb": "{",
}
IN, OUT = Path("in"), Path("out")


def grade(files, *options):
    return run("grade", write(IN, files), "--out", OUT, "--jobs", 1, *(options or TWO))


def outputs(folder=OUT):
    files = [folder / "grades.csv", folder / "report.html", *sorted((folder / "feedback").iterdir())]
    return {path.name: path.read_text("utf-8") for path in files}


@pytest.mark.usefixtures("one_worker")
def test_grades_feedback_and_report():
    done = grade(CLASS)
    assert done.code == 0 and "Graded 4/4" in done.err and "unreadable: di: di.ipynb" in done.out
    assert outputs()["grades.csv"] == (
        "student,exp_backward,gather_backward,total\nann,1,1,2\nbob,1,0,1\ncy,0,0,0\ndi,0,0,0\n"
    )
    assert "Mistake: repeated_indices_overwrite" in outputs()["bob.txt"]
    assert "No answer found for: exp_backward" in outputs()["cy.html"]
    assert "2  repeated_indices_overwrite: gather_backward (2)" in (OUT / "report.txt").read_text("utf-8")
    assert (OUT / "secret.txt").read_text().strip() not in "".join(outputs().values())

    first = outputs()
    shutil.rmtree(OUT / ".grading")  # a regrade from nothing but the kept secret
    (OUT / "grades.csv").unlink()
    grade({})
    assert outputs() == first


@pytest.mark.usefixtures("one_worker")
def test_a_roster_names_the_students_and_nothing_is_dropped():
    files = {
        "ALEE.py": GATHER,
        "hw_alee.py": EXP,
        "stranger.py": EXP,
        "Bo Chen.pdf": "%PDF",
        "empty.py": "x = 1",
    }
    files["roster.csv"] = "\ufeffClass;\nID;Name;Email\n1;Ann Lee;alee@example.edu\n;;\n2;Bo Chen;\n"
    done = grade(files, *TWO, "--roster", IN / "roster.csv")
    assert totals(OUT) == {"1": 2, "2": 0, "stranger": 1, "empty": 0}
    for line in (
        "duplicate: 1:",
        "missing: 2:",
        "unreadable: 2:",
        "unmatched: stranger:",
        "no answers: empty:",
    ):
        assert line in done.out and line in (OUT / "report.txt").read_text("utf-8")


@pytest.mark.usefixtures("one_worker")
def test_names_and_messages_stay_text():
    shouting = "def exp_backward(g, x):\n    raise ValueError('<script>\\x1b[2J')"
    archive = zipped(
        {"=SUM(A1).py": EXP, "<img src=x>.py": shouting, "a;@b.py": "", "Al.py": "", "al.py": ""}
    )
    run("grade", write(IN, {"a.zip": archive}) / "a.zip", "--out", OUT, "--jobs", 1, "--only", "exp_backward")
    assert set(totals(OUT)) == {"'=SUM(A1)", "<img src=x>", "a;'@b", "Al", "al"}
    pages = "".join(text for name, text in outputs().items() if name.endswith(".html"))
    assert "&lt;script&gt;" in pages and not any(bad in pages for bad in ("<script", "<img", "\x1b"))
    assert len({path.name.lower() for path in (OUT / "feedback").iterdir()}) == 10


@pytest.mark.usefixtures("one_worker")
def test_only_what_changed_is_marked_again(monkeypatch):
    grade({"ann.py": EXP, "bob.py": EXP, "cy.py": EXP})
    marked, mark = [], marking.mark
    monkeypatch.setattr(marking, "mark", lambda *job: marked.append(job[1]) or mark(*job))
    (IN / "cy.py").unlink()
    edited = outputs()["grades.csv"].replace("ann,1,0,1", "ann,1,1,2")
    write(OUT, {"grades.csv": edited})
    assert "Resuming: 1 of 2" in grade({"bob.py": EXP + GATHER}).err
    assert marked == ["bob"] and totals(OUT) == {"ann": 2, "bob": 2, "cy": 1} and "cy.txt" in outputs()
    assert (OUT / "grades.edited-1.csv").read_text() == edited


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_it_resumes_after_an_interruption(how):
    write(IN, {f"s{i:02}.py": GATHER + EXP for i in range(12)})
    command = [sys.executable, "-m", "tinygrad_lab.cli", "grade", IN, "--out", OUT, "--jobs", "2", *TWO]

    def heed_ctrl_c():  # a test run in the background inherits "ignore"
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=subprocess.DEVNULL, preexec_fn=heed_ctrl_c) as process:
        while len(list(OUT.glob(".grading/*.json"))) < 3 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(how)
    assert process.returncode in (130, -signal.SIGKILL) and not (OUT / "grades.csv").exists()
    assert "Resuming" in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert list(totals(OUT).values()) == [2] * 12


@pytest.mark.slow
def test_a_whole_workspace_of_solutions_gets_full_marks():
    run("init", IN / "ann")
    run("init", IN / "bob")
    write(IN / "ann", {f"exercises/{e.name}.py": e.solution for e in grading.exercises()})
    assert run("grade", IN, "--out", OUT).code == 0
    assert totals(OUT) == {"ann": len(grading.exercises()), "bob": 0}


@pytest.mark.usefixtures("one_worker")
def test_an_instructors_exercise_is_graded_with_its_points():
    mine = write(Path("mine"), cube_exercise())
    grade({"ann.py": "cube_backward = lambda g, x: 3 * g * x * x"}, "--exercises", mine, "--only", "13")
    assert outputs()["grades.csv"] == "student,cube_backward,total\nann,2.5,2.5\n"


def test_an_exercise_may_allow_the_engine():
    answer = "import tinygrad_lab as tl\ncube_backward = lambda g, x: 3 * g * (tl.tensor(x) ** 2).numpy()"
    grade(
        {"ann.py": answer}, "--exercises", write(Path("open"), cube_exercise("forbidden=[],")), "--only", "13"
    )
    assert totals(OUT) == {"ann": 2.5}


def test_a_stored_folder_opens_and_a_newer_one_is_refused():
    shutil.copytree(Path(__file__).parent / "samples" / "grades-1", OUT)
    assert "edited" not in grade({"ann.py": EXP}).out
    write(OUT, {".grading/state.json": '{"format": 3}'})
    assert "has format 3" in grade({}).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--only", "gather"], "Did you mean gather_backward"),
        (["--secret", ""], "empty"),
        (["--roster", "x"], "exist"),
    ],
)
def test_a_bad_request_writes_nothing(options, message):
    done = grade(CLASS, *options)
    assert done.code == 2 and message in done.err and not OUT.exists()


def right_only_if(action):
    """An answer that is right if `action` works, so its mark tells whether it did."""
    return f"import socket\n{EXP}".replace("    return", f"    {action}\n    return")


def test_the_sandbox_hides_files_and_the_network(bubblewrap, tmp_path):
    with socket.create_server(("127.0.0.1", 0), backlog=64) as listener:
        files = {
            "control.py": right_only_if("open('scratch', 'w').close()"),
            "network.py": right_only_if(f"socket.create_connection({listener.getsockname()}, 2).close()"),
            "solution.py": right_only_if(
                f"open(r'{data_dir('exercises')}/exp_backward/solution.py').close()"
            ),
            "neighbour.py": right_only_if(f"open(r'{tmp_path}/in/control.py').close()"),
            "secret.py": right_only_if(f"open(r'{tmp_path}/out/secret.txt').close()"),
        }
        assert sandbox.PROTECTED in grade(files).out
        assert [student for student, total in totals(OUT).items() if total] == ["control"]
        assert "can use the network" in grade({}, *TWO, "--no-sandbox").err
        assert set(totals(OUT).values()) == {1}


def test_private_paths_inside_a_visible_folder_are_covered(bubblewrap):
    library = Path(pytest.__file__)
    folder = Path(pytest.fixture.__code__.co_filename).parent
    look = f"import os; print(os.listdir(r'{folder}'), os.path.isfile(r'{library}'))"
    seen = subprocess.check_output(
        [*sandbox.command((folder, library)), sys.executable, "-c", look], text=True
    )
    assert seen == "[] False\n"


def test_without_bubblewrap_it_says_what_is_not_protected(monkeypatch):
    monkeypatch.setattr(sandbox, "obstacle", lambda: "bubblewrap is not installed")
    assert grade({"ann.py": EXP}, *TWO, "--sandbox").code == 2
    assert "not installed" in grade({}).err and "other submissions and the grades" in outputs()["report.html"]


def test_a_broken_machine_stops_the_grading_and_costs_no_marks(monkeypatch):
    monkeypatch.setattr(marking.Runner, "run", lambda *_: ([], "Out of processes."))
    done = grade({"ann.py": EXP})
    assert done.code == 2 and "cannot be run here" in done.err and not (OUT / "grades.csv").exists()


@pytest.mark.slow
def test_dask_gives_the_same_files():
    distributed = pytest.importorskip("distributed", reason="needs Dask: install the `dask` extra")
    files = {**CLASS, "eve.py": "cube_backward = lambda g, x: g"}
    options = (*TWO, "--only", "13", "--exercises", write(Path("mine"), cube_exercise()), "--secret", "s")
    grade(files, *options)
    settings = {
        "n_workers": 2,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        done = run("grade", IN, "--out", "far", *options, "--scheduler", cluster.scheduler_address)
        ran = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert done.code == 0 and sum(ran.values()) == 5
    assert outputs(Path("far")) == outputs()
