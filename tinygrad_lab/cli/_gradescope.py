"""`tinygrad-lab gradescope`: build an autograder."""

from pathlib import Path
from typing import Annotated

import typer

from tinygrad_lab.cli._options import Extra, Only, Secret, resolved
from tinygrad_lab.grading.classroom import gradescope as autograder
from tinygrad_lab.grading.classroom.gradescope import Visibility


def gradescope(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The zip to write.")] = Path("autograder.zip"),
    only: Only = None,
    secret: Secret = None,
    exercises: Extra = None,
    visibility: Annotated[
        Visibility, typer.Option(help="When students see their marks and feedback.")
    ] = Visibility.VISIBLE,
    partial: Annotated[
        bool, typer.Option("--partial", help="Points for the share of cases passed. Default: all or nothing.")
    ] = False,
) -> None:
    """Build an autograder zip to upload to Gradescope."""
    graded, guessable = autograder.build(out, only or [], secret, resolved(exercises), visibility, partial)
    typer.echo(
        f"Wrote {out}, which grades {len(graded)} exercises. It holds the solutions and the secret.\n"
        f"Set the assignment's autograder points to {sum(exercise.points for exercise in graded):g}."
    )
    for name in guessable:
        typer.echo(
            f"Warning: every case of {name} is public, so its results can be hard-coded. "
            "Draw the numbers of its `cases` from `rng`, or give it other `public` cases.",
            err=True,
        )
