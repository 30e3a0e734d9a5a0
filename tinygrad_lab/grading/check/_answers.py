"""Find an exercise's answer in a file by its name, with only the statements that it depends on."""

import ast
import copy
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from tinygrad_lab.grading.check._statements import DEFINITIONS, IMPORTS, Statement, name_of
from tinygrad_lab.grading.check._support import Support
from tinygrad_lab.grading.check.catalog import Catalog, Exercise
from tinygrad_lab.grading.check.sources import statements_of


@dataclass
class Answer:
    """A definition and its supporting statements, in file order."""

    name: str
    file: str
    definition: Statement | None  # None for a helper module, which has no one definition
    statements: list[Statement]
    notes: list[str] = field(default_factory=list)

    def program(self, helpers: dict[str, Any]) -> dict[str, Any]:
        statements = [(s.file, s.line, s.source, s is self.definition) for s in self.statements if s.node]
        return {"name": self.name, "statements": statements, "helpers": helpers}

    def source(self) -> str:
        return "\n\n".join(statement.source for statement in self.statements) + "\n"

    @cached_property
    def code(self) -> list[Statement]:
        """The definition, and the functions and imports that it reaches without going through a variable."""
        code = [s for s in self.statements if s.is_definition or s.is_borrowing or _is_import(s)]
        reached = [self.definition] if self.definition else list(code)
        for statement in reached:
            reached += [s for s in code if s.binds & statement.needs and s not in reached]
        return [*reached, *(s for s in code if s.source.endswith("import *"))]

    @property
    def stands_alone(self) -> bool:
        return all(s is self.definition or _is_import(s) for s in self.statements)

    def variables(self) -> dict[str, str]:
        """The variables that its code reads from the rest of the file, and where each is set."""
        read = {name for statement in self.code for name in statement.needs} - {self.name}
        setters = {name: s for s in self.statements for name in sorted(s.binds & read)}
        return {name: s.place for name, s in setters.items() if s not in self.code}


def _is_import(statement: Statement) -> bool:
    return isinstance(statement.node, (*IMPORTS, ast.Try)) and bool(statement.imports)


def _outline(node: Any) -> str:
    """A definition without its comments, layout and docstrings."""
    node = copy.deepcopy(node)
    for part in ast.walk(node):
        if isinstance(part, DEFINITIONS) and ast.get_docstring(part) is not None:
            part.body = part.body[1:]
    return ast.dump(node)


def _is_placeholder(statement: Statement, catalog: Catalog) -> bool:
    """An untouched stub, or `name = answer("name")`, which borrows an answer and is not one."""
    node = statement.node
    if statement.is_borrowing:
        return bool(statement.binds & catalog.keys())
    if not isinstance(node, DEFINITIONS) or node.name not in catalog:
        return False
    body = node.body[ast.get_docstring(node) is not None :]
    if len(body) == 1 and isinstance(body[0], ast.Raise) and "NotImplementedError" in ast.dump(body[0]):
        return True
    stub: Any = catalog[node.name]._definition
    return (
        len(stub.body) > 2 and "NotImplementedError" in statement.source and _outline(node) == _outline(stub)
    )


class File:
    """One submitted file. It is parsed once an exercise or a module is looked for in it."""

    def __init__(self, name: str, cells: list[tuple[str, str]], catalog: Catalog) -> None:
        self.name, self._cells, self._catalog = name, cells, catalog
        self.module, self.folder = PurePosixPath(name).stem, PurePosixPath(name).parent.as_posix()
        self._stubs: set[str] = set()

    @cached_property
    def _support(self) -> Support:
        kept = []
        for statement in statements_of(self._cells):
            if _is_placeholder(statement, self._catalog):
                self._stubs |= statement.binds
            else:
                kept.append(statement)
        return Support(kept, self._catalog)

    def answer(
        self, exercise: Exercise, without: Collection[str] = (), own: Collection[str] = (), late: bool = False
    ) -> Answer | None:
        """The last definition counts. The checker supplies `without`; `own` names sibling modules.

        Other names mean what they did when the answer was checked or, if `late`, at the end of the file.
        """
        name = exercise.name
        if not any(name in text for _, text in self._cells) or (last := self._last(name, own)) is None:
            return None
        support, settled = self._support, {name, *without}
        start = [last, *(i for i in support.changers.get(name, []) if i > last)]
        if late:
            chosen = support.at_the_end(start, last, settled)
        else:
            chosen = support.when_used(start, last, self._used_at(name, last), settled)
        statements = [support.statements[i] for i in chosen]
        return Answer(name, self.name, support.statements[last], statements, self._patches(chosen))

    def _last(self, name: str, own: Collection[str]) -> int | None:
        binders = {i: self._support.statements[i] for i in self._support.binders.get(name, [])}
        found = [i for i, statement in binders.items() if statement.is_definition]
        if not found and name not in self._stubs:
            plain = [i for i, s in binders.items() if isinstance(s.node, (ast.Assign, *IMPORTS))]
            found = [i for i in plain if not binders[i].imports & set(own)]
        return found[-1] if found else None

    def _used_at(self, name: str, defined: int) -> int:
        """Where the answer was last checked. Failing that, where its cell or its .py file ends."""
        later = list(enumerate(self._support.statements))[defined:]
        checks = [i for i, statement in later if _checks(statement, name)]
        return checks[-1] if checks else 1 + max(i for i, s in later if s.file == later[0][1].file)

    def _patches(self, chosen: list[int]) -> list[str]:
        statements, changers = self._support.statements, self._support.changers
        modules = [name for name in ("np", "numpy") if any(name in statements[i].binds for i in chosen)]
        patches = [statements[i] for name in modules for i in changers.get(name, []) if i not in chosen]
        return [
            f"{statement.place} patches NumPy. It was not run, and patches change no mark."
            for statement in patches
            if statement.alters.intersection(modules)
        ]

    def as_module(self, module: str, names: Collection[str]) -> Answer:
        """The file as a helper module, of which an answer imports `names`."""
        support = self._support
        start = [i for name in names for i in support.binders.get(name, [])]
        defined = [name for name in names if name in support.binders and not support.is_imported(name)]
        start += [i for name in defined for i in support.changers.get(name, [])]
        chosen = support.at_the_end(start, len(support.statements), ())
        return Answer(module, self.name, None, [support.statements[i] for i in chosen])


def _checks(statement: Statement, name: str) -> bool:
    calls = [call for call in statement.calls_now if name_of(call) == "check"]
    return any(ast.unparse(argument).strip("'") == name for call in calls for argument in call.args)


def own_modules(answer: Answer, files: dict[str, File]) -> dict[str, Answer]:
    """The learner's other .py files that an answer imports, directly or not, by module name."""
    modules: dict[str, Answer] = {}
    wanted: dict[str, set[str]] = {}
    waiting = [answer]
    while waiting:
        statements = waiting.pop().statements
        imported = {module for s in statements for module in s.imports} & files.keys()
        nodes = [node for s in statements if s.node for node in ast.walk(s.node)] if imported else []
        names = {n.attr for n in nodes if isinstance(n, ast.Attribute)}
        names |= {n.name for n in nodes if isinstance(n, ast.alias)} | {
            n for s in statements for n in s.needs
        }
        for module in sorted(imported):
            if (
                module != "numpy"
                and module not in sys.stdlib_module_names
                and names - wanted.get(module, set())
            ):
                wanted[module] = wanted.get(module, set()) | names
                modules[module] = files[module].as_module(module, wanted[module])
                waiting.append(modules[module])
    return modules
