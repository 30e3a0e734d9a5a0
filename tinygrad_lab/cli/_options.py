"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Only = Annotated[
    list[str] | None,
    typer.Option("--only", metavar="NAME", help="An exercise or a chapter number. Repeatable."),
]
Extra = Annotated[
    list[Path] | None,
    typer.Option("--exercises", metavar="DIR", help="A folder of your own exercises. Repeatable."),
]
Secret = Annotated[
    str | None,
    typer.Option(
        metavar="TEXT", envvar="TINYGRAD_LAB_SECRET", help="Seeds the cases. Default: made and kept."
    ),
]


def resolved(folders: list[Path] | None) -> tuple[Path, ...]:
    return tuple(folder.resolve() for folder in folders or [])
