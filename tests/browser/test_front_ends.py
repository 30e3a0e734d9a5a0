"""The player and the labs in Firefox: in JupyterLab, in Notebook 7 and in a page from nbconvert.

With FRONT_END_BROWSER=webkit, and under xvfb-run if there is no screen, the same in WebKitGTK.
"""

import io
import re

import nbformat
import numpy as np
import pytest
from PIL import Image

from tests.browser import harness
from tests.browser.front_end_notebook import CELLS, notebook

pytestmark = [pytest.mark.browser, pytest.mark.slow]


def gradient(name):
    return f'.graph .panel[data-name="{name}"][data-part="grad"] .cell text'


@pytest.fixture(scope="module")
def _tab(tmp_path_factory):
    for needed in ("selenium", "notebook"):
        pytest.importorskip(needed, reason="needs Selenium and Notebook 7: install the `dev` extra")
    from tests.browser import other_browsers

    if programs := other_browsers.missing():
        pytest.skip(f"needs {' and '.join(programs)} on PATH")
    with other_browsers.launch(tmp_path_factory.mktemp("downloads")) as tab:
        yield tab


@pytest.fixture
def tab(_tab):
    yield _tab
    assert _tab.run("return thrown") == []


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with harness.serve(tmp_path_factory.mktemp("front-ends")) as (url, root):
        yield url, root


def use_the_player(tab):
    tab.shows(gradient("b"), "2", "0", "0", "0")
    tab.click(".ties button", "split")
    tab.shows(gradient("b"), "2", "1.5", "0", "2.5")
    tab.click(".export summary")
    tab.click(".export button", "SVG")
    assert "What if every tie went by “split”" in tab.downloaded("step-2-what-if-split.svg").decode()
    tab.click(".export summary")
    tab.click(".export button", "PNG")
    red, _, blue, _ = np.asarray(Image.open(io.BytesIO(tab.downloaded("step-2-what-if-split.png"))), int).T
    assert min((red > blue + 40).sum(), (blue > red + 40).sum()) > 1000  # gradients, and values
    tab.click(".what-if button")
    tab.press("Home")
    tab.says(".count", "step 0 of 2")
    tab.press("Space")
    tab.shows(gradient("b"), "2", "0", "0", "0")  # it has played to the end
    tab.click('.graph .panel[data-name="b"][data-part="grad"] .cell:nth-of-type(2)')
    tab.says(".chain", "lost a tie")
    tab.press("Escape")
    tab.element('.plate[data-name="y"] image')


@pytest.mark.parametrize("front_end", ["lab/tree", "notebooks"])
def test_with_a_kernel(tab, server, front_end):
    url, root = server
    path = root / f"{front_end[:3]}.ipynb"
    nbformat.write(notebook(), path)
    tab.open(url.replace("lab?", f"{front_end}/{path.name}?"))
    kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
    tab.until(lambda: tab.run(f"return {kernel}?.status"), "idle")
    tab.shows("#jupyterlab-splash")
    tab.run("return jupyterapp.commands.execute('notebook:run-all-cells').then(() => {})")
    tab.shows(gradient("z"), "3", "12")
    use_the_player(tab)

    tab.type("ddxma")  # would delete, cut and add cells
    tab.press("Control+s")
    tab.until(lambda: b"tinygrad-player" in (saved := path.read_bytes()) and saved.endswith(b"\n}\n"))
    assert [cell.source for cell in nbformat.read(path, 4).cells] == CELLS
    tab.press("Shift+Enter")
    tab.shows(".jp-InputPrompt", "[5]:", "[2]:", "[3]:", "[4]:")

    tab.click('[aria-label="Earlier sample"]')  # only the kernel has the last one
    tab.says(".working", "y[39,")
    for label, text in (("a", "4 1 2 6"), ("z[0]", "4")):
        script = "return find('.tl-lab label').find((label) => label.textContent === arguments[0]).htmlFor"
        tab.click(f'[id="{tab.run(script, label)}"]')
        tab.press("Control+a")
        tab.type(text)
        tab.press("Enter")
    tab.shows('table[data-name="split a"] td', "1", "0", "4", "5")
    tab.shows(gradient("z"), "48", "12")
    tab.run("return jupyterapp.shell.currentWidget.context.save()")  # or leaving would ask first


def test_a_page_from_nbconvert(tab, tmp_path):
    from nbclient import execute
    from nbconvert import HTMLExporter

    page, _ = HTMLExporter().from_notebook_node(execute(notebook()))
    # As with no network: its template fetches MathJax and the widgets' manager.
    offline = "<head><meta http-equiv='Content-Security-Policy' content=\"script-src 'unsafe-inline'\">"
    (tmp_path / "page.html").write_text(re.sub("<head>", offline, page, count=1), "utf-8")
    tab.open((tmp_path / "page.html").as_uri())
    use_the_player(tab)
    tab.shows('table[data-name="split a"] td', "0", "1.5", "4", "2.5")
    tab.shows(gradient("z"), "3", "12")
