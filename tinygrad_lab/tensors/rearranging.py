"""Less common ways to pick, place and rearrange cells. Each is a few steps of the common ones."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, Self

from ..arrays.devices import xp
from ..core.op import Value
from ..core.record import apply, wrap
from ..errors import ArgumentError, RangeError, ShapeError
from ..modes import composite
from ..ops.shapes import Diagonal, Place
from ..traits import broadcast_shapes
from .arguments import axis_of, checked_methods
from .base import TensorBase
from .checks import check_mask


def _on_axis(x: Any, dim: int, key: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * axis_of(dim, x.shape), key)


def _along(x: Any, dim: int, key: Any) -> Any:
    return x[_on_axis(x, dim, key)]


def _split_evenly(x: Any, cuts: Any, dim: int) -> tuple[Any, ...]:
    if isinstance(cuts, int) and cuts > 0 and x.size(dim) % cuts:
        raise ShapeError(f"Axis {dim} of shape {x.shape} has no {cuts} equal pieces. Use tensor_split.")
    return x.tensor_split(cuts, dim)


@checked_methods
class Rearranging(TensorBase):
    def select(self, dim: int, index: int) -> Self:
        """x[index], along any axis."""
        return _along(self, dim, index)

    def ravel(self) -> Self:
        return self.contiguous().view(-1) if self.numel() else self.flatten()

    def fliplr(self) -> Self:
        return self.flip(1)

    def flipud(self) -> Self:
        return self.flip(0)

    @composite
    def rot90(self, k: int = 1, dims: Sequence[int] = (0, 1)) -> Self:
        """Turn k quarters, from the first of the two axes towards the second."""
        if len({axis_of(dim, self.shape) for dim in dims}) != 2 or len(dims) != 2:
            raise ShapeError(f"rot90 needs two different axes of shape {self.shape}, not {dims}.")
        flipped = self.flip([(), dims[1:], dims, dims[:1]][k % 4])
        return flipped.transpose(*dims) if k % 2 else flipped

    def tensor_split(self, indices_or_sections: Any, dim: int = 0) -> tuple[Self, ...]:
        """So many pieces, as equal as can be, or the pieces between these positions."""
        cuts = indices_or_sections
        cuts = cuts.tolist() if isinstance(cuts, TensorBase) else cuts
        if not isinstance(cuts, Sequence):
            if cuts < 1:
                raise ArgumentError(f"tensor_split needs at least 1 piece, not {cuts}.")
            each, longer = divmod(self.size(dim), cuts)
            cuts = [k * each + min(k, longer) for k in range(1, cuts)]
        return tuple(_along(self, dim, slice(*ends)) for ends in itertools.pairwise([0, *cuts, None]))

    def hsplit(self, indices_or_sections: Any) -> tuple[Self, ...]:
        return _split_evenly(self, indices_or_sections, 1 if self.ndim > 1 else 0)

    def vsplit(self, indices_or_sections: Any) -> tuple[Self, ...]:
        return _split_evenly(self, indices_or_sections, 0)

    def diagflat(self, offset: int = 0) -> Self:
        return self.flatten().diag(offset)

    @composite
    def diag_embed(self, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Self:
        """Each row as the diagonal of a matrix: the adjoint of `diagonal`."""
        size = self.size(-1) + abs(offset)
        square = apply(Place(Diagonal(), (*self.shape, self.size(-1))), self)
        if offset:
            square = square.pad(-2, max(-offset, 0), size).pad(-1, max(offset, 0), size)
        return square.movedim((-2, -1), (dim1, dim2))

    def argwhere(self) -> Self:
        return self.nonzero()

    @composite
    def masked_select(self, mask: Value) -> Self:
        check_mask("masked_select", mask)
        shape = broadcast_shapes("masked_select", self.shape, mask.shape)
        return self.expand(shape)[mask.expand(shape)]

    @composite
    def take(self, index: Value) -> Self:
        """The cells at these positions, counted in reading order."""
        return self.flatten()[index.flatten()].reshape(index.shape)

    @composite
    def take_along_dim(self, indices: Value, dim: int | None = None) -> Self:
        """`gather`, but the other axes broadcast."""
        if dim is None:
            return self.flatten().gather(0, indices.flatten())
        if indices.ndim != self.ndim:
            raise ShapeError(f"take_along_dim needs as many axes in {indices.shape} as in {self.shape}.")
        x, index = self.movedim(dim, -1), indices.movedim(dim, -1)
        batch = broadcast_shapes("take_along_dim", x.shape[:-1], index.shape[:-1])
        return x.expand(*batch, -1).gather(-1, index.expand(*batch, -1)).movedim(-1, dim)

    @composite
    def masked_scatter(self, mask: Value, source: Value) -> Self:
        """Fill the cells where the mask holds with the first cells of `source`, in reading order."""
        check_mask("masked_scatter", mask)
        shape = broadcast_shapes("masked_scatter", self.shape, mask.shape)
        result, mask = self.expand(shape).clone(), mask.expand(shape)
        if (count := int(mask.sum())) > source.numel():
            raise ShapeError(f"masked_scatter has {count} cells to fill, but a source of {source.numel()}.")
        result[mask] = source.flatten()[:count]
        return result

    def index_put_(self, indices: Sequence[Value], values: Value, accumulate: bool = False) -> Self:
        """x[indices] = values, or with `accumulate` a sum in which a repeated index counts each time."""
        if accumulate:
            cells = wrap(xp(self).arange(self.numel(), dtype="int64")).reshape(self.shape)[tuple(indices)]
            flat = self.flatten().index_add(0, cells.flatten(), values.expand(cells.shape).flatten())
            return self.copy_(flat.reshape(self.shape))
        self[tuple(indices)] = values
        return self

    def index_fill_(self, dim: int, index: Value, value: Value) -> Self:
        if index.ndim > 1 or index.array.dtype.kind != "i":
            raise RangeError(f"index_fill needs a vector of integers, not {index.dtype} in {index.shape}.")
        self[_on_axis(self, dim, index)] = value
        return self

    def index_copy_(self, dim: int, index: Value, source: Value) -> Self:
        shape = self.detach().index_select(dim, index).shape
        if source.shape != shape:
            raise RangeError(f"index_copy needs a source of shape {shape}, but got {source.shape}.")
        self[_on_axis(self, dim, index.flatten())] = source
        return self

    def fill_diagonal_(self, fill_value: Value) -> Self:
        if self.ndim < 2 or (self.ndim > 2 and len(set(self.shape)) > 1):
            raise ShapeError(f"fill_diagonal_ needs a matrix, or axes of one size, not shape {self.shape}.")
        diagonal = self
        while diagonal.ndim > 1:
            diagonal = diagonal.diagonal()
        diagonal.fill_(fill_value)
        return self

    @composite
    def index_put(self, indices: Sequence[Value], values: Value, accumulate: bool = False) -> Self:
        return self.clone().index_put_(indices, values, accumulate)

    @composite
    def index_fill(self, dim: int, index: Value, value: Value) -> Self:
        return self.clone().index_fill_(dim, index, value)

    @composite
    def index_copy(self, dim: int, index: Value, source: Value) -> Self:
        return self.clone().index_copy_(dim, index, source)
