"""Folders and archives of submissions, within their limits."""

import pytest

from tests.grading.helpers import EXP, GATHER, notebook, saved, write, zipped
from tinygrad_lab.grading import GradingError
from tinygrad_lab.grading.classroom import inbox

CLASS = {
    "ann.py": GATHER,
    "bob.IPYNB": notebook(GATHER),
    "cy/exercises/a.py": EXP,
    "cy/.ipynb_checkpoints/old.py": EXP,
    "cy/venv/lib/site-packages/x.py": EXP,
    "di.zip": zipped({"work\\a.py": EXP}),
    "__MACOSX/._ann.py": b"\0",
    ".DS_Store": b"\0",
}
FOUND = {"ann": ["ann.py"], "bob": ["bob.IPYNB"], "cy": ["cy/exercises/a.py"], "di": ["di.zip/work/a.py"]}


def read(path):
    return inbox.read(path, ["exp_backward"])


def read_zip(tmp_path, files):
    return read(write(tmp_path, {"class.zip": zipped(files)}) / "class.zip")


def test_a_folder_and_its_zips_read_alike(tmp_path):
    wrapped = {f"week 1/{name}": content for name, content in CLASS.items()}
    for handins in (
        read(write(tmp_path / "in", CLASS)),
        read_zip(tmp_path, CLASS),
        read_zip(tmp_path, wrapped),
    ):
        assert {handin.label: list(handin.files) for handin in handins} == FOUND
        assert not any(handin.problems for handin in handins)


@pytest.mark.parametrize("names", [["a.py"], ["exp_backward.py", "b.py"], ["exercises/a.py", "notes.py"]])
def test_one_students_folder_in_a_zip_is_one_student(tmp_path, names):
    assert [handin.label for handin in read_zip(tmp_path, {f"ann/{name}": EXP for name in names})] == ["ann"]


def test_a_workspace_without_its_hidden_folder_is_one_student(tmp_path):
    work = {"exercises/exp_backward.py": EXP, "notebooks/01.ipynb": notebook(EXP), "README.md": "#"}
    for source in (saved("ann_v2.zip", zipped(work)), write(tmp_path / "ann_v2", work)):
        assert [(handin.label, len(handin.files)) for handin in read(source)] == [("ann_v2", 2)]
    assert len(read_zip(tmp_path, {"ann.py": EXP, "exp_backward.py": EXP})) == 2


def test_an_archive_writes_nothing_and_lists_paths_that_leave_it(tmp_path):
    handins = read_zip(tmp_path / "deep", {"../out.py": EXP, f"{tmp_path}/abs.py": EXP, "ann.py": EXP})
    assert [path.name for path in tmp_path.rglob("*")] == ["deep", "class.zip"]
    assert sum("points outside the archive" in text for handin in handins for text in handin.problems) == 2
    assert [name for handin in handins for name in handin.files] == ["ann.py"]


def test_links_are_not_followed(tmp_path):
    write(tmp_path, {"in/ann.py": GATHER, "in/bob/a.py": EXP})
    (tmp_path / "in/bob/copy.py").symlink_to(tmp_path / "in/ann.py")
    bob = read(tmp_path / "in")[1]
    assert list(bob.files) == ["bob/a.py"] and "is a link" in bob.problems[0]


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.zip", lambda: zipped({"a.py": b" " * (51 << 20)}), "limit of 50 MB"),
        ("a.zip", lambda: zipped({f"{i}.py": "" for i in range(1100)}), "limit of 1,000 files"),
        ("a.zip", lambda: zipped({f"{i}.py": "#" * 10**6 for i in range(5)}), "4 MB of code"),
        ("a.zip", lambda: zipped({"b.zip": zipped({"c.zip": zipped({"a.py": EXP})})}), "2 zips inside"),
        ("a.zip", lambda: zipped({"a.py": EXP})[:-30], "cannot be read"),
        ("a.ipynb", lambda: notebook(EXP)[:-9], "not a readable notebook"),
        ("a.ipynb", lambda: "[]", "not a readable notebook"),
        ("a.py", lambda: b"\x89PNG\0\0x", "not a text file"),
        ("a.pdf", lambda: "%PDF", "is not a .py file"),
        ("a/report.pdf", lambda: "%PDF", "holds no .py file"),
    ],
)
def test_what_cannot_be_read_is_listed(tmp_path, name, content, problem):
    (handin,) = read(write(tmp_path, {name: content()}))
    assert len(handin.problems) == 1 and problem in handin.problems[0]


def test_a_missing_or_damaged_source_is_an_error(tmp_path):
    with pytest.raises(GradingError, match="does not exist"):
        read(tmp_path / "nope")
    with pytest.raises(GradingError, match="not a usable zip"):
        read(write(tmp_path, {"a.zip": "text"}) / "a.zip")
