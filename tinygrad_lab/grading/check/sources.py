"""Read .py files and notebooks into top-level statements, without running anything."""

import ast
import json
import os
import re
import symtable
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.grading.files import decode

MAX_CODE = 1 << 20
_MAGIC = re.compile(
    r"^([ \t]*)(?:(?:[\w, ]+=[ \t]*)?[%!](?=[A-Za-z./~%!]).*|\?.*|[\w.]+\?\??[ \t]*)$", re.MULTILINE
)
_PYTHON_CELL_MAGICS = {"time", "timeit", "capture", "prun", "writefile", "file", "python", "python3"}
_STARTS_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[A-Za-z_@]")
_DEFINES = re.compile(r"^(?:def|class)[ \t]+(\w+)", re.MULTILINE)
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


@dataclass
class Statement:
    """A top-level statement. Text that does not parse has an `error` in place of a `node`."""

    file: str  # for a notebook, with the cell's number
    line: int
    source: str
    node: ast.stmt | None
    error: str = ""

    @cached_property
    def _table(self) -> symtable.SymbolTable | None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return symtable.symtable(
                    f"from __future__ import annotations\n{self.source}", "answer", "exec"
                )
        except _UNPARSABLE:
            return None

    @cached_property
    def binds(self) -> set[str]:
        """The global names that it sets."""
        if self.node is None or self._table is None:
            return set(_DEFINES.findall(self.source))
        symbols = self._table.get_symbols()
        return {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()} - {"annotations"}

    @cached_property
    def needs(self) -> set[str]:
        """The global names that it reads, also from inside its functions."""
        names, tables = set(), [self._table] if self._table else []
        while tables:
            table = tables.pop()
            top = table is self._table
            names |= {
                s.get_name() for s in table.get_symbols() if s.is_referenced() and (top or s.is_global())
            }
            tables += table.get_children()
        return names

    @cached_property
    def alters(self) -> set[str]:
        """Names whose objects it changes: `Value.exp = ...`, `RULES["add"] = ...`, `RULES.update(...)`."""
        targets: list[ast.expr] = []
        for node in _outside_functions(self.node):
            if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
                targets.append(node)
            elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
                if getattr(call.func, "attr", "") in ("update", "append", "extend", "add", "setdefault"):
                    targets.append(call.func)
                elif getattr(call.func, "id", "") == "setattr":
                    targets += call.args[:1]
        return {_root(target) for target in targets} - {""}

    @cached_property
    def imports(self) -> set[str]:
        """The packages that it imports, also from inside its functions."""
        found = set()
        for node in ast.walk(self.node) if self.node else ():
            if isinstance(node, ast.Import):
                found |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module:
                found.add(node.module.split(".")[0])
        return found


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return getattr(node, "id", "")


def _outside_functions(node: ast.AST | None) -> Iterator[ast.AST]:
    waiting = [node] if node else []
    while waiting:
        node = waiting.pop()
        if not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda):
            yield node
            waiting += ast.iter_child_nodes(node)


def is_clutter(part: str) -> bool:
    """A file or folder that tools leave behind, or that holds other people's code."""
    hidden = part.startswith(".") and part != ".tinygrad-lab"
    return hidden or part in (
        "__MACOSX",
        "__pycache__",
        "site-packages",
        "node_modules",
        "Thumbs.db",
        "desktop.ini",
    )


def is_code(name: str) -> bool:
    return name.lower().endswith((".py", ".ipynb")) and ".tinygrad-lab/exercises/" not in name


def code_files(root: Path) -> Iterator[tuple[str, Path]]:
    """The .py files and notebooks under a workspace, by their names within it."""
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(name for name in inner if not is_clutter(name))
        for path in (Path(folder, name) for name in sorted(names) if not is_clutter(name)):
            if is_code(name := path.relative_to(root).as_posix()):
                yield name, path


def cells_of(name: str, content: bytes) -> list[tuple[str, str]]:
    """The code in a file, as (place, text) pairs."""
    if not name.lower().endswith(".ipynb"):
        cells = [(name, decode(content).rstrip("\0\x1a"))]
    else:
        try:
            notebook = json.loads(decode(content).rstrip("\0\x1a"))
            listed = notebook["cells"] if "cells" in notebook else notebook["worksheets"][0]["cells"]
            cells = [
                (f"{name}, cell {number}", "".join(cell.get("source", cell.get("input", ""))))
                for number, cell in enumerate(listed, 1)
                if cell.get("cell_type") == "code"
            ]
        except (*_UNPARSABLE, LookupError, TypeError, AttributeError) as error:
            raise GradingError(
                f"{name} is not a readable notebook ({type(error).__name__}: {error})."
            ) from None
    if sum(len(text) for _, text in cells) > MAX_CODE:
        raise GradingError(f"{name} holds more than {MAX_CODE >> 20} MB of code.")
    if any("\0" in text for _, text in cells):
        raise GradingError(f"{name} is not a text file.")
    return cells


def statements_of(cells: list[tuple[str, str]]) -> list[Statement]:
    found = []
    for place, text in cells:
        text = text.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace").decode()
        magic = re.match(r"\s*%%(\w+)", text)
        if not magic or magic[1] in _PYTHON_CELL_MAGICS:
            found += _parse_cell(place, text)
    return found


def _parse_cell(place: str, text: str) -> list[Statement]:
    plain = _MAGIC.sub(r"\1pass", text)
    indent = re.match(r"\s*?([ \t]*)\S", plain)  # IPython accepts a cell that is indented as a whole
    for attempt in (text, plain, re.sub(f"(?m)^{indent[1] if indent else ''}", "", plain)):
        try:
            return _parse(place, 0, attempt)
        except _UNPARSABLE:
            continue
    return list(_salvage(place, plain.split("\n")))


def _parse(place: str, offset: int, text: str) -> list[Statement]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        body = ast.parse(text).body
    lines, found = text.split("\n"), []
    for node in body:
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        if isinstance(node, ast.Import):  # `import numpy, torch` must not tie an answer to both
            parts: list[ast.stmt] = [ast.Import([alias]) for alias in node.names]
            found += [Statement(place, offset + first, ast.unparse(part), part) for part in parts]
        else:
            source = "\n".join(lines[first - 1 : node.end_lineno])
            shares_a_line = not hasattr(node, "body") and ";" in source
            found.append(
                Statement(place, offset + first, ast.unparse(node) if shares_a_line else source, node)
            )
    return found


def _salvage(place: str, lines: list[str]) -> Iterator[Statement]:
    """Parse a broken text block by block, so that one syntax error spoils one statement."""
    starts = sorted({0, len(lines), *(i for i, line in enumerate(lines) if _STARTS_STATEMENT.match(line))})
    k = 0
    while k < len(starts) - 1:
        start, problem = starts[k], ""
        for j in range(k + 1, min(k + 40, len(starts))):
            try:
                yield from _parse(place, start, "\n".join(lines[start : starts[j]]))
                k = j
                break
            except _UNPARSABLE as error:
                reason = getattr(error, "msg", type(error).__name__)
                problem = problem or f"{place}, line {start + (getattr(error, 'lineno', 1) or 1)}: {reason}"
                # A string, a bracket or a decorator may be completed by the next block.
                if not (
                    "triple-quoted" in reason or "never closed" in reason or lines[start].startswith("@")
                ):
                    break
        if starts[k] == start:
            yield Statement(place, start + 1, "\n".join(lines[start : starts[k + 1]]), None, problem)
            k += 1
