"""An instructor's command: lessons that install tinygrad-lab themselves."""

from pathlib import Path
from typing import Annotated

import typer

from tinygrad_lab.cli._options import Only
from tinygrad_lab.grading.colab import write_lessons


def colab(
    folder: Annotated[Path, typer.Argument(metavar="OUT", help="A folder for the notebooks.")],
    url: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="Where pip finds tinygrad-lab: a wheel, or git+https://..."),
    ],
    only: Only = None,
) -> None:
    """Write the lessons as notebooks that stand alone, as on Colab. Each installs from ADDRESS."""
    written = write_lessons(folder.expanduser(), url, only or [])
    count = "1 notebook" if len(written) == 1 else f"{len(written)} notebooks"
    typer.echo(f"{count} in {folder}, with a set-up cell that installs from {url}")
