"""The exercises of the course and an instructor's own, in order, by name or by chapter."""

import difflib
import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from tinygrad_lab._paths import data_dir
from tinygrad_lab.grading.check._exercise import (
    BORROWS,
    CHAPTERS,
    EXPLANATIONS,
    Case,
    Catalog,
    Exercise,
    by_name,
)
from tinygrad_lab.grading.check._sealed import PUBLIC, Sealed
from tinygrad_lab.grading.errors import GradingError

__all__ = [
    "BORROWS",
    "CHAPTERS",
    "EXPLANATIONS",
    "Case",
    "Catalog",
    "Exercise",
    "by_name",
    "fingerprint",
    "folders_in",
    "is_apart",
    "load",
    "pick",
    "select",
]


def load(extra: Sequence[Path] = ()) -> Catalog:
    """The bundled exercises and those in `extra`, in course order. A later one replaces its namesake."""
    return _load(tuple(folder for root in extra for folder in folders_in(root)))


@cache
def _load(added: tuple[Path, ...]) -> Catalog:
    catalog: Catalog = {}
    for folder in (*folders_in(data_dir("exercises")), *added):
        is_sealed = (folder / PUBLIC).exists() and not (folder / "solution.py").exists()
        catalog[folder.name] = (Sealed if is_sealed else Exercise)(folder, catalog)
    for exercise in catalog.values():
        _require_helpers(catalog, [exercise.name])
    return dict(sorted(catalog.items(), key=lambda item: item[1]._place))


def _require_helpers(catalog: Catalog, chain: list[str]) -> None:
    for name in catalog[chain[-1]]._spec.uses:
        if name not in catalog or name in chain:
            raise GradingError(f"{' uses '.join([*chain, name])}, which is unknown or goes in a circle.")
        _require_helpers(catalog, [*chain, name])


def folders_in(root: Path) -> list[Path]:
    """`root` is one exercise's folder, or holds several."""
    parts = ("exercise.py", "stub.py", "solution.py")
    inside = sorted(root.iterdir()) if root.is_dir() else []
    for candidates in ([root], inside):
        if found := [path for path in candidates if any((path / part).is_file() for part in parts)]:
            return found
    raise GradingError(
        f"{root} holds no exercise: each is a folder with stub.py, solution.py and exercise.py."
    )


def pick(catalog: Catalog, name: str) -> Exercise:
    if not isinstance(name, str):
        raise GradingError(f'Name an exercise, as in "unbroadcast", not {name!r}.')
    if name not in catalog:
        near = [known for known in catalog if known.startswith(name)][:3]
        near = near or difflib.get_close_matches(name, catalog, n=3)
        advice = f"Did you mean {' or '.join(near)}?" if near else "`tinygrad-lab check` lists them."
        raise GradingError(f"There is no exercise named {name!r}. {advice}")
    return catalog[name]


def select(catalog: Catalog, only: Sequence[str]) -> list[Exercise]:
    """Exercises in course order, by name or chapter number. No names selects them all."""
    names = set()
    for word in only:
        chapter = _in_chapter(catalog, word.lstrip("0"))
        if word.isdigit() and not chapter:
            chapters = ", ".join(dict.fromkeys(str(e.chapter) for e in catalog.values()))
            raise GradingError(f"There is no chapter {word}. The chapters are {chapters}.")
        names.update(chapter or [pick(catalog, Path(word).stem if word.endswith(".py") else word).name])
    return [exercise for exercise in catalog.values() if not only or exercise.name in names]


def is_apart(exercise: Exercise) -> bool:
    """An instructor's chapters from 13 on are their own, even where the course has one of that number."""
    return exercise.chapter > 12 and not (data_dir("exercises") / exercise.name).is_dir()


def _in_chapter(catalog: Catalog, number: str) -> list[str]:
    found = [e for e in catalog.values() if str(e.chapter) == number]
    return [e.name for e in [*filter(is_apart, found)] or found]


def fingerprint(exercises: Iterable[Exercise]) -> str:
    """Changes whenever the files of these exercises do."""
    files = [path for exercise in exercises for path in sorted(exercise._folder.glob("*.py"))]
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).hexdigest()
