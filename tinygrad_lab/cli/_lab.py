"""Copy the course, and open JupyterLab on it."""

import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from tinygrad_lab.cli._options import Extra, resolved
from tinygrad_lab.grading.check import workspace
from tinygrad_lab.grading.check.editions import Changes
from tinygrad_lab.grading.errors import GradingError

DEFAULT_FOLDER = "my-course"
_SWITCHES = {"--no-browser", "--allow-root", "--debug", "--autoreload", "--expose-app-in-browser", "-y"}


def init(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]", help=f"The workspace. Default: the one you are in, or {DEFAULT_FOLDER}."
        ),
    ] = None,
    exercises: Extra = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Hand out just this exercise or chapter, or `all`. Repeatable."),
    ] = None,
    private: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR", help="Your own exercises, with public cases and no solution. Repeatable."
        ),
    ] = None,
    newer: Annotated[
        bool, typer.Option("--newer", help="Put the newer edition of each file that you changed beside it.")
    ] = False,
) -> None:
    """Copy the notebooks and exercises to DIR, or update them. Files that you changed are never touched."""
    root = _workspace_for(folder)
    _report(root, workspace.create(root, resolved(exercises), only or [], resolved(private), newer))
    if only and len(workspace.chosen(root)) == len(workspace.catalog(root)) and "all" not in only:
        typer.echo("It holds every exercise, and --only takes none away. For a handout, name a new folder.")
    if exercises:
        typer.echo("It holds the solutions of your exercises. To hand out none, use --private instead.")


def _report(root: Path, changes: Changes) -> None:
    updated = f"{len(changes.updated)} brought up to date, " * bool(changes.updated)
    added, kept = len(changes.added) + len(changes.beside), len(changes.kept)
    typer.echo(f"The course is in {root}: {added} files added, {updated}{kept} left as they were.")
    for name in changes.aside:
        typer.echo(f"A lesson that you only ran was brought up to date. Your outputs are kept in {name}.")
    for name in changes.beside:
        typer.echo(f"{name} is the newer edition of the file beside it. Answers in either one count.")
    for name in changes.outdated:
        typer.echo(f"You have changed {name}, so it stays as it is. A newer edition exists.")
    if changes.outdated:
        typer.echo(f"To get the newer editions beside yours, run this in {root}: tinygrad-lab init --newer")


def _workspace_for(folder: Path | None) -> Path:
    """From inside a workspace, that workspace is meant, unless DIR is another one or a new name."""
    named = (folder or Path(DEFAULT_FOLDER)).expanduser()
    around = workspace.find(named)
    if around is None or around == named.resolve():
        return named
    return around if folder is None or named.exists() or named.name == around.name else named


def lab(context: typer.Context) -> None:
    """Copy the course to DIR if needed, and open JupyterLab there. Other options go to JupyterLab."""
    folder, options = split_arguments(context.args)
    root = _workspace_for(folder if len(options) < len(context.args) else None)
    init(root)
    if not find_spec("jupyterlab"):
        raise GradingError(
            "JupyterLab is not installed. On Windows on ARM it comes with Python 3.12 or later. "
            f"Run `pip install jupyterlab`, or open the notebooks in {root} with another editor."
        )
    command = jupyter_command(root.resolve(), options)
    # A terminal inside JupyterLab should find this environment's `tinygrad-lab` and `pytest`.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches both. Let JupyterLab shut itself down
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
    lessons = set(root.glob("notebooks/[0-9][0-9]_*.ipynb")) - {root / "notebooks" / "00_primer.ipynb"}
    first = min(lessons, default=None)  # the tour, or a handout's lesson
    if not given("default_url") and first:
        ours.append(f"--LabApp.default_url=/lab/tree/notebooks/{quote(first.name)}")
    if not given("allow_root") and hasattr(os, "geteuid") and os.geteuid() == 0:
        ours.append("--allow-root")  # containers run as root, which Jupyter otherwise refuses
    return [sys.executable, "-m", "jupyterlab", *ours, *options]
