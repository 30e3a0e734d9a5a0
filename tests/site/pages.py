"""Use a built site as a learner would: in Chromium from a subfolder on loopback, or its kernel under Node."""

import json
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import nbformat

from tests.browser import harness
from tests.browser.harness import PANEL
from tests.grading.helpers import write


class Host(SimpleHTTPRequestHandler):
    """A plain host, which sends no special header and, like many, refuses hidden files."""

    def send_head(self):
        return self.send_error(403) if "/." in self.path else super().send_head()

    def log_message(self, *_):
        pass


@contextmanager
def serve(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Host, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Tab(harness.Lab):
    """One learner's browser. `asked` collects every address that it requests."""

    def __init__(self, browser, url, **options):
        self.errors, self.asked = [], []
        context = browser.new_context(viewport={"width": 1280, "height": 1000}, **options)
        context.on("request", lambda request: self.asked.append(request.url))
        context.set_default_timeout(240_000)
        self.page = context.new_page()
        self.page.on("pageerror", lambda error: self.errors.append(f"{error}\n{error.stack}"))
        self.page.goto(url)

    def wait_for(self, name, kernel=True):
        self.page.get_by_role("button", name="Download my work").wait_for()
        self.page.wait_for_function(f"(name) => {PANEL}?.context?.path.endsWith(name)", arg=name)
        self.page.wait_for_function(f"{PANEL}.context.isReady")
        if kernel:
            self.page.wait_for_function(f"{PANEL}.sessionContext.session?.kernel?.status === 'idle'")

    def sources(self):
        return self.page.evaluate(f"[...{PANEL}.model.cells].map((cell) => cell.sharedModel.source)")

    def cell(self, containing):
        """Scroll to the first cell with this text."""
        index = next(k for k, source in enumerate(self.sources()) if containing in source)
        self.page.evaluate(
            f"async (k) => {{ {PANEL}.content.activeCellIndex = k; await {PANEL}.content.scrollToItem(k); }}",
            index,
        )
        return self.page.locator(f'.jp-NotebookPanel:visible .jp-Cell[data-windowed-list-index="{index}"]')

    def type_over(self, containing, typed):
        cell = self.cell(containing)
        cell.locator(".cm-content").click()
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(typed)
        return cell

    def run_cell(self, containing, typed=None):
        """Run a cell, perhaps after typing over it. Gives its output area."""
        cell = self.cell(containing) if typed is None else self.type_over(containing, typed)
        self.command("notebook:run-cell")
        return cell.locator(".jp-OutputArea").first

    def download(self, path):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name="Download my work").click()
        download.value.save_as(path)
        return path


@contextmanager
def under_node(site, workspace):
    """Gives a function that runs a notebook in place, and then checks, in the page's own workspace.

    Starting Pyodide takes longer than most lessons, so they share a kernel. Each starts with no variables.
    """
    shutil.copytree(site / "files", workspace, dirs_exist_ok=True)
    write(workspace, json.loads((site / "lab" / "checker.json").read_bytes()))
    command = ["node", Path(__file__).with_name("kernel.mjs"), site, workspace]

    def execute(code):
        print(json.dumps(code), file=node.stdin, flush=True)
        outputs = json.loads(node.stdout.readline())
        errors = [line for output in outputs for line in output.get("traceback", [])]
        assert not errors, re.sub(r"\x1b\[[\d;]*m", "", "\n".join(errors))
        return nbformat.from_dict(outputs)

    def run(notebook, *checks):
        execute("%reset -f")
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.outputs = execute(cell.source)
        for check in checks:
            execute(check)

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as node:
        try:
            yield run
        finally:
            node.kill()
