"""Losses. Each works out a loss per cell or per sample, and then reduces those to one number."""

import math
import warnings

from ...arrays.devices import Array
from ...errors import ArgumentError, DtypeError, ShapeError
from ...modes import check, composite
from ...ops.elementary import Softplus
from ...ops.entropy import BinaryCrossEntropy
from ...ops.fused import CrossEntropy
from ...ops.indexing import Gather, GatherAlong, check_range
from ...tensors.arguments import checked
from ...tensors.checks import as_floats
from ...tensors.functions import where
from ...tensors.tensor import Tensor
from .checks import (
    need_choice,
    need_floats,
    need_fraction,
    need_shape,
    need_tensors,
    widened,
    with_old_reduction,
)


def reduced(losses: Tensor, reduction: str) -> Tensor:
    need_choice("reduction", reduction, "mean", "sum", "none")
    return losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.mean()


def _mismatch(name: str, input: Tensor, target: Tensor) -> str:
    return (
        f"{name} got an input of shape {input.shape} and a target of shape {target.shape}. "
        "Give them the same shape, with squeeze or unsqueeze."
    )


def _error(name: str, input: Tensor, target: Tensor) -> Tensor:
    need_tensors(name, input, target)
    error = as_floats(input - target, name)
    if input.shape != target.shape:
        message = f"{_mismatch(name, input, target)} They broadcast to {error.shape}, which is likely wrong."
        warnings.warn(message, stacklevel=7)
    return error


def _weighted(name: str, losses: Tensor, weight: Tensor | None) -> Tensor:
    need_shape(name, losses.shape, losses, weight=weight)
    return losses if weight is None else losses * weight


def _weighted_mean(name: str, losses: Tensor, weight: Tensor | None, reduction: str) -> Tensor:
    losses = _weighted(name, losses, weight)
    return (
        losses.sum() / weight.sum()
        if weight is not None and reduction == "mean"
        else reduced(losses, reduction)
    )


@with_old_reduction
@checked
@composite
@widened
def mse_loss(
    input: Tensor, target: Tensor, *, reduction: str = "mean", weight: Tensor | None = None
) -> Tensor:
    """(input − target)²."""
    return _weighted_mean("mse_loss", _error("mse_loss", input, target).square(), weight, reduction)


@with_old_reduction
@checked
@composite
@widened
def l1_loss(
    input: Tensor, target: Tensor, *, reduction: str = "mean", weight: Tensor | None = None
) -> Tensor:
    """|input − target|."""
    return _weighted_mean("l1_loss", _error("l1_loss", input, target).abs(), weight, reduction)


def _huber(error: Tensor, delta: float) -> Tensor:
    size = error.abs()
    far = size >= delta
    return where(far, delta * (size - 0.5 * delta), 0.5 * error.masked_fill(far, 0).square())


@with_old_reduction
@checked
@composite
@widened
def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Tensor | None = None
) -> Tensor:
    """error² / 2 up to `delta`, and a straight line beyond, so that no outlier pulls harder than delta."""
    if not delta > 0:
        raise ArgumentError(f"huber_loss needs a positive delta, not {delta}.")
    return reduced(
        _weighted("huber_loss", _huber(_error("huber_loss", input, target), delta), weight), reduction
    )


@with_old_reduction
@checked
@composite
@widened
def smooth_l1_loss(input: Tensor, target: Tensor, *, reduction: str = "mean", beta: float = 1.0) -> Tensor:
    """The L1 loss with its kink rounded off within `beta`: the Huber loss over beta."""
    if not beta >= 0:
        raise ArgumentError(f"smooth_l1_loss needs a beta of at least 0, not {beta}.")
    error = _error("smooth_l1_loss", input, target)
    return reduced(_huber(error, beta) / beta if beta else error.abs(), reduction)


def _class_axis(name: str, input: Tensor, target: Tensor, weight: Tensor | None) -> int:
    need_floats(name, input)
    need_tensors(name, target)
    if not input.ndim:
        raise ShapeError(f"{name} needs a score for each class, as in shape (batch, classes), not shape ().")
    axis = min(1, input.ndim - 1)
    need_shape(name, (input.array.shape[axis],), input, weight=weight)
    return axis


def _check_labels(name: str, input: Tensor, target: Tensor, axis: int, ignore_index: int) -> None:
    full = input.array.shape
    shape, classes = full[:axis] + full[axis + 1 :], full[axis]
    if target.array.dtype.kind not in "iu":
        raise DtypeError(
            f"{name} needs whole numbers as class labels, not {target.dtype}. Call .long() on them."
        )
    if target.shape != shape and (shape, target.shape) != ((), (1,)):
        raise ShapeError(
            f"{name} reads axis {axis} of shape {input.shape} as {classes} classes, so it needs labels of "
            f"shape {shape}, but got {target.shape}. For sequences, flatten both: scores to (-1, classes) "
            "and labels to (-1,). For one-hot labels, take argmax."
        )
    advice = f"{name} got scores for {classes} classes, in shape {full}, and labels count from 0."
    check_range(target.array, 0, classes, "Target", advice, spare=ignore_index)


def _labels(name: str, input: Tensor, target: Tensor, axis: int, ignore_index: int) -> tuple[Tensor, Tensor]:
    """The checked labels, with 0 in place of the ignored ones, and the mask of those."""
    _check_labels(name, input, target, axis, ignore_index)
    target = target.long() if input.ndim > 1 else target.long().reshape(())
    ignored = target == ignore_index
    return target.masked_fill(ignored, 0), ignored


def _over_kept(losses: Tensor, weights: Tensor | None, ignored: Tensor, reduction: str) -> Tensor:
    """Reduce over the samples that count. Their mean divides by their total weight."""
    losses = losses.masked_fill(ignored, 0)
    if reduction != "mean":
        return reduced(losses, reduction)
    return losses.sum() / (~ignored if weights is None else weights.masked_fill(ignored, 0)).sum()


def _surprise(log_p: Tensor, labels: Tensor, axis: int, weights: Tensor | None) -> Tensor:
    """−log p of each sample's label, times its weight."""
    losses = -GatherAlong(axis)(log_p, labels.unsqueeze(axis)).squeeze(axis)
    return losses if weights is None else losses * weights


@with_old_reduction
@checked
@composite
@widened
def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:
    """−input[label], where the input holds log-probabilities, with the classes on axis 1."""
    axis = _class_axis("nll_loss", input, target, weight)
    labels, ignored = _labels("nll_loss", input, target, axis, ignore_index)
    weights = None if weight is None else Gather()(weight, labels)
    return _over_kept(_surprise(input, labels, axis, weights), weights, ignored, reduction)


@with_old_reduction
@checked
@composite
@widened
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """−Σ target · log_softmax(input), from raw scores. The target holds labels, or probabilities.

    For one sample, the gradient of the scores is softmax(input) − target.
    """
    axis = _class_axis("cross_entropy", input, target, weight)
    need_fraction("label_smoothing", label_smoothing)
    if input.ndim == 2 != target.ndim and weight is None and reduction == "mean" and not label_smoothing:
        _check_labels("cross_entropy", input, target, axis, ignore_index)
        return CrossEntropy(ignore_index)(input, target.long())
    log_p, classes = input.log_softmax(axis), input.shape[axis]

    def weighted(terms: Tensor) -> Tensor:
        return terms if weight is None else terms * weight.reshape(classes, *[1] * (input.ndim - 2))

    if target.shape == input.shape and target.dtype.is_floating_point:
        if ignore_index >= 0:
            raise ArgumentError("ignore_index names a label, but this target holds probabilities.")
        if label_smoothing:
            target = target * (1 - label_smoothing) + label_smoothing / classes
        return reduced(-weighted(log_p * target).sum(axis), reduction)
    labels, ignored = _labels("cross_entropy", input, target, axis, ignore_index)
    weights = None if weight is None else Gather()(weight, labels)
    losses = _surprise(log_p, labels, axis, weights)
    if label_smoothing:  # that share of the target is spread evenly over all classes
        losses = losses * (1 - label_smoothing) - weighted(log_p).mean(axis) * label_smoothing
    return _over_kept(losses, weights, ignored, reduction)


def _check_binary(name: str, input: Tensor, target: Tensor, *weights: Tensor | None) -> None:
    need_floats(name, input, target)
    if input.shape != target.shape:
        raise ShapeError(_mismatch(name, input, target))
    for weight in weights:
        if weight is not None:
            weight.detach().expand(input.shape)  # refuses a weight that would enlarge the result


def _need_probabilities(p: Array, t: Array) -> None:
    if not ((p >= 0) & (p <= 1) & (t >= 0) & (t <= 1)).all():
        raise ArgumentError(
            f"binary_cross_entropy needs probabilities between 0 and 1, but the input runs from "
            f"{float(p.min()):.4g} to {float(p.max()):.4g} and the target from {float(t.min()):.4g} to "
            f"{float(t.max()):.4g}. For raw scores, use binary_cross_entropy_with_logits."
        )


@with_old_reduction
@checked
@composite
@widened
def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, *, reduction: str = "mean"
) -> Tensor:
    """−t · log(p) − (1 − t) · log(1 − p), from probabilities. On a GPU, checking their range syncs."""
    _check_binary("binary_cross_entropy", input, target, weight)
    losses = BinaryCrossEntropy()(input, target)
    check(_need_probabilities, input.array, target.array)
    return reduced(losses if weight is None else losses * weight, reduction)


@with_old_reduction
@checked
@composite
@widened
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """binary_cross_entropy(sigmoid(x), t), safe for any x because −log(sigmoid(x)) = softplus(−x)."""
    _check_binary("binary_cross_entropy_with_logits", input, target, weight, pos_weight)
    positive = target if pos_weight is None else target * pos_weight
    losses = positive * Softplus()(-input) + (1 - target) * Softplus()(input)
    return reduced(losses if weight is None else losses * weight, reduction)


@with_old_reduction
@checked
@composite
@widened
def kl_div(input: Tensor, target: Tensor, *, reduction: str = "mean", log_target: bool = False) -> Tensor:
    """target · (log(target) − input), where the input holds log-probabilities."""
    need_floats("kl_div", input, target)
    need_choice("reduction", reduction, "batchmean", "mean", "sum", "none")
    if log_target:
        losses = target.exp() * (target - input)
    else:
        losses = target * (target.masked_fill(target == 0, 1).log() - input)  # 0 · log(0) counts as 0
    if reduction == "mean":
        message = "kl_div's 'mean' divides by every cell. The KL divergence itself is reduction='batchmean'."
        warnings.warn(message, stacklevel=6)
    if reduction == "batchmean":
        return losses.sum() / (len(input) if input.shape else 1)
    return reduced(losses, reduction)


@with_old_reduction
@checked
@composite
@widened
def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    *,
    eps: float = 1e-8,
    reduction: str = "mean",
) -> Tensor:
    """rate − count · log(rate), for counts. `full` adds Stirling's estimate of log(count!), a constant."""
    need_floats("poisson_nll_loss", input)
    need_tensors("poisson_nll_loss", target)
    losses = input.exp() - target * input if log_input else input - target * (input + eps).log()
    if full:
        n = target.masked_fill(target <= 1, 1)
        losses = losses + where(target > 1, n * n.log() - n + 0.5 * (2 * math.pi * n).log(), 0)
    return reduced(losses, reduction)


@checked
@composite
@widened
def gaussian_nll_loss(
    input: Tensor,
    target: Tensor,
    var: Tensor | float,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Tensor:
    """(log(var) + error² / var) / 2: a model that predicts its own variance pays for being sure and wrong."""
    need_floats("gaussian_nll_loss", input)
    need_tensors("gaussian_nll_loss", target)
    given = var if isinstance(var, Tensor) else input.new_full(input.shape, var)
    given = given.unsqueeze(-1) if given.shape == input.shape[:-1] and input.ndim else given
    if given.ndim != input.ndim or any(a not in (1, b) for a, b in zip(given.shape, input.shape)):
        raise ShapeError(f"An input of shape {input.shape} cannot take variances of shape {given.shape}.")
    if (given < 0).any():
        raise ArgumentError("A variance is negative. Pass the network's output through softplus or exp.")
    variance = given.detach().clamp(min=eps) + (given - given.detach())  # a small one keeps its gradient
    losses = 0.5 * (variance.log() + (input - target).square() / variance)
    return reduced(losses + 0.5 * math.log(2 * math.pi) if full else losses, reduction)


@with_old_reduction
@checked
@composite
@widened
def soft_margin_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """log(1 + exp(−target · input)), for targets of 1 and −1."""
    need_tensors("soft_margin_loss", input, target)
    _check_binary("soft_margin_loss", input, target.to(input.dtype))
    return reduced(Softplus()(-target * input), reduction)


@with_old_reduction
@checked
@composite
@widened
def multilabel_soft_margin_loss(
    input: Tensor, target: Tensor, weight: Tensor | None = None, *, reduction: str = "mean"
) -> Tensor:
    """binary_cross_entropy_with_logits, averaged over each sample's classes."""
    need_tensors("multilabel_soft_margin_loss", input, target)
    losses = binary_cross_entropy_with_logits(input, target.to(input.dtype), weight, reduction="none")
    return reduced(losses.mean(-1), reduction)


@with_old_reduction
@checked
@composite
@widened
def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    *,
    reduction: str = "mean",
) -> Tensor:
    """A support vector machine's loss: how far each wrong score comes within `margin` of the right one."""
    axis = _class_axis("multi_margin_loss", input, target, weight)
    need_choice("p", p, 1, 2)
    if input.ndim > 2:
        raise ShapeError(f"multi_margin_loss needs scores of shape (batch, classes), not {input.shape}.")
    labels = _labels("multi_margin_loss", input, target, axis, ignore_index=0)[0].unsqueeze(axis)
    shortfalls = (margin - GatherAlong(axis)(input, labels) + input).relu().scatter(axis, labels, 0.0) ** p
    losses = shortfalls if weight is None else shortfalls * Gather()(weight, labels)
    return reduced(losses.mean(axis), reduction)
