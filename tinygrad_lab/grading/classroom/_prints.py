"""Reduce an answer to what a disguise leaves alone, and to the words that its writer chose."""

import ast
import builtins
import json
import keyword
import re
import warnings
import zlib
from functools import cache
from typing import Any

from tinygrad_lab._paths import data_dir
from tinygrad_lab.grading.check.catalog import Exercise

Print = dict[str, Any]  # {"lines": {hash: weight}, "words": {hash: weight}}, weighed in tokens
NAME, COMMENT = 8, 24  # the weight of a variable's name, and of a comment of three words or more
RUN = 5  # so many tokens in a row that a hint or the statement also has were dictated
MAX_LINES = 400  # of one answer, which bounds the memory that a comparison takes
_TOKEN = re.compile(r"\.[A-Za-z_]\w*|\d[\d.]*(?:e-?\d+)?|\w+|\*\*|//|[-+*/<>=!]=|\S")
_COMMENT = re.compile(r"#(.*)")
_KNOWN = {*keyword.kwlist, *dir(builtins)}


def print_of(source: str, exercise: Exercise) -> Print:
    """The answer's lines, and its names and comments. Those of the stub are left out."""
    lines, names = _read("" if exercise._spec.dictated else source, exercise.name)
    stub_lines, given_words, given_runs = _given(exercise)
    own_lines = [line for line in lines[:MAX_LINES] if line not in stub_lines]
    weights = {_hash(line): _chosen(_tokens(line), given_runs) for line in own_lines}
    words = {name: NAME for name in names if len(name) > 2} | dict.fromkeys(_comments(source), COMMENT)
    own = sorted(words.keys() - given_words)[:MAX_LINES]
    return {"lines": weights, "words": {_hash(word): words[word] for word in own}}


def _hash(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):x}"


def _comments(source: str) -> set[str]:
    return {" ".join(words) for text in _COMMENT.findall(source) if len(words := text.lower().split()) > 2}


def _tokens(text: str) -> tuple[str, ...]:
    """Every variable looks alike here, so that code can be found in a hint's prose."""
    return tuple("_" if t.isidentifier() and t not in _KNOWN else t for t in _TOKEN.findall(text))


def _runs(tokens: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [tokens[i : i + RUN] for i in range(len(tokens) - RUN + 1)]


def _chosen(tokens: tuple[str, ...], given_runs: set[tuple[str, ...]]) -> int:
    dictated = {i + j for i, run in enumerate(_runs(tokens)) if run in given_runs for j in range(RUN)}
    return sum(i not in dictated and token not in "),]:" for i, token in enumerate(tokens))


@cache
def _given(exercise: Exercise) -> tuple[set[str], set[str], set[tuple[str, ...]]]:
    """What every student is handed: the stub's lines, its and the hints' runs, and the lesson's words too."""
    hints = "\n".join(exercise._spec.hints)
    words = set(re.findall(r"\w+", f"{exercise.stub} {hints}")) | _comments(exercise.stub)
    words |= _lesson_words(exercise.chapter)
    runs = set(_runs(_tokens(f"{exercise.statement.split('>>>')[0]} {hints}")))
    return set(_read(exercise.stub, exercise.name)[0]), words, runs


@cache
def _lesson_words(chapter: int) -> set[str]:
    books = [json.loads(path.read_bytes()) for path in data_dir("notebooks").glob(f"{chapter:02}_*.ipynb")]
    text = "\n".join("".join(cell["source"]) for book in books for cell in book["cells"])
    return set(re.findall(r"\w+", text))


def _read(source: str, name: str) -> tuple[list[str], set[str]]:
    """The lines of the undisguised code, and the names that it had. Code that does not parse has none."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source)
        plain = _Undisguise(tree, name)
        lines = [line.strip() for line in ast.unparse(plain.visit(tree)).split("\n")]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return [], set()
    return [line for line in lines if line], plain.bound


class _Undisguise(ast.NodeTransformer):
    """Drops what has no effect, numbers the parameters, and calls every other variable `_`."""

    def __init__(self, tree: ast.Module, name: str) -> None:
        self.bound: set[str] = set()
        self._read, self._functions = {name}, set()
        self._parameters: dict[str, str] = {}
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                (self._read if isinstance(node.ctx, ast.Load) else self.bound).add(node.id)
            elif isinstance(node, ast.arg):
                self.bound.add(node.arg)
            elif isinstance(node, ast.FunctionDef):
                self._functions.add(node.name)
        self.bound |= self._functions

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self.bound or node.id not in _KNOWN:
            node.id = self._parameters.get(node.id, "_")
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr in self._functions:
            node.attr = "_"
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        whole = isinstance(node.value, float) and node.value.is_integer()
        return ast.Constant(int(node.value)) if whole else node  # type: ignore[arg-type]

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg("_")

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer = self._parameters
        self._parameters = outer | {a.arg: f"_{len(outer) + i}" for i, a in enumerate(node.args.args)}
        node.name, node.returns = "_", None
        self.generic_visit(node)
        self._parameters = outer
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        prints = isinstance(node.value, ast.Call) and getattr(node.value.func, "id", "") == "print"
        return None if prints or isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        names = [target.id for target in node.targets if isinstance(target, ast.Name)]
        unused = names and not any(name in self._read or name.endswith("__") for name in names)
        return None if unused else self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and self.visit(ast.Assign([node.target], node.value, lineno=node.lineno))

    def _drop(self, node: ast.AST) -> None:
        return None

    visit_Import = visit_ImportFrom = visit_Pass = visit_Assert = _drop
