"""JupyterLite, set up to need nothing from any other host."""

import hashlib
import json
import shutil
import sys
from pathlib import Path
from typing import Any

from . import _runtime
from ._tools import run

_PAGE = Path(__file__).with_name("page")
_STARTUP = "/lib/python3.14/site-packages/tinygrad_lab/site/page/startup.py"
_SETTINGS = {
    "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},  # light or dark, as the front page is
    "@jupyterlab/docmanager-extension:plugin": {"autosave": False},  # work.js saves each change
    "@jupyterlab/notebook-extension:tracker": {"kernelShutdown": True},  # each kernel is a whole Python
}


def build(source: Path, site: Path, runtime: Path, wheel: Path) -> None:
    """`source/files` holds what learners find in the file browser."""
    # A new folder for each edition, so that a browser's cache can never mix two.
    python = f"static/python-{hashlib.sha256(wheel.read_bytes()).hexdigest()[:10]}"
    packages = _runtime.install(runtime, wheel, site.with_name("python"))
    config = {"jupyter-lite-schema-version": 0, "jupyter-config-data": _config(python, packages)}
    options = {
        "LiteBuildConfig": {
            "apps": ["lab"],
            "output_dir": str(site),
            "no_sourcemaps": True,
            "no_unused_shared_packages": True,
            "ignore_sys_prefix": True,  # whatever else is installed here stays out
            "federated_extensions": [str(path) for path in _runtime.extensions(runtime)],
        }
    }
    (source / "jupyter-lite.json").write_text(json.dumps(config), encoding="utf-8")
    (source / "jupyter_lite_config.json").write_text(json.dumps(options), encoding="utf-8")
    run("build JupyterLite", sys.executable, "-m", "jupyterlite_core", "build", folder=source)
    shutil.move(site.with_name("python"), site / python)
    _add_our_scripts(site / "lab")


def _config(python: str, packages: list[str]) -> dict[str, Any]:
    kernel = {
        "pyodideUrl": f"./{python}/pyodide.mjs",
        "loadPyodideOptions": {"packages": packages, "env": {"PYTHONSTARTUP": _STARTUP}},
    }
    return {
        "appName": "tinygrad_lab",
        "exposeAppInBrowser": True,
        "settingsOverrides": _SETTINGS,
        "litePluginSettings": {"@jupyterlite/pyodide-kernel-extension:kernel": kernel},
    }


def _add_our_scripts(lab: Path) -> None:
    for name in ("work.js", "work.css", "zip.js"):
        shutil.copyfile(_PAGE / name, lab / name)
    ours = '<link rel="stylesheet" href="work.css"><script type="module" src="work.js"></script></head>'
    page = lab / "index.html"
    page.write_text(page.read_text("utf-8").replace("</head>", ours, 1), encoding="utf-8")
