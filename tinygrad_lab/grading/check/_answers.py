"""Find an exercise's answer in a file by its name, with only the statements that it depends on."""

import ast
import builtins
import copy
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from tinygrad_lab.grading.check.catalog import Catalog, Exercise
from tinygrad_lab.grading.check.sources import Statement

_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_LOOPS = (ast.For, ast.While, ast.With)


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


def _outline(node: Any) -> str:
    """A definition without its comments, layout and docstrings."""
    node = copy.deepcopy(node)
    for part in ast.walk(node):
        if isinstance(part, _DEFINITIONS) and ast.get_docstring(part) is not None:
            part.body = part.body[1:]
    return ast.dump(node)


def _is_placeholder(statement: Statement, catalog: Catalog) -> bool:
    """An untouched stub, or `name = answer("name")`, which borrows an answer and is not one."""
    node = statement.node
    if isinstance(node, ast.Assign):
        values = node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]
        called = [value.func for value in values if isinstance(value, ast.Call)]
        borrows = any(getattr(f, "attr", getattr(f, "id", "")) == "answer" for f in called)
        return borrows and bool(statement.binds & catalog.keys())
    if not isinstance(node, _DEFINITIONS) or node.name not in catalog:
        return False
    body = node.body[ast.get_docstring(node) is not None :]
    if len(body) == 1 and isinstance(body[0], ast.Raise) and "NotImplementedError" in ast.dump(body[0]):
        return True
    stub: Any = catalog[node.name]._definition
    return (
        len(stub.body) > 2 and "NotImplementedError" in statement.source and _outline(node) == _outline(stub)
    )


def _defines(statement: Statement, name: str) -> bool:
    """A `def`, `class`, lambda or alias, rather than a variable or import that happens to have the name."""
    node = statement.node
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return isinstance(node.value, ast.Lambda | ast.Name)
    return node is None or any(isinstance(n, _DEFINITIONS) and n.name == name for n in ast.walk(node))


class File:
    """The statements of one submitted file."""

    def __init__(self, name: str, statements: list[Statement], catalog: Catalog) -> None:
        self.name, self._catalog = name, catalog
        self.statements = [s for s in statements if not _is_placeholder(s, catalog)]
        kept = set(map(id, self.statements))
        self._stubs = {name for s in statements if id(s) not in kept for name in s.binds}
        self._binders: dict[str, list[int]] = {}
        self._changers: dict[str, list[int]] = {}
        for i, statement in enumerate(self.statements):
            for bound in statement.binds:
                self._binders.setdefault(bound, []).append(i)
            for changed in statement.alters | _decorators(statement):
                self._changers.setdefault(changed, []).append(i)

    def answer(
        self, exercise: Exercise, without: Collection[str] = (), own: Collection[str] = ()
    ) -> Answer | None:
        """The last definition counts. The checker supplies `without`; `own` names sibling modules."""
        name = exercise.name
        binders = self._binders.get(name, [])
        found = [i for i in binders if _defines(self.statements[i], name)]
        if not found and name not in self._stubs:
            plain = [i for i in binders if isinstance(self.statements[i].node, (ast.Assign, *_IMPORTS))]
            found = [i for i in plain if not self.statements[i].imports & set(own)]
        if not found:
            return None
        last = found[-1]
        definition = self.statements[last]
        chosen = self._support(
            last, {name, *without}, [last, *(i for i in self._changers.get(name, []) if i > last)]
        )
        answer = Answer(name, self.name, definition, [self.statements[i] for i in chosen])
        for module in {bound for s in answer.statements if isinstance(s.node, _IMPORTS) for bound in s.binds}:
            for i in self._changers.get(module, []):
                if i not in chosen and module in self.statements[i].alters and module in ("np", "numpy"):
                    place = f"{self.statements[i].file}, line {self.statements[i].line}"
                    answer.notes.append(f"{place} patches NumPy. It was not run, and patches change no mark.")
        return answer

    def as_module(self, module: str, names: Collection[str]) -> Answer:
        """The file as a helper module, of which an answer imports `names`."""
        start = [i for name in names for i in self._binders.get(name, [])]
        chosen = self._support(len(self.statements), set(), start)
        return Answer(module, self.name, None, [self.statements[i] for i in chosen])

    def _support(self, position: int, settled: set[str], start: list[int]) -> list[int]:
        chosen, waiting = set(start), list(start)
        while waiting:
            for name in self.statements[waiting.pop()].needs - settled:
                settled.add(name)
                new = set(self._providers(name, position)) - chosen
                chosen |= new
                waiting += new
        return sorted(chosen)

    def _providers(self, name: str, position: int) -> list[int]:
        """The statements that give `name` its value. Training loops and scratch variables are left out."""
        nodes = {i: self.statements[i].node for i in self._binders.get(name, [])}
        imported = any(isinstance(node, _IMPORTS) for node in nodes.values())
        if not nodes and not hasattr(builtins, name) and name not in self._catalog:
            return [i for i, s in enumerate(self.statements) if s.source.endswith("import *")]
        if imported or hasattr(builtins, name):  # a later `sum = 0` is not the `sum` that the answer meant
            nodes = {i: n for i, n in nodes.items() if i < position or isinstance(n, _IMPORTS + _DEFINITIONS)}
        binders = [i for i, node in nodes.items() if not isinstance(node, _LOOPS)] or list(nodes)
        return binders if imported or not nodes else binders + self._changers.get(name, [])


def _decorators(statement: Statement) -> set[str]:
    """`@register(...)` may file a function away where an answer looks for it."""
    decorators = getattr(statement.node, "decorator_list", [])
    return {node.id for d in decorators for node in ast.walk(d) if isinstance(node, ast.Name)}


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
