"""The primitive ops, a file per family. Start with `arithmetic`, then `windows`.

Call one on Tensors or on arrays, as in `Narrow(axis=0, start=1, length=2)(x)`. The names exported
here are the ones that a rule of your own is likely to need; `registered` lists them all.
"""

from ..arrays.devices import raw
from ..core.op import OUTPUT, Elementwise, Op
from . import (  # noqa: F401
    attention,
    convolution,
    entropy,
    factors,
    fused,
    plane,
    powers,
    products,
    random,
    special,
    updates,
    writes,
)  # fmt: skip
from .arithmetic import Add, Div, Mul, Neg, Sub
from .elementary import Cos, Exp, Log, Sigmoid, Sin, Sqrt, Tanh
from .kinks import Gate, Where
from .linalg import Matmul
from .reductions import Broadcast, Sum
from .shapes import Permute, Reshape, Transfer
from .windows import Narrow, Pad

__all__ = [
    "OUTPUT", "Add", "Broadcast", "Cos", "Div", "Elementwise", "Exp", "Gate", "Log", "Matmul", "Mul",
    "Narrow", "Neg", "Op", "Pad", "Permute", "Reshape", "Sigmoid", "Sin", "Sqrt", "Sub", "Sum", "Tanh",
    "Where", "raw", "registered",
]  # fmt: skip


def registered() -> list[type[Op]]:
    """Every op class that is defined, yours too. One without `reads` or `forward` is only a base."""
    found = [Op]
    for op in found:
        found += [sub for sub in op.__subclasses__() if sub not in found]
    with_reads = [op for op in found if any("reads" in vars(base) for base in op.__mro__ if base is not Op)]
    return [op for op in with_reads if op.forward is not Op.forward]


# Rather than say `pure = True` eighty times. A draw differs each time, and a transfer needs its GPU.
for _op in registered():
    _op.pure = _op not in (random.Draw, Transfer)
