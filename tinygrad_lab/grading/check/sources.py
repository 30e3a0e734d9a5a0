"""Read .py files and notebooks into top-level statements, without running anything."""

import ast
import contextlib
import json
import os
import re
import tokenize
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tinygrad_lab.grading.check._statements import BORROWED, UNPARSABLE, Statement
from tinygrad_lab.grading.errors import GradingError
from tinygrad_lab.grading.files import decode

MAX_CODE = 1 << 20
_MAX_WITH_MAGICS = 50_000  # characters. IPython reads a cell again after each magic in it
_PYTHON_MAGICS = {"time", "timeit", "capture", "prun", "writefile", "file", "python", "python3"}
_STARTS_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[A-Za-z_@%!]")
_INNER_MAGIC = re.compile(r"^([ \t]+)(?:[\w, ]+= *)?get_ipython\(\)\..*\)$", re.MULTILINE)
_BORROWS = re.compile(r"""(?<![\w.])(?:\w+\.)*answer\( *["'](\w+)["'] *\)""")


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


def read_all(paths: Iterable[tuple[str, Path]]) -> tuple[dict[str, list[tuple[str, str]]], list[str]]:
    """Each file's cells by its name, and why the others cannot be read."""
    files, unreadable = {}, []
    for name, path in paths:
        try:
            files[name] = cells_of(name, path.read_bytes())
        except (GradingError, OSError) as error:
            unreadable.append(str(error))
    return files, unreadable


def cells_of(name: str, content: bytes) -> list[tuple[str, str]]:
    """The code in a file, as (place, text) pairs."""
    text = decode(content).rstrip("\0\x1a")
    cells = _notebook_cells(name, text) if name.lower().endswith(".ipynb") else [(name, text)]
    if sum(len(text) for _, text in cells) > MAX_CODE:
        raise GradingError(f"{name} holds more than {MAX_CODE >> 20} MB of code.")
    if any("\0" in text for _, text in cells):
        raise GradingError(f"{name} is not a text file.")
    return cells


def _notebook_cells(name: str, text: str) -> list[tuple[str, str]]:
    """A notebook of any version. It is not validated: a missing cell id or metadata must cost no marks."""
    try:
        notebook = json.loads(text)
        if "cells" not in notebook:
            notebook = _upgraded(text)
        return [
            (f"{name}, cell {number}", "".join(cell.get("source", "")))
            for number, cell in enumerate(notebook["cells"], 1)
            if cell.get("cell_type") == "code"
        ]
    except (*UNPARSABLE, LookupError, TypeError, AttributeError, ImportError) as error:
        reason = str(error.__cause__ or error).partition("\n")[0][:200]
        raise GradingError(f"{name} is not a readable notebook ({reason}).") from None


def _upgraded(text: str) -> Any:
    import nbformat  # only for versions before 4: it is slow to load, and a browser lacks it

    try:
        return nbformat.convert(nbformat.reader.reads(text), 4)
    except nbformat.ValidationError as error:
        raise ValueError(error) from error.__cause__


def statements_of(cells: list[tuple[str, str]]) -> list[Statement]:
    found: list[Statement] = []
    for place, text in cells:
        text = text.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace").decode()
        found += _parse_cell(place, 0, as_read(text))
    return found


def as_read(text: str) -> str:
    """`grading.answer("Value")` becomes a plain name, since the child process cannot import the grader."""
    return _BORROWS.sub(rf"{BORROWED}\1", text)


def _parse_cell(place: str, offset: int, text: str, depth: int = 0) -> Iterator[Statement]:
    try:
        statements = _parse(place, offset, text)
    except UNPARSABLE:
        offset, text = _without_magics(offset, text)
        try:
            statements = _parse(place, offset, text)
        except UNPARSABLE:
            statements = list(_salvage(place, offset, text.split("\n")))
    for statement in statements:
        if not (statement.source.startswith("get_ipython().") and isinstance(statement.node, ast.Expr)):
            yield statement
        elif depth < 3:
            yield from _parse_cell(place, *_code_in_magic(statement), depth + 1)


def _without_magics(offset: int, text: str) -> tuple[int, str]:
    """The Python that IPython makes of a cell, and the number of lines above it."""
    from IPython.core.inputtransformer2 import TransformerManager, leading_empty_lines

    lines = text.splitlines(keepends=True)
    if len(text) <= _MAX_WITH_MAGICS:
        with contextlib.suppress(*UNPARSABLE, RuntimeError, tokenize.TokenError, IndexError):
            plain = _INNER_MAGIC.sub(r"\1pass", TransformerManager().transform_cell(text))
            return offset + len(lines) - len(leading_empty_lines(lines)), plain
    return offset, text


def _code_in_magic(statement: Statement) -> tuple[int, str]:
    """The Python that a magic such as `%%time` or `%run` runs, and the number of lines above it."""
    match [getattr(argument, "value", None) for argument in statement.calls_now[0].args]:
        case [str(magic), _, str(body)] if magic in _PYTHON_MAGICS:
            return statement.line, body
        case ["time", str(code)]:
            return statement.line - 1, code
        case ["run", str(words)] if script := re.search(r"(\w+)\.py\b", words):
            return statement.line - 1, f"from {script[1]} import *"
    return 0, ""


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


def _salvage(place: str, offset: int, lines: list[str]) -> Iterator[Statement]:
    """Parse a broken text block by block, so that one syntax error spoils one statement."""
    starts = sorted({0, len(lines), *(i for i, line in enumerate(lines) if _STARTS_STATEMENT.match(line))})
    k = 0
    while k < len(starts) - 1:
        start, problem = starts[k], ""
        for j in range(k + 1, min(k + 40, len(starts))):
            try:
                yield from _parse(place, offset + start, "\n".join(lines[start : starts[j]]))
                k = j
                break
            except UNPARSABLE as error:
                reason = getattr(error, "msg", type(error).__name__)
                line = offset + start + (getattr(error, "lineno", 1) or 1)
                problem = problem or f"{place}, line {line}: {reason}"
                # A string, a bracket or a decorator may be completed by the next block.
                if not (
                    "triple-quoted" in reason or "never closed" in reason or lines[start].startswith("@")
                ):
                    break
        if starts[k] == start:
            yield Statement(place, offset + start + 1, "\n".join(lines[start : starts[k + 1]]), None, problem)
            k += 1
