"""Running the programs that a build needs."""

import subprocess
from pathlib import Path

from ..grading.errors import GradingError


def run(purpose: str, *command: str | Path, folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        said = (done.stderr.strip() or done.stdout.strip()).decode(errors="replace").splitlines()
        raise GradingError("\n  ".join([f"Could not {purpose}. The site was not changed.", *said[-8:]]))
