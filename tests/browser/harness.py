"""Drive real JupyterLab in Chromium. The fixtures in conftest.py share one server and one browser."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none", "kernelShutdown": True},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
}
PANEL = "jupyterapp.shell.currentWidget"


def find_chromium():
    """The program named by $CHROMIUM, or else one on PATH."""
    names = [os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def launch():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS)
        yield browser
        browser.close()


@contextmanager
def serve(home):
    """A JupyterLab on a free loopback port, with its own settings under `home` and no `dot` on PATH."""
    root, runtime = home / "work", home / "runtime"
    root.mkdir(parents=True, exist_ok=True)
    for name, values in SETTINGS.items():
        path = home / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    folders = [
        folder for folder in os.environ["PATH"].split(os.pathsep) if not shutil.which("dot", path=folder)
    ]
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *folders]),
        "JUPYTER_TOKEN": secrets.token_hex(16),
        "JUPYTER_RUNTIME_DIR": str(runtime),
        "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
        **{
            name: str(home / name.lower())
            for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTERLAB_WORKSPACES_DIR", "IPYTHONDIR")
        },
    }
    options = [
        "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", f"--ServerApp.root_dir={root}",
        "--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly",
        "--JupyterNotebookApp.expose_app_in_browser=True", "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",
    ]  # fmt: skip
    with open(home / "server.log", "w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options], env=environment, stdout=log, stderr=log
        )
    try:
        yield _wait_for(server, runtime / f"jpserver-{server.pid}.json", home / "server.log"), root
    finally:
        server.terminate()
        try:
            server.wait(20)
        except subprocess.TimeoutExpired:
            server.kill()


def _wait_for(server, info_file, log):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        if info_file.exists() and info_file.read_text().endswith("}") and "is running at" in log.read_text():
            info = json.loads(info_file.read_text())
            return f"{info['url']}lab?token={info['token']}"
        time.sleep(0.1)
    raise RuntimeError(f"JupyterLab did not start:\n{log.read_text()}")


class Lab:
    """One JupyterLab tab. `errors` collects what the outputs' scripts throw."""

    def __init__(self, browser, url, root, width=1180, height=1100):
        self.root, self.errors = root, []
        self.page = browser.new_context(viewport={"width": width, "height": height}).new_page()
        self.page.set_default_timeout(60_000)
        self.page.on("pageerror", self._note)
        self.page.goto(url)
        self.page.wait_for_function("window.jupyterapp !== undefined")
        self.page.evaluate("async () => { await jupyterapp.restored; jupyterapp.shell.collapseLeft(); }")

    def _note(self, error):
        if "/static/" not in (error.stack or ""):  # not from JupyterLab's own bundles
            self.errors.append(f"{error}\n{error.stack}")

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args); }", [name, arguments]
        )

    def write(self, name, *cells):
        """Make a notebook of code cells in the server's folder."""
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
        notebook = nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell(cell) for cell in cells], metadata=kernel
        )
        nbformat.write(notebook, self.root / name)

    def open(self, name, kernel=True):
        """Open a notebook in place of the current one, with an idle kernel or with none."""
        self.close()
        preference = {} if kernel else {"kernelPreference": {"shouldStart": False, "canStart": False}}
        self.command("docmanager:open", path=name, factory="Notebook", **preference)
        self.page.wait_for_function(
            f"(name) => {PANEL}?.context?.path === name && {PANEL}.context.isReady", arg=name
        )
        if kernel:
            self.page.wait_for_function(f"{PANEL}.sessionContext.session?.kernel?.status === 'idle'")

    def run_all(self):
        """Run every cell, and fail with the text of any exception."""
        self.command("notebook:run-all-cells")
        outputs = self.page.evaluate(
            f"{PANEL}.model.toJSON().cells.flatMap((cell) => cell.outputs ?? []).filter((o) => o.ename)"
        )
        assert not outputs, "\n".join(outputs[0]["traceback"])

    def run(self, *cells):
        """Write, open and run a new notebook."""
        name = f"scratch-{secrets.token_hex(4)}.ipynb"
        self.write(name, *cells)
        self.open(name)
        self.run_all()
        return name

    def execute(self, code):
        """Run code in the open notebook's kernel, and return what it printed."""
        return self.page.evaluate(
            f"""async (code) => {{
                const {{ kernel }} = {PANEL}.sessionContext.session;
                const future = kernel.requestExecute({{ code, store_history: false }});
                let text = "";
                future.onIOPub = ({{ content }}) => (text += content.text ?? content.evalue ?? "");
                await future.done;
                return text.trim();
            }}""",
            code,
        )

    def save(self):
        self.page.evaluate(f"{PANEL}.context.save()")

    def close(self):
        """Close every notebook without saving, and end its kernel."""
        self.page.evaluate(
            """async () => {
                const panels = [...jupyterapp.shell.widgets("main")];
                for (const panel of panels.filter((widget) => widget.sessionContext)) {
                    if (panel.sessionContext.session) await panel.sessionContext.shutdown();
                    panel.dispose();
                }
            }"""
        )

    def theme(self, name):
        """Switch to "Light" or "Dark"."""
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(f'body[data-jp-theme-name="JupyterLab {name}"]', state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def player(self, k=0):
        return Player(self.page.locator(".jp-NotebookPanel .player").nth(k))


class Player:
    """One player on a page, used as a reader would: by its labels, and by the numbers that it shows."""

    def __init__(self, root):
        self.root = root
        root.locator("h3").first.wait_for(state="attached")
        root.scroll_into_view_if_needed()

    def views(self):
        """The pictures of a comparison. Each reads as a player does, but has no controls."""
        return [Player(view) for view in self.root.locator(".view").all()]

    def press(self, label, times=1):
        for _ in range(times):
            self.root.get_by_role("button", name=label, exact=True).first.click()

    def text(self, selector):
        return " ".join(self.root.locator(selector).first.inner_text().split())

    def cells(self, name, part="grad", pane=".graph"):
        return self.root.locator(f'{pane} .panel[data-name="{name}"][data-part="{part}"]').first.locator(
            ".cell"
        )

    def numbers(self, name, part="grad", pane=".graph"):
        return self.cells(name, part, pane).locator("text").all_text_contents()

    def tokens(self):
        return self.root.locator(".token text").all_text_contents()
