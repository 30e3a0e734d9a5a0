"""Derivatives of a whole function. With J its Jacobian and H its Hessian: vᵀJ, Jv, J, H and Hv.

`inputs` is a tensor or a tuple of them, `func` returns the same, and results are nested to match.
An input that `func` ignores gets zeros, or an error if `strict`.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ..errors import ArgumentError, ShapeError
from ..modes import Setting, enable_grad
from ..tensors.arguments import checked
from ..tensors.creation import ones_like, zeros_like
from ..tensors.functions import stack
from ..tensors.gradients import grad, listed
from ..tensors.tensor import Tensor
from .forward_ad import dual_level, make_dual, unpack_dual

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

Func = Callable[..., Any]


def _tensors(value: Any, role: str) -> list[Tensor]:
    items = listed(value)
    if not all(isinstance(item, Tensor) for item in items):
        raise TypeError(f"The {role} must be a Tensor or a tuple of Tensors, not {value!r}.")
    return items


def _nested_like(model: Any, items: Sequence[Any], create_graph: bool = True) -> Any:
    items = items if create_graph else [item.detach() for item in items]
    return items[0] if isinstance(model, Tensor) else tuple(items)


def _vectors(v: Any, partners: list[Tensor]) -> list[Tensor]:
    """v, checked against the tensors that it multiplies. It may be left out if they are one number."""
    if v is None and len(partners) == 1 and partners[0].numel() == 1:
        return [ones_like(partners[0])]
    needed = [x.shape for x in partners]
    given = None if v is None else [x.shape for x in _tensors(v, "vector v")]
    if given != needed:
        raise ShapeError(f"v must have the shapes {needed}, but it has {given}.")
    return listed(v)


@enable_grad()
def _call(func: Func, inputs: Any, create_graph: bool) -> tuple[list[Tensor], Any]:
    """Call `func` on tensors of its own, so that f(x, x) has two inputs and no `.grad` is touched."""
    with Setting("grad_enabled", create_graph):
        own = [x.clone().requires_grad_() for x in _tensors(inputs, "input")]
    return own, func(*own)


def _or_zeros(results: Sequence[Any], models: list[Tensor], strict: bool) -> list[Tensor]:
    if strict and any(result is None for result in results):
        raise RuntimeError(
            "An output of the function is independent of an input. With strict=False that gives zeros."
        )
    return [zeros_like(x) if result is None else result for x, result in zip(models, results)]


def pull(
    ys: list[Tensor], xs: list[Tensor], vs: list[Tensor], create_graph: bool, strict: bool = False
) -> list[Tensor]:
    """vᵀJ for each of xs. Outputs that are constants add nothing."""
    live = [k for k, y in enumerate(ys) if y.requires_grad]
    found = grad([ys[k] for k in live], xs, [vs[k] for k in live], True, create_graph, allow_unused=True)
    return _or_zeros(found, xs, strict)


def unit_vectors(x: Tensor, size: float = 1) -> list[Tensor]:
    """For each cell of x, a tensor that is 0 everywhere else."""
    units = [zeros_like(x) for _ in range(x.numel())]
    for cell, unit in enumerate(units):
        unit.view(-1)[cell] = size
    return units


@checked
def vjp(func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    """(func(inputs), vᵀJ), by one backward pass."""
    xs, output = _call(func, inputs, create_graph)
    ys = _tensors(output, "function's output")
    pulled = pull(ys, xs, _vectors(v, ys), create_graph, strict)
    return _nested_like(output, ys, create_graph), _nested_like(inputs, pulled)


@checked
def jvp(func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    """(func(inputs), Jv), in forward mode: one pass, in which tangents travel with the values."""
    xs = _tensors(inputs, "input")
    with dual_level():
        output = func(*map(make_dual, xs, _vectors(v, xs)))
        with Setting("grad_enabled", create_graph):
            ys, tangents = zip(*map(unpack_dual, _tensors(output, "function's output")))
    return _nested_like(output, ys), _nested_like(output, _or_zeros(tangents, list(ys), strict))


@checked
def jacobian(
    func: Func,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,  # PyTorch's speed option: the result is the same
    strategy: str = "reverse-mode",
) -> Any:
    """J[i][j] has shape (*output i's, *input j's): a backward pass per row, or a forward pass per column."""
    if strategy not in ("reverse-mode", "forward-mode"):
        raise ArgumentError(f"strategy is 'reverse-mode' or 'forward-mode', not {strategy!r}.")
    xs, output = _call(func, inputs, create_graph)
    ys, blocks = _tensors(output, "function's output"), []
    if strategy == "forward-mode":
        columns = [_columns(func, listed(inputs), j, create_graph) for j in range(len(xs))]
    for i, y in enumerate(ys):
        if strategy == "forward-mode":
            row = [_block([c[i] for c in columns[j]], -1, y, x) for j, x in enumerate(xs)]
        else:
            rows = [pull([y], xs, [unit], create_graph, strict) for unit in unit_vectors(y)]
            row = [_block([r[j] for r in rows], 0, y, x) for j, x in enumerate(xs)]
        blocks.append(_nested_like(inputs, row))
    return _nested_like(output, blocks)


def _columns(func: Func, xs: list[Tensor], j: int, create_graph: bool) -> list[list[Tensor]]:
    """For each cell of input j, how every output moves with it."""

    def of_one(x: Tensor) -> Any:
        return func(*xs[:j], x, *xs[j + 1 :])

    return [listed(jvp(of_one, xs[j], unit, create_graph)[1]) for unit in unit_vectors(xs[j])]


def _block(slices: list[Tensor], axis: int, y: Tensor, x: Tensor) -> Tensor:
    return stack(slices, axis).reshape(*y.shape, *x.shape) if slices else x.new_zeros(*y.shape, *x.shape)


def _gradient_of(func: Func, inputs: Any, strict: bool, values: list[Tensor]) -> Func:
    """The gradient of `func`, as a function that can be differentiated. It leaves the value in `values`."""

    def gradient(*xs: Tensor) -> Any:
        y = func(*xs)
        if not isinstance(y, Tensor) or y.numel() != 1:
            found = f"shape {y.shape}" if isinstance(y, Tensor) else type(y).__name__
            raise ShapeError(f"A Hessian needs a function that returns one number, not {found}. Add .sum().")
        values.append(y)
        return _nested_like(inputs, pull([y], list(xs), [ones_like(y)], True, strict))

    return gradient


@checked
def hessian(
    func: Func, inputs: Any, create_graph: bool = False, strict: bool = False, vectorize: bool = False
) -> Any:
    """The Jacobian of the gradient of a function that returns one number."""
    return jacobian(_gradient_of(func, inputs, strict, []), inputs, create_graph, strict)


@checked
def hvp(func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    """(func(inputs), Hv), without ever forming H. H is symmetric, so Hv is the gradient of (∇f · v)."""
    values: list[Tensor] = []
    _, product = vjp(_gradient_of(func, inputs, strict, values), inputs, v, create_graph, strict)
    return values[0] if create_graph else values[0].detach(), product


vhp = hvp
