"""A top-level statement, and the names that it sets, reads and changes. Nothing here runs any code."""

import ast
import re
import symtable
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
BORROWED = "_answer_"  # `answer("Value")` is read as the name `_answer_Value`, which the checker supplies
_DEFINES = re.compile(r"^(?:def|class)[ \t]+(\w+)", re.MULTILINE)
_SETTINGS = ("setrecursionlimit", "stack_size", "set_int_max_str_digits", "getcontext")


@dataclass(eq=False)
class Statement:
    """Text that does not parse has an `error` in place of a `node`."""

    file: str  # for a notebook, with the cell's number
    line: int
    source: str
    node: ast.stmt | None
    error: str = ""

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}"

    @cached_property
    def _scopes(self) -> list[list[symtable.Symbol]]:
        """The global names of the statement itself, and then of each function or class within it."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tables = [symtable.symtable(f"from __future__ import annotations\n{self.source}", "", "exec")]
        except UNPARSABLE:
            return [[]]
        for table in tables:
            tables += table.get_children()
        return [[s for s in t.get_symbols() if t is tables[0] or s.is_global()] for t in tables]

    @cached_property
    def binds(self) -> set[str]:
        """The global names that it sets."""
        if not self._scopes[0]:
            return set(_DEFINES.findall(self.source))
        return {s.get_name() for s in self._scopes[0] if s.is_assigned() or s.is_imported()} - {"annotations"}

    @cached_property
    def needs(self) -> set[str]:
        """The global names that it reads, also from inside its functions."""
        return self.needs_now | {s.get_name() for scope in self._scopes for s in scope if s.is_referenced()}

    @cached_property
    def needs_now(self) -> set[str]:
        """Those that it reads where it stands. A function's body reads the others when it is called."""
        scopes = self._scopes[:1] if self.is_definition else self._scopes
        updated = (n.target for n in _outside_functions(self.node) if isinstance(n, ast.AugAssign))
        return {s.get_name() for scope in scopes for s in scope if s.is_referenced()} | {*map(_root, updated)}

    @cached_property
    def is_definition(self) -> bool:
        """A `def`, `class`, lambda or alias, rather than a variable or an import."""
        if isinstance(self.node, ast.Assign | ast.AnnAssign):
            value = self.node.value
            return isinstance(value, ast.Lambda) or (isinstance(value, ast.Name) and BORROWED not in value.id)
        return self.node is None or any(isinstance(n, DEFINITIONS) for n in _at_top(self.node))

    @property
    def is_borrowing(self) -> bool:
        """`Value = answer("Value")`, which takes an answer from elsewhere and is not one."""
        is_plain = isinstance(self.node, ast.Assign) and bool(self.needs)
        return is_plain and all(name.startswith(BORROWED) for name in self.needs)

    @cached_property
    def alters(self) -> set[str]:
        """Names whose objects it changes: `Value.exp = ...`, `RULES["add"] = ...`, `RULES.update(...)`."""
        return _altered(_outside_functions(self.node))

    def altered_by(self, call: ast.Call) -> set[str]:
        """The globals that a call of this function sets or changes, itself or through its arguments."""
        if not isinstance(self.node, ast.FunctionDef):
            return set()
        altered = _altered(ast.walk(self.node))
        declared = {s.get_name() for scope in self._scopes[1:] for s in scope if s.is_assigned()}
        passed = {_root(value) for name, value in zip(self.node.args.args, call.args) if name.arg in altered}
        return declared | passed | (altered & self.needs)

    @cached_property
    def calls_now(self) -> list[ast.Call]:
        return [node for node in _outside_functions(self.node) if isinstance(node, ast.Call)]

    def calls(self, name: str) -> bool:
        return re.search(rf"(?<![\w.]){re.escape(name)}\s*\(", self.source) is not None

    @cached_property
    def imports(self) -> set[str]:
        """The packages that it imports, also from inside its functions."""
        found = set()
        for node in ast.walk(self.node) if self.node and "import" in self.source else ():
            if isinstance(node, ast.Import):
                found |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module:
                found.add(node.module.split(".")[0])
        return found


def settings_among(statements: list[Statement]) -> list[int]:
    """The positions of those that change how Python runs all later code, as `sys.setrecursionlimit` does."""
    imported = (alias for s in statements if isinstance(s.node, ast.ImportFrom) for alias in s.node.names)
    names = {*_SETTINGS, *(alias.asname for alias in imported if alias.name in _SETTINGS)}
    plain = ((i, s) for i, s in enumerate(statements) if not s.is_definition)
    return [i for i, statement in plain if names.intersection(map(name_of, statement.calls_now))]


def name_of(call: ast.Call) -> str:
    """`check`, for both `check(f)` and `grading.check(f)`."""
    return getattr(call.func, "attr", getattr(call.func, "id", ""))


def _altered(nodes: Iterator[ast.AST]) -> set[str]:
    targets: list[ast.expr] = []
    for node in nodes:
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store | ast.Del):
            targets.append(node)
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            # A call whose result is thrown away is there for its effect.
            if _root(call.func) in ("setattr", "np", "numpy"):
                targets += call.args[:1]
            elif isinstance(call.func, ast.Attribute):
                targets.append(call.func)
    return {_root(target) for target in targets} - {""}


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return getattr(node, "id", "")


def _at_top(node: ast.AST | None) -> Iterator[ast.AST]:
    """The nodes that run with a statement, down to its functions and classes but not into them."""
    waiting = [node] if node else []
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, (*DEFINITIONS, ast.Lambda)):
            waiting += ast.iter_child_nodes(node)


def _outside_functions(node: ast.AST | None) -> Iterator[ast.AST]:
    return (part for part in _at_top(node) if not isinstance(part, (*DEFINITIONS, ast.Lambda)))
