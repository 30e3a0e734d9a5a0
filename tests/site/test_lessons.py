"""The lessons in the site's own Pyodide, under Node, with the solutions typed in.

The long ones run only if they are asked for: SITE_LESSONS=all, or a list such as SITE_LESSONS=11,12.
"""

import os
import re
import shutil

import nbformat
import pytest

from tests.course import lessons
from tests.course.test_runs import GUESS
from tests.site.pages import under_node
from tinygrad_lab import grading

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("node"), reason="needs Node 20 or later")]
ASKED = os.environ.get("SITE_LESSONS", "1,2,3,4,5,6,7,8")
CHAPTERS = list(lessons.PATHS) if ASKED == "all" else [int(number) for number in ASKED.split(",")]


@pytest.fixture(scope="module")
def site(build, tmp_path_factory):
    return build(tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="module")
def run(site, tmp_path_factory):
    with under_node(site, tmp_path_factory.mktemp("drive")) as run:
        yield run


def read(site, name):
    return nbformat.read(site / "files" / "notebooks" / name, 4)


def test_the_primer_and_the_tour(site, run):
    notebook = read(site, "00_primer.ipynb")
    notebook.cells += read(site, "00_tour.ipynb").cells
    run(notebook, "import sys; assert sys.platform == 'emscripten'")
    shown = lessons.shown(notebook)
    assert "slope in x: 20.0" in shown and "lost a tie" in shown
    assert "backward says -2.000, and nudging says -2.000" in shown and "slope 2.05, bias 1.00" in shown


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_solved_lesson_passes_and_shows_what_it_says(chapter, site, run):
    notebook = lessons.solve(read(site, lessons.PATHS[chapter].name), chapter)
    claims = lessons.claims(chapter)
    facts = [f"assert {fact}" for fact in claims.HOLDS]
    run(notebook, *facts, GUESS.format(claims.GUESSES))
    shown = lessons.shown(notebook)
    assert [e.name for e in grading.exercises(chapter) if f"✓ {e.name}:" not in shown] == []
    assert [line for line in claims.SHOWS if not re.search(line, shown)] == []
    assert [o.text for o in lessons.outputs(notebook) if o.get("name") == "stderr"] == []


# Last, since a failure here ends the kernel that all the tests share.
DEEP = """
import gc
from tinygrad_lab import grading

class Plain:
    def __init__(self, *parents):
        self.parents = parents

class Slotted:
    __slots__ = ("parents", "unset")
    __init__ = Plain.__init__

for kind in (Plain, Slotted):
    for is_a_ring in (False, True):
        first = last = kind()
        for _ in range(20_000):
            last = kind(last)
        first.parents = (last,) * is_a_ring
        del first, last
        gc.collect()
        assert not any(type(thing) is kind for thing in gc.get_objects())
"""
RECURSIVE_SORT = """
def topological_sort(root):
    order, seen = [], set()
    def visit(node):
        if node not in seen:
            seen.add(node)
            for parent in node.parents:
                visit(parent)
            order.append(node)
    visit(root)
    return order
"""
ENDLESS_SUM = """
class Value:
    def __init__(self, data, parents=(), slopes=()):
        self.data = data
    def __add__(self, other):
        return other + self
"""
ENDLESS_IN_A_CELL = """
from tinygrad_lab import nn

class Lost:
    def __getattr__(self, name):
        return self.table[name]

class Again(nn.Module):
    def forward(self, x):
        return self(x)

for endless in (lambda: Lost().x, lambda: Again()(1), lambda: Value(1) + Value(2)):
    try:
        endless()
    except RecursionError:
        print("stopped")
"""


def test_deep_graphs_and_deep_recursion_do_not_end_the_kernel(run):
    cells = [DEEP, RECURSIVE_SORT + "grading.check(topological_sort)", ENDLESS_SUM + "grading.check(Value)"]
    cells.append(ENDLESS_IN_A_CELL)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    run(notebook, "gc.collect()")
    shown = lessons.shown(notebook)
    assert "✗ topological_sort" in shown and "✗ Value" in shown and shown.count("RecursionError") >= 2
    assert shown.count("stopped\n") == 3
