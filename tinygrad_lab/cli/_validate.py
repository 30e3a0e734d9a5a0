"""`tinygrad-lab validate`: prove that exercises work."""

from pathlib import Path
from typing import Annotated

import typer

from tinygrad_lab.cli._options import resolved
from tinygrad_lab.grading.check import proof
from tinygrad_lab.grading.check.catalog import Exercise, folders_in, load, select
from tinygrad_lab.grading.check.mutation.trial import Tally, try_mutants
from tinygrad_lab.grading.check.runner import Runner


def validate(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[DIR]...", help="An exercise, or a folder of them. Default: the bundled ones."
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="How many students' cases to try.")] = 5,
    strict: Annotated[
        bool,
        typer.Option("--strict", help="Also fail on a mutant that is wrong only at an edge, such as zero."),
    ] = False,
) -> None:
    """Prove that exercises work: right answers pass, known mistakes are named, and no mutant survives."""
    extra = resolved(folders)
    names = [folder.name for root in extra for folder in folders_in(root)]
    failed, total = False, Tally()
    with Runner() as runner:
        for exercise in select(load(extra), names):
            if faults := proof.faults(exercise, runner, seeds):
                _report(f"✗ {exercise.name}", faults)
            else:
                tally = try_mutants(exercise, seeds, strict)
                _report_mutants(exercise, tally)
                total += tally
            failed |= bool(faults)
    if total.made:
        typer.echo(f"In all, {total}, on {total.inputs:,} inputs.")
    raise typer.Exit(int(failed or bool(total.survivors)))


def _report_mutants(exercise: Exercise, tally: Tally) -> None:
    lines = [str(survivor) for survivor in tally.survivors]
    if tally.survivors:
        lines.append(
            "Add such cases. If the statement rules these inputs out, say so in the Spec's `domain`."
        )
    if tally.at_edges:
        lines.append("Note: these pass, and are wrong only at an edge. `--strict` shows an input for each.")
        lines += [f"  {mutant.mutation}" for mutant in tally.at_edges]
    mark, named = "✗" if tally.survivors else "✓", proof.mistake_count(exercise)
    _report(f"{mark} {exercise.name}: {named} known mistakes caught and named; {tally}", lines)


def _report(heading: str, lines: list[str]) -> None:
    typer.echo(heading)
    for line in lines:
        typer.echo("    " + line.rstrip().replace("\n", "\n    "))
