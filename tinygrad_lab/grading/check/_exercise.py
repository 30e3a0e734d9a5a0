"""One exercise, from its folder: stub.py, solution.py, exercise.py and, for some, driver.py."""

import ast
import hashlib
import inspect
import json
import re
import runpy
import tomllib
from collections.abc import Callable, Collection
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
    13: "Your own tensor engine",
    14: "Your own framework",
    15: "Backpropagation by hand",
    16: "Why it does not learn",
    17: "Through time",
    18: "From tape to compiler",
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
        self._wrong_rules: dict[int, list[Callable[..., Any]]] = {}
        try:
            self.stub = (folder / "stub.py").read_text("utf-8-sig")
            self.solution, self._spec = self._read()
            version = self._spec.format
            self._definition = next(
                n for n in ast.parse(self.stub).body if getattr(n, "name", "") == self.name
            )
        except GradingError:
            raise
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

    def _read(self) -> tuple[str, Spec]:
        solution = (self._folder / "solution.py").read_text("utf-8-sig")
        return solution, runpy.run_path(str(self._folder / "exercise.py"))["SPEC"]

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

    @property
    def _is_played(self) -> bool:
        """A backward rule is, and so is a part of an engine whose driver has a `graph` for the player."""
        return bool(self._spec.forward) or "\ndef graph(" in f"\n{self._driver}"

    @cached_property
    def _right_rule(self) -> Callable[..., Any]:
        return self._driven(self._reference)

    @cached_property
    def _inputs(self) -> tuple[str, ...]:
        return (
            _parameters(self._run(self._driver)["run"])[1:] if self._driver else _parameters(self._reference)
        )

    @cached_property
    def _parameters(self) -> list[str]:
        """The stub's own. A class has none."""
        is_function = isinstance(self._definition, ast.FunctionDef)
        return [argument.arg for argument in self._definition.args.args] if is_function else []  # type: ignore[attr-defined]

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

    def _cases(self, secret: str = "", student: str = "", public: bool = False) -> list[Case]:
        """The same cases for the same secret and student, smallest first."""
        digest = hashlib.sha256(json.dumps([secret, student, self.name]).encode()).digest()
        rng = np.random.default_rng(int.from_bytes(digest, "big"))
        cases = list((self._spec.public if public and self._spec.public else self._spec.cases)(rng))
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
