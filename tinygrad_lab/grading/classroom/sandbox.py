"""Confine learners' code with bubblewrap: it sees Python and its libraries, and nothing else."""

import shutil
import sys
from functools import cache
from pathlib import Path

from tinygrad_lab._paths import data_dir
from tinygrad_lab.grading.check.runner import LIBRARY_PATH, Runner
from tinygrad_lab.grading.errors import GradingError

PROTECTED = "Sandbox: bubblewrap. Learners' code had no network, and no access to the course's files."
UNPROTECTED = (
    "No sandbox ({reason}). Learners' code runs with your rights: it can use the network, and read or "
    "change your files, including the solutions, the secret, other submissions and the grades. "
    "The time and output limits still apply, and on Linux the memory limit. "
    "For protection, grade on Linux with bubblewrap installed."
)
_SYSTEM = ("/usr", "/bin", "/lib", "/lib32", "/lib64", "/etc/ld.so.cache", "/etc/alternatives", "/nix/store")


def command(private: tuple[Path, ...]) -> list[str]:
    """The words to put before a worker's command. `private` paths are hidden even inside a visible folder."""
    package = Path(LIBRARY_PATH[1]) / "tinygrad_lab"
    python = [sys.prefix, sys.base_prefix, *_link_folders(Path(sys.executable)), LIBRARY_PATH[0]]
    visible = [Path(path) for path in dict.fromkeys([*_SYSTEM, *python, str(package)]) if Path(path).exists()]
    words = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--new-session"]
    words += ["--cap-drop", "ALL", "--dev", "/dev", "--remount-ro", "/dev"]
    words += ["--size", str(64 << 20), "--tmpfs", "/tmp"]
    for folder in visible:
        words += ["--ro-bind", str(folder), str(folder)]
    covered: list[Path] = []
    for secret in sorted(path.resolve() for path in (data_dir("exercises"), *private) if path.exists()):
        for folder in (folder for folder in visible if secret.is_relative_to(folder.resolve())):
            inside = folder / secret.relative_to(folder.resolve())
            if not any(inside.is_relative_to(cover) for cover in covered):
                covered.append(inside)
                blank = (
                    ["--tmpfs", str(inside), "--remount-ro"]
                    if secret.is_dir()
                    else ["--ro-bind", "/dev/null"]
                )
                words += [*blank, str(inside)]
    return [*words, "--remount-ro", "/", "--chdir", "/tmp"]


def _link_folders(program: Path) -> list[str]:
    """A virtual environment's python may reach the real one through links in other folders."""
    folders = []
    while program.is_symlink():
        program = program.parent / program.readlink()
        folders.append(str(program))
    return [link for link in folders if not link.startswith((*_SYSTEM, sys.prefix, sys.base_prefix))]


@cache
def obstacle() -> str:
    """Why the sandbox cannot be used on this machine, or "" if it can."""
    if sys.platform != "linux":
        return "bubblewrap needs Linux"
    if shutil.which("bwrap") is None:
        return "bubblewrap is not installed"
    try:
        with Runner(command(())) as runner:
            runner.start()
    except GradingError as error:
        return f"bubblewrap is installed, but does not work here. {error}"
    return ""
