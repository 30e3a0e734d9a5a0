"""A PyTorch node as an Op, which is all that the rest of the visualizer sees of it."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ....arrays.devices import Array, Shape
from ....core.op import NO_GRADIENT, OUTPUT, Op, Value, Values
from ....traits import Look
from ..._errors import NotKnown

_TRAITS = ("reads", "elementwise", "linear", "view", "formula", "rules", "sentence", "each", "look")

Rule = Callable[[np.ndarray], dict[int, np.ndarray | None]]  # by operand


class _Words(NamedTuple):
    """For an op with no twin."""

    sentence: str
    stops: str = ""  # why a cell whose slope is 0 gets no gradient
    axes: str = ""  # of the first operand and of the result. # is 1 in one, and 2 in the other
    look: Look = Look()


_PICKS = _Words("Each gradient returns to the cell that was picked. The others get 0.", "not selected")
_HOLDS = _Words("A cell that is held at a bound no longer follows the input, so it gets 0.", "clamped")
_IMAGE = "sample channel row# column#"
_WORDS = {
    **dict.fromkeys(("index", "masked_select", "take", "topk", "sort", "kthvalue", "median", "mode"), _PICKS),
    **dict.fromkeys(("as_strided", "diagonal", "embedding", "embedding_bag", "unfold", "trace"), _PICKS),
    **dict.fromkeys(("clamp", "clamp_min", "clamp_max", "hardtanh", "threshold", "hardsigmoid"), _HOLDS),
    **{
        name: _Words(
            "Only the winner can move the result, so it gets all of the gradient.", f"lost a {name}imum"
        )
        for name in ("max", "min")
    },
    **dict.fromkeys(("tril", "triu"), _Words("The gradient passes where the value did.", "masked")),
    **dict.fromkeys(
        ("floor", "ceil", "round", "trunc", "sign", "sgn"),
        _Words("The result is flat between its jumps, so no gradient passes.", "on a flat step"),
    ),
    **dict.fromkeys(
        ("copy_slices", "copy", "fill", "zero", "index_put", "scatter", "index_copy", "masked_scatter"),
        _Words("The gradient of a cell that was written over goes to what replaced it.", "overwritten"),
    ),
    **dict.fromkeys(
        ("nll_loss", "nll_loss2d"),
        _Words("Only the right class's log-probability is in the loss, with a minus sign.", "not selected"),
    ),
    **dict.fromkeys(
        ("avg_pool2d", "adaptive_avg_pool2d"),
        _Words("The cells of a window share its gradient equally.", "", _IMAGE, Look(windows=True)),
    ),
    **dict.fromkeys(
        ("upsample_nearest2d", "upsample_bilinear2d", "upsample_bicubic2d", "convolution"),
        _Words("A cell collects a gradient from every cell that it went into.", "", _IMAGE),
    ),
    "adaptive_max_pool2d": _Words("Each window's gradient goes to its winner.", "lost a maximum", _IMAGE),
    "constant_pad_nd": _Words("The border is constant, so its gradient is dropped.", "cut off"),
    "stack": _Words("Each operand gets back the part of the gradient that it filled."),
    "dropout": _Words(
        "The gradient passes through the cells that were kept, scaled as they were.", "dropout"
    ),
    "leaky_relu": _Words("Positive cells pass their gradient on, and the others a small share of it."),
    "mse_loss": _Words("Each cell's gradient is in proportion to its error."),
    "rnn_layer": _Words("One node takes the gradient back through every time step, the last one first."),
}


class NodeOp(Op):
    """With no twin it is like a user's own op: its rule can be probed, but nothing more is known."""

    def __init__(self, name: str, kind: str, node: str, rule: Rule, edges: list[int], count: int) -> None:
        self.name, self._rule, self._edges = name, rule, edges
        self._words = _WORDS.get(kind, _Words(f"PyTorch's {node} gives these gradients."))
        self.sentence, self.look = self._words.sentence, self._words.look
        self.reads = tuple((*range(count), OUTPUT) if i in edges else None for i in range(count))
        self._twin: Op | None = None
        self._own: list[tuple[Any, Any]] = []  # each operand's record and numbers, and the result's
        self._own_ties: str | None = None

    def take_words(self, twin: Op) -> None:
        self._twin = twin
        vars(self).update({trait: getattr(twin, trait) for trait in _TRAITS})

    def take_numbers(self, own: list[tuple[Any, Any]]) -> None:
        """From now on the twin answers whatever is not about the step's `own` values."""
        assert self._twin is not None
        self.pure, self._own, self.definition = True, own, self._twin.definition
        self.ties = self._own_ties = self._twin.ties

    def with_ties(self, ties: str) -> Self:
        other = copy.copy(self)
        other.take_words(self._twin.with_ties(ties))  # type: ignore[union-attr]
        other.ties = ties
        return other

    def forward(self, *arrays: Any) -> Array:
        return self._twin(*arrays)  # type: ignore[misc]

    def gradients(self, wanted: Sequence[int], grad: Value, operands: Values, output: Value) -> Values:
        found: dict[int, Any] = {}
        if not self.pure or self._is_the_nodes(wanted, [*operands, output]):
            try:
                found = {i: NO_GRADIENT if part is None else part for i, part in self._rule(grad).items()}
            except NotKnown:  # as when backward has freed the node since the picture was made
                if not self.pure:
                    raise
        if rest := [i for i in wanted if i not in found]:
            if not self.pure:
                raise NotImplementedError("PyTorch's node gives a constant no gradient.")
            found |= zip(rest, self._twin.gradients(rest, grad, operands, output))  # type: ignore[union-attr]
        return [found[i] for i in wanted]

    def _is_the_nodes(self, wanted: Sequence[int], values: Values) -> bool:
        """A node knows only its own values and tie rule, and works out all its edges at once."""
        is_own = all(x is record or x is array for x, (record, array) in zip(values, self._own))
        return is_own and self.ties == self._own_ties and set(self._edges) <= set(wanted)

    def blocked(self, i: int, operands: Sequence[Array], output: Array) -> dict[str, Array]:
        if self._twin is not None:
            return self._twin.blocked(i, operands, output)
        slopes = self._rule(np.ones_like(output)).get(i) if self._words.stops and i in self._edges else None
        shape = np.shape(output if self.elementwise else operands[i])
        return {self._words.stops: slopes == 0} if slopes is not None and slopes.shape == shape else {}

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        if self._twin is not None:
            return self._twin.name_axes(*shapes)
        if self._words.axes and len(shapes) == 2:
            return [self._words.axes.replace("#", number) for number in "12"]
        return super().name_axes(*shapes)

    def fill(self, text: str, names: Sequence[str] = "abc", result: str = "y") -> str:
        return Op.fill(self._twin or self, text, names, result)
