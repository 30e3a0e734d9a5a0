"""How alike two vectors are, and the losses that pull some pairs together and push others apart."""

from ...errors import ArgumentError, ShapeError
from ...modes import composite
from ...tensors.arguments import checked
from ...tensors.functions import where
from ...tensors.tensor import Tensor
from ...traits import broadcast_shapes
from ._losses import reduced
from .checks import need_floats, need_tensors, widened, with_old_reduction


@checked
@composite
@widened
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between vectors along `dim`. A length below eps counts as eps."""
    need_floats("cosine_similarity", x1, x2)
    shape = broadcast_shapes("cosine_similarity", x1.shape, x2.shape)

    def unit(x: Tensor) -> Tensor:
        x = x if x.shape == shape else x.expand(shape)
        length = x.norm(2, dim, keepdim=True)
        return x / (length + (eps - length.detach()).relu())

    return (unit(x1) * unit(x2)).sum(dim)


@checked
@composite
@widened
def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    """The length of x1 − x2 + eps, along the last axis."""
    need_tensors("pairwise_distance", x1, x2)
    return (x1 - x2 + eps).norm(p, -1, keepdim=keepdim)


def _need_same_axes(name: str, *tensors: Tensor) -> None:
    need_tensors(name, *tensors)
    if len({x.ndim for x in tensors}) > 1:
        raise ShapeError(f"{name} needs tensors with the same axes, but got {[x.shape for x in tensors]}.")


@with_old_reduction
@checked
@composite
@widened
def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0, *, reduction: str = "mean"
) -> Tensor:
    """How far input1 is from leading by `margin` where the target is 1, and from trailing where it is −1."""
    _need_same_axes("margin_ranking_loss", input1, input2, target)
    return reduced((margin - target * (input1 - input2)).clamp(min=0), reduction)


@with_old_reduction
@checked
@composite
@widened
def hinge_embedding_loss(
    input: Tensor, target: Tensor, margin: float = 1.0, *, reduction: str = "mean"
) -> Tensor:
    """For distances: the distance where the target is 1, and how far it is below `margin` where it is −1."""
    need_tensors("hinge_embedding_loss", input, target)
    return reduced(
        where(target != -1, input, 0) + where(target != 1, (margin - input).clamp(min=0), 0), reduction
    )


@with_old_reduction
@checked
@composite
@widened
def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0, *, reduction: str = "mean"
) -> Tensor:
    """1 − cosine where the target is 1, and how far the cosine is above `margin` where it is −1."""
    _need_same_axes("cosine_embedding_loss", input1, input2)
    need_tensors("cosine_embedding_loss", target)
    if target.ndim > 1 or input1.ndim != target.ndim + 1:
        raise ShapeError(
            f"Each row of shape {input1.shape} needs one target, but they have shape {target.shape}."
        )
    squares = (input1.square().sum(-1) + 1e-12) * (input2.square().sum(-1) + 1e-12)
    cosine = (input1 * input2).sum(-1) / squares.sqrt()
    return reduced(
        where(target == 1, 1 - cosine, 0) + where(target == -1, (cosine - margin).clamp(min=0), 0), reduction
    )


@with_old_reduction
@checked
@composite
@widened
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    *,
    reduction: str = "mean",
) -> Tensor:
    """How far the positive is from being nearer to the anchor than the negative is, by `margin`.

    With `swap`, the negative's distance is to the anchor or to the positive, whichever is nearer.
    """
    _need_same_axes("triplet_margin_loss", anchor, positive, negative)
    if not margin > 0:
        raise ArgumentError(f"triplet_margin_loss needs a positive margin, not {margin}.")
    near, far = pairwise_distance(anchor, positive, p, eps), pairwise_distance(anchor, negative, p, eps)
    far = far.minimum(pairwise_distance(positive, negative, p, eps)) if swap else far
    return reduced((margin + near - far).clamp(min=0), reduction)
