"""Bring a workspace's files up to date, but never one that the learner has changed.

A workspace notes the *edition* of each file that it was given: a fingerprint of its text. A file that still
has that fingerprint holds none of the learner's work, so a newer edition may take its place.
"""

import hashlib
import itertools
import json
import os
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from tinygrad_lab._writing import write_whole
from tinygrad_lab.grading.files import read_versioned, write_text

FORMAT = 1


@dataclass
class Changes:
    """The names of a workspace's files, by what became of them."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)  # those that were kept, though a newer edition exists
    beside: list[str] = field(default_factory=list)  # newer editions that were put beside such files
    aside: list[str] = field(default_factory=list)  # where replaced notebooks went, if they had outputs


def edition_of(name: str, content: bytes) -> str | None:
    """Jupyter saves outputs, metadata and an empty last cell by itself, so those do not count."""
    try:
        parts = [("code", content.decode("utf-8-sig"))]
        if name.endswith(".ipynb"):
            parts = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(content)["cells"]]
    except (ValueError, LookupError, TypeError):
        return None  # whatever it is, we did not write it
    texts = [(kind, text.splitlines()) for kind, text in parts if text.strip()]
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]


@cache
def _unnoted() -> dict[str, list[str]]:
    """The editions that were handed out before workspaces noted them."""
    return json.loads(Path(__file__).with_name("unnoted_editions.json").read_text("utf-8"))


class Editions:
    """Hands files to the workspace at `root`, and keeps its notes in the folder `state`."""

    def __init__(self, root: Path, state: Path, beside: bool = False) -> None:
        self._root, self._state, self._beside, self.changes = root, state, beside, Changes()
        self._notes = state / "editions.json"
        advice = "Delete it and run `tinygrad-lab init` again."
        self._given = read_versioned(self._notes, FORMAT, advice) if self._notes.exists() else {}
        self._now: dict[str, object] = self._given | {"format": FORMAT}

    def give(self, name: str, content: bytes) -> None:
        path, newest = self._root / name, edition_of(name, content)
        given = [self._given[name]] if name in self._given else _unnoted().get(name, [])
        if _add(path, content):
            self.changes.added.append(name)
        elif set(given) <= {newest} or (found := _edition_at(path)) == newest:
            self.changes.kept.append(name)
        elif found and found in given:
            self._replace(path, content)
            self.changes.updated.append(name)
        elif self._beside:
            self.changes.kept.append(name)
            self.changes.beside.append(_add_numbered(path, "new", content).relative_to(self._root).as_posix())
        else:
            self.changes.kept.append(name)
            self.changes.outdated.append(name)
            return
        self._now[name] = newest

    def _replace(self, path: Path, content: bytes) -> None:
        """A notebook that was run is put aside for its outputs, in a folder that is not graded."""
        old = path.read_bytes()
        if path.suffix == ".ipynb" and any(cell.get("outputs") for cell in json.loads(old)["cells"]):
            copy = _add_numbered(self._state / ".earlier" / path.name, "old", old)
            self.changes.aside.append(copy.relative_to(self._root).as_posix())
        write_whole(path, content)

    def save(self) -> None:
        if self._now != self._given:
            write_text(self._notes, json.dumps(self._now, indent=0))


def _edition_at(path: Path) -> str | None:
    """A link or a folder under one of our names is the learner's doing."""
    return edition_of(path.name, path.read_bytes()) if path.is_file() and not path.is_symlink() else None


def _add(path: Path, content: bytes) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    if os.path.lexists(path):  # for a folder or a broken link, Windows does not raise FileExistsError
        return False
    try:
        with open(path, "xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True


def _add_numbered(path: Path, word: str, content: bytes) -> Path:
    """Write `a.py` as `a.new.py`, or if that is taken `a.new-2.py`, and so on."""
    words = itertools.chain([word], (f"{word}-{number}" for number in itertools.count(2)))
    return next(free for w in words if _add(free := path.with_suffix(f".{w}{path.suffix}"), content))
