"""`tinygrad-lab gradescope`: build an autograder."""

from pathlib import Path
from typing import Annotated

import typer

from tinygrad_lab.cli._options import Extra, Only, Secret, resolved
from tinygrad_lab.grading.classroom import gradescope as autograder


def gradescope(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The zip to write.")] = Path("autograder.zip"),
    only: Only = None,
    secret: Secret = None,
    exercises: Extra = None,
) -> None:
    """Build an autograder zip to upload to Gradescope."""
    count = autograder.build(out, only or [], secret, resolved(exercises))
    typer.echo(f"Wrote {out}, which grades {count} exercises. It holds the solutions and the secret.")
