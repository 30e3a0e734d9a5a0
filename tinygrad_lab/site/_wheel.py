"""This package as a wheel. It is on no index, and an installed copy has no project to build from."""

import base64
import csv
import hashlib
import io
import zipfile
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

from .._paths import data_dir

_PACKAGE = Path(__file__).resolve().parents[1]
_WHEEL = "Wheel-Version: 1.0\nGenerator: tinygrad-lab\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_LONG_AGO = (2020, 1, 1, 0, 0, 0)  # the same files always give the same bytes


def folders() -> dict[str, Path]:
    """What the wheel holds, by its place there."""
    beside = {f"tinygrad_lab/_data/{name}": data_dir(name) for name in ("viz", "notebooks", "exercises")}
    return {"tinygrad_lab": _PACKAGE} | beside


def _files() -> Iterator[tuple[str, bytes]]:
    for place, folder in folders().items():
        for path in sorted(folder.rglob("*")):
            parts = path.relative_to(folder).parts
            if path.is_file() and not any(part.startswith(".") or part == "__pycache__" for part in parts):
                yield "/".join((place, *parts)), path.read_bytes()


def write(folder: Path) -> Path:
    installed = distribution("tinygrad-lab")
    stem = f"tinygrad_lab-{installed.version}"
    notes = {name: installed.read_text(name) or "" for name in ("METADATA", "entry_points.txt")} | {
        "WHEEL": _WHEEL
    }
    files = dict(_files()) | {f"{stem}.dist-info/{name}": text.encode() for name, text in notes.items()}
    files[f"{stem}.dist-info/RECORD"] = _record(files, f"{stem}.dist-info/RECORD")
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name, _LONG_AGO)
            entry.external_attr = 0o100644 << 16  # a plain file that all may read
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path


def _record(files: dict[str, bytes], own_name: str) -> bytes:
    def digest(content: bytes) -> str:
        return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")

    text = io.StringIO()
    rows = [(name, digest(content), len(content)) for name, content in files.items()]
    csv.writer(text, lineterminator="\n").writerows([*rows, (own_name, "", "")])
    return text.getvalue().encode()
