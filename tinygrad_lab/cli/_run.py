"""The command that runs a PyTorch program."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tinygrad_lab.interop import run_script


def run(
    script: Annotated[str, typer.Argument(metavar="SCRIPT", help="A Python file that says `import torch`.")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[ARGS]...", help="Passed to it.")] = None,
) -> None:
    """Run a PyTorch program, unedited, on this engine, with PyTorch's tie rules and random numbers."""
    if not Path(script).is_file():
        print(f"Error: There is no file {script!r} to run.", file=sys.stderr)
        sys.exit(2)
    if script.endswith(".ipynb"):
        print("Error: To run a notebook, put tinygrad_lab.as_torch() in its first cell.", file=sys.stderr)
        sys.exit(2)
    run_script(script, arguments or [])
