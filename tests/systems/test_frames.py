"""Colab gives outputs frames of their own, so none may need another's script or style."""

import html
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest

from tests.browser import harness
from tests.course import lessons
from tests.grading.helpers import OVERWRITES

pytestmark = [pytest.mark.browser, pytest.mark.slow]

START = f"""import tinygrad_lab as tl
from tinygrad_lab import course, grading, viz
from tinygrad_lab.viz import labs
{OVERWRITES}
x, model = tl.tensor([2.0, -1.0], requires_grad=True), tl.nn.Linear(2, 1)
sgd = tl.optim.SGD(model.parameters(), lr=0.1)
def step(x):
    model(x).sum().backward()
    sgd.step()
with viz.watch(model, sgd) as run:
    step(tl.ones(3, 2))
compiled = tl.compile(step)
compiled(tl.ones(3, 2))
"""
PLAYER = "with viz.record():\n    loss = (x * 7319).sum()\nviz.show(loss)"
CELLS = [
    PLAYER,
    "viz.compare({'a': viz.show(x.sum()), 'b': viz.show(x.max())})",
    "viz.show(model(tl.ones(40, 2)).sum())",
    "viz.show(x.sum()).widget()",
    "viz.show(compiled)",
    "run",
    "grading.check(gather_backward)",
    "grading.hint('gather_backward')",
    "grading.progress(2)",
    "course.source('ops.Mul')",
    "labs.ties()",
    "labs.predict(x.relu().sum(), x)",
]
# What a reader sees of one output: each element's size and colours, inside shadow roots too.
LOOK = """(root) => {
  const all = (node) => [...(node.shadowRoot ?? node).children].flatMap((child) => [child, ...all(child)]);
  return all(root).map((element) => {
    const { color, backgroundColor, fill, display, fontSize } = getComputedStyle(element);
    return [element.localName, element.offsetWidth, color, backgroundColor, fill, display, fontSize].join();
  });
}"""


def pages_shown(folder):
    """The HTML of each cell's outputs. All run twice, in case only the first of a kind brings its script."""
    book = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, [START, *CELLS, *CELLS])])
    (folder / "notebooks").mkdir(parents=True)
    lessons.run(book, folder)
    found = [[o.data.get("text/html") for o in cell.outputs if "data" in o] for cell in book.cells[1:]]
    assert [code for code, pages in zip(CELLS, found) if not any(pages)] == []
    first, again = found[: len(CELLS)], found[len(CELLS) :]
    return [[page for pages in half for page in pages if page] for half in (first, again)]


def look_in_frames(first, again):
    with harness.launch() as browser:
        page, errors = browser.new_context(offline=True, reduced_motion="reduce").new_page(), []
        page.on("pageerror", lambda error: errors.append(str(error)))

        def framed(documents):
            start = '<iframe sandbox="allow-scripts" width="900" height="700" style="position:fixed" srcdoc="'
            page.set_content("".join(f'{start}<!doctype html>{html.escape(d)}"></iframe>' for d in documents))
            page.wait_for_timeout(1000)  # a still first waits to hear whether its widget is there
            return page.locator("iframe").element_handles()

        def looks(frame):
            return [output.evaluate(LOOK) for output in frame.content_frame().locator(".output").all()]

        outputs = [f'<div class="output" style="width:860px">{text}</div>' for text in again]
        together = looks(framed(["".join([*first, *outputs])])[0])
        for output, expected in zip(outputs, together, strict=True):
            (frame,) = framed([output])
            assert looks(frame) == [expected]

        player = harness.Player(framed(outputs[:1])[0].content_frame().locator(".player"))
        player.root.press("End")
        assert player.numbers("x") == ["7319", "7319"]
        assert errors == []


def test_each_output_looks_and_works_the_same_in_a_frame_of_its_own(tmp_path):
    pytest.importorskip("playwright", reason="needs Playwright: install the `test` extra")
    if harness.find_chromium() is None:
        pytest.skip("needs Chromium: put `chromium` on PATH, or name it in $CHROMIUM")
    first, again = pages_shown(tmp_path / "content")
    assert f"cell {len(CELLS) + 2}, line 2" in again[0]
    with ThreadPoolExecutor(1) as thread:  # this thread's Playwright may be serving other tests
        thread.submit(look_in_frames, first, again).result()
