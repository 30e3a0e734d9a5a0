"""Files, names and consoles, by the rules of Windows and macOS."""

import ast
import errno
import io
import ntpath
import os
import pickle
import stat
import sys
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import nbformat
import pytest

import tinygrad_lab as tl
from tests.grading.helpers import EXP, GATHER, TWO, cube_exercise, grade_into, run, totals, write
from tinygrad_lab import _writing, viz
from tinygrad_lab._paths import data_dir
from tinygrad_lab.cli import main
from tinygrad_lab.grading.check import proof
from tinygrad_lab.grading.check.catalog import load
from tinygrad_lab.grading.check.sources import _without_magics
from tinygrad_lab.grading.classroom import inbox, workers
from tinygrad_lab.grading.classroom.ledger import Ledger
from tinygrad_lab.grading.files import as_disks_compare, not_reserved

ROOTS = [Path(tl.__file__).parent, *map(data_dir, ("viz", "notebooks", "exercises"))]
SHIPPED = [path for root in ROOTS for path in root.rglob("*") if "__pycache__" not in path.parts]


@pytest.fixture
def held_open(monkeypatch):
    """Names of files that another program has open, each with how many tries it holds out for."""
    tries, replace = {}, Path.replace

    def as_on_windows(draft, path):
        if tries.get(path.name):
            tries[path.name] -= 1
            raise PermissionError(errno.EACCES, "Access is denied", str(draft))
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr(_writing.time, "sleep", lambda seconds: None)
    return tries


def test_saving_waits_for_a_file_that_is_open_and_else_keeps_the_old_one(held_open):
    for value, tries in ((1.0, 0), (2.0, 3)):
        held_open["a.safetensors"] = tries
        tl.save(tl.tensor(value), "a.safetensors")
    held_open["a.safetensors"] = 99
    with pytest.raises(PermissionError, match=r"a\.safetensors: it is open in another program"):
        tl.save(tl.tensor(3.0), "a.safetensors")
    assert tl.load("a.safetensors").item() == 2 and os.listdir() == ["a.safetensors"]


@pytest.mark.slow
def test_no_mark_is_lost_while_a_spreadsheet_has_the_grades_open(held_open):
    grade_into(out := Path("out"), {"ann.py": GATHER})
    command = ("grade", write(Path("in"), {"ann.py": GATHER + EXP}), "--out", out, "--secret", "s", *TWO)
    held_open["grades.csv"] = 99
    done = run(*command)
    assert done.code == 2 and "grades.csv: it is open" in done.err and totals(out) == {"ann": 1}
    held_open.clear()
    assert "edited" not in run(*command).out and totals(out) == {"ann": 2}


def test_every_student_gets_a_file_that_windows_and_macos_can_hold():
    devices = ["Con", "aux", "NUL", "prn.smith", "com1", "LPT9.x.y", "COM²", "aux.", "aux_"]
    alike = ["ann", "Ann", "한", "\u1112\u1161\u11ab", "\u212bke", "\xc5ke"]
    ledger = Ledger(Path("out"))
    stems = [ledger.add(name, None).stem for name in [*devices, 'a<>:"/\\|?*b', "conrad", "com10"]]
    is_reserved = getattr(ntpath, "isreserved", lambda n: PureWindowsPath(n).is_reserved())
    assert not any(is_reserved(f"{stem}.txt") for stem in stems)
    assert len(set(stems)) == len(stems) and stems[-3:] == ["a_b", "conrad", "com10"]
    assert [ledger.add(name, None).stem.endswith("-2") for name in alike] == [False, True] * 3


@pytest.mark.parametrize(("name", "fault"), [("aux", "Windows cannot"), ("value", "Value.py are one file")])
def test_an_exercise_needs_a_name_that_is_a_file_everywhere(name, fault, tmp_path):
    files = {
        k.replace("cube_backward", name): v.replace("cube_backward", name) for k, v in cube_exercise().items()
    }
    assert fault in proof.faults(load([write(tmp_path, files)])[name], runner=None)[0]


def test_our_own_files_have_such_names():
    assert len({as_disks_compare(str(path)) for path in SHIPPED}) == len(SHIPPED)
    assert [path for path in SHIPPED if not_reserved(path.name) != path.name] == []


def test_a_path_that_is_too_long_or_a_junction_costs_no_other_file(monkeypatch, tmp_path):
    write(tmp_path, {f"in/{name}.py": EXP for name in ("ann/a", "ann/long", "bob/b", "bob/junction/c")})
    lstat = Path.lstat

    def as_on_windows(path):
        if path.stem == "long":
            raise FileNotFoundError(errno.ENOENT, "The system cannot find the path specified")
        junction = SimpleNamespace(st_mode=stat.S_IFDIR, st_reparse_tag=0xA0000003)
        return junction if path.name == "junction" else lstat(path)

    monkeypatch.setattr(Path, "lstat", as_on_windows)
    ann, bob = inbox.read(Path("in"), [])
    assert [*ann.files, *bob.files] == ["ann/a.py", "bob/b.py"]
    assert "too long" in ann.problems[0] and "not followed" in bob.problems[0]


def test_an_assignment_goes_to_a_worker_on_another_system(monkeypatch):
    sent = []
    monkeypatch.setattr(workers, "here", lambda assignment, *_: sent.append(assignment) or sys.exit())
    run("grade", write(Path("in"), {"ann.py": EXP}), "--out", "out", *TWO)
    assert b"pathlib" not in pickle.dumps(sent[0])


def uses_the_default_encoding(call):
    name, keywords = getattr(call.func, "attr", getattr(call.func, "id", "")), {k.arg for k in call.keywords}
    if "encoding" in keywords:
        return False
    if name == "open":  # that of an archive or an entry gives bytes
        modes = [a.value for a in call.args if isinstance(a, ast.Constant)]
        is_file = not ast.unparse(call.func).startswith(("archive", "entr", "os.", "tarfile."))
        return is_file and not any("b" in str(mode) for mode in modes)
    if name in ("run", "Popen", "check_output"):
        return bool(keywords & {"text", "universal_newlines"})
    return isinstance(call.func, ast.Attribute) and len(call.args) == {"read_text": 0, "write_text": 1}.get(
        name
    )


@pytest.mark.slow
def test_no_text_is_read_or_written_in_the_systems_own_encoding():
    codes = [(path, path.read_text("utf-8")) for path in SHIPPED if path.suffix == ".py"]
    for path in (path for path in SHIPPED if path.suffix == ".ipynb"):
        cells = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        codes += [(path, _without_magics(0, cell)[1]) for cell in cells]
    calls = [(path, n) for path, code in codes for n in ast.walk(ast.parse(code)) if isinstance(n, ast.Call)]
    assert [f"{path}: {ast.unparse(call)}" for path, call in calls if uses_the_default_encoding(call)] == []


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cp1252", "cp932"])
def test_a_console_that_lacks_our_signs_still_gets_everything(encoding, monkeypatch):
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), encoding, newline="\r\n"))
    größe = tl.ones(2, requires_grad=True)
    viz.describe((größe * 2).sum())
    run("init", "你好")
    monkeypatch.chdir(write(Path("你好"), {"exercises/exp_backward.py": f"# größe\n{EXP}".encode("cp1252")}))
    for words in (["check", "2"], ["hint", "unbroadcast", "2"]):
        with pytest.raises(SystemExit):
            main(words)
    console.flush()
    text = console.buffer.getvalue().decode(encoding)
    assert all(words in text for words in ("2 ops", "[ok] exp_backward", "[ ] mul_backward", "Hint 2"))
