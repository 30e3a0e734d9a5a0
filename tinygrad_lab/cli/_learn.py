"""A learner's commands: check and hint."""

import json
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from tinygrad_lab import grading
from tinygrad_lab.grading.check import learner, saved, workspace
from tinygrad_lab.grading.check.result import for_console

_COLOURS = {"passed": "green", "failed": "red", "todo": "dim"}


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
        _print(results, in_full=bool(names))
    for note in results._notes:
        typer.echo(f"Not read: {note}", err=True)
    raise typer.Exit(0 if all(results.values()) else 1)


def _print(results: grading.Progress, in_full: bool) -> None:
    console = Console(highlight=False, markup=False, emoji=False)

    def marked(result: grading.Result) -> Text:
        return Text(for_console(result._mark), "yellow" if result._unsaved else _COLOURS[result.status])

    for result in results.values():
        if in_full:
            console.print(marked(result) + Text(f": {result.message}", "default"), soft_wrap=True)
        elif result.status == "failed" or result.notes:
            mistake = [f"Mistake: {result.diagnosis}."] if result.diagnosis else []
            text = " ".join(filter(None, [result.summary, result._more, *mistake, *result.notes]))
            console.print(marked(result) + Text(f": {text}", "default"), soft_wrap=True)
    if not in_full:
        for title, chapter in results._chapters.items():
            line = Text(f"{title}\n ", "bold")
            for name in (marked(result) for result in chapter):
                full = len(line.plain.split("\n")[-1]) + len(name) + 2 > console.width
                line.append("\n   " if full else "  ").append(name).stylize("not bold", len(title))
            console.print(line, soft_wrap=True)
        console.print(f"\n{results._summary()} For details: tinygrad-lab check NAME", soft_wrap=True)


def hint(
    name: Annotated[str, typer.Argument(metavar="NAME", help="An exercise.")],
    stage: Annotated[int, typer.Argument(metavar="[STAGE]", help="How many hints to show.")] = 1,
) -> None:
    """Show an exercise's hints. Later hints give more away."""
    exercise = grading.exercise(name)
    typer.echo(learner.hints_up_to(exercise, stage))
    if stage < len(exercise._spec.hints):
        typer.echo(f"For more: tinygrad-lab hint {name} {stage + 1}")
