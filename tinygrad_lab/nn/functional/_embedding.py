"""Lookups in a table that has a learned row for each id."""

import math

from ...errors import ArgumentError, DtypeError, ShapeError
from ...modes import composite, no_grad
from ...ops.indexing import Gather, check_range
from ...tensors.arguments import checked
from ...tensors.creation import arange, ones_like
from ...tensors.functions import cat, where
from ...tensors.tensor import Tensor
from .checks import need_choice, need_tensors


def padding_row(padding_idx: int, rows: int) -> int:
    if not -rows <= padding_idx < rows:
        raise ArgumentError(f"padding_idx {padding_idx} is not one of the table's {rows} rows.")
    return padding_idx % rows


@no_grad
def _shorten(weight: Tensor, ids: Tensor, max_norm: float, norm_type: float) -> None:
    rows = Gather()(weight, ids)
    lengths = rows.norm(norm_type, -1, keepdim=True)
    weight[ids] = where(lengths > max_norm, rows * (max_norm / (lengths + 1e-7)), rows)


@checked
@composite
def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """Look up a row of `weight` for each id. The row at `padding_idx` gets no gradient.

    A row that is longer than `max_norm` is first shortened, in the table. The gradient is dense even with
    `sparse`, which changes none of its numbers.

    Backward: each gradient returns to the row that was looked up. A row used twice gets the sum.
    """
    need_tensors("embedding", input, weight)
    if input.array.dtype.kind not in "iu":
        raise DtypeError(f"embedding needs whole numbers as ids, not {input.dtype}. Call .long() on them.")
    if weight.ndim != 2:
        raise ShapeError(f"embedding needs a matrix with a row for each id, not shape {weight.shape}.")
    advice = f"The embedding has {len(weight)} rows: num_embeddings must exceed the largest id."
    input = input.long() if input.element_size() < 4 else input
    check_range(input.array, 0, len(weight), "Id", advice)
    if max_norm is not None:
        _shorten(weight, input, max_norm, norm_type)
    rows = Gather()(weight, input)
    if scale_grad_by_freq:  # the same values, but each use of a row sends back 1 / (its uses) as much
        ids = input.flatten().long()
        uses = ids.new_zeros(len(weight)).index_add(0, ids, ones_like(ids))
        rows = rows.detach() + (rows - rows.detach()) / uses[input].unsqueeze(-1)
    if padding_idx is None:
        return rows
    return where((input == padding_row(padding_idx, len(weight))).unsqueeze(-1), rows.detach(), rows)


def _bags(input: Tensor, offsets: Tensor, include_last: bool) -> tuple[Tensor, Tensor]:
    """For bags that lie end to end: a row of positions for each, and the mask of those that are its own."""
    need_tensors("embedding_bag's offsets", offsets)
    if offsets.array.dtype.kind not in "iu":
        raise DtypeError(f"embedding_bag needs whole numbers as offsets, not {offsets.dtype}.")
    edges = (
        offsets.flatten() if include_last else cat([offsets.flatten(), offsets.new_full((1,), len(input))])
    )
    starts, ends = edges[:-1, None], edges[1:, None]
    if offsets.ndim != 1 or (
        len(starts) and (edges[0] != 0 or (ends < starts).any() or edges[-1] > len(input))
    ):
        raise ArgumentError(
            f"offsets says where each bag starts, so it is a vector rising from 0 to at most "
            f"{len(input)}, but got {offsets.tolist()}."
        )
    places = starts + arange(int((ends - starts).max()) if len(starts) else 0, device=input.device)
    return places.clamp(max=len(input) - 1), places < ends


@checked
@composite
def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    *,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The mean, sum or maximum of the rows for each bag of ids. A bag is a row, or starts at an offset."""
    need_tensors("embedding_bag", input)
    need_choice("mode", mode, "mean", "sum", "max")
    if input.ndim != (2 if offsets is None else 1):
        raise ShapeError(f"embedding_bag takes a matrix of ids, or a vector with offsets, not {input.shape}.")
    rows, counts = embedding(input, weight, None, max_norm, norm_type), ones_like(input).bool()
    if padding_idx is not None:
        counts = input != padding_row(padding_idx, len(weight))
    if per_sample_weights is not None:
        if mode != "sum" or per_sample_weights.shape != input.shape:
            raise ShapeError(f"per_sample_weights needs mode='sum' and the ids' shape, {input.shape}.")
        rows = rows * per_sample_weights.unsqueeze(-1)
    if offsets is not None:
        places, own = _bags(input, offsets, include_last_offset)
        rows, counts = rows[places], counts[places] & own
    counts = counts.unsqueeze(-1)
    if mode == "max" and rows.shape[1]:
        return where(counts.any(1), where(counts, rows, -math.inf).max(1).values, 0)
    total = where(counts, rows, 0).sum(1)
    return total / counts.sum(1).clamp(min=1) if mode == "mean" else total
