"""Putting a finished site in OUT. A file is replaced or removed only if it is as an earlier build left it."""

import contextlib
import hashlib
import json
from pathlib import Path

from .._writing import write_whole
from ..grading.errors import GradingError
from ..grading.files import read_versioned, write_text

FORMAT = 1
MANIFEST = "tinygrad-lab-site.json"
_HARMLESS = {".git", ".DS_Store"}  # a fresh clone counts as empty

Written = dict[str, list[str]]  # each file's digest; or two, while a build is replacing it


def written_to(out: Path) -> Written:
    """What the last build wrote. Any other folder must be empty, since all that is in it gets published."""
    if out.exists() and not out.is_dir():
        raise GradingError(f"{out} is a file. Name a folder for the site.")
    if (out / MANIFEST).exists():
        files = read_versioned(out / MANIFEST, FORMAT, "Build the site in a new folder.").get("files")
        if not isinstance(files, dict) or not all(isinstance(known, list) for known in files.values()):
            raise GradingError(f"{out / MANIFEST} is damaged. Build the site in a new folder.")
        return files
    if out.exists() and {path.name for path in out.iterdir()} - _HARMLESS:
        raise GradingError(
            f"{out} is not empty, and is not a site that tinygrad-lab built. "
            "Name a new folder; nothing was changed."
        )
    return {}


def publish(site: Path, out: Path) -> None:
    old = {name: known for name, known in written_to(out).items() if _is_untouched(out, name, known)}
    files = sorted(path for path in site.rglob("*") if path.is_file())
    new = {path.relative_to(site).as_posix(): [_digest(path)] for path in files}
    for name in sorted(new.keys() - old.keys()):
        if path := _in_the_way(out, name):
            raise GradingError(
                f"{path} is yours, or you have edited it, and the site needs its name. "
                "Move it; nothing was changed."
            )
    both = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    _note(out, both)  # first, so that a build that is cut short can be run again
    for name in new:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        write_whole(out / name, (site / name).read_bytes())
    for name in old.keys() - new.keys():
        (out / name).unlink()
        with contextlib.suppress(OSError):  # up to the first folder that holds something
            for folder in Path(name).parents[:-1]:
                (out / folder).rmdir()
    _note(out, new)


def _is_untouched(out: Path, name: str, known: list[str]) -> bool:
    """Neither `..` nor a link may lead elsewhere."""
    path = out.resolve() / name
    is_inside = path == path.resolve() and path.is_relative_to(out.resolve())
    return is_inside and path.is_file() and _digest(path) in known


def _in_the_way(out: Path, name: str) -> Path | None:
    """Whatever has a new file's name; or a link or a file where one of its folders must be."""
    for path in (out / part for part in (Path(name), *Path(name).parents[:-1])):
        if path.is_symlink() or path.is_file() or (path == out / name and path.exists()):
            return path
    return None


def _digest(path: Path) -> str:
    """Git on Windows may change the line ends, which is no edit."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]


def _note(out: Path, files: Written) -> None:
    write_text(out / MANIFEST, json.dumps({"format": FORMAT, "files": files}))
