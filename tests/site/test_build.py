"""What `site` refuses, what it leaves alone, and what its pages say. None of this fetches anything."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup

from tests.grading.helpers import cube_exercise, run, write
from tinygrad_lab import grading
from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.site import _build, _colab, _course, _folder, _front, _wheel

COLAB = "https://colab.research.google.com"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != _folder.MANIFEST)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.fixture
def out(tmp_path):
    """A site in the first format, with index.html and lab/old.txt."""
    return Path(shutil.copytree(Path(__file__).with_name("samples") / "site-1", tmp_path / "out"))


@pytest.fixture
def new(tmp_path):
    return write(tmp_path / "new", {"index.html": "new front", "colab/01.ipynb": "{}"})


def test_a_rebuild_replaces_its_own_files_and_keeps_the_rest(out, new):
    mine = {"CNAME": "mine", "colab/notes.txt": "mine", ".git/HEAD": "mine"}
    write(out, mine | {"index.html": "old front\r\n"})  # as Git on Windows checks it out
    _folder.publish(new, out)
    assert contents(out) == contents(new) | mine and not (out / "lab").exists()


def test_an_edited_file_that_the_site_no_longer_has_is_kept(out, new):
    write(out, {"lab/old.txt": "edited"})
    _folder.publish(new, out)
    assert contents(out) == contents(new) | {"lab/old.txt": "edited"}


@pytest.mark.parametrize("name", ["index.html", "colab", "colab/01.ipynb", "colab/01.ipynb/inner"])
def test_a_file_in_the_way_stops_the_build(name, out, new):
    before = contents(write(out, {name: "mine"}))
    with pytest.raises(GradingError, match="Move it; nothing was changed"):
        _folder.publish(new, out)
    assert contents(out) == before


def test_nothing_outside_out_is_written_or_removed(out, new, tmp_path):
    elsewhere = write(tmp_path / "elsewhere", {"old.txt": "old\n"})
    (out / "colab").symlink_to(elsewhere)
    with pytest.raises(GradingError, match="colab is yours"):
        _folder.publish(new, out)
    (out / "colab").rename(out / "link")
    digests = _folder.written_to(out)["lab/old.txt"]
    names = ["link/old.txt", "../elsewhere/old.txt", str(elsewhere / "old.txt")]
    _folder._note(out, _folder.written_to(out) | dict.fromkeys(names, digests))
    _folder.publish(new, out)
    assert contents(elsewhere) == {"old.txt": "old\n"}


def test_a_build_that_is_cut_short_can_be_run_again(out, new, monkeypatch):
    def full_disk(path, content):
        if path.name == "index.html":
            raise OSError("No space left on device")
        path.write_bytes(content)

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(_folder, "write_whole", full_disk)
        _folder.publish(new, out)
    _folder.publish(new, out)
    assert contents(out) == contents(new)


@pytest.mark.parametrize(
    ("files", "options", "says"),
    [
        ({"out/thesis.tex": "mine"}, [], "is not empty"),
        ({"out": "mine"}, [], "is a file"),
        ({f"out/{_folder.MANIFEST}": '{"format": 1}'}, [], "is damaged"),
        ({f"out/{_folder.MANIFEST}": '{"format": 99}'}, [], "Upgrade"),
        ({}, ["--only", "99"], "99"),
        ({}, ["--url", "example.org/course"], "https://HOST/FOLDER"),
        ({}, ["--url", "https://me:secret@example.org"], "no password"),
    ],
)
def test_bad_input_changes_nothing(files, options, says, tmp_path):
    before = contents(write(tmp_path, files))
    done = run("site", tmp_path / "out", *options)
    assert done.code != 0 and says in done.err
    assert contents(tmp_path) == before and (files or not (tmp_path / "out").exists())


def test_a_missing_tool_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(_build, "find_spec", lambda name: None)
    assert "[site]" in run("site", tmp_path / "out", "--only", 2).err and not (tmp_path / "out").exists()


def test_a_private_solution_is_never_published(out, tmp_path):
    inside = write(out / "mine", cube_exercise())
    assert "would be published" in run("site", out, "--private", inside).err
    course = _course.gather(tmp_path / "workspace", ["cube_backward"], [inside.rename(tmp_path / "mine")])
    (lesson,) = course.lessons
    nbformat.validate(nbformat.reads(course.files[f"notebooks/{lesson.name}"].decode(), 4))
    assert "grading.check(cube_backward)" in json.dumps(lesson.notebook)
    assert "3 * x**2" not in repr(course) and any("public.json" in name for name in course.hidden)


def test_the_front_page_has_every_lesson_and_each_exercise_is_in_one(tmp_path):
    lessons = _course.gather(tmp_path, [], []).lessons
    page = BeautifulSoup(_front.page(lessons, None), "html.parser")
    links = [link["href"].split("notebooks/")[1] for link in page.select("#lessons h3 a")]
    assert links == sorted(path.name for path in (tmp_path / "notebooks").glob("*.ipynb"))
    assert sum(lesson.exercises for lesson in lessons) == len(grading.exercises())
    assert all(lesson.question for lesson in lessons) and "Colab" not in page.select_one("#lessons").text


def test_a_title_stays_text():
    lesson = _course.Lesson("a b.ipynb", {"cells": [{"source": "# 1 · <b>&\n\n**Is <i> `x<y`?**"}]}, 1)
    card = BeautifulSoup(_front.page([lesson], None), "html.parser").select_one("#lessons li")
    assert (card.a.text, card.p.text, card.code.text) == ("<b>&", "Is <i> x<y?", "x<y")


@pytest.mark.parametrize(
    ("url", "files", "link"),
    [
        ("https://example.org/my course/", "https://example.org/my%20course", f"{COLAB}/#upload=true"),
        (
            "https://github.com/o/r/tree/pages/site",
            "https://github.com/o/r/raw/pages/site",
            f"{COLAB}/github/o/r/blob/pages/site/colab/01.ipynb",
        ),
        (
            "https://raw.githubusercontent.com/o/r/refs/heads/main",
            "https://github.com/o/r/raw/main",
            f"{COLAB}/github/o/r/blob/main/colab/01.ipynb",
        ),
    ],
)
def test_colab_links(url, files, link):
    address = _colab.Address.parse(url)
    assert (address.files, address.link(_course.Lesson("01.ipynb", {}, 0))) == (files, link)


@pytest.mark.slow
def test_pip_installs_the_sites_wheel_with_the_course_in_it(tmp_path):
    wheel, target = _wheel.write(tmp_path), tmp_path / "target"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile"]
    subprocess.run([*pip, "--target", target, wheel], check=True)
    code = "from tinygrad_lab import grading; print(len(grading.exercises()), grading.__file__)"
    said = subprocess.check_output([sys.executable, "-c", code], cwd=target, text=True)
    assert said.startswith(f"{len(grading.exercises())} {target}")
