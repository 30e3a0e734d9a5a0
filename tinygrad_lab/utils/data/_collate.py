"""How samples become tensors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...errors import ShapeError
from ...tensors.data import tensor
from ...tensors.functions import stack
from ...tensors.tensor import Tensor


def _check_sizes(sizes: set[Any]) -> None:
    if len(sizes) > 1:
        raise ShapeError(f"Samples of sizes {sorted(sizes)} cannot be stacked. Pad them in a collate_fn.")


def default_collate(batch: Sequence[Any]) -> Any:
    """Turn a list of samples inside out: one sample's structure, with a stacked tensor in each place."""
    first = batch[0]
    if isinstance(first, Tensor | np.ndarray | np.generic) and not isinstance(first, str):
        _check_sizes({x.shape for x in batch})
        return stack([x if isinstance(x, Tensor) else tensor(x) for x in batch])
    if isinstance(first, int | float):
        return tensor(batch, dtype="float64" if isinstance(first, float) else None)
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, Mapping):
        return {key: default_collate([sample[key] for sample in batch]) for key in first}
    if not isinstance(first, Sequence):
        raise TypeError(f"A DataLoader cannot stack a {type(first).__name__}. Give it a collate_fn.")
    _check_sizes({len(sample) for sample in batch})
    fields = [default_collate(field) for field in zip(*batch)]
    return type(first)(*fields) if hasattr(first, "_fields") else fields


def default_convert(sample: Any) -> Any:
    """One sample's structure, with a tensor in place of each NumPy array."""
    if isinstance(sample, str | bytes):
        return sample
    if isinstance(sample, np.ndarray | np.generic):
        return tensor(sample) if sample.dtype.kind in "biuf" else sample
    if isinstance(sample, Mapping):
        return {key: default_convert(value) for key, value in sample.items()}
    if not isinstance(sample, list | tuple):
        return sample
    fields: Any = [default_convert(field) for field in sample]
    return type(sample)(*fields) if hasattr(sample, "_fields") else fields
