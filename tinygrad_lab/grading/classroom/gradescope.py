"""Build a Gradescope autograder zip, and be the program that it runs."""

import json
import os
import secrets
import stat
import sys
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tinygrad_lab._paths import data_dir
from tinygrad_lab.grading.check.catalog import load, select
from tinygrad_lab.grading.check.runner import LIBRARY_PATH, Runner
from tinygrad_lab.grading.check.submission import Submission, require_working
from tinygrad_lab.grading.classroom import inbox, marking, sandbox
from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.grading.files import read_versioned, write_text

FORMAT = 1
DEADLINE = 8 * 60  # Gradescope scores zero for a run that passes 10 minutes
NOBODY = 65534

_SETUP = """\
#!/usr/bin/env bash
# The grader's source is in this zip. It needs Python 3.11 or later, and NumPy.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive UV_PYTHON_INSTALL_DIR=/opt/tinygrad-lab-python
apt-get update
apt-get install -y python3 python3-venv
python3 -m venv /opt/tinygrad-lab-uv
/opt/tinygrad-lab-uv/bin/pip install uv
uv=/opt/tinygrad-lab-uv/bin/uv
$uv venv --python '>=3.11' /opt/tinygrad-lab
$uv pip install --compile-bytecode --link-mode copy --python /opt/tinygrad-lab 'numpy>=2'
"""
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
OPENBLAS_NUM_THREADS=1 exec "$python" -m tinygrad_lab.grading.classroom.gradescope "$root"
"""


def build(path: Path, only: Sequence[str], secret: str | None, extra: tuple[Path, ...]) -> int:
    """Write the zip, and return how many exercises it grades."""
    names = [exercise.name for exercise in select(load(extra), only)]
    if path.exists() and not _is_ours(path):
        raise GradingError(f"{path} exists and is not an autograder from this command. Choose another name.")
    if not secret and path.exists():  # a rebuilt autograder gives every student the same cases as before
        with zipfile.ZipFile(path) as old:
            secret = json.loads(old.read("assignment.json"))["secret"]
    settings = {"format": FORMAT, "exercises": names, "secret": secret or secrets.token_hex(16)}
    files = {
        "setup.sh": _SETUP.encode(),
        "run_autograder": _RUN.encode(),
        "assignment.json": json.dumps(settings).encode(),
    }
    package = Path(LIBRARY_PATH[1]) / "tinygrad_lab"
    for root, place in ((package, "tinygrad_lab"), (data_dir("exercises"), "tinygrad_lab/_data/exercises")):
        for file in sorted(root.rglob("*")):
            name = file.relative_to(root)
            if file.suffix in (".py", ".toml", ".css") and name.parts[0] != "_data":
                files[f"{place}/{name.as_posix()}"] = file.read_bytes()
    files |= {f"added/{name}": content for name, content in marking.added_files(extra)}
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for entry, content in files.items():
            info = zipfile.ZipInfo(entry)
            info.create_system, info.external_attr = 3, (0o100755 if content[:2] == b"#!" else 0o100644) << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return len(names)


def _is_ours(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return {"assignment.json", "tinygrad_lab/__init__.py"} <= set(archive.namelist())


def _student(root: Path) -> str:
    """A group shares its cases. An instructor's test run has no users."""
    path = root / "submission_metadata.json"
    users = json.loads(path.read_text("utf-8")).get("users") if path.exists() else None
    return ",".join(
        sorted(str(user.get("sid") or user.get("email") or user.get("id")) for user in users or [])
    )


def _anyone_can_import() -> bool:
    libraries = [Path(os.__file__).resolve().parent, Path(LIBRARY_PATH[0]).resolve()]
    return all(path.stat().st_mode & stat.S_IXOTH for lib in libraries for path in (lib, *lib.parents))


def _runner(root: Path) -> Runner:
    """Containers seldom allow bubblewrap. There, answers run as `nobody`, who may not see our files."""
    source = root / "source"
    (root / "results").mkdir(exist_ok=True)
    private = (source / "assignment.json", source / "added", data_dir("exercises"), root / "results")
    if not sandbox.obstacle():
        return Runner(sandbox.command(private))
    if os.geteuid() != 0 or not _anyone_can_import():
        print(sandbox.UNPROTECTED.format(reason=sandbox.obstacle()), file=sys.stderr)
        return Runner()
    for path in filter(Path.exists, (*private, root / "submission_metadata.json")):
        path.chmod(0o700)
    return Runner(user=NOBODY)


def run(root: Path, deadline: float = DEADLINE) -> None:
    started, source = time.monotonic(), root / "source"
    settings = read_versioned(source / "assignment.json", FORMAT, "Build the autograder again.")
    catalog = load((source / "added",) if (source / "added").is_dir() else ())
    handin = inbox.read_one(root / "submission")
    late = "Not run: the time for the whole submission ran out. Fix the answers that pass their time limit."
    tests: list[dict[str, Any]] = [
        {"name": name, "score": 0, "max_score": catalog[name].points, "status": "failed", "output": late}
        | {"output_format": "text", "visibility": "visible"}
        for name in settings["exercises"]
    ]

    def save() -> None:
        totals = {
            "score": sum(test["score"] for test in tests),
            "execution_time": round(time.monotonic() - started),
        }
        results = {**totals, "output": "\n".join(handin.problems), "output_format": "text", "tests": tests}
        write_text(root / "results" / "results.json", json.dumps(results, indent=1))

    with _runner(root) as runner:
        require_working(runner, catalog)
        save()
        submission = Submission(handin.files, catalog, runner, settings["secret"], _student(root))
        for test in tests:
            if time.monotonic() - started < deadline:
                result = submission.result(test["name"])
                test["output"] = result.message
                if result:
                    test.update(score=test["max_score"], status="passed")
                save()


if __name__ == "__main__":
    run(Path(sys.argv[1]))
