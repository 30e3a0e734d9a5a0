"""An instructor's command: the course as a static site."""

from pathlib import Path
from typing import Annotated

import typer

from tinygrad_lab.cli._options import Only, resolved


def site(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder, or a site that this has built.")],
    url: Annotated[
        str | None,
        typer.Option(metavar="BASE", help="Where OUT will be published. It adds Open in Colab links."),
    ] = None,
    only: Only = None,
    private: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR", help="Your own exercises, with public cases and no solution. Repeatable."
        ),
    ] = None,
) -> None:
    """Build the course as a static site, which runs in a browser with nothing to install."""
    from tinygrad_lab.site import build  # here, since it loads the visualizer

    typer.echo("Building the site. The first time, this downloads about 20 MB.", err=True)
    built = build(out.expanduser(), url, only or [], resolved(private))
    count = "1 notebook" if built.notebooks == 1 else f"{built.notebooks} notebooks"
    typer.echo(
        f"The site is in {out}: {count}, {built.megabytes:.0f} MB. Put it on any host of static files."
    )
    typer.echo(
        "To try it, run `python -m http.server --bind 127.0.0.1` there, and open http://127.0.0.1:8000"
    )
    if built.colab_by_upload:
        typer.echo(
            "Its Colab links download a lesson, for the learner to upload. For links that open at once, "
            "commit the site to GitHub, and give --url https://github.com/OWNER/REPO/tree/BRANCH/FOLDER."
        )
