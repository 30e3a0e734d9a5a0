"""Every small slip that can be made in a piece of source."""

import ast
import copy
from collections.abc import Callable, Iterator
from typing import Any

_OPERATORS: dict[type, list[type]] = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add, ast.Div],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.FloorDiv: [ast.Mod],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq, ast.LtE, ast.GtE],
    ast.NotEq: [ast.Eq, ast.Lt, ast.Gt],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
}
_TWINS = [
    ("sum", "mean"),
    ("max", "min"),
    ("maximum", "minimum"),
    ("argmax", "argmin"),
    ("sin", "cos"),
    ("exp", "log"),
    ("zeros", "ones"),
    ("zeros_like", "ones_like"),
    ("any", "all"),
    ("float64", "float32"),
]
_OTHER_NAME = dict(_TWINS) | {b: a for a, b in _TWINS}
_SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Break, ast.Continue)


def edits(source: str) -> dict[str, str]:
    """Each distinct source that is one slip away, with the slip in words."""
    tree = ast.parse(source)
    found = {ast.unparse(tree): ""}
    for parent, field, index, node in list(_places(tree)):
        for slip in _slips(node):
            _put(parent, field, index, slip)
            words = f"`{_brief(slip)}` for `{_brief(node)}`, on line {node.lineno}"
            found.setdefault(ast.unparse(ast.fix_missing_locations(tree)), words)
        _put(parent, field, index, node)
    return {text: words for text, words in found.items() if words}


def one_edit(source: str, pick: Callable[[list[Any]], Any]) -> str:
    """The source after one slip, which `pick` chooses. To write them all out takes a hundred times longer."""
    tree = ast.parse(source)
    slips = [(*place, slip) for *place, node in _places(tree) for slip in _slips(node)]
    _put(*pick(slips))
    return ast.unparse(ast.fix_missing_locations(tree))


def _places(parent: ast.AST) -> Iterator[tuple[ast.AST, str, int | None, Any]]:
    """Each statement and expression that has an effect on a result, and where it hangs in the tree."""
    for field, value in ast.iter_fields(parent):
        children = enumerate(value) if isinstance(value, list) else [(None, value)]
        for index, node in children:
            if not isinstance(node, ast.AST) or field in ("annotation", "returns") or _is_inert(node):
                continue
            if isinstance(node, ast.expr | ast.stmt):
                yield parent, field, index, node
            yield from _places(node)


def _is_inert(node: ast.AST) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Assert | ast.Raise | ast.JoinedStr)


def _put(parent: ast.AST, field: str, index: int | None, node: ast.AST) -> None:
    if index is None:
        setattr(parent, field, node)
    else:
        getattr(parent, field)[index] = node


def _brief(node: ast.AST) -> str:
    return ast.unparse(ast.fix_missing_locations(node)).splitlines()[0]


def _with(node: Any, **fields: Any) -> Any:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _swaps(items: list[Any]) -> Iterator[list[Any]]:
    for i in range(len(items) - 1):
        yield [*items[:i], items[i + 1], items[i], *items[i + 2 :]]


def _slips(node: Any) -> Iterator[Any]:
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign):
        yield from (_with(node, op=other()) for other in _OPERATORS.get(type(node.op), []))
    if isinstance(node, _SIMPLE):
        yield ast.Pass()
    match node:
        case ast.BinOp(left, op, right):
            yield from (left, right)
            if not isinstance(op, ast.Add | ast.Mult | ast.BitAnd | ast.BitOr):
                yield _with(node, left=right, right=left)
        case ast.BoolOp(_, values):
            yield from values
        case ast.UnaryOp(_, operand):
            yield operand
        case ast.Compare(_, ops):
            for i, comparison in enumerate(ops):
                for other in _OPERATORS[type(comparison)]:
                    yield _with(node, ops=[*ops[:i], other(), *ops[i + 1 :]])
        case ast.AugAssign(target, _, value):
            yield ast.Assign([target], value)
        case ast.If() | ast.IfExp():
            yield from (_with(node, test=ast.Constant(always)) for always in (True, False))
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value) | float(value)):
            others = [value + 1, value - 1] if isinstance(value, int) else [2 * value or 1.0, 0.0, -value]
            yield from (ast.parse(repr(other), mode="eval").body for other in others if other != value)
        case ast.Call(_, args, keywords):
            yield from (_with(node, args=swapped) for swapped in _swaps(args))
            yield from (_with(node, keywords=[k for k in keywords if k is not left]) for left in keywords)
            yield from args[:1]
        case ast.Tuple(items, ast.Load()):
            yield from (_with(node, elts=swapped) for swapped in _swaps(items))
        case ast.Attribute(owner, "T"):
            yield owner
        case ast.Attribute(_, name) if name in _OTHER_NAME:
            yield _with(node, attr=_OTHER_NAME[name])
        case ast.Name("max" | "min" as name, ast.Load()):
            yield _with(node, id=_OTHER_NAME[name])
