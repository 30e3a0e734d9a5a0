"""`tinygrad-lab grade`: mark a class."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from tinygrad_lab.cli._options import Extra, Only, Secret, resolved
from tinygrad_lab.grading.classroom import batch, marking
from tinygrad_lab.grading.classroom.sandbox import PROTECTED, UNPROTECTED


def grade(
    submissions: Annotated[
        Path,
        typer.Argument(
            metavar="SUBMISSIONS", help="A folder or zip of .py files, notebooks, folders or zips."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For grades.csv, feedback/ and the class report.")],
    only: Only = None,
    roster: Annotated[Path | None, typer.Option(metavar="FILE", help="A CSV list of the class.")] = None,
    id_column: Annotated[
        str | None, typer.Option(metavar="HEADING", help="The roster's column that gives `student`.")
    ] = None,
    secret: Secret = None,
    exercises: Extra = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Processes. Default: one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    sandbox: Annotated[
        bool | None, typer.Option(help="Insist on bubblewrap, or do without. Default: use it if it works.")
    ] = None,
) -> None:
    """Grade a class. Run it again to resume, or to mark late work: only what changed is marked."""
    reason = "" if scheduler else marking.unprotected(sandbox)
    work, assignment = batch.prepare(
        submissions, out, only=only or [], roster_file=roster, id_column=id_column,
        secret=secret, extra=resolved(exercises), sandbox=sandbox,
    )  # fmt: skip
    if reason:
        typer.echo(f"Warning: {UNPROTECTED.format(reason=reason)}", err=True)
    total, live = len(work.work), sys.stderr.isatty()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True, quiet=not live), transient=True) as bar:
        task = bar.add_task("Grading", total=total)

        def tell(done: int, reused: int) -> None:
            bar.update(task, completed=done)
            if done == reused > 0:
                typer.echo(f"Resuming: {reused} of {total} are already marked, and unchanged.", err=True)
            elif done and not live and (done % max(1, total // 20) == 0 or done == total):
                typer.echo(f"Graded {done}/{total}", err=True)

        try:
            summary = work.run(assignment, jobs, scheduler, tell)
        except KeyboardInterrupt:
            typer.echo("Interrupted. Run the same command again to resume.", err=True)
            raise typer.Exit(130) from None
    lines = [summary.headline, *map(str, summary.problems)]
    if summary.mistakes:
        lines.append(
            "Commonest mistakes: " + ", ".join(f"{m.name} ({m.students})" for m in summary.mistakes[:5])
        )
    if summary.protection == PROTECTED or not reason:
        lines.append(summary.protection)
    typer.echo(
        "\n".join([*lines, f"Wrote {out / 'grades.csv'}, {out / 'report.html'} and {out / 'feedback'}"])
    )
