"""The time of a cloned repository's last commit, read without trusting the repository."""

import contextlib
import os
import re
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path

_HASH = re.compile(r"[\da-f]{40}")


def _small_text(path: Path) -> str:
    """Nothing for a link, a pipe or a huge file."""
    fits = path.is_file() and not path.is_symlink() and path.stat().st_size < 1 << 20
    return path.read_text("ascii", "replace") if fits else ""


def _head(git: Path) -> str:
    head = _small_text(git / "HEAD").strip()
    branch = head.removeprefix("ref: ")
    if branch.startswith("refs/") and ".." not in branch:
        packed = re.search(rf"^(\w+) {re.escape(branch)}$", _small_text(git / "packed-refs"), re.MULTILINE)
        head = _small_text(git / branch).strip() or (packed[1] if packed else "")
    return head if _HASH.fullmatch(head) else ""


def last_time(folder: Path) -> str:
    """In ISO form, or "" if it cannot be read.

    A repository's settings can make git run programs. So git gets an empty repository of ours, and from the
    student's only the stored objects.
    """
    git = folder / ".git"
    with contextlib.suppress(OSError, ValueError, OverflowError, subprocess.SubprocessError):
        if git.is_symlink() or not (commit := _head(git)):
            return ""
        with tempfile.TemporaryDirectory() as empty:
            Path(empty, "refs").mkdir()
            Path(empty, "HEAD").write_text("ref: refs/heads/main\n", "ascii")
            ours = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
            ours |= {"GIT_DIR": empty, "GIT_OBJECT_DIRECTORY": str(git / "objects")}
            command = ["git", "cat-file", "commit", commit]
            done = subprocess.run(command, env=ours, cwd=empty, capture_output=True, timeout=10, check=True)
        if found := re.search(rb"^committer .* (\d+) [+-]\d{4}$", done.stdout, re.MULTILINE):
            return datetime.fromtimestamp(int(found[1]), UTC).isoformat()
    return ""
