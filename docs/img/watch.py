"""Draws watch.png, the first example of watch.md in JupyterLab: `python -m docs.img.watch`."""

import tempfile
from pathlib import Path

from tests.browser import harness

PAGE = (Path(__file__).parents[1] / "watch.md").read_text(encoding="utf-8")
CELL = PAGE.partition("```python\n")[2].partition("(dead,) =")[0]

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as home,
        harness.launch() as browser,
        harness.serve(Path(home)) as (url, root),
    ):
        lab = harness.Lab(browser, url, root, width=1180, height=1600)
        lab.run(CELL)
        lab.page.get_by_text("Play step 140").wait_for()
        lab.page.locator(".tl-watch").first.screenshot(path=Path(__file__).with_suffix(".png"))
        lab.close()
