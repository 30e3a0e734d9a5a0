"""Lessons as a student on Colab has them: uploaded alone, solved, downloaded, and graded. See try-colab."""

import os
import re

import IPython
import ipywidgets
import nbformat
import pytest
from playwright.sync_api import expect

import tinygrad_lab as tl
from tests.browser import harness
from tests.course import lessons
from tests.grading.helpers import run, totals, write
from tests.labs.test_labs_in_jupyterlab import CELLS, cells, enter
from tests.systems.test_alone import WHEEL, as_colab_saves
from tinygrad_lab import grading
from tinygrad_lab._paths import data_dir
from tinygrad_lab.grading.colab import with_setup

CHAPTERS = [c for c in lessons.PATHS if os.environ.get("LESSONS") == "all" or c in (3, 6, 8, 14)]


def run_alone(notebook, tmp_path, *checks):
    (tmp_path / "content" / "notebooks").mkdir(parents=True)
    checked = lessons.run(notebook, tmp_path / "content", *checks)
    assert [o.text for o in lessons.outputs(notebook) if o.get("name") == "stderr"] == []
    assert not list(tmp_path.rglob(".tinygrad-lab"))
    return lessons.shown(checked)


def test_this_is_the_wheel_on_the_old_packages():
    assert "site-packages" in tl.__file__
    assert IPython.version_info[0] == ipywidgets.version_info[0] == 7


def test_the_tour_runs(tmp_path):
    tour = with_setup(nbformat.read(data_dir("notebooks") / "00_tour.ipynb", 4), WHEEL)
    run_alone(tour, tmp_path)
    assert "tinygrad-player" in nbformat.writes(tour)


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_lesson_alone_earns_its_marks(chapter, tmp_path, monkeypatch):
    exercises = grading.exercises(chapter)
    notebook = with_setup(lessons.solve(lessons.read(chapter), chapter), WHEEL)
    facts = [f"assert {fact}" for fact in lessons.claims(chapter).HOLDS]
    assert "Hint 1 of" in run_alone(notebook, tmp_path, *facts, f"grading.hint({exercises[0].name!r})")
    shown = lessons.shown(notebook)
    assert all(f"✓ {exercise.name}:" in shown for exercise in exercises)
    assert re.search(rf"^{len(exercises)} of \d+ pass", shown, re.M)

    monkeypatch.chdir(write(tmp_path, {"in/ann.ipynb": as_colab_saves(notebook)}))
    assert run("grade", "in", "--out", "out", "--only", chapter).code == 0
    assert totals(tmp_path / "out") == {"ann": sum(exercise.points for exercise in exercises)}


def test_the_labs_answer_to_the_controls_of_ipywidgets_7(tmp_path):
    """The classic notebook is the front end that comes with those pins."""
    with harness.serve(tmp_path) as (url, root), harness.launch() as browser:
        book = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, CELLS)])
        book.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(book, root / "labs.ipynb")
        page = browser.new_page(viewport={"width": 1180, "height": 1100})
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        # Its widget manager first asks the kernel for old widgets, and breaks any that are made meanwhile.
        with page.expect_websocket() as socket:
            page.goto(url.replace("/lab?", "/notebooks/labs.ipynb?"), wait_until="commit")
        socket.value.wait_for_event("framereceived", lambda frame: "comm_info_reply" in str(frame))
        page.evaluate("Jupyter.notebook.execute_all_cells()")
        live = page.locator(".tl-lab:not(.tl-still)")
        predict, ties, adjoint, playground, training = map(live.nth, range(5))
        widget = page.locator(".code_cell").last
        expect(widget.locator(".jupyter-widgets .player")).to_be_visible()
        expect(page.locator(".tl-saved:visible")).to_have_count(0)

        predict.get_by_label("∂L/∂x[1]").fill("5")
        predict.get_by_role("button", name="Check").click()
        expect(predict).to_contain_text("You said 5. x[1] has gradient 0")
        enter(ties, "a", "4 1 2 6")
        expect(cells(ties, "split a")).to_have_text(["1", "0", "4", "5"])
        handle = adjoint.locator(".ui-slider-handle").first
        handle.click()  # so that the cell is selected before the key comes
        handle.press("ArrowRight")
        expect(cells(adjoint, "backward")).to_have_text(["30", "40", "50"])
        enter(playground, "x[0]", "4")
        gradient = harness.Player(playground.locator(".player")).cells("x").locator("text")
        expect(gradient).to_have_text(["48", "12"])
        training.get_by_role("button", name="Train 100 more").click()
        expect(training.locator('[data-name="step"]')).to_have_text("103")
        widget.get_by_label("Ties", exact=True).last.select_option("split")
        expect(page.locator('.tl-saved [data-ties="split"]')).to_have_count(1)
