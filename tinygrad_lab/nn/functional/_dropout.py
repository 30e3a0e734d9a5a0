"""Kinds of dropout that build on the plain one."""

import warnings

from ...errors import ShapeError
from ...modes import composite
from ...tensors.arguments import checked
from ...tensors.creation import ones_like
from ...tensors.tensor import Tensor
from ._activations import SELU_ALPHA, SELU_SCALE
from ._layers import dropout
from .checks import need_floats, need_fraction, need_tensors


def _drop_channels(x: Tensor, lead: int, p: float, training: bool, inplace: bool) -> Tensor:
    """Dropout with one coin for each cell of the first `lead` axes."""
    need_fraction("The dropout probability", p)
    if not training or p == 0:
        return x
    if x.ndim < lead:
        raise ShapeError(f"Shape {x.shape} has no channels to drop. For single cells, use Dropout.")
    mask = dropout(x.new_ones(*x.shape[:lead], *[1] * (x.ndim - lead)), p)
    mask.name = "dropout_mask"
    return x.mul_(mask) if inplace else x * mask


@checked
@composite
def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each whole channel of a sequence with chance p, and scale up the rest.

    Backward: a dropped channel gets no gradient, and the others' is scaled up as they were.
    """
    need_tensors("dropout1d", input)
    if input.ndim not in (2, 3):
        raise ShapeError(
            f"dropout1d needs (batch, channels, length) or (channels, length), not {input.shape}."
        )
    return _drop_channels(input, input.ndim - 1, p, training, inplace)


@checked
@composite
def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each whole channel of an image with chance p. One pixel alone is too like its neighbours to miss.

    Backward: a dropped channel gets no gradient, and the others' is scaled up as they were.
    """
    need_tensors("dropout2d", input)
    if input.ndim != 4:
        message = f"dropout2d expects 4 axes. It reads shape {input.shape} as (batch, channels, ...)."
        warnings.warn(message, stacklevel=4)
    return _drop_channels(input, 2, p, training, inplace)


@checked
@composite
def dropout3d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each whole channel of a volume with chance p, and scale up the rest.

    Backward: a dropped channel gets no gradient, and the others' is scaled up as they were.
    """
    need_tensors("dropout3d", input)
    if input.ndim not in (4, 5):
        message = f"dropout3d expects 4 or 5 axes. It reads shape {input.shape} as (channels, ...)."
        warnings.warn(message, stacklevel=4)
    return _drop_channels(input, 2 if input.ndim == 5 else 1, p, training, inplace)


@checked
@composite
def alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False) -> Tensor:
    """Set each cell to SELU's lowest value with chance p. Then restore a mean of 0 and a variance of 1."""
    need_floats("alpha_dropout", input)
    need_fraction("The dropout probability", p)
    if not training or p in (0, 1):
        return dropout(input, p, training, inplace)
    lowest, dropped = -SELU_ALPHA * SELU_SCALE, dropout(ones_like(input), p) == 0
    output = (input.masked_fill(dropped, lowest) - lowest * p) * ((1 - p) * (1 + lowest**2 * p)) ** -0.5
    return input.copy_(output) if inplace else output
