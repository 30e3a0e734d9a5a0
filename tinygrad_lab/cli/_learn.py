"""A learner's commands: check and hint."""

import json
from typing import Annotated

import typer

from tinygrad_lab import grading
from tinygrad_lab.grading.check import console, learner, saved, workspace


def check(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Exercises or chapter numbers; default: all."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as a JSON list.")] = False,
) -> None:
    """Check the answers in this workspace, in .py files and notebooks. Exits with 1 unless all pass."""
    root = workspace.require()
    results = saved.check_all(root, workspace.chosen(root, names or []))
    if as_json:
        keys = ("exercise", "passed", "diagnosis", "message", "pattern")
        typer.echo(json.dumps([{key: getattr(r, key) for key in keys} for r in results.values()], indent=2))
    else:
        console.print_results(results, in_full=bool(names))
    for note in console.unread_files(results):
        typer.echo(note, err=True)
    raise typer.Exit(0 if all(results.values()) else 1)


def hint(
    name: Annotated[str, typer.Argument(metavar="NAME", help="An exercise.")],
    stage: Annotated[int, typer.Argument(metavar="[STAGE]", help="How many hints to show.")] = 1,
) -> None:
    """Show an exercise's hints. Later hints give more away."""
    exercise = grading.exercise(name)
    typer.echo(learner.hints_up_to(exercise, stage))
    if stage < learner.hint_count(exercise):
        typer.echo(f"For more: tinygrad-lab hint {name} {stage + 1}")
