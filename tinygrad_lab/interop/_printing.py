"""Make what a program prints read as it does on PyTorch."""

import copyreg
import functools
import itertools
import pkgutil
import textwrap
from collections.abc import Callable
from typing import Any

from .. import linalg, nn, optim
from ..arrays.dtypes import dtype
from ..tensors.base import Size
from ..tensors.tensor import Tensor
from . import _grad_fns
from ._cells import tensor_text
from ._wrapping import package, wrap

_PAIRS = "aminmax cummax cummin histogram kthvalue max median min mode slogdet sort topk"
_METHOD_OPTIONS: dict[str, dict[str, Any]] = {
    **{name: {"capturable": False, "fused": None} for name in ("Adam", "AdamW")},
    **{name: {"capturable": False} for name in ("Adadelta", "Adamax", "NAdam", "RAdam", "RMSprop")},
    **{name: {"fused": None} for name in ("Adagrad", "SGD")},
}


def _module_list_text(modules: Any) -> str:
    """A run of modules that print alike is printed once."""
    lines, start = [], 0
    for text, run in itertools.groupby(map(repr, modules)):
        count = len(list(run))
        lines.append(
            f"({start}): {text}" if count == 1 else f"({start}-{start + count - 1}): {count} x {text}"
        )
        start += count
    body = textwrap.indent("\n".join(lines), "  ")
    return f"{type(modules).__name__}(\n{body}\n)" if lines else f"{type(modules).__name__}()"


def _unused_options(optimizer: Any) -> dict[str, Any]:
    """PyTorch's own optimizers also list the options that only choose how it computes."""
    unused: dict[str, Any] = {}
    for kind in type(optimizer).__mro__:
        if kind.__name__ in optim.__all__ and kind.__name__ in _METHOD_OPTIONS:
            unused = {"foreach": None, "differentiable": False, **_METHOD_OPTIONS[kind.__name__]}
    return {
        name: unused[name] for name in ("foreach", "capturable", "differentiable", "fused") if name in unused
    }


def _with_unused_options(state_dict: Callable[[Any], Any]) -> Callable[[Any], Any]:
    @functools.wraps(state_dict)
    def call(optimizer: Any) -> Any:
        saved = state_dict(optimizer)
        for k, group in enumerate(saved["param_groups"]):
            before = itertools.islice(group.items(), [*group, "maximize"].index("maximize") + 1)
            saved["param_groups"][k] = dict(before) | _unused_options(optimizer) | group
        return saved

    return call


def _optimizer_text(optimizer: Any) -> str:
    unused = _unused_options(optimizer)
    lines = [f"{type(optimizer).__name__} ("]
    for k, group in enumerate(optimizer.param_groups):
        settings = sorted((unused | group).items())
        lines += [""] * (k > 0) + [f"Parameter Group {k}"]
        lines += [f"    {name}: {value}" for name, value in settings if name != "params"]
    return "\n".join([*lines, ")"])


def _pair_text(pair: Any) -> str:
    fields = ",\n".join(f"{name}={value!r}" for name, value in pair._asdict().items())
    return f"torch.return_types.{type(pair).__name__}(\n{fields})"


def _in_named_pair(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """The values and indices of `max` and its kind print under the name of the call."""

    @functools.cache
    def kind(ours: Any) -> Any:
        methods = {"__repr__": _pair_text, "__reduce__": lambda pair: (ours, tuple(pair))}
        return type(name, (ours,), {"__slots__": (), "__module__": "torch.return_types", **methods})

    @functools.wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        result = function(*args, **options)
        return kind(type(result))(*result) if isinstance(result, tuple) else result

    return call


class _ByName:
    """Pickles as the class of this name."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self.path,)


def _move(kind: type, module: str) -> None:
    """Make `type(x)` print as PyTorch's class. Pickles keep our name, so they open without `as_torch`."""
    ours = _ByName(f"{kind.__module__}:{kind.__name__}")

    def reduce(value: Any) -> Any:
        restore, arguments, *rest = value.__reduce__()
        return restore, tuple(ours if x is kind else x for x in arguments), *rest

    kind.__module__ = module
    copyreg.pickle(kind, reduce)


def _name_nodes() -> None:
    for owner, name, rule in _grad_fns.rules():
        if name == "forward":  # layers may inherit one method, and each has its own rule
            owner.forward = _grad_fns.labelling(owner.forward, rule)
        else:
            wrap(owner, name, _grad_fns.labelling, rule)
    wrap(Tensor, "__iter__", _grad_fns.unbinding)
    wrap(Tensor, "grad_fn", lambda get: lambda tensor: _grad_fns.named(get(tensor)))


def print_as_pytorch() -> None:
    texts: dict[Any, Callable[[Any], str]] = {
        Tensor: tensor_text,
        Size: lambda size: f"torch.Size({list(size)})",
        dtype: lambda kind: f"torch.{kind.name}",
        optim.Optimizer: _optimizer_text,
        nn.ModuleList: _module_list_text,
    }
    for kind, text in texts.items():
        kind.__repr__ = text
    del Tensor._repr_html_  # a notebook shows the text, as the book does
    for kind in (Tensor, Size, dtype):
        _move(kind, "torch")
    _move(nn.Parameter, "torch.nn.parameter")
    _name_nodes()
    wrap(optim.Optimizer, "state_dict", _with_unused_options)
    for name in _PAIRS.split():
        wrap(Tensor, name, _in_named_pair, name)
    wrap(package(), "svd", _in_named_pair, "svd")
    for name in ("eigh", "lstsq", "qr", "svd"):
        wrap(linalg, name, _in_named_pair, f"linalg_{name}")
