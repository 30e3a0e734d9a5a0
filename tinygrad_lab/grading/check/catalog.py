"""Load exercise folders: stub.py, solution.py, exercise.py and, for some, driver.py."""

import ast
import difflib
import hashlib
import inspect
import json
import re
import runpy
import tomllib
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tinygrad_lab._paths import data_dir
from tinygrad_lab.grading.authoring import Code, Mistake, Spec, uneven
from tinygrad_lab.grading.check._child import calls
from tinygrad_lab.grading.errors import GradingError

Case = dict[str, Any]
Catalog = dict[str, "Exercise"]
FORMAT = 1
REFERENCE = "tinygrad_lab.grading.reference"  # the `__module__` of every reference solution
CHAPTERS = {
    1: "Slopes",
    2: "Local rules",
    3: "Your own engine",
    4: "Vector-Jacobian products",
    5: "Broadcasting and reductions",
    6: "Adjoints",
    7: "Gather and matmul",
    8: "Kinks and ties",
    9: "Softmax and cross-entropy",
    10: "Optimizers and training",
    11: "Convolution, pooling, layer norm",
    12: "Second order, memory, attention",
}
EXPLANATIONS: dict[str, str] = tomllib.loads((Path(__file__).parents[1] / "mistakes.toml").read_text("utf-8"))
BORROWS = re.compile(r"^(from tinygrad_lab\.grading import answer|\w+ = answer\().*\n", re.MULTILINE)


@cache
def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(inspect.signature(function).parameters)


def by_name(function: Callable[..., Any], case: Case) -> Any:
    """Call `function` with the entries of `case` that its signature names."""
    with np.errstate(all="ignore"):
        return function(*(_evaluated(case[name]) for name in _parameters(function)))


def _evaluated(value: Any) -> Any:
    return eval(value, {"np": np}) if isinstance(value, Code) else value


class Exercise:
    """One exercise. Public: `name`, `title`, `chapter`, `points`, `statement`, `stub` and `solution`."""

    def __init__(self, folder: Path, catalog: Catalog) -> None:
        self.name, self._folder, self._catalog = folder.name, folder, catalog
        try:
            self.stub = (folder / "stub.py").read_text("utf-8-sig")
            self.solution = (folder / "solution.py").read_text("utf-8-sig")
            self._spec: Spec = runpy.run_path(str(folder / "exercise.py"))["SPEC"]
            version = self._spec.format
            self._definition = next(
                n for n in ast.parse(self.stub).body if getattr(n, "name", "") == self.name
            )
        except Exception as error:
            raise GradingError(
                f"{folder} is not a usable exercise ({error!r}). It needs stub.py and solution.py, "
                f"which both define {self.name}, and exercise.py, which sets SPEC."
            ) from error
        if version > FORMAT:
            raise GradingError(
                f"{folder} has format {version}; this tinygrad-lab reads up to {FORMAT}. Upgrade it."
            )
        driver = folder / "driver.py"
        self._driver = driver.read_text("utf-8-sig") if driver.exists() else None
        self.title, self.chapter, self.points = self._spec.title, self._spec.chapter, self._spec.points
        self.statement = ast.get_docstring(self._definition) or ""  # type: ignore[arg-type]
        self._wrong_rules: dict[int, list[Callable[..., Any]]] = {}

    def __repr__(self) -> str:
        return f"<exercise {self.name}: {self.title}>"

    @cached_property
    def _source(self) -> str:
        """The solution, after the solutions that it builds on."""
        earlier = [self._catalog[name]._source for name in self._spec.uses]
        return "\n".join([*earlier, BORROWS.sub("", self.solution)])

    @property
    def _place(self) -> tuple[int, int, str]:
        return self.chapter, self._spec.order, self.name

    @cached_property
    def _helpers(self) -> list[str]:
        """The exercises that an answer may call: its `uses`, and the earlier ones with public solutions."""
        bundled = (e for e in self._catalog.values() if e._folder.parent == data_dir("exercises"))
        return sorted({*self._spec.uses, *(e.name for e in bundled if e._place < self._place)})

    def _called(self, names: Collection[str]) -> list[str]:
        """The helpers among `names`, and those that the driver needs."""
        driven = [name for name in self._spec.uses if name in (self._driver or "")]
        return [name for name in self._helpers if name in names or name in driven]

    def _run(self, source: str) -> dict[str, Any]:
        space: dict[str, Any] = {"__name__": REFERENCE}
        exec(compile(source, f"<reference {self.name}>", "exec"), space)
        return space

    @cached_property
    def _reference(self) -> Any:
        return self._run(self._source)[self.name]

    def _driven(self, answer: Any) -> Callable[..., Any]:
        helpers = {name: self._catalog[name]._reference for name in self._spec.uses}
        return calls.with_driver(answer, self._driver, helpers)

    @cached_property
    def _right_rule(self) -> Callable[..., Any]:
        return self._driven(self._reference)

    @cached_property
    def _inputs(self) -> tuple[str, ...]:
        return (
            _parameters(self._run(self._driver)["run"])[1:] if self._driver else _parameters(self._reference)
        )

    def _edited(self, mistake: Mistake) -> str:
        source = self._source
        for old, new in mistake.edits:
            if old not in source:
                raise GradingError(
                    f"{self.name}: mistake {mistake.name} edits {old!r}, which the solution lacks."
                )
            source = source.replace(old, new)
        return source

    def _rules_of(self, mistake: Mistake) -> list[Callable[..., Any]]:
        """A mistake as callables. Where ties are open, it can be made on top of each valid choice."""
        if id(mistake) not in self._wrong_rules:
            answers = [mistake.rule or self._run(self._edited(mistake))[self.name]]
            if self._spec.closest and not (mistake.rule or mistake.edits):
                answers += self._spec.alternatives
            self._wrong_rules[id(mistake)] = [self._fed(self._driven(a), mistake.given) for a in answers]
        return self._wrong_rules[id(mistake)]

    def _fed(self, rule: Callable[..., Any], given: dict[str, Any]) -> Callable[..., Any]:
        return lambda *values: rule(*(given[n](v) if n in given else v for n, v in zip(self._inputs, values)))

    def _cases(self, secret: str = "", student: str = "") -> list[Case]:
        """The same cases for the same secret and student, smallest first."""
        digest = hashlib.sha256(json.dumps([secret, student, self.name]).encode()).digest()
        rng = np.random.default_rng(int.from_bytes(digest, "big"))
        cases = list(self._spec.cases(rng))
        if self._spec.forward:
            for case in cases:
                case.setdefault("out", np.asarray(by_name(self._spec.forward, case)))
                if "grad" in self._inputs and "grad" not in case:
                    case["grad"] = uneven(rng, case["out"].shape)
        return sorted(cases, key=lambda case: sum(_size(case[name]) for name in self._inputs))

    def _arguments(self, case: Case) -> list[calls.Argument]:
        return [
            (name, str(case[name]), True) if isinstance(case[name], Code) else (name, case[name], False)
            for name in self._inputs
        ]

    def _call(self, rule: Callable[..., Any], case: Case) -> calls.Outcome:
        return calls.call(rule, self._arguments(case), list(self._spec.returns))


def _size(value: Any) -> float:
    """How much there is to read. Vectors come before 0-d arrays, which are unfamiliar rather than simple."""
    if isinstance(value, np.ndarray):
        return value.size + value.ndim / 10 if value.ndim else 3
    if isinstance(value, list | tuple):
        return sum(map(_size, value))
    if isinstance(value, int):
        return abs(value) / 10
    return len(value) / 10 if isinstance(value, str) and not value.isalpha() else 1


def load(extra: Sequence[Path] = ()) -> Catalog:
    """The bundled exercises and those in `extra`, in course order. A later one replaces its namesake."""
    return _load(tuple(extra))


@cache
def _load(extra: tuple[Path, ...]) -> Catalog:
    catalog: Catalog = {}
    for root in (data_dir("exercises"), *extra):
        for folder in folders_in(root):
            catalog[folder.name] = Exercise(folder, catalog)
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
        chapter = [e.name for e in catalog.values() if str(e.chapter) == word.lstrip("0")]
        names.update(chapter or [pick(catalog, Path(word).stem if word.endswith(".py") else word).name])
    return [exercise for exercise in catalog.values() if not only or exercise.name in names]


def fingerprint(exercises: Iterable[Exercise]) -> str:
    """Changes whenever the files of these exercises do."""
    files = [path for exercise in exercises for path in sorted(exercise._folder.glob("*.py"))]
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).hexdigest()
