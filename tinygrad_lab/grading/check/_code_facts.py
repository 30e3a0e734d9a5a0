"""What an input does, where it is a function or a small program."""

import ast
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.MatMult: "@"}
Found = Iterator[tuple[str, float]]  # words that hold, and their cost as an explanation


@lru_cache(512)
def of_code(source: str) -> list[tuple[str, float]]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:  # it is some other text
        return []
    return sorted({*_of_calls(nodes), *_of_operators(nodes), *_of_numbers(nodes), *_of_reuse(nodes)})


def _of_calls(nodes: list[ast.AST]) -> Found:
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    for name, count in Counter(getattr(f, "attr", getattr(f, "id", "")) for f in called).items():
        if name not in ("", "range"):
            yield f"uses `{name}`", 1
        if count > 1 and name.startswith("back"):
            yield f"makes a second call of `{name}`", 0.8


def _number(node: ast.AST) -> float | None:
    is_negated = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)
    value = getattr(getattr(node, "operand", node), "value", None)
    return (-value if is_negated else value) if isinstance(value, int | float) else None


def _of_operators(nodes: list[ast.AST]) -> Found:
    for node in nodes:
        if isinstance(node, ast.BinOp) and (sign := _SIGNS.get(type(node.op))):
            yield f"uses `{sign}`", 1
            for side, operand in (("left", node.left), ("right", node.right)):
                if _number(operand) is not None:
                    yield f"has a plain number on the {side} of `{sign}`", 1.3
                    yield "has a plain number as an operand", 1.2
            if isinstance(node.left, ast.Name) and node.left.id == getattr(node.right, "id", None):
                yield "has one value as both operands", 1.1
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield f"changes a `.{node.attr}`", 1


def _of_numbers(nodes: list[ast.AST]) -> Found:
    given = []
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        numbers = [number for number in map(_number, call.args) if number is not None]
        if getattr(call.func, "id", "") != "range":
            given += numbers
        else:
            yield "builds a chain in a loop", 1.1
            yield from [("builds a chain that is thousands deep", 1.0)] * (max(numbers, default=0) > 999)
    tests = {
        "starts from a 0": 0 in given,
        "starts from a negative number": min(given, default=0) < 0,
        "starts from a large number (beyond ±100)": max(map(abs, given), default=0) > 100,
        "starts from two equal numbers": len(set(given)) < len(given),
    }
    yield from ((words, 1.2) for words, holds in tests.items() if holds)


def _of_reuse(nodes: list[ast.AST]) -> Found:
    called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    names = [node for node in nodes if isinstance(node, ast.Name) and id(node) not in called]
    operands = [part for node in nodes if isinstance(node, ast.BinOp) for part in (node.left, node.right)]
    operands += [node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr != "backward"]
    uses = Counter(name.id for name in names if name in operands and name.id != "np")
    computed = {
        getattr(node.targets[0], "id", "")
        for node in nodes
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.BinOp)
    }
    if max(uses.values(), default=0) > 1 or any(isinstance(node, ast.For) for node in nodes):
        yield "uses a value more than once", 1.1
    if any(uses[name] > 1 for name in computed):
        yield "uses a computed value more than once", 1.2
