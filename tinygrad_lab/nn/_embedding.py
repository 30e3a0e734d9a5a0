"""Tables with a learned vector for each id."""

from typing import Any, Self

from ..arrays.devices import DeviceLike
from ..arrays.dtypes import DtypeLike
from ..errors import ShapeError
from ..tensors.arguments import checked
from ..tensors.creation import empty
from ..tensors.generators import stream_of
from ..tensors.tensor import Tensor
from . import functional as F
from . import init
from ._module import Module, Parameter
from .functional import padding_row
from .functional.checks import need_choice, need_floats


class _Table(Module):
    max_norm: float | None = None  # these are for an older pickle
    norm_type, scale_grad_by_freq, sparse = 2.0, False, False

    def __init__(
        self,
        shape: tuple[int, int],
        padding_idx: int | None,
        given: Tensor | None,
        device: DeviceLike,
        dtype: DtypeLike,
    ) -> None:
        super().__init__()
        self.num_embeddings, self.embedding_dim = shape
        self.padding_idx = None if padding_idx is None else padding_row(padding_idx, shape[0])
        self.weight = Parameter(empty(shape, device=device, dtype=dtype) if given is None else given)
        if self.weight.shape != shape:
            raise ShapeError(
                f"A table of shape {shape} cannot start from weights of shape {self.weight.shape}."
            )
        if given is None:
            self.reset_parameters()

    @classmethod
    def from_pretrained(cls, embeddings: Tensor, freeze: bool = True, *args: Any, **options: Any) -> Self:
        """A table that holds these vectors. The other arguments are those of the class."""
        need_floats("from_pretrained", embeddings)
        if stream_of(None).in_pytorchs_order:  # then no table is drawn first
            options["_weight"] = embeddings
        build: Any = cls
        table = build(embeddings.size(0), embeddings.size(1), *args, **options)
        table.weight = Parameter(embeddings, requires_grad=not freeze)
        return table

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        if self.padding_idx is not None:
            init.zeros_(self.weight[self.padding_idx])


class Embedding(_Table):
    """A table with a learned vector for each id. The row at `padding_idx` starts at 0 and stays there."""

    @checked
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        *,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        super().__init__((num_embeddings, embedding_dim), padding_idx, _weight, device, dtype)
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(
            input, self.weight, self.padding_idx, self.max_norm, self.norm_type, self.scale_grad_by_freq
        )

    def extra_repr(self) -> str:
        others = self._unusual(
            padding_idx=None, max_norm=None, norm_type=2, scale_grad_by_freq=False, sparse=False
        )
        return f"{self.num_embeddings}, {self.embedding_dim}{others}"


class EmbeddingBag(_Table):
    """An Embedding, and then the mean, sum or maximum over each bag of ids, such as the words of a text."""

    @checked
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        *,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        need_choice("mode", mode, "mean", "sum", "max")
        super().__init__((num_embeddings, embedding_dim), padding_idx, _weight, device, dtype)
        self.max_norm, self.norm_type, self.mode = max_norm, norm_type, mode
        self.sparse, self.include_last_offset = sparse, include_last_offset

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        return F.embedding_bag(
            input,
            self.weight,
            offsets,
            self.max_norm,
            self.norm_type,
            mode=self.mode,
            per_sample_weights=per_sample_weights,
            include_last_offset=self.include_last_offset,
            padding_idx=self.padding_idx,
        )

    def extra_repr(self) -> str:
        others = self._unusual(max_norm=None, norm_type=2, mode=None, padding_idx=None)
        return f"{self.num_embeddings}, {self.embedding_dim}{others}"
