"""Linear, embedding and normalization layers: each owns the tensors that its function needs."""

import math
from typing import Any, Self

from ..arrays.devices import DeviceLike, Shape
from ..arrays.dtypes import DtypeLike
from ..errors import ShapeError
from ..tensors.arguments import checked, sizes_of
from ..tensors.creation import empty, ones, zeros
from ..tensors.data import tensor
from ..tensors.tensor import Tensor
from . import functional as F
from . import init
from ._module import Module, Parameter, Stateless, settings
from .functional import padding_row
from .functional.checks import Sizes, need_floats, need_fraction, need_tensors


class Identity(Module):
    """A placeholder that returns its input, whatever it was made with."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input


@settings
class Flatten(Stateless):
    """Merge axes: by default, all but the batch axis."""

    start_dim: int = 1
    end_dim: int = -1

    def forward(self, input: Tensor) -> Tensor:
        return Tensor.flatten(input, self.start_dim, self.end_dim)


@settings
class Dropout(Stateless):
    """Zero each cell with chance p while training. After `eval()` it does nothing."""

    p: float = 0.5
    inplace: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        need_fraction("The dropout probability", self.p)

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.training, self.inplace)

    def extra_repr(self) -> str:
        return self._settings("p", "inplace")


class Weighted(Module):
    """A weight and perhaps a bias, which both start uniform within ±1 / √(inputs per output)."""

    def __init__(self, shape: Shape, outputs: int, bias: bool, device: DeviceLike, dtype: DtypeLike) -> None:
        super().__init__()
        self.weight = Parameter(empty(shape, device=device, dtype=dtype))
        self.register_parameter("bias", Parameter(self.weight.new_zeros(outputs)) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        fan_in = math.prod(self.weight.shape[1:])
        bound = 1 / math.sqrt(fan_in) if fan_in else 0
        init.uniform_(self.weight, -bound, bound)
        if self.bias is not None:
            init.uniform_(self.bias, -bound, bound)


class Linear(Weighted):
    """input @ weightᵀ + bias, on the last axis."""

    @checked
    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        self.in_features, self.out_features = in_features, out_features
        super().__init__((out_features, in_features), out_features, bias, device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"{self._settings('in_features', 'out_features')}, bias={self.bias is not None}"


class Embedding(Module):
    """A table with a learned vector for each id. The row at `padding_idx` starts at 0 and stays there."""

    @checked
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        super().__init__()
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx = None if padding_idx is None else padding_row(padding_idx, num_embeddings)
        self.weight = Parameter(empty(num_embeddings, embedding_dim, device=device, dtype=dtype))
        self.reset_parameters()

    @classmethod
    def from_pretrained(cls, embeddings: Tensor, freeze: bool = True, padding_idx: int | None = None) -> Self:
        need_floats("from_pretrained", embeddings)
        table = cls(embeddings.size(0), embeddings.size(1), padding_idx)
        table.weight = Parameter(embeddings, requires_grad=not freeze)
        return table

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        if self.padding_idx is not None:
            init.zeros_(self.weight[self.padding_idx])

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(input, self.weight, self.padding_idx)

    def extra_repr(self) -> str:
        padding = "" if self.padding_idx is None else f", padding_idx={self.padding_idx}"
        return f"{self.num_embeddings}, {self.embedding_dim}{padding}"


class _Norm(Module):
    """After standardizing, a learned scale and shift let the network undo as much of it as it likes."""

    def __init__(self, shape: Sizes, scale: bool, shift: bool, device: DeviceLike, dtype: DtypeLike) -> None:
        super().__init__()
        self.register_parameter(
            "weight", Parameter(ones(shape, device=device, dtype=dtype)) if scale else None
        )
        self.register_parameter(
            "bias", Parameter(zeros(shape, device=device, dtype=dtype)) if shift else None
        )

    def reset_parameters(self) -> None:
        for name, value in self.state_dict().items():
            init.constant_(value, name in ("weight", "running_var"))


class _BatchNorm(_Norm):
    _axes: tuple[int, ...]  # how many axes the input may have

    @checked
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        super().__init__(num_features, affine, affine, device, dtype)
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        for name, start in (
            ("running_mean", zeros(num_features, device=device, dtype=dtype)),
            ("running_var", ones(num_features, device=device, dtype=dtype)),
            ("num_batches_tracked", tensor(0, device=device)),
        ):
            self.register_buffer(name, start if track_running_stats else None)

    def forward(self, input: Tensor) -> Tensor:
        need_tensors(type(self).__name__, input)
        if input.ndim not in self._axes:
            raise ShapeError(
                f"{type(self).__name__} needs an input with {' or '.join(map(str, self._axes))} axes, "
                f"starting with (batch, channels), but got shape {input.shape}."
            )
        learning = self.training and self.track_running_stats
        momentum: Any = self.momentum
        if learning and momentum is None:  # a plain average over all the batches so far
            momentum = 1 / (self.num_batches_tracked + 1).to(input.dtype)
        mean, variance = (
            (self.running_mean, self.running_var) if learning or not self.training else (None, None)
        )
        by_batch = self.training or self.running_mean is None
        output = F.batch_norm(input, mean, variance, self.weight, self.bias, by_batch, momentum, self.eps)
        if learning:
            self.num_batches_tracked.add_(1)
        return output

    def extra_repr(self) -> str:
        return f"{self.num_features}, {self._settings('eps', 'momentum', 'affine', 'track_running_stats')}"


class BatchNorm1d(_BatchNorm):
    """Standardize each channel of (batch, channels) or (batch, channels, length) over the batch."""

    _axes = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Standardize each channel of (batch, channels, height, width) over the batch and the image."""

    _axes = (4,)


class GroupNorm(_Norm):
    """Standardize each sample's channels in groups."""

    @checked
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        if num_groups < 1 or num_channels % num_groups:
            raise ShapeError(f"{num_channels} channels do not divide into {num_groups} groups.")
        super().__init__(num_channels, affine, affine, device, dtype)
        self.num_groups, self.num_channels, self.eps, self.affine = num_groups, num_channels, eps, affine

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return f"{self.num_groups}, {self.num_channels}, {self._settings('eps', 'affine')}"


class LayerNorm(_Norm):
    """Standardize over the last axes, whose sizes are `normalized_shape`."""

    @checked
    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        super().__init__(normalized_shape, elementwise_affine, elementwise_affine and bias, device, dtype)
        self.normalized_shape = sizes_of([normalized_shape])
        self.eps, self.elementwise_affine = eps, elementwise_affine

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, {self._settings('eps', 'elementwise_affine')}"


class RMSNorm(_Norm):
    """Divide by the root mean square over the last axes, whose sizes are `normalized_shape`."""

    @checked
    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        super().__init__(normalized_shape, elementwise_affine, False, device, dtype)
        self.normalized_shape = sizes_of([normalized_shape])
        self.eps, self.elementwise_affine = eps, elementwise_affine

    def forward(self, input: Tensor) -> Tensor:
        return F.rms_norm(input, self.normalized_shape, self.weight, self.eps)

    extra_repr = LayerNorm.extra_repr
