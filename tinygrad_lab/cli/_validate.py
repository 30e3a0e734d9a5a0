"""`tinygrad-lab validate`: prove that exercises work."""

from pathlib import Path
from typing import Annotated

import typer

from tinygrad_lab.cli._options import resolved
from tinygrad_lab.grading.check import proof
from tinygrad_lab.grading.check.catalog import folders_in, load, select
from tinygrad_lab.grading.check.runner import Runner


def validate(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[DIR]...", help="An exercise, or a folder of them. Default: the bundled ones."
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="How many students' cases to try.")] = 5,
) -> None:
    """Prove that exercises work: right answers pass, and each known mistake fails under its own name."""
    extra = resolved(folders)
    names = [folder.name for root in extra for folder in folders_in(root)]
    failed = False
    with Runner() as runner:
        for exercise in select(load(extra), names):
            faults = proof.faults(exercise, runner, seeds)
            failed |= bool(faults)
            counts = f"{len(exercise._spec.mistakes)} known mistakes caught and named"
            typer.echo(f"✗ {exercise.name}" if faults else f"✓ {exercise.name}: {counts}")
            for fault in faults:
                typer.echo("    " + fault.strip().replace("\n", "\n    "))
    raise typer.Exit(int(failed))
