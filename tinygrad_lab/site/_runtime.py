"""Python for a browser: Pyodide's core, and wheels. They are fetched once, and copied into each site."""

import hashlib
import json
import shutil
import sys
import tarfile
import tempfile
import urllib.request
import zipfile
from pathlib import Path
from typing import Any

from ..grading.errors import GradingError
from ._tools import run

PYODIDE = "314.0.8"  # the one that the kernel in packages.txt is made for
DISTRIBUTION = f"https://cdn.jsdelivr.net/pyodide/v{PYODIDE}/full/"  # Pyodide's own, with all its packages
LOCK = "pyodide-lock.json"
_CORE = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", LOCK)
_TARGET = ("--python-version=3.14", "--platform=pyemscripten_2026_0_wasm32", "--only-binary=:all:")
_PACKAGES = Path(__file__).with_name("packages.txt")
_FOR_JUPYTERLAB = ("jupyterlab-widgets", "jupyterlite-pyodide-kernel")
_INSIDE_THE_KERNEL = ("ipykernel", "piplite", "pyodide-kernel")


def fetched() -> Path:
    """A folder with the core and the wheels. It appears whole or not at all."""
    from platformdirs import user_cache_path

    edition = hashlib.sha256(PYODIDE.encode() + _PACKAGES.read_bytes()).hexdigest()[:12]
    folder = user_cache_path("tinygrad-lab", appauthor=False, ensure_exists=True) / f"site-{edition}"
    if not folder.is_dir():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (new := Path(scratch, "new")).mkdir()
            fetch_core(new)
            _fetch_wheels(new)
            if not folder.is_dir():  # another build may have been quicker
                new.rename(folder)
    return folder


def fetch_core(folder: Path) -> None:
    """Pyodide publishes the same files in two places. npm knows a site's mirror, and checks what it gets."""
    if npm := shutil.which("npm"):
        run("fetch Pyodide with npm", npm, "pack", f"pyodide@{PYODIDE}", folder=folder)
        (packed,) = folder.glob("*.tgz")
        with tarfile.open(packed) as archive:
            for name in _CORE:
                (folder / name).write_bytes(archive.extractfile(f"package/{name}").read())  # type: ignore[union-attr]
        packed.unlink()
        return
    for name in _CORE:
        try:
            with urllib.request.urlopen(DISTRIBUTION + name, timeout=60) as reply:
                (folder / name).write_bytes(reply.read())
        except OSError as error:
            raise GradingError(
                f"Could not fetch {DISTRIBUTION}{name} ({error}). The first build needs the internet, or npm."
            ) from None


def _fetch_wheels(folder: Path) -> None:
    pip = (sys.executable, "-m", "pip", "download", "--no-deps", *_TARGET)
    run("fetch the browser's packages", *pip, "--requirement", _PACKAGES, "--dest", folder, folder=folder)
    (kernel,) = wheels(folder, "jupyterlite-pyodide-kernel")
    with zipfile.ZipFile(kernel) as archive:
        for path in map(Path, archive.namelist()):
            if path.suffix == ".whl" and _name(path) in _INSIDE_THE_KERNEL:
                (folder / path.name).write_bytes(archive.read(path.as_posix()))


def _name(wheel: Path) -> str:
    return wheel.name.split("-")[0].lower().replace("_", "-")


def wheels(folder: Path, *names: str) -> list[Path]:
    return [wheel for wheel in sorted(folder.glob("*.whl")) if _name(wheel) in names]


def extensions(runtime: Path) -> list[Path]:
    return wheels(runtime, "anywidget", *_FOR_JUPYTERLAB)


def install(runtime: Path, own: Path, folder: Path) -> list[str]:
    """Fill `folder` with Pyodide, and give the packages that a kernel starts with.

    Its lock file lists those as being here, and leaves any other to Pyodide's own distribution.
    """
    folder.mkdir(parents=True)
    started = [
        own,
        *(wheel for wheel in sorted(runtime.glob("*.whl")) if _name(wheel) not in _FOR_JUPYTERLAB),
    ]
    for path in (*started, *(runtime / name for name in _CORE)):
        shutil.copyfile(path, folder / path.name)
    lock = json.loads((runtime / LOCK).read_bytes())
    for package in lock["packages"].values():
        package["file_name"] = DISTRIBUTION + package["file_name"]
    lock["packages"] |= {_name(wheel): _entry(wheel) for wheel in started}
    (folder / LOCK).write_text(json.dumps(lock), encoding="utf-8")
    return [_name(wheel) for wheel in started]


def _entry(wheel: Path) -> dict[str, Any]:
    return {
        "name": _name(wheel),
        "version": wheel.name.split("-")[1],
        "file_name": wheel.name,
        "sha256": hashlib.sha256(wheel.read_bytes()).hexdigest(),
        "install_dir": "site",
        "package_type": "package",
        "imports": [],  # these two say what to load when, and ours all load at the start
        "depends": [],
        "unvendored_tests": False,
    }
