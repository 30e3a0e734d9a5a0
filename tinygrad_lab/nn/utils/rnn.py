"""Sequences of different lengths in one batch: padded to one length, or packed so that no step is wasted."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...errors import ArgumentError, ShapeError
from ...modes import composite
from ...tensors.arguments import checked
from ...tensors.data import tensor
from ...tensors.functions import cat, stack
from ...tensors.tensor import Tensor
from ..functional.checks import need_choice, need_tensors

__all__ = [
    "PackedSequence", "pack_padded_sequence", "pack_sequence", "pad_packed_sequence", "pad_sequence",
    "unpack_sequence", "unpad_sequence",
]  # fmt: skip

Lengths = Tensor | Sequence[int]


class _Packed(NamedTuple):
    data: Tensor
    batch_sizes: Tensor  # how many sequences are still running at each step; on the CPU
    sorted_indices: Tensor | None = None  # the batch's order from longest to shortest, if it was not so
    unsorted_indices: Tensor | None = None  # the way back


class PackedSequence(_Packed):
    """Step 0 of every sequence, then step 1 of those that have one, and so on, with the longest first."""

    def __new__(
        cls, data: Tensor, batch_sizes: Tensor, sorted_indices: Any = None, unsorted_indices: Any = None
    ) -> "PackedSequence":
        if unsorted_indices is None and sorted_indices is not None:
            unsorted_indices = sorted_indices.argsort()
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def to(self, *targets: Any, **options: Any) -> "PackedSequence":
        data = self.data.to(*targets, **options)
        orders = (None if order is None else order.to(data.device) for order in self[2:])
        return PackedSequence(data, self.batch_sizes, *orders)


def _running(counts: Sequence[int]) -> np.ndarray:
    """A table with a row for each count, which starts with that many Trues."""
    return np.arange(max(counts)) < np.array(counts)[:, None]


def _lengths(lengths: Lengths, padded: Tensor, batch_first: bool, least: int) -> list[int]:
    need_tensors("A padded batch", padded)
    listed = lengths.long().tolist() if isinstance(lengths, Tensor) else [int(n) for n in lengths]
    sizes = padded.shape[:2][:: -1 if batch_first else 1]
    if len(sizes) < 2 or np.shape(listed) != sizes[1:] or not listed:
        layout = "batch, steps" if batch_first else "steps, batch"
        raise ShapeError(
            f"With batch_first={batch_first}, shape {padded.shape} is read as ({layout}, ...), and each "
            f"sequence needs one length, but the lengths have shape {np.shape(listed)}."
        )
    if min(listed) < least or max(listed) > sizes[0]:
        raise ArgumentError(
            f"Lengths must be from {least} to the {sizes[0]} steps of shape {padded.shape}, but they run "
            f"from {min(listed)} to {max(listed)}."
        )
    return listed


@checked
@composite
def pad_sequence(
    sequences: Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Fill each (steps, ...) sequence up to the longest, and stack them as (steps, batch, ...)."""
    sequences = list(sequences)
    need_tensors("pad_sequence", *sequences)
    need_choice("padding_side", padding_side, "right", "left")
    if len({x.shape[1:] for x in sequences}) != 1 or not all(x.ndim for x in sequences):
        raise ShapeError(
            "pad_sequence needs one or more sequences whose shapes differ only in the first axis, but got "
            f"{[x.shape for x in sequences]}."
        )
    first, longest = sequences[0], max(map(len, sequences))

    def filled(x: Tensor) -> Tensor:
        parts = [x.to(first.dtype), first.new_full((longest - len(x), *x.shape[1:]), padding_value)]
        return cat(parts if padding_side == "right" else parts[::-1])

    return stack([filled(x) for x in sequences], 0 if batch_first else 1)


@checked
def unpad_sequence(padded_sequences: Tensor, lengths: Lengths, batch_first: bool = False) -> list[Tensor]:
    """Each sequence of a padded batch, cut to its own length."""
    listed = _lengths(lengths, padded_sequences, batch_first, least=0)
    return [x[:n].clone() for x, n in zip(padded_sequences.unbind(0 if batch_first else 1), listed)]


@checked
@composite
def pack_padded_sequence(
    input: Tensor, lengths: Lengths, batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Leave the padding out, so that a recurrent layer stops at each sequence's own end."""
    listed = _lengths(lengths, input, batch_first, least=1)
    order = sorted(range(len(listed)), key=lambda k: -listed[k])
    if enforce_sorted and order != sorted(order):
        raise ArgumentError(
            f"The lengths {listed} are not sorted from longest to shortest. Pass enforce_sorted=False."
        )
    running = _running([listed[k] for k in order]).T  # (steps, batch)
    steps, places = (tensor(index, device=input.device).long() for index in running.nonzero())
    sorted_indices = tensor(order, device=input.device)
    samples = sorted_indices[places]
    data = input[samples, steps] if batch_first else input[steps, samples]
    return PackedSequence(data, tensor(running.sum(1).tolist()), None if enforce_sorted else sorted_indices)


@checked
@composite
def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Undo the packing: the padded batch in its first order, and the sequences' lengths."""
    if not isinstance(sequence, PackedSequence):
        raise TypeError(f"pad_packed_sequence needs a PackedSequence, not {type(sequence).__name__}.")
    data, running = sequence.data, _running(sequence.batch_sizes.tolist())
    spare = 0 if total_length is None else total_length - len(running)
    if spare < 0:
        raise ArgumentError(f"total_length {total_length} is less than the longest length, {len(running)}.")
    # Each place of the result reads a row of the data, or one more row that holds the padding.
    rows = np.where(running, running.cumsum().reshape(running.shape) - 1, len(data))
    index = tensor(np.pad(rows, ((0, spare), (0, 0)), constant_values=len(data)), device=data.device)
    lengths = tensor(running.sum(0).tolist())
    source = cat([data, data.new_full((1, *data.shape[1:]), padding_value)])
    if (back := sequence.unsorted_indices) is not None:
        return source[index.T[back] if batch_first else index[:, back]], lengths[back.cpu()]
    return source[index].transpose(0, 1) if batch_first else source[index], lengths


@checked
def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Pack a list of (steps, ...) sequences."""
    return pack_padded_sequence(pad_sequence(sequences), [len(x) for x in sequences], False, enforce_sorted)


@checked
def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """The list of sequences that was packed."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))
