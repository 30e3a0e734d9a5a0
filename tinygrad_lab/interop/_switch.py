"""Everything that `as_torch` changes, in one place."""

import sys

from ..core.state import state
from ._draws import draw_as_pytorch
from ._habits import accept_pytorchs_habits
from ._layouts import lay_out_as_pytorch
from ._modules import Importer, StandIn
from ._order import order_as_pytorch
from ._printing import print_as_pytorch


def as_torch() -> None:
    """From here on, `import torch` gives this engine, with PyTorch's tie rules, random numbers and printing.

    This holds for the whole process, and cannot be undone. Call it before anything imports PyTorch.
    """
    if any(isinstance(finder, Importer) for finder in sys.meta_path):
        return
    if (found := sys.modules.get("torch")) is not None and not isinstance(found, StandIn):
        raise RuntimeError(
            "as_torch() cannot stand in for PyTorch, because PyTorch is already imported. Call it before "
            "the first `import torch`, and before importing any library that uses PyTorch. "
            "In a notebook, restart the kernel first."
        )
    sys.modules.pop("torch", None)  # a None there forbids the import
    sys.meta_path.insert(0, Importer())
    type(state).convention = state.convention = "pytorch"  # for every thread, and for this one
    accept_pytorchs_habits()
    lay_out_as_pytorch()
    order_as_pytorch()
    draw_as_pytorch()
    print_as_pytorch()
