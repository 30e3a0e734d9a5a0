"""PyTorch runs a linear layer as view, t, addmm and view. They are drawn as one op, and asked in turn."""

from collections import Counter
from dataclasses import replace
from typing import Any

from ..program import Value
from .pieces import Graph, Piece

_VIEWS = ("view", "unsafe_view")


def with_linear_layers(graph: Graph) -> list[Piece]:
    reads = [(operand.value, piece) for piece in graph.pieces for operand in piece.operands.values()]
    uses, readers = Counter(value for value, _ in reads), dict(reads)
    makers = {piece.output: piece for piece in graph.pieces}
    changes: dict[Piece, Piece | None] = {}

    def neighbour(core: Piece, between: Value, kinds: tuple[str, ...]) -> Piece | None:
        """One that is part of the same call, across a value that nothing else can have seen."""
        other = (readers if between is core.output else makers).get(between)
        if other is None or other in changes or uses[between] != 1 or between in graph.values.met:
            return None
        scopes = [piece.note and piece.note.scope for piece in (core, other)]
        return other if other.kind in kinds and scopes[0] is scopes[1] else None

    for core in filter(_is_a_product, graph.pieces):
        x = core.operands[_left(core)].value
        if weight := neighbour(core, core.operands["mat2"].value, ("t",)):
            rows, back = neighbour(core, x, _VIEWS), neighbour(core, core.output, _VIEWS)
            if not (rows and back and _source(rows).shape == (*back.output.shape[:-1], x.shape[1])):
                rows = back = None
            changes |= {piece: None for piece in (rows, weight, core) if piece}
            changes[back or core] = _linear(core, rows, weight, back)
    return [kept for piece in graph.pieces if (kept := changes.get(piece, piece))]


def _left(core: Piece) -> str:
    return "mat1" if core.kind == "addmm" else "self"


def _source(view: Piece) -> Value:
    return view.operands["self"].value


def _is_a_product(piece: Piece) -> bool:
    """x @ w, with or without a bias for each column."""
    if piece.kind not in ("addmm", "mm") or not {_left(piece), "mat2", "self"} <= piece.operands.keys():
        return False
    is_plain = piece.settings.get("alpha", 1) == piece.settings.get("beta", 1) == 1
    return is_plain and (piece.kind == "mm" or _source(piece).shape == piece.output.shape[1:])


def _linear(core: Piece, rows: Piece | None, weight: Piece, back: Piece | None) -> Piece:
    left, x = _left(core), core.operands[_left(core)]
    operands = {"input": rows.operands["self"] if rows else x, "weight": weight.operands["self"]}
    operands |= {"bias": core.operands["self"]} if core.kind == "addmm" else {}
    if rows and x.value.is_known and not _source(rows).is_known:
        _source(rows).known = x.value.array.reshape(_source(rows).shape)

    def ask(grad: Any) -> dict[str, Any]:
        sent = core.ask(back.ask(grad)["self"] if back else grad)
        found = {"weight": weight.ask(sent["mat2"])["self"]}
        if left in sent:
            found["input"] = rows.ask(sent[left])["self"] if rows else sent[left]
        return found | ({"bias": sent["self"]} if "bias" in operands and "self" in sent else {})

    output = (back or core).output
    return replace(core, kind="linear", output=output, operands=operands, ask=ask, saved=[], other_bytes=0)
