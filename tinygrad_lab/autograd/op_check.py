"""One check for everything that an op declares and computes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..arrays.devices import CPU, raw, to_device
from ..arrays.quiet import quiet
from ..core.op import Op
from ..modes import enable_grad
from ..tensors.data import tensor
from ..tensors.gradients import grad
from ..tensors.tensor import Tensor
from .finite_differences import GradcheckError, flat, gradcheck, gradgradcheck, uneven_like
from .functional import jacobian, jvp


@enable_grad()
def check_op(op: Op, *operands: Any) -> bool:
    """Verify an op on small example operands, away from its kinks. Raises GradcheckError at a fault.

    It checks `infer_shape`, that raw and recorded results agree, that `reads` lists all that each
    gradient uses, the gradients under an uneven incoming gradient, second order, and forward mode.
    """
    if not isinstance(op, Op):
        raise TypeError(f"check_op needs an instance of an op, as in check_op(Mul(), a, b), not {op!r}.")
    xs = [tensor(x, "float64") if tensor(x).is_floating_point() else tensor(x) for x in operands]
    with _stage(op, "forward"):
        output = _check_forward(op, xs)
    wanted = [i for i, x in enumerate(xs) if op.reads[i] is not None and x.is_floating_point()]
    if not output.is_floating_point() or all(reads is None for reads in op.reads):
        return True
    if not wanted:
        raise TypeError(f"check_op needs floats to differentiate {op.name}. Write 1.0 for 1.")
    for i in wanted:
        with _stage(op, f"the gradient of operand {i}"):
            _check_gradient(op, xs, i)
    together = [x.clone().requires_grad_(i in wanted) for i, x in enumerate(xs)]
    with _stage(op, "all the gradients together"):
        gradcheck(op, together)
    with _stage(op, "second order (write the rule with operators and ops, not with NumPy)"):
        gradgradcheck(op, together)
    return True


@contextmanager
def _stage(op: Op, name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = getattr(error, "cause", "wrong rule")
        raise GradcheckError(f"{op.name} fails the check of {name}: {error}", cause) from error


def _same(what: str, a: Any, b: Any, tolerance: float = 1e-9) -> None:
    a, b = (np.asarray(to_device(raw(x), CPU)) for x in (a, b))
    if a.shape != b.shape or not np.allclose(a, b, tolerance, tolerance, equal_nan=True):
        raise GradcheckError(f"{what}:\n{a}\nagainst\n{b}")


def _check_forward(op: Op, xs: Sequence[Tensor]) -> Tensor:
    before = flat(xs)
    output = op(*xs)
    _same("it changed its operands", flat(xs), before)
    _same("raw and recorded results differ", op.forward(*[x.array for x in xs]), output)
    if (inferred := tuple(op.infer_shape(*[x.shape for x in xs]))) != output.shape:
        raise GradcheckError(f"infer_shape gives {inferred}, but the result has shape {output.shape}.")
    if op.definition is not None:
        _same("it differs from its plain definition", output, op.definition(*xs))
    return output


def _check_gradient(op: Op, xs: Sequence[Tensor], i: int) -> None:
    """With operand i alone needing a gradient, the node keeps only what `reads[i]` lists."""

    def of_one(x: Tensor) -> Tensor:
        return op(*xs[:i], x, *xs[i + 1 :])

    x = xs[i].clone().requires_grad_()
    output = of_one(x)
    g = uneven_like(output)
    (on_arrays,) = grad(output, x, g, retain_graph=True)
    given = [value.detach().clone() for value in (g, *xs, output)]  # the engine would hand the rule copies
    before, arrays = flat(given), [value.array for value in given]
    quiet().run(op.gradients, [i], arrays[0], arrays[1:-1], arrays[-1])
    _same("the rule changed the incoming gradient or a saved value", flat(given), before)
    gradcheck(of_one, x)
    matrix = flat([jacobian(of_one, x)]).reshape(output.numel(), x.numel())
    _same("the rule is not linear in the incoming gradient", flat([on_arrays]), flat([g]) @ matrix)
    _same("it differs on arrays and on Tensors", on_arrays, grad(output, x, g, create_graph=True)[0])
    v = uneven_like(x)
    pushed = flat([jvp(of_one, x, v)[1]])
    _same("forward mode differs, so check `linear` and `elementwise`", pushed, matrix @ flat([v]))
