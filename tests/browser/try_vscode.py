"""Open a notebook that has been run in VS Code, and use its outputs. Run by hand, with code-server on PATH:

    python -m tests.browser.try_vscode FOLDER

It leaves screenshots in FOLDER. There is no kernel: that needs the Jupyter extension.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from nbclient import execute
from playwright.sync_api import expect

from tests.browser import harness
from tests.browser.front_end_notebook import notebook

SETTINGS = {
    "window.autoDetectColorScheme": True,
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "extensions.ignoreRecommendations": True,
    "telemetry.telemetryLevel": "off",
    "chat.disableAIFeatures": True,
}


@contextmanager
def serve(home):
    (home / "User").mkdir()
    (home / "User" / "settings.json").write_text(json.dumps(SETTINGS))
    (home / "config.yaml").write_text("bind-addr: 127.0.0.1:0\nauth: none\n")
    options = [f"--user-data-dir={home}", f"--extensions-dir={home}/none", f"--config={home}/config.yaml"]
    options += ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"]
    with open(home / "log", "w") as log:
        own_node = Path(shutil.which("code-server")).parent
        path = f"{own_node}{os.pathsep}{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path, "EXTENSIONS_GALLERY": "{}"}
        server = subprocess.Popen(
            ["code-server", *options], env=environment, stdout=log, stderr=log, start_new_session=True
        )
    try:
        while not (found := re.search(r"listening on http://([\d.:]+)", (home / "log").read_text())):
            assert server.poll() is None, (home / "log").read_text()
            time.sleep(0.2)
        yield found[1]
    finally:
        os.killpg(server.pid, signal.SIGTERM)  # the command is a script, and the server its child
        server.wait()


def open_as_notebook(page, name):
    """A file that is opened before the extensions have loaded comes up as text."""
    page.get_by_role("treeitem", name=name).dblclick()
    as_text = page.locator(".statusbar").get_by_text("JSON")
    page.locator("iframe.webview").or_(as_text).first.wait_for()
    if as_text.count():
        page.keyboard.press("F1")
        for choice in ("View: Reopen Editor With...", "Jupyter Notebook"):
            page.locator(".quick-input-box input").press_sequentially(choice)
            page.locator(".quick-input-list .monaco-list-row", has_text=choice).first.click()


def use(page, pictures):
    outputs = page.frame_locator("iframe.webview").frame_locator("#active-frame")
    small = outputs.locator('.player:has(.panel[data-name="b"])')  # VS Code adds outputs in any order
    player, keyboard = harness.Player(small), page.keyboard
    gradient = player.cells("b").locator("text")
    expect(gradient).to_have_text(["2", "0", "0", "0"])
    player.press("split")
    expect(gradient).to_have_text(["2", "1.5", "0", "2.5"])
    keyboard.type("ddxma")  # would delete, cut and add cells
    keyboard.press("Home")
    expect(player.root.locator(".count")).to_have_text("step 0 of 2")
    keyboard.press("End")
    expect(page.locator(".tab.dirty")).to_have_count(0)
    expect(outputs.locator('.plate[data-name="y"] image').first).to_be_attached()
    expect(outputs.locator('table[data-name="split a"] td')).to_have_text(["0", "1.5", "4", "2.5"])
    for scheme, lightness in (("dark", range(80)), ("light", range(200, 256))):
        page.emulate_media(color_scheme=scheme)
        expect(outputs.locator(f"body.vscode-{scheme}")).to_be_attached()
        page.screenshot(path=pictures / f"vscode-{scheme}.png")
        paper = player.root.evaluate("(root) => getComputedStyle(root).backgroundColor")
        assert int(re.search(r"\d+", paper)[0]) in lightness, f"The player is {paper} in the {scheme} theme."
    player.root.get_by_text("Export").click()
    with page.expect_download() as waiting:
        player.press("This step as SVG")
    assert "What if" in waiting.value.path().read_text("utf-8")


def main(pictures):
    expect.set_options(timeout=40_000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "work", "run.ipynb")
        path.parent.mkdir()
        nbformat.write(execute(notebook()), path)
        with serve(Path(folder)) as host, harness.launch() as browser:
            page = browser.new_page(viewport={"width": 1200, "height": 2800})
            page.set_default_timeout(120_000)
            page.goto(f"http://{host}/?folder={path.parent}")
            open_as_notebook(page, path.name)
            try:
                use(page, pictures)
            finally:
                page.screenshot(path=pictures / "vscode-last.png")
    print("The player and the saved labs work in VS Code.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
