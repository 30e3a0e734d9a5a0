"""Ties and kinks: one input under every rule and every library's convention."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import ipywidgets
import numpy as np

from ... import autograd
from ...modes import enable_grad
from ...nn.functional import max_pool1d
from ...ops.conventions import CONVENTIONS, TIE_RULES, convention
from ...tensors.data import tensor
from ...tensors.tensor import Tensor
from .._numbers import counted, precise
from ._fields import InputError, as_array, numbers, text_field, typed
from ._lab import Lab, box
from ._ties_picture import Row, Study, picture

MOST_CELLS = 8


class _Op(NamedTuple):
    formula: str
    run: Callable[..., Tensor]
    setting: str  # the field of a Convention that decides
    examples: tuple[str, ...]
    unknown: tuple[str, ...] = ()  # libraries that lack the op: their convention only keeps our default


def _pool(x: Tensor, ties: str | None = None) -> Tensor:
    if len(x) % 2:
        raise InputError(f"Windows of two need an even number of cells, but x has {len(x)}.")
    return max_pool1d(x[None], 2, ties=ties)[0]


_PAIR = ("1 3 2 5", "4 3 0 5")
_OPS = {
    "maximum": _Op("maximum(a, b)", Tensor.maximum, "maximum", _PAIR, ("numr",)),
    "minimum": _Op("minimum(a, b)", Tensor.minimum, "maximum", _PAIR, ("numr",)),
    "amax": _Op("amax(x)", lambda x, **rule: x.amax(0, True, **rule), "amax", ("2 7 7 1 7",), ("topos",)),
    "max_pool": _Op("max_pool(x, 2)", _pool, "max_pool", ("1 4 0 0 6 6",), ("jax", "numr")),
    "relu": _Op("relu(x)", Tensor.relu, "relu", ("-2 0 3 0",)),
    "abs": _Op("abs(x)", Tensor.abs, "abs", ("-2 0 3 0",), ("numr",)),
    "clamp": _Op("clamp(x, 0, 1)", lambda x: x.clamp(0, 1), "clamp", ("-1 0 0.5 1 2",), ("topos",)),
}


def ties(a: Any = None, b: Any = None, grad: Any = None, *, op: str = "maximum") -> "Ties":
    """Compare the tie rules, and the libraries that use them, on inputs that you can edit.

    op: "maximum" or "minimum" of a and b; or "amax", "max_pool", "relu", "abs" or "clamp" of a alone.
    grad: the gradient that arrives at the result.
    """
    return Ties(op, a, b, grad)


@enable_grad()
def _backward(op: _Op, inputs: Sequence[np.ndarray], grad: np.ndarray, **rule: str) -> np.ndarray:
    leaves = [tensor(x, requires_grad=True) for x in inputs]
    return np.array([g.numpy() for g in autograd.grad(op.run(*leaves, **rule), leaves, tensor(grad))]) + 0.0


def _one_sided(forward: Callable[[np.ndarray], np.ndarray], inputs: np.ndarray, side: int) -> np.ndarray:
    """slopes[k, i, j]: of output k in cell j of input i. The ops only select, so a tiny step is exact."""
    columns, before = [], forward(inputs)
    for index in np.ndindex(inputs.shape):
        moved = inputs.copy()
        moved[index] += side * max(np.spacing(abs(moved[index])), 1e-300)
        columns.append((forward(moved) - before) / (moved[index] - inputs[index]))
    return np.transpose(columns).reshape(-1, *inputs.shape) + 0.0


def _row(label: str, op: _Op, inputs: Any, grad: np.ndarray, libraries: list[str], **rule: str) -> Row:
    shares = np.array([_backward(op, inputs, one, **rule) for one in np.eye(len(grad))])
    return Row(label, _backward(op, inputs, grad, **rule), shares, libraries)


class Ties(Lab):
    """`gradients[rule or library][input]`, `interval[input]` as (low, high), and `conserved[rule]`."""

    def __init__(self, op: str, a: Any, b: Any, grad: Any) -> None:
        if op not in _OPS:
            raise ValueError(f"The ties lab has no op {op!r}. Choose from {', '.join(_OPS)}.")
        count = len(_OPS[op].examples)
        if (b is not None) if count == 1 else (a is None) != (b is None):
            raise TypeError(
                f"{_OPS[op].formula} takes {counted(count, 'input')}. Give the gradient as grad=."
            )
        self.gradients: dict[str, dict[str, np.ndarray]] = {}
        self.interval: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self.conserved: dict[str, bool] = {}
        self._op = ipywidgets.Dropdown(options=list(_OPS), value=op, description="Op")
        self._fields = [text_field("a"), text_field("b"), text_field("gradient g")]
        self._typed: dict[str, list[str]] = {}  # what each op's boxes held when it was left
        self._suggested = ""
        super().__init__("Ties: who gets the gradient?", [box("tl-controls", self._op, *self._fields)])
        self._fill(op)
        for field, value in zip(self._fields, (a, b, grad)):
            if value is not None:
                field.value = typed(as_array(value, field.description))
        self._op.observe(self._switch, "value")
        self._watch(*self._fields)
        self._start()

    def _fill(self, op: str) -> None:
        examples = _OPS[op].examples
        for field, text in zip(self._fields, self._typed.get(op, [*examples, "", ""])):
            field.value = text
        self._fields[0].description = "a" if len(examples) == 2 else "x"
        self._fields[1].layout.display = None if len(examples) == 2 else "none"

    def _switch(self, change: Any) -> None:
        a, b, grad = (field.value for field in self._fields)
        self._typed[change["old"]] = [a, b, "" if grad == self._suggested else grad]
        self._suggested = ""
        with self._holding():
            self._fill(change["new"])
        self._refresh()

    def _read(self, field: Any) -> np.ndarray:
        values = numbers(field.value, field.description, MOST_CELLS)
        if values.ndim != 1:
            raise InputError(f"{field.description} must be one row of numbers, but has shape {values.shape}.")
        return values

    def _incoming(self, size: int) -> np.ndarray:
        """Until the learner types a gradient, one is made up to fit."""
        field = self._fields[2]
        if field.value.strip() in ("", self._suggested):
            field.value = self._suggested = typed(np.arange(2, size + 2) if size > 1 else np.array([6]))
        grad = self._read(field)
        if len(grad) != size:
            raise InputError(
                f"The result has {counted(size, 'cell')}, but the gradient g has {len(grad)}. "
                "Make them match, or empty g's box."
            )
        return grad

    def _draw(self) -> str:
        op = _OPS[self._op.value]
        given = {field.description: self._read(field) for field in self._fields[: len(op.examples)]}
        if len({len(x) for x in given.values()}) > 1:
            raise InputError(
                f"a has {counted(len(given['a']), 'cell')} and b has {len(given['b'])}. They must match."
            )

        def forward(inputs: np.ndarray) -> np.ndarray:
            return op.run(*map(tensor, inputs)).numpy()

        inputs = np.array(list(given.values()))
        grad = self._incoming(len(forward(inputs)))
        users: dict[Any, list[str]] = {}
        found = {}
        for library, choices in CONVENTIONS.items():
            if library not in op.unknown:
                users.setdefault(getattr(choices, op.setting), []).append(library)
                with convention(library):
                    found[library] = _backward(op, list(inputs), grad)
        contest = all(choice in TIE_RULES for choice in users)
        rows = [_row(rule, op, inputs, grad, users.get(rule, []), ties=rule) for rule in TIE_RULES if contest]
        for slope in () if contest else sorted(users):
            with convention(users[slope][0]):
                rows.append(_row(f"slope {precise(slope)}", op, inputs, grad, users[slope]))
        left, right = (_one_sided(forward, inputs, side) for side in (-1, 1))
        study = Study(op.formula, list(given), inputs, forward(inputs), grad, left, right, rows, contest)
        found |= {row.label: row.gradients for row in rows}
        self.gradients = {label: dict(zip(given, gradients)) for label, gradients in found.items()}
        self.interval = dict(zip(given, zip(*study.interval())))
        self.conserved = {row.label: study.conserves(row) for row in rows if contest}
        return picture(study, op.unknown)

    def __repr__(self) -> str:
        lines = [f"Gradients of {_OPS[self._op.value].formula}"]
        for label, gradients in self.gradients.items():
            parts = (f"{name}: {' '.join(map(precise, values))}" for name, values in gradients.items())
            lines.append(f"  {label:<14}{' | '.join(parts)}")
        return self.error or "\n".join(lines)
