"""`tinygrad-lab grade`: mark a class."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from tinygrad_lab.cli._options import Extra, Only, Secret, resolved
from tinygrad_lab.grading.classroom import batch, deadlines, marking
from tinygrad_lab.grading.classroom.sandbox import PROTECTED, UNPROTECTED
from tinygrad_lab.grading.classroom.similarity import CAVEAT
from tinygrad_lab.grading.classroom.summary import Summary


def _option(metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, **more)


def grade(
    out: Annotated[Path, _option("DIR", "For grades.csv, feedback/ and the class report.")],
    submissions: Annotated[
        Path | None,
        typer.Argument(
            metavar="[SUBMISSIONS]",
            help="A folder or zip of .py files, notebooks, folders or zips. "
            "Without it, the options apply to the marks in DIR.",
        ),
    ] = None,
    only: Only = None,
    roster: Annotated[Path | None, _option("FILE", "A CSV list of the class, or a gradebook export.")] = None,
    id_column: Annotated[str | None, _option("HEADING", "The roster's column that gives `student`.")] = None,
    gradebook: Annotated[
        str | None, _option("COLUMN", "Write DIR/gradebook.csv: the roster, with this column filled in.")
    ] = None,
    out_of: Annotated[float | None, _option("N", "Scale the gradebook's marks to this maximum.")] = None,
    partial: Annotated[
        bool | None, typer.Option(help="Points in proportion to the cases that pass, or all or nothing.")
    ] = None,
    deadline: Annotated[str | None, _option("TIME", "Such as '2026-10-05 23:59', or none.")] = None,
    late_penalty: Annotated[str | None, _option("POLICY", "Such as 20%, 10%/day, 1%/hour, or none.")] = None,
    timezone: Annotated[
        str | None, _option("ZONE", "Of the times that name none, such as America/New_York.")
    ] = None,
    extensions: Annotated[Path | None, _option("FILE", "CSV: student, and until or days.")] = None,
    overrides: Annotated[Path | None, _option("FILE", "CSV: student, exercise, points, comment.")] = None,
    forget: Annotated[
        list[str] | None, _option("NAME", "Remove a student or an exercise from DIR. Repeatable.")
    ] = None,
    secret: Secret = None,
    exercises: Extra = None,
    jobs: Annotated[int | None, _option("N", "Processes. Default: one a core.", min=1)] = None,
    scheduler: Annotated[str | None, _option("ADDRESS", "Run on this Dask cluster.")] = None,
    sandbox: Annotated[
        bool | None, typer.Option(help="Insist on bubblewrap, or do without. Default: use it if it works.")
    ] = None,
) -> None:
    """Grade a class into DIR, which keeps a term's marks: a run changes only what it is given."""
    terms = {
        "partial": partial,
        "deadline": "" if deadline == "none" else deadline and deadlines.moment(deadline, due=True),
        "penalty": late_penalty and deadlines.policy(late_penalty),
        "timezone": timezone and deadlines.zone(timezone),
    }
    request = batch.Request(
        submissions, out, only or [], roster, id_column, gradebook, out_of,
        {name: value for name, value in terms.items() if value is not None},
        extensions, overrides, forget or [], secret, resolved(exercises), sandbox, jobs, scheduler,
    )  # fmt: skip
    reason = "" if scheduler or not submissions else marking.unprotected(sandbox)
    if reason:
        typer.echo(f"Warning: {UNPROTECTED.format(reason=reason)}", err=True)
    summary = _run(request)
    lines = [summary.headline, *summary.terms, *_news(summary, bool(roster))]
    if named := [m for m in summary.mistakes if m.name][:5]:
        listed = ", ".join(f"{m.name} ({m.students}, most in {m.exercises[0][0]})" for m in named)
        lines.append(f"Commonest mistakes: {listed}")
    if summary.protection == PROTECTED or (summary.protection and not reason):
        lines.append(summary.protection)
    written = [
        str(out / name) for name in ("grades.csv", *["gradebook.csv"] * bool(gradebook), "report.html")
    ]
    typer.echo("\n".join([*lines, f"Wrote {', '.join(written)} and {out / 'feedback'}"]))


def _news(summary: Summary, has_roster: bool) -> list[str]:
    """What concerns this run. The report has all that still stands."""
    involved = {"", *summary.involved}
    problems = [p for p in summary.problems if p.student in involved or (has_roster and p.kind == "missing")]
    flags = [flag for flag in summary.flags if involved.intersection(flag.students)]
    rest = len(summary.problems) + len(summary.flags) - len(problems) - len(flags)
    more = [f"The report has {rest} more to look at, from earlier runs."] * bool(rest)
    flagged = [f"flag: {flag}" for flag in flags] + [CAVEAT] * bool(flags)
    return [*map(str, problems), *flagged, *more, *map(str, summary.changes)]


def _run(request: batch.Request) -> Summary:
    live, columns = sys.stderr.isatty(), (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True, quiet=not live), transient=True) as bar:
        task = bar.add_task("Grading", total=None)

        def tell(done: int, reused: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if done == reused > 0:
                typer.echo(f"Resuming: {reused} of {total} are already marked, and unchanged.", err=True)
            elif done and not live and (done % max(1, total // 20) == 0 or done == total):
                typer.echo(f"Graded {done}/{total}", err=True)

        def waiting() -> None:
            typer.echo(f"Another run is grading into {request.out}. Waiting for it to finish.", err=True)

        try:
            return batch.grade(request, tell, waiting)
        except KeyboardInterrupt:
            typer.echo("Interrupted. Run the same command again to resume.", err=True)
            raise typer.Exit(130) from None
