"""Lessons for a hosted notebook such as Colab, where tinygrad-lab is not installed yet."""

import copy
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tinygrad_lab._paths import data_dir
from tinygrad_lab.grading.check.catalog import load, select
from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.grading.files import write_text

__all__ = ["with_setup", "write_lessons"]

_ID = "tinygrad-lab-setup"
_FIRST_LINE = "# Set-up: run this first. Where tinygrad-lab is missing, as on Colab, it does a pip install."
# Not %pip: its line goes through a shell, and a failure there does not stop Run All.
_CELL = """{first_line}
import importlib.util
import subprocess
import sys

if importlib.util.find_spec("tinygrad_lab") is None:
    _from = {address}
    _pip = subprocess.run([sys.executable, "-m", "pip", "install", _from], capture_output=True)
    if _pip.returncode:
        raise RuntimeError(f"pip could not install {{_from}}:\\n{{_pip.stderr.decode(errors='replace')}}")
    importlib.invalidate_caches()
print("tinygrad-lab is ready.")"""


def with_setup(notebook: dict[str, Any], address: str) -> dict[str, Any]:
    """A copy of a notebook's JSON whose first code cell installs tinygrad-lab from `address`.

    The address is that of a wheel, an archive or a git repository, as pip takes it. An earlier set-up
    cell is replaced.
    """
    source = _CELL.format(first_line=_FIRST_LINE, address=json.dumps(_checked(address), ensure_ascii=False))
    cell: dict[str, Any] = {"cell_type": "code", "source": source}
    cell |= {"execution_count": None, "metadata": {}, "outputs": []}
    if notebook.get("nbformat_minor", 0) >= 5:  # older versions forbid an id
        cell["id"] = _ID
    notebook = copy.deepcopy(notebook)
    cells = [old for old in notebook["cells"] if not _is_setup(old)]
    first = next((i for i, old in enumerate(cells) if old["cell_type"] == "code"), len(cells))
    cells.insert(first, type(notebook)(cell))  # a dict, or nbformat's kind of one
    notebook["cells"] = cells
    return notebook


def _is_setup(cell: dict[str, Any]) -> bool:
    return cell.get("id") == _ID or "".join(cell["source"]).startswith(_FIRST_LINE)


def _checked(address: str) -> str:
    """A bare name would have pip fetch whatever a stranger has published under it."""
    address = address.strip()
    is_a_place = "/" in address or address.endswith((".whl", ".zip", ".tar.gz"))
    if not is_a_place or address.startswith("-") or not address.isprintable():
        raise GradingError(
            f"{address!r} is not an address to install from. tinygrad-lab is on no package index: give "
            "where you put its wheel (https://HOST/NAME.whl) or its repository (git+https://HOST/NAME)."
        )
    return address


def write_lessons(folder: Path, address: str, only: Sequence[str] = ()) -> list[Path]:
    """Write each lesson with a set-up cell. In one that is there already, only that cell changes."""
    if folder.exists() and not folder.is_dir():
        raise GradingError(f"{folder} is a file. Name a folder for the lessons.")
    if folder.resolve() == data_dir("notebooks").resolve():
        raise GradingError(f"{folder} holds tinygrad-lab's own lessons. Name another folder.")
    texts = {}
    for lesson in _lessons(only):
        path = folder / lesson.name
        try:
            notebook = with_setup(json.loads((path if path.exists() else lesson).read_bytes()), address)
        except (json.JSONDecodeError, UnicodeError, LookupError, TypeError, AttributeError):
            raise GradingError(f"{path} is not a readable notebook. Move it; nothing was changed.") from None
        texts[path] = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
    for path, text in texts.items():
        write_text(path, text)
    return list(texts)


def _lessons(only: Sequence[str]) -> Iterator[Path]:
    """A lesson's name starts with the number of its chapter."""
    everything = not only or "all" in only
    starts = () if everything else tuple(f"{exercise.chapter:02}_" for exercise in select(load(), only))
    return (
        p for p in sorted(data_dir("notebooks").glob("*.ipynb")) if everything or p.name.startswith(starts)
    )
