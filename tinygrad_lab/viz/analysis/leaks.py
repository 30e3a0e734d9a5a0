"""Find where a value left the graph as plain numbers, and then went into the loss as a constant.

Most numbers that leave are only printed or logged. The graph cannot tell those from the others, so this
reads the user's source, and follows the number from one variable to the next.
"""

import ast
import functools
import inspect
import itertools
import linecache
import os
from collections.abc import Iterator, Mapping
from types import CodeType
from typing import Any

import numpy as np

from ...autograd.function import Function
from ...source import SourceLine
from ...tensors import escapes
from ...tensors.escapes import Escape
from .._numbers import clipped
from ..sources.engine import EngineProgram
from ..sources.program import Program, Value
from .names import reachable

WARNING = "⚠"  # the player draws a note that starts so as an alert
_MOST = 3
_LIBRARIES = os.path.dirname(ast.__file__), os.path.dirname(np.__path__[0])
_SHOWS = {"show", "predict", "describe", "check_gradients"}
_COLLECTS = {"append", "extend", "insert", "add_", "sub_", "mul_", "div_", "copy_", "fill_"}
# A small change of the number changes none of these, so no gradient is lost through them.
_FLAT = {
    "argmax", "argmin", "argsort", "bool", "ceil", "dtype", "floor", "format", "int", "isfinite", "isnan",
    "len", "ndim", "print", "range", "repr", "shape", "sign", "str", "trunc",
}  # fmt: skip
_SCOPES = ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_OUT = "<result>"  # in place of a variable: the number goes into what its function returns
_SHOWN = "<shown>"  # or straight into a picture


def leaks(program: Program, variables: Mapping[str, Any]) -> list[str]:
    """A warning for each line at which that happened."""
    if not escapes.recent or not isinstance(program, EngineProgram):  # PyTorch gives a warning of its own
        return []
    orders, named = program.orders, dict(reachable(variables))
    in_graph = {name for name, x in named.items() if program.is_tensor(x) and program.find(x)}
    leaves = {name: x.node.order for name in in_graph if (x := named[name]).is_leaf and x.node}
    by_hand = set(_own_rules(Function))
    is_constant = functools.cache(lambda name: _is_constant(named.get(name), program))
    found, last = [], max(orders)
    ours = set(orders)  # and the side branches that end in a leak
    for escape in reversed([*escapes.recent]):
        is_near = 0 < len(escape.behind) < escapes.NEARBY  # so its whole history is known
        # Had the next op belonged to another graph, this would be an earlier try, since put right.
        is_next = escape.order + 1 in ours
        if escape.order > last or any(code in by_hand for code, _ in escape.calls):
            continue
        if is_near and orders.keys().isdisjoint(escape.behind):
            ours.update([escape.order] * is_next)  # as y does not hide x, in math.hypot(x, y)
            continue
        # A number that goes back into its own leaf, as in w = tensor(w.item() - step), starts a new graph.
        updated = (name for name, order in leaves.items() if order in escape.behind or not escape.behind)
        names = _destinations(escape, frozenset(updated))
        if (is_next and names & {_SHOWN, *in_graph}) or any(map(is_constant, names)):
            ours.update(escape.behind, [escape.order])
            found.append(_warning(escape, orders.get(escape.behind[0]) if escape.behind else None))
        elif is_next and not names:
            ours.add(escape.order)
    return list(dict.fromkeys(reversed(found)))[:_MOST]


def _own_rules(kind: type[Function]) -> Iterator[CodeType | None]:
    """A Function may compute on plain numbers, since it brings its own gradient."""
    for each in kind.__subclasses__():
        for method in ("forward", "setup_context", "backward"):
            yield getattr(inspect.unwrap(getattr(each, method, len)), "__code__", None)
        yield from _own_rules(each)


def _is_constant(number: Any, program: Program) -> bool:
    """Is this variable one of the graph's constants? A round number may be there by chance."""
    if not isinstance(number, float | np.floating | np.ndarray) or np.asarray(number).dtype.kind != "f":
        return False
    constants = (v for v in program.values if not v.needs_grad and v.is_known and v.shape == np.shape(number))
    is_round = np.allclose(number, np.round(number, 2), rtol=1e-6, atol=0)
    return not is_round and any(np.allclose(v.array, number, rtol=1e-6, atol=0) for v in constants)


def _warning(escape: Escape, value: Value | None) -> str:
    own = (call for call in escape.calls if not call[0].co_filename.startswith(_LIBRARIES))
    code, instruction = next(own, escape.calls[0])
    line = SourceLine(code.co_filename, _position(code, instruction)[0] or 0)
    place = f"{line.notebook_cell or os.path.basename(line.file)}, line {line.number}"
    quoted = f": {clipped(line.text, 70)}" if line.text else ""
    advice = (
        "Join tensors with tl.stack"
        if "tensor" in escape.how.lower()
        else "Use tensor methods, such as x.sin()"
    )
    return (
        f"{WARNING} {value.name if value else 'A value'} left the graph through {escape.how} "
        f"({place}{quoted}). What was made from it there counts as a constant, so these gradients miss "
        f"that path. {advice}, or detach() if you mean a constant."
    )


def _position(code: CodeType, instruction: int) -> tuple[int | None, ...]:
    return next(itertools.islice(code.co_positions(), instruction // 2, None))


def _destinations(escape: Escape, ends: frozenset[str]) -> set[str]:
    """The variables that the number goes into, in its own function and in those that it is returned to."""
    names: set[str] = set()
    for code, instruction in escape.calls:
        _, line, _, column = _position(code, instruction)
        found = _follow("".join(linecache.getlines(code.co_filename)), line, column, ends)
        if found is None:  # with no source to read, trust the ways that are seldom used for logging
            return {_SHOWN} if escape.how != ".item()" or code.co_name == "<lambda>" else names
        names |= found - {_OUT}
        if _OUT not in found:
            return names
    return names | {_SHOWN}


@functools.lru_cache(maxsize=256)
def _follow(source: str, line: int | None, column: int | None, ends: frozenset[str]) -> frozenset[str] | None:
    """Where the result of the call that ends at this place goes, short of `ends`, in any order of lines."""
    try:
        place = _find(ast.parse(source), line, column)
    except (SyntaxError, ValueError):
        return None
    if place is None:
        return None
    scope, call = place
    if not isinstance(scope, ast.Module) and _SHOWN not in dict(_flows(scope)):
        ends = frozenset()  # this function's variables are not those that the picture knows
    is_stored = isinstance(call, ast.Subscript) and isinstance(call.ctx, ast.Store)  # as in array[0] = x
    names = set(_names(call) if is_stored else ()) - ends
    while more := {name for name, value in _flows(scope) if _carries(value, call, names)} - names - ends:
        names |= more
    return frozenset(names)


def _find(scope: Any, line: int | None, column: int | None) -> tuple[Any, ast.expr] | None:
    nodes = list(_inside(scope))
    for inner in nodes:
        if isinstance(inner, _SCOPES) and (found := _find(inner, line, column)):
            return found
    ending = (
        n for n in nodes if isinstance(n, ast.expr) and (n.end_lineno, n.end_col_offset) == (line, column)
    )
    best = max(ending, key=lambda node: (isinstance(node, ast.Call), node.col_offset), default=None)
    return None if best is None else (scope, best)


def _inside(scope: ast.AST) -> Iterator[ast.AST]:
    """Its nodes, without those of the functions that it defines."""
    nodes = list(ast.iter_child_nodes(scope))
    for node in nodes:
        yield node
        nodes += () if isinstance(node, _SCOPES) else ast.iter_child_nodes(node)


def _flows(scope: Any) -> Iterator[tuple[str, ast.AST]]:
    """Each variable of a function or a cell, with each expression that goes into it."""
    if isinstance(scope, ast.Lambda):
        yield _OUT, scope.body
    for node in _inside(scope):
        match node:
            case ast.Assign(targets, value):
                yield from ((name, value) for target in targets for name in _names(target))
            case (
                ast.AugAssign(target=target, value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
                | ast.NamedExpr(target=target, value=value)
                | ast.For(target=target, iter=value)
            ):
                yield from ((name, value) for name in _names(target))
            case ast.Return(ast.expr() as value) | ast.Yield(ast.expr() as value):
                yield _OUT, value
            case ast.Call(ast.Attribute(holder, method), [*_, value]) if method in _COLLECTS:
                yield from ((name, value) for name in _names(holder))
            case ast.Call(function, [value, *_]) if _last_name(function) in _SHOWS:
                yield _SHOWN, value


def _names(target: ast.expr) -> list[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return [name for part in target.elts for name in _names(part)]
    return _names(target.value) if isinstance(target, ast.Subscript | ast.Starred) else [ast.unparse(target)]


def _last_name(node: ast.AST) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _carries(node: ast.AST, call: ast.AST, names: set[str]) -> bool:
    """Does this expression move smoothly with the call's result, or with one of these variables?"""
    match node:
        case ast.Compare() | ast.JoinedStr() | ast.Lambda() | ast.Call(ast.Name("round"), [_], []):
            return False
        case ast.Call(function) | (ast.Attribute() as function) if _last_name(function) in _FLAT:
            return False
        case _ if node is call or (isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in names):
            return True
        case ast.IfExp(_, body, otherwise):
            return _carries(body, call, names) or _carries(otherwise, call, names)
        case ast.Subscript(value):
            return _carries(value, call, names)
    return any(_carries(part, call, names) for part in ast.iter_child_nodes(node))
