"""Build the whole site in a scratch folder, and only then put it in place."""

import json
import tempfile
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ..grading.check.catalog import folders_in
from ..grading.errors import GradingError
from . import _colab, _course, _folder, _front, _lite, _runtime, _wheel


class Built(NamedTuple):
    notebooks: int
    megabytes: float
    colab_by_upload: bool  # there are Colab links, but Colab cannot open the site's address itself


def build(out: Path, url: str | None = None, only: Sequence[str] = (), private: Sequence[Path] = ()) -> Built:
    """Write the course to `out`, for any host of static files. The arguments are those of the command."""
    address = None if url is None else _colab.Address.parse(url)
    _folder.written_to(out)  # refuse now, and not after a minute of work
    _refuse_to_leak(out, private)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        course = _course.gather(scratch / "workspace", only, private)
        _require_tools()
        site, wheel = scratch / "site", _wheel.write(scratch)
        _write(scratch / "source" / "files", course.files.items())
        _lite.build(scratch / "source", site, _runtime.fetched(), wheel)
        more = {
            "index.html": _front.page(course.lessons, address).encode(),
            "lab/checker.json": json.dumps(course.hidden).encode(),
            ".nojekyll": b"",  # or GitHub Pages drops the names that start with an underscore
        }
        if address:
            more[wheel.name] = wheel.read_bytes()
            more.update(_colab.notebooks(course.lessons, f"{address.files}/{wheel.name}"))
        _write(site, more.items())
        size = sum(path.stat().st_size for path in site.rglob("*") if path.is_file())
        _folder.publish(site, out)
    return Built(len(course.lessons), size / 1e6, bool(address and not address.colab))


def _require_tools() -> None:
    if not all(map(find_spec, ("jupyterlite_core", "pip", "platformdirs"))):
        raise GradingError(
            "Building a site needs the `site` extra. Install tinygrad-lab again with [site] after its path, "
            'as in `pip install ".[site]"`.'
        )


def _refuse_to_leak(out: Path, private: Sequence[Path]) -> None:
    """All that is in OUT is published, and so is the package itself."""
    published = [folder.resolve() for folder in _wheel.folders().values()]
    if any(out.resolve().is_relative_to(folder) for folder in published):
        raise GradingError(f"{out} is inside tinygrad-lab's own files. Name another folder.")
    for exercise in (folder for source in private for folder in folders_in(source)):
        for folder in (out.resolve(), *published):
            if exercise.resolve().is_relative_to(folder):
                raise GradingError(
                    f"The solution in {exercise} would be published with {folder}. Keep it somewhere else."
                )


def _write(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    for name, content in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
