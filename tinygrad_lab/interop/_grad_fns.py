"""What PyTorch calls the `grad_fn` of a result, as in `grad_fn=<AddmmBackward0>`.

Most are the op's name and "Backward0". But PyTorch names a node after the call that made it, and its
graph is cut into other ops than ours, so the calls below label their own results.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from .. import linalg, nn
from ..core.graph import Node
from ..tensors.tensor import Tensor
from ._wrapping import package

# "Mm" is short for MmBackward0, and "Sum1" for SumBackward1. A name that ends in a full stop is complete.
# A tuple has a name for each result.
Name = str | tuple[Any, ...] | None


def _dim_given(without: str, given: str) -> Callable[..., Name]:
    def rule(x: Any, dim: Any = None, *args: Any, **options: Any) -> Name:
        return without if dim is None and options.get("axis") is None else given

    return rule


def _tensor_given(without: str, given: str) -> Callable[..., Name]:
    def rule(x: Any, *args: Any, **options: Any) -> Name:
        return given if any(isinstance(other, Tensor) for other in (*args, *options.values())) else without

    return rule


def _extreme(name: str) -> Callable[..., Name]:
    """`max` has three meanings: of all the cells, along an axis, and of two tensors."""
    of_more = _tensor_given(name, f"{name}imum")
    return lambda x, *args, **options: of_more(x, *args, **options) if args or options else f"{name}1"


def _pow(base: Any, exponent: Any) -> Name:
    return "Pow" if not isinstance(exponent, Tensor) else "Pow1" if isinstance(base, Tensor) else "Pow2"


def _reshape(x: Any, *args: Any, **options: Any) -> Name:
    return "View" if x.is_contiguous() else "UnsafeView"


def _normal(mean: Any = 0, std: Any = 1, **options: Any) -> Name:
    return "Normal1" if not isinstance(std, Tensor) else "Normal3" if isinstance(mean, Tensor) else "Normal2"


def _matmul(self: Any, other: Any) -> Name:
    if self.ndim == 2 and other.ndim > 2 and self.requires_grad:
        return "Clone"
    names = {(1, 1): "Dot", (2, 1): "Mv", (1, 2): "Squeeze4", (2, 2): "Mm"}
    return names.get((self.ndim, other.ndim), "UnsafeView")


def _linear(input: Any, weight: Any, bias: Any = None) -> Name:
    if bias is None:
        return {1: "Squeeze4", 2: "Mm"}.get(input.ndim, "UnsafeView")
    return "Addmm" if input.ndim == 2 else "View" if input.is_contiguous() else "Add"


def _is_fancy(part: Any) -> bool:
    return isinstance(part, list | range | bool) or getattr(part, "ndim", 0) > 0


def _getitem(x: Any, key: Any) -> Name:
    """PyTorch takes the parts of a key one by one, so the last that does anything gives the name."""
    parts = key if isinstance(key, tuple) else (key,)
    if any(map(_is_fancy, parts)):
        return "Index"
    for part in reversed(parts):
        if not isinstance(part, slice) and part is not ...:
            return "Unsqueeze" if part is None else "Select"
        if isinstance(part, slice) and (len(parts) == 1 or part != slice(None)):
            return "Slice"
    return "Alias"


def _setitem(x: Any, key: Any, value: Any) -> Name:
    return "IndexPut" if _getitem(x, key) == "Index" else "CopySlices."


def _convolution(input: Any, weight: Any, *args: Any, **options: Any) -> Name:
    return "Convolution" if input.ndim == weight.ndim else "Squeeze1"


def _nll_loss(input: Any, *args: Any, **options: Any) -> Name:
    return "NllLoss" if input.ndim <= 2 else "NllLoss2D"


def _cross_entropy(input: Any, target: Any, *args: Any, **options: Any) -> Name:
    if target.is_floating_point():
        return "Div1" if options.get("reduction", "mean") == "mean" else "Neg"
    return "Add" if options.get("label_smoothing") else _nll_loss(input)


def _pad(input: Any, pad: Any, mode: str = "constant", value: Any = None) -> Name:
    kind = {"reflect": "Reflection", "replicate": "Replication"}.get(mode)
    return f"{kind}Pad{len(pad) // 2}D" if kind else "ConstantPadNd" if mode == "constant" else "CopySlices."


def _interpolate(
    input: Any, size: Any = None, scale_factor: Any = None, mode: str = "nearest", *args: Any, **options: Any
) -> Name:
    return f"Upsample{mode.title()}{input.ndim - 2}D"


def _adaptive(input: Any, output_size: Any, **options: Any) -> Name:
    return "Mean1" if output_size in (1, (1, 1), (1, 1, 1)) else f"AdaptiveAvgPool{max(input.ndim - 2, 2)}D"


def _attention(
    query: Any, key: Any, value: Any, attn_mask: Any = None, dropout_p: float = 0, *_: Any, **__: Any
) -> Name:
    return "ScaledDotProductFlashAttentionForCpu" if query.ndim == 4 and not dropout_p else "UnsafeView"


def _recurrent(layer: Any, input: Any, *args: Any, **options: Any) -> Name:
    is_lstm = isinstance(layer, nn.LSTM)
    if not isinstance(input, Tensor):  # a packed sequence
        return None
    if input.ndim == 2:
        return "Squeeze1"
    if layer.batch_first:
        return "Transpose" if is_lstm else "Transpose1", "Stack"
    return "Cat" if layer.bidirectional else "MkldnnRnnLayer" if is_lstm else "Stack", "Stack"


def _multihead(layer: Any, query: Any, *args: Any, **options: Any) -> Name:
    return "Squeeze1" if query.ndim == 2 else ("Transpose" if layer.batch_first else "View", "Mean1")


def _plain(names: str) -> dict[str, str]:
    return {name: _camel(name) for name in names.split()}


def _camel(name: str) -> str:
    return name.title().replace("_", "") + "Backward0."


# fmt: off
_METHODS: dict[str, Any] = {  # of Tensor, with the functions of the same names
    **_plain(
        "bernoulli bmm flip index_add index_select logsumexp masked_fill masked_fill_ nan_to_num "
        "reciprocal repeat roll scatter_add sort std t topk trace transpose tril triu unbind unsqueeze var "
        "addcdiv addcmul addmm baddbmm cdist clamp_max clamp_min diag_embed index_fill kthvalue lerp "
        "logaddexp logit masked_select std_mean take zero_"
    ),
    "addmv": "Addmv", "cross": "LinalgCross",
    "__rsub__": "Rsub1", "__rtruediv__": "Mul", "__rpow__": "Pow2", "chunk": "Split",
    "copy_": "CopyBackwards.", "einsum": "View", "norm": "LinalgVectorNorm", "repeat_interleave": "View",
    "stack": "Stack", "tile": "Repeat", "to": "ToCopy", "type_as": "ToCopy", "mT": "Transpose",
    "__getitem__": _getitem, "__setitem__": _setitem, "__matmul__": _matmul, "matmul": _matmul, "mm": "Mm",
    "dot": "Dot", "normal": _normal, "max": _extreme("Max"), "min": _extreme("Min"),
    "sum": _dim_given("Sum", "Sum1"), "mean": _dim_given("Mean", "Mean1"),
    "prod": _dim_given("Prod", "Prod1"), "squeeze": _dim_given("Squeeze", "Squeeze1"),
    **dict.fromkeys(("clamp", "clip"), _tensor_given("Clamp1", "Clamp")),
    **dict.fromkeys(("pow", "__pow__"), _pow),
    **dict.fromkeys(("remainder", "__mod__"), _tensor_given("Remainder", "Remainder1")),
    **dict.fromkeys(("reshape", "flatten"), _reshape),
    "unsqueeze_": "Unsqueeze1", "squeeze_": _dim_given("Squeeze3", "Squeeze4"), "t_": "T1", "fill_": "Fill2",
    "swapaxes": "Transpose", "median": _dim_given("Median", "Median1"),
    "diag": lambda x, *_, **__: "DiagEmbed" if x.ndim == 1 else "DiagonalBackward0_copy.",
    "scatter": lambda x, dim, index, src=None, **_: "Scatter" if isinstance(src, Tensor) else "Scatter1",
    "split": lambda x, sizes=0, *_, **__: "Split" if isinstance(sizes, int) else "SplitWithSizes",
}
# Functions of nn.functional, each with its layer, or None. A {} stands for 1, 2 and 3 axes.
_FUNCTIONS: list[tuple[str, str | None, Any]] = [
    ("alpha_dropout", "AlphaDropout", "Add"), ("celu", "CELU", "Celu"), ("elu", "ELU", "Elu"),
    ("gelu", "GELU", "Gelu"), ("glu", "GLU", "Glu"), ("hardshrink", "Hardshrink", "Hardshrink"),
    ("hardsigmoid", "Hardsigmoid", "Hardsigmoid"), ("hardswish", "Hardswish", "Hardswish"),
    ("hardtanh", "Hardtanh", "Hardtanh"), ("leaky_relu", "LeakyReLU", "LeakyRelu"),
    ("logsigmoid", "LogSigmoid", "LogSigmoid"), ("mish", "Mish", "Mish"), ("prelu", None, "PreluKernel"),
    ("relu6", "ReLU6", "Hardtanh"), ("selu", "SELU", "Elu"), ("silu", "SiLU", "Silu"),
    ("softplus", "Softplus", "Softplus"), ("softshrink", "Softshrink", "Softshrink"),
    ("threshold", "Threshold", "Threshold"),
    ("binary_cross_entropy", "BCELoss", "BinaryCrossEntropy"), ("huber_loss", "HuberLoss", "HuberLoss"),
    ("binary_cross_entropy_with_logits", "BCEWithLogitsLoss", "BinaryCrossEntropyWithLogits"),
    ("mse_loss", "MSELoss", "MseLoss"), ("smooth_l1_loss", "SmoothL1Loss", "SmoothL1Loss"),
    ("soft_margin_loss", "SoftMarginLoss", "SoftMarginLoss"), ("nll_loss", "NLLLoss", _nll_loss),
    ("cross_entropy", "CrossEntropyLoss", _cross_entropy), ("pairwise_distance", "PairwiseDistance", "Norm1"),
    ("batch_norm", None, "NativeBatchNorm"), ("group_norm", None, "NativeGroupNorm"),
    ("layer_norm", None, "NativeLayerNorm"), ("instance_norm", "InstanceNorm{}d", "View"),
    ("linear", None, _linear), ("bilinear", None, "Add"), ("embedding", None, "Embedding"),
    ("embedding_bag", None, "EmbeddingBag"), ("scaled_dot_product_attention", None, _attention),
    ("conv{}d", None, _convolution), ("conv_transpose{}d", None, _convolution), ("pad", None, _pad),
    ("unfold", "Unfold", "Im2Col"), ("fold", "Fold", "Col2Im"), ("interpolate", "Upsample", _interpolate),
    ("pixel_shuffle", "PixelShuffle", "PixelShuffle"),
    ("pixel_unshuffle", "PixelUnshuffle", "PixelUnshuffle"),
    ("avg_pool{}d", "AvgPool{}d", "AvgPool{}D"), ("max_pool{}d", "MaxPool{}d", "MaxPool{}DWithIndices"),
    ("adaptive_max_pool{}d", "AdaptiveMaxPool{}d", "AdaptiveMaxPool{}D"),
    ("adaptive_avg_pool{}d", "AdaptiveAvgPool{}d", _adaptive),
]
_OPS = {
    "broadcast": "Expand", "copy": "Clone", "det": "LinalgDet", "floor_divide": "Div2", "inv": "LinalgInvEx",
    "leaf": "AccumulateGrad.", "narrow": "Slice", "overwrite": "CopySlices.", "reshape": "View",
    "singular_values": "LinalgSvd", "slice": "Select",
}
# fmt: on


def _for_layer(rule: Any) -> Any:
    """A layer keeps, as its attributes, the options that its function is called with."""
    return (lambda layer, *args, **given: rule(*args, **given, **vars(layer))) if callable(rule) else rule


def rules() -> Iterator[tuple[Any, str, Any]]:
    """Each call that labels its result: what has it, its name there, and its rule."""
    for name, rule in _METHODS.items():
        yield Tensor if hasattr(Tensor, name) else package(), name, rule
    yield from ((linalg, "norm", "LinalgVectorNorm"), (linalg, "solve", "LinalgSolveEx"))
    yield from ((layer, "forward", _recurrent) for layer in (nn.RNN, nn.GRU, nn.LSTM))
    yield nn.MultiheadAttention, "forward", _multihead
    for (function, layer, given), axes in itertools.product(_FUNCTIONS, (1, 2, 3)):
        rule = given.format(axes) if isinstance(given, str) else given
        if axes == 1 and "pool" in function:  # PyTorch pools a row as an image of height 1
            rule = "Squeeze1"
        if axes == 1 or "{}" in function:
            yield nn.functional, function.format(axes), rule
        if layer and (axes == 1 or "{}" in layer):
            yield getattr(nn, layer.format(axes)), "forward", _for_layer(rule)


class _Named(Node):
    __slots__ = ()

    def __repr__(self) -> str:
        return f"<{self.name()} object at {id(self):#x}>"

    def name(self) -> str:
        return type(self).__name__

    @property
    def next_functions(self) -> tuple[tuple[Any, int], ...]:
        return tuple((named(node), k) for node, k in vars(Node)["next_functions"].fget(self))


@functools.cache
def _kind(name: str) -> type[Node]:
    """A class of nodes with this name, as PyTorch has."""
    if name.endswith("."):
        name = name[:-1]
    elif name[-1].isdigit():
        name = f"{name[:-1]}Backward{name[-1]}"
    else:
        name += "Backward0"
    return type(name, (_Named,), {"__slots__": (), "__module__": "builtins"})


def named(node: Any) -> Any:
    """The node, named after its op unless a call has named it."""
    if type(node) is Node:
        name = node.name()
        is_function = hasattr(node.op, "ctx")
        node.__class__ = _kind(f"{name}Backward." if is_function else _OPS.get(name) or _camel(name))
    return node


def _label(result: Any, name: Name, old: Node | None) -> None:
    if isinstance(result, tuple):
        for part, each in zip(result, name if isinstance(name, tuple) else [name] * len(result)):
            _label(part, each, old)
    elif isinstance(name, str) and (node := getattr(result, "node", None)) not in (None, old) and node.op:
        node.__class__ = _kind(name)


def unbinding(rows: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """For `__iter__`, which makes each row only when it is asked for."""

    def call(x: Any) -> Any:
        return map(labelled, rows(x))

    def labelled(row: Any) -> Any:
        _label(row, "Unbind", None)
        return row

    return functools.wraps(rows)(call)


def labelling(function: Callable[..., Any], rule: Any) -> Callable[..., Any]:
    """The function, now naming its result's node. `rule` is the name, or gives it from the arguments."""

    @functools.wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        old = (
            args[0].node if args and isinstance(args[0], Tensor) else None
        )  # some calls give their input back
        result = function(*args, **options)
        made = args[0] if result is None else result
        if isinstance(made, tuple) or getattr(made, "node", None) is not None:
            try:
                name = rule(*args, **options) if callable(rule) else rule
            except (TypeError, AttributeError):  # a spelling that the rule does not know: the op's name stays
                name = None
            _label(made, name, old)
        return result

    return call
