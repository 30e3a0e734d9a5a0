"""Build the zip that Gradescope takes. `autograder.py` is the program in it."""

import io
import json
import secrets
import zipfile
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from tinygrad_lab._paths import data_dir
from tinygrad_lab._writing import write_whole
from tinygrad_lab.grading.check.catalog import Exercise, load, select
from tinygrad_lab.grading.check.hidden import has_no_hidden_case
from tinygrad_lab.grading.check.runner import LIBRARY_PATH
from tinygrad_lab.grading.classroom import marking
from tinygrad_lab.grading.classroom.autograder import FORMAT
from tinygrad_lab.grading.errors import GradingError

__all__ = ["Visibility", "build"]

_RUN = """\
#!/usr/bin/env bash
# Gradescope copies this file to the autograder's root. It also works from source/, to try it locally.
set -euo pipefail
root="$(cd "$(dirname "$0")" && pwd)"
[ -d "$root/source" ] || root="$(dirname "$root")"
root="${AUTOGRADER_ROOT:-$root}"
python=/opt/tinygrad-lab/bin/python
[ -x "$python" ] || python="${PYTHON:-python3}"
cd "$root/source"
OPENBLAS_NUM_THREADS=1 exec "$python" -m tinygrad_lab.grading.classroom.autograder "$root"
"""


class Visibility(StrEnum):
    """When students see their marks and feedback, in Gradescope's words."""

    VISIBLE = "visible"
    HIDDEN = "hidden"
    AFTER_DUE_DATE = "after_due_date"
    AFTER_PUBLISHED = "after_published"


def build(
    path: Path,
    only: Sequence[str],
    secret: str | None,
    extra: tuple[Path, ...],
    visibility: Visibility = Visibility.VISIBLE,
    partial: bool = False,
) -> tuple[list[Exercise], list[str]]:
    """Write the zip. Returns the exercises that it grades, and the names of those with no hidden case."""
    exercises = select(load(extra), only)
    if path.exists() and not _is_ours(path):
        raise GradingError(f"{path} exists and is not an autograder from this command. Choose another name.")
    if not secret and path.exists():  # a rebuilt autograder gives every submission the same cases as before
        with zipfile.ZipFile(path) as old:
            secret = json.loads(old.read("assignment.json"))["secret"]
    secret = secret or secrets.token_hex(16)
    guessable = [exercise.name for exercise in exercises if has_no_hidden_case(exercise, secret)]
    names = [exercise.name for exercise in exercises]
    settings = {"format": FORMAT, "exercises": names, "secret": secret}
    options = {"visibility": visibility, "partial": partial}
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, _zipped(_files(json.dumps(settings | options), extra)))
    return exercises, guessable


def _files(settings: str, extra: tuple[Path, ...]) -> dict[str, bytes]:
    files = {
        # As text, so that a checkout with Windows line ends still gives a script that bash can run.
        "setup.sh": Path(__file__).with_name("gradescope_setup.sh").read_text("utf-8").encode(),
        "run_autograder": _RUN.encode(),
        "assignment.json": settings.encode(),
    }
    package = Path(LIBRARY_PATH[1]) / "tinygrad_lab"
    for root, place in ((package, "tinygrad_lab"), (data_dir("exercises"), "tinygrad_lab/_data/exercises")):
        for file in sorted(root.rglob("*")):
            name = file.relative_to(root)
            if file.suffix in (".py", ".toml", ".css") and name.parts[0] != "_data":
                files[f"{place}/{name.as_posix()}"] = file.read_bytes()
    return files | {f"added/{name}": content for name, content in marking.added_files(extra)}


def _zipped(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for entry, content in files.items():
            info = zipfile.ZipInfo(entry)
            info.create_system, info.external_attr = 3, (0o100755 if content[:2] == b"#!" else 0o100644) << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _is_ours(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return {"assignment.json", "tinygrad_lab/__init__.py"} <= set(archive.namelist())
