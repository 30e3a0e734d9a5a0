"""Our own op for the function that a PyTorch node differentiates.

The gradients in a picture are always PyTorch's. A twin adds the words and the meaning of the axes, and
answers what a node cannot: what another tie rule, other values or one corner of a large op would give.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....arrays.devices import Array, Shape
from ....core.op import Op, Value, Values
from ....core.record import wrap
from ....core.sweep import sweep
from ....modes import Setting, enable_grad
from ....nn import functional
from ....ops import arithmetic, elementary, kinks
from ....ops.attention import Attention
from ....ops.convolution import Conv, MaxPool
from ....ops.fused import Gelu, LayerNorm, Linear, Standardize
from ....ops.indexing import Gather, GatherAlong, Pick
from ....ops.linalg import Matmul
from ....ops.powers import Pow, Power
from ....ops.products import Cumprod, Prod
from ....ops.reductions import Broadcast, Cumsum, Mean, Sum
from ....ops.shapes import Copy, Flip, Permute, Reshape, Slice
from ....ops.softmax import LogSoftmax, Softmax
from ....ops.ties import Amax, Amin, Maximum, Minimum
from ....ops.windows import Cat, Narrow, Pad, Unfold
from ....traits import Look


@dataclass
class Made:
    """One result of a node: its settings by PyTorch's names, and the shapes."""

    settings: dict[str, Any]
    shapes: dict[str, Shape]  # of the operands
    result: Shape
    number: int
    is_recorded: bool  # if not, the settings that backward does not need are missing

    @property
    def shape(self) -> Shape:
        return self.shapes[min({"self", "input", "query", "tensors0"} & self.shapes.keys(), default="")]

    def __getitem__(self, name: str) -> Any:
        return _signed(self.settings.get(name))

    def axis(self, name: str = "dim") -> int:
        return self[name] % len(self.shape)

    def axes(self, name: str = "dim") -> Shape:
        given = [self[name]] if isinstance(self[name], int) else self[name] or range(len(self.shape))
        return tuple(axis % len(self.shape) for axis in given)

    def given(self, names: str) -> str:
        return " ".join(name for name in names.split() if self.has(name))

    def has(self, name: str) -> bool:
        return name in self.shapes or self.settings.get(name) is not None


def _signed(setting: Any) -> Any:
    """A node reports −1 as 2⁶⁴ − 1."""
    if isinstance(setting, tuple | list):
        return tuple(map(_signed, setting))
    return setting - 2**64 if isinstance(setting, int) and setting >= 2**63 else setting


class Composed(Op):
    """One of our composite functions, as one op."""

    pure = True

    def __init__(self, function: Callable[..., Any], reads: Any, axes: Sequence[str], **traits: Any) -> None:
        self.definition, self.reads, self._axes = function, reads, axes
        vars(self).update(traits)

    def name_axes(self, *shapes: Shape) -> Sequence[str]:
        return self._axes

    def _run(self, arrays: Values, wanted: Sequence[int]) -> tuple[list[Any], Any]:
        dtype = np.result_type(*arrays)  # a what-if may widen only those that the rule reads
        with enable_grad(), Setting("listeners", []), Setting("scope", None):
            operands: list[Any] = [wrap(array.astype(dtype, copy=False)) for array in arrays]
            for i in wanted:
                operands[i].requires_grad_()
            return operands, self.definition(*operands)  # type: ignore[misc]

    def forward(self, *arrays: Array) -> Array:
        return self._run(arrays, ())[1].array

    def gradients(self, wanted: Sequence[int], grad: Value, operands: Values, output: Value) -> Values:
        arrays = [x if isinstance(x, np.ndarray) else np.zeros(x.shape, x.dtype) for x in operands]  # unread
        tensors, result = self._run(arrays, wanted)
        with Setting("listeners", []):
            found = sweep({result.node: grad}, {tensors[i].node for i in wanted})
        return [found[tensors[i].node] for i in wanted]


class _PaddedMaxPool(MaxPool):
    """PyTorch's pooling makes its own border."""

    pure, definition = True, None  # type: ignore[assignment]

    def _bordered(self, x: Array) -> Array:
        return np.pad(x, [(0, 0)] * (x.ndim - len(self.border)) + [*self.border], constant_values=-np.inf)

    def forward(self, x: Array) -> Array:
        return MaxPool.definition(self, self._bordered(x))

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        whole = super().backward(i, grad, [self._bordered(operands[0])], output)
        return whole[(..., *(slice(before, -after or None) for before, after in self.border))]


class _Embedding(Gather):
    """The row for padding is read like any other, but never learns."""

    pure = True

    def __init__(self, padding: int) -> None:
        super().__init__()
        self.padding = padding

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        return super().backward(
            i, np.where((operands[1] == self.padding)[..., None], 0, grad), operands, None
        )


Twin = tuple[Op, str] | None  # with its operands, by PyTorch's names


def _convolution(m: Made) -> Twin:
    has_bias = m.has("bias") or any(m["bias_sym_sizes_opt"] or ())
    stride, dilation, padding = (
        _each(m[name], len(m.shape) - 2) for name in ("stride", "dilation", "padding")
    )
    conv = Conv(Unfold(m.shapes["weight"][2:], stride, dilation), padding, padding, m["groups"], has_bias)
    return None if m["transposed"] else (conv, "input weight" + " bias" * has_bias)


def _each(setting: Shape, count: int) -> Shape:
    return setting * count if len(setting) == 1 else setting


def _max_pool(m: Made, count: int) -> Twin:
    names = ("kernel_size", "stride" if m["stride"] else "kernel_size", "dilation", "padding")
    kernel, stride, dilation, padding = (_each(m[name], count) for name in names)
    sizes = zip(m.result[-count:], kernel, stride, dilation, m.shape[-count:], padding)
    border = [(p, max(0, (n - 1) * s + d * (k - 1) + 1 - size - p)) for n, k, s, d, size, p in sizes]
    unfold = Unfold(kernel, stride, dilation)
    return (_PaddedMaxPool(unfold, None, border) if any(map(any, border)) else MaxPool(unfold)), "self"


def _batch_norm(m: Made) -> Twin:
    is_training = m["training"] is not False
    names = ["input", *["weight", "bias"] * m.has("weight")]
    names += [] if is_training else ["running_mean", "running_var"]
    eps = m["epsilon"] if m["eps"] is None else m["eps"]

    def batch_norm(*operands: Any) -> Any:
        given: Any = {"running_mean": None, "running_var": None, **dict(zip(names, operands))}
        return functional.batch_norm(**given, training=is_training, eps=eps)

    places = ["depth", "row", "column"][5 - len(m.shape) :] if len(m.shape) > 2 else []
    x = " ".join(name + "*" * (is_training and name != "channel") for name in ("sample", "channel", *places))
    read = tuple(k for k, name in enumerate(names) if name != "bias")
    reads = tuple(None if name.startswith("running") else read for name in names)
    formula, sentence = "standardize({a})", Standardize.sentence
    if not is_training:
        formula, sentence = "({a} − mean) / σ", "The running statistics are constants, so g is only scaled."
    formula += " · {b} + {c}" * ("weight" in names)
    axes = [x, *["channel"] * (len(names) - 1), x]
    words = {"formula": formula, "sentence": sentence, "each": (sentence, *LayerNorm.each[1:])}
    return Composed(batch_norm, reads, axes, **words), " ".join(names)


def _layer_norm(m: Made) -> Twin:
    axes = tuple(range(len(m.shape) - len(m["normalized_shape"]), len(m.shape)))
    eps, names = m["eps"] or 1e-5, m.given("weight bias")  # the node does not keep its ε
    if names == "weight bias":
        return LayerNorm(axes, eps), "input weight bias"
    return None if names else (Standardize(axes, eps), "input")


def _attention(m: Made) -> Twin:
    mask = m.given("attn_mask attn_bias")

    def attention(query: Any, key: Any, value: Any, *added: Any) -> Any:
        settings = {"is_causal": bool(m["is_causal"]), "scale": m["scale"]}
        return functional.scaled_dot_product_attention(query, key, value, *added, **settings)

    count = 3 + bool(mask)
    ours, masks = Attention(bool(m["is_causal"])), ["sample head token1* token2"] * bool(mask)
    *axes, result = ours.name_axes(m.shape)
    words = {"formula": ours.formula.replace("ᵀ", "ᵀ / √d"), "sentence": ours.sentence, "look": ours.look}
    words["each"] = ours.each
    op = Composed(
        attention, (tuple(range(count)),) * 3 + (None,) * bool(mask), [*axes, *masks, result], **words
    )
    return None if m["dropout_p"] or m.shape[1] != m.shapes["key"][1] else (op, f"query key value {mask}")


def _addmm(m: Made) -> Twin:
    words = {"formula": "{a} @ {b} + {c}", "rules": (*Matmul.rules, "Σ g over the rows")}
    axes = ("i k", "k j", "j" if len(m.shape) == 1 else "i j" * bool(m.shape), "i j")
    op = Composed(lambda a, b, c: a @ b + c, ((1,), (0,), ()), axes, **words)
    op.sentence, op.each, op.look = Matmul.sentence, (*Matmul.each, Linear.each[2]), Look(products=True)
    return (op, "mat1 mat2 self") if m["alpha"] in (1, None) and m["beta"] in (1, None) else None


def _slice(m: Made, part: Any) -> Twin:
    return Slice((*[slice(None)] * m.axis(), part)), "self"


def _span(m: Made) -> slice:
    start, stop, step = slice(m["start"], m["end"], m["step"]).indices(m.shape[m.axis()])
    return slice(start or None, None if stop == m.shape[m.axis()] else stop, None if step == 1 else step)


def _split(m: Made) -> Twin:
    start = sum(m["split_sizes"][: m.number]) if m["split_sizes"] else m["split_size"] * m.number
    return Narrow(m.axis(), start, m.result[m.axis()]), "self"


def _transpose(m: Made) -> Twin:
    swap = {m.axis("dim0"): m.axis("dim1"), m.axis("dim1"): m.axis("dim0")}
    return Permute(tuple(swap.get(axis, axis) for axis in range(len(m.shape)))), "self"


def _pad(m: Made) -> Twin:
    """Ours pads one axis, with zeros."""
    axes = [axis for axis, sizes in enumerate(zip(m.shape, m.result)) if len(set(sizes)) > 1]
    if len(axes) != 1 or min(m["pad"]) < 0 or m["value"] or not m.is_recorded:
        return None
    return Pad(axes[0], m["pad"][2 * (len(m.shape) - 1 - axes[0])], m.result[axes[0]]), "self"


def _embedding(m: Made) -> Twin:
    op = Gather() if m["padding_idx"] in (-1, None) else _Embedding(m["padding_idx"])
    return None if m["scale_grad_by_freq"] else (op, "weight indices")


def _index(m: Made) -> Twin:
    """Whole-number indices on neighbouring axes."""
    axes = [axis for axis, index in enumerate(m.settings["indices"]) if index is not None]
    if axes[-1] - axes[0] >= len(axes) or any(m.settings["indices"][k].dtype.itemsize == 1 for k in axes):
        return None
    return Gather(axes[0], len(axes)), " ".join(["self", *(f"indices{axis}" for axis in axes)])


def _extreme(m: Made, op: type[Amax], name: str) -> Twin:
    if m["dim"] is None:
        return op(m.axes()), "self"
    return (Pick(m.axis(), name), "self indices") if m["keepdim"] else None


def _plain(op: Callable[[], Op], names: str = "self") -> Callable[[Made], Twin]:
    return lambda m: (op(), names) if m["alpha"] in (1, None) and m["rounding_mode"] is None else None


_SMOOTH = "Exp Log Tanh Sigmoid Sqrt Rsqrt Expm1 Log1p Log2 Log10 Sin Cos Tan Asin Acos Atan Sinh Cosh Erf"
_RESHAPES = "view unsafe_view reshape_alias squeeze unsqueeze alias"

# By the name of the op: the names of its edges, in order, and what makes its twin.
TWINS: dict[str, tuple[str, Callable[[Made], Twin]]] = {
    **{name.lower(): ("self", _plain(getattr(elementary, name))) for name in _SMOOTH.split()},
    **{
        op.name: ("self other", _plain(op, "self other"))
        for op in (arithmetic.Add, arithmetic.Sub, arithmetic.Mul, arithmetic.Div, Maximum, Minimum)
    },
    "rsub": ("self other", _plain(arithmetic.Sub, "other self")),
    "neg": ("self", _plain(arithmetic.Neg)),
    "relu": ("self", _plain(kinks.Relu)),
    "abs": ("self", _plain(kinks.Abs)),
    "gelu": ("self", lambda m: (Gelu(), "self") if m["approximate"] in ("none", None) else None),
    "pow": (
        "self exponent",
        lambda m: (
            (Power(m["exponent"]), "self")
            if isinstance(m["exponent"], int | float)
            else (Pow(), "self exponent")
        ),
    ),
    "where": ("self other", _plain(kinks.Where, "condition self other")),
    "masked_fill": ("self value", _plain(kinks.Where, "mask value self")),
    **dict.fromkeys(("clone", "to_copy"), ("self", _plain(Copy))),
    "mm": ("self mat2", _plain(Matmul, "self mat2")),
    "bmm": ("self mat2", _plain(Matmul, "self mat2")),
    "mv": ("self vec", _plain(Matmul, "self vec")),
    "dot": ("self tensor", _plain(Matmul, "self tensor")),
    "addmm": ("self mat1 mat2", _addmm),
    "sum": ("self", lambda m: (Sum(m.axes(), bool(m["keepdim"])), "self")),
    "mean": ("self", lambda m: (Mean(m.axes(), bool(m["keepdim"])), "self")),
    "amax": ("self", lambda m: (Amax(m.axes(), bool(m["keepdim"])), "self")),
    "amin": ("self", lambda m: (Amin(m.axes(), bool(m["keepdim"])), "self")),
    "max": ("self", lambda m: _extreme(m, Amax, "max")),
    "min": ("self", lambda m: _extreme(m, Amin, "min")),
    "prod": ("self", lambda m: None if m["dim"] is None else (Prod(m.axis(), bool(m["keepdim"])), "self")),
    "cumsum": ("self", lambda m: (Cumsum(m.axis()), "self")),
    "cumprod": ("self", lambda m: (Cumprod(m.axis()), "self")),
    **dict.fromkeys(("softmax", "safe_softmax"), ("self", lambda m: (Softmax(m.axis()), "self"))),
    "log_softmax": ("self", lambda m: (LogSoftmax(m.axis()), "self")),
    **dict.fromkeys(_RESHAPES.split(), ("self", lambda m: (Reshape(m.result), "self"))),
    "expand": ("self", lambda m: (Broadcast(m.result), "self")),
    "t": ("self", lambda m: (Permute(tuple(reversed(range(len(m.shape))))), "self")),
    "transpose": ("self", _transpose),
    "permute": ("self", lambda m: (Permute(m.axes("dims")), "self")),
    "flip": ("self", lambda m: (Flip(m.axes("dims")), "self")),
    "select": ("self", lambda m: _slice(m, m["index"])),
    "unbind": ("self", lambda m: _slice(m, m.number)),
    "slice": ("self", lambda m: _slice(m, _span(m))),
    **dict.fromkeys(("split", "unsafe_split", "split_with_sizes"), ("self", _split)),
    "constant_pad_nd": ("self", _pad),
    "cat": (
        "",
        lambda m: (
            Cat(m.axis(), [shape[m.axis()] for shape in m.shapes.values()]),
            " ".join(f"tensors{k}" for k in range(len(m.shapes))),
        ),
    ),
    "embedding": ("weight", _embedding),
    "index": ("self", _index),
    "index_select": ("self", lambda m: (Gather(m.axis()), "self index")),
    "gather": ("self", lambda m: (GatherAlong(m.axis()), "self index")),
    "convolution": ("input weight bias", _convolution),
    "max_pool2d": ("self", lambda m: _max_pool(m, 2)),
    "max_pool3d": ("self", lambda m: _max_pool(m, 3)),
    "batch_norm": ("input weight bias", _batch_norm),
    "layer_norm": ("input weight bias", _layer_norm),
    "attention": ("query key value attn_bias", _attention),
}
