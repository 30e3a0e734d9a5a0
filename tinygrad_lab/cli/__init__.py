"""The `tinygrad-lab` command."""

import difflib
import io
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import typer

from tinygrad_lab.cli import _colab, _grade, _gradescope, _lab, _learn, _run, _site, _validate
from tinygrad_lab.grading.errors import GradingError

__all__ = ["main"]

_COMMANDS: dict[str, Callable[..., None]] = {
    "init": _lab.init,
    "check": _learn.check,
    "hint": _learn.hint,
    "run": _run.run,
    "grade": _grade.grade,
    "validate": _validate.validate,
    "gradescope": _gradescope.gradescope,
    "colab": _colab.colab,
    "site": _site.site,
}

_app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_app.command(
    "lab",
    options_metavar="[DIR] [JUPYTERLAB OPTIONS]",
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)(_lab.lab)
for _name, _command in _COMMANDS.items():
    _app.command(_name)(_command)


@_app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _about() -> None:
    """Learn backpropagation. `tinygrad-lab [DIR]` opens the course in JupyterLab; DIR is my-course."""


def _with_command(arguments: list[str]) -> list[str]:
    """Without a command, the words are `lab`'s. A mistyped command must not become a new folder."""
    first = arguments[0] if arguments else "-"
    if first in (*_COMMANDS, "lab", "-h", "--help"):
        return arguments
    near = difflib.get_close_matches(first, _COMMANDS, n=1, cutoff=0.75)
    if near and not first.startswith(("-", ".")) and not Path(first).exists():
        raise GradingError(
            f"No command {first!r}. Did you mean {near[0]!r}? For a new folder, write ./{first}"
        )
    return ["lab", *arguments]


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. Exits with 0, with 1 when a check fails, and with 2 on a bad request."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments == ["--version"]:
        print(f"tinygrad-lab {version('tinygrad-lab')}")
        return
    if arguments[:1] == ["run"] and arguments[1:] and not arguments[1].startswith("-"):
        _run.run(arguments[1], arguments[2:])  # not through Typer: the options and errors are the script's
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console can show ✓, or a student's name
    try:
        _app(_with_command(arguments), prog_name="tinygrad-lab")
    except (GradingError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
