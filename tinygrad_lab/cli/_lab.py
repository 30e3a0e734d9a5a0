"""Copy the course, and open JupyterLab on it."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from tinygrad_lab.cli._options import Extra, resolved
from tinygrad_lab.grading.check import workspace

DEFAULT_FOLDER = "my-course"
FIRST_NOTEBOOK = "notebooks/00_tour.ipynb"
_SWITCHES = {"--no-browser", "--allow-root", "--debug", "--autoreload", "--expose-app-in-browser", "-y"}


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The workspace.")] = Path(DEFAULT_FOLDER),
    exercises: Extra = None,
) -> None:
    """Copy the notebooks and exercises to DIR. Files already there are never changed."""
    added, kept = workspace.create(folder.expanduser(), resolved(exercises))
    typer.echo(f"The course is in {folder}: {len(added)} files added, {len(kept)} left as they were.")


def lab(context: typer.Context) -> None:
    """Copy the course to DIR if needed, and open JupyterLab there. Other options go to JupyterLab."""
    folder, options = split_arguments(context.args)
    init(folder)
    command = jupyter_command(folder.expanduser().resolve(), options)
    # A terminal inside JupyterLab should find this environment's `tinygrad-lab` and `pytest`.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if os.name != "posix":
        raise typer.Exit(subprocess.call(command))
    sys.stdout.flush()
    os.execv(command[0], command)  # JupyterLab takes this process's place, so Ctrl-C reaches it


def split_arguments(arguments: list[str]) -> tuple[Path, list[str]]:
    """The folder is the first word that is neither an option nor the value of one."""
    for i, word in enumerate(arguments):
        before = arguments[i - 1] if i else ""
        is_value = before.startswith("-") and "=" not in before and before not in _SWITCHES
        if not word.startswith("-") and not is_value:
            return Path(word), arguments[:i] + arguments[i + 1 :]
    return Path(DEFAULT_FOLDER), arguments


def jupyter_command(root: Path, options: list[str]) -> list[str]:
    """JupyterLab's own token and loopback address stay; the user's options win over ours."""

    def given(*names: str) -> bool:
        return any(name in option.replace("-", "_") for option in options for name in names)

    ours = []
    if not given("root_dir", "notebook_dir"):
        ours.append(f"--ServerApp.root_dir={root}")
    if not given("default_url") and (root / FIRST_NOTEBOOK).is_file():
        ours.append(f"--LabApp.default_url=/lab/tree/{FIRST_NOTEBOOK}")
    if not given("allow_root") and hasattr(os, "geteuid") and os.geteuid() == 0:
        ours.append("--allow-root")  # containers run as root, which Jupyter otherwise refuses
    return [sys.executable, "-m", "jupyterlab", *ours, *options]
