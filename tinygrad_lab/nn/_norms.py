"""Normalization layers. They differ in which cells are standardized together."""

import warnings
from typing import Any

from ..arrays.devices import DeviceLike
from ..arrays.dtypes import DtypeLike
from ..errors import ShapeError
from ..tensors.arguments import checked, sizes_of
from ..tensors.creation import ones, zeros
from ..tensors.data import tensor
from ..tensors.tensor import Tensor
from . import functional as F
from . import init
from ._module import Call, Module, Parameter, settings
from .functional.checks import Sizes, need_tensors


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


class _ChannelNorm(_Norm):
    """A norm that can keep running statistics of each channel, to use after `eval()`."""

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
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, affine, affine and bias, device, dtype)
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        for name, start in (
            ("running_mean", zeros(num_features, device=device, dtype=dtype)),
            ("running_var", ones(num_features, device=device, dtype=dtype)),
            ("num_batches_tracked", tensor(0, device=device)),
        ):
            self.register_buffer(name, start if track_running_stats else None)

    def extra_repr(self) -> str:
        shown = f"{self._settings('eps', 'momentum', 'affine')}, bias={self.bias is not None}"
        return f"{self.num_features}, {shown}, {self._settings('track_running_stats')}"

    def reset_running_stats(self) -> None:
        for name, value in self.named_buffers():
            init.constant_(value, name == "running_var")

    def _check_axes(self, input: Tensor) -> None:
        need_tensors(type(self).__name__, input)
        if input.ndim not in self._axes:
            raise ShapeError(
                f"{type(self).__name__} needs an input with {' or '.join(map(str, self._axes))} axes, "
                f"starting with (batch, channels), but got shape {input.shape}."
            )


class _BatchNorm(_ChannelNorm):
    def forward(self, input: Tensor) -> Tensor:
        self._check_axes(input)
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


class BatchNorm1d(_BatchNorm):
    """Standardize each channel of (batch, channels) or (batch, channels, length) over the batch."""

    _axes = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Standardize each channel of (batch, channels, height, width) over the batch and the image."""

    _axes = (4,)


class BatchNorm3d(_BatchNorm):
    """Standardize each channel of (batch, channels, depth, height, width) over the batch and the volume."""

    _axes = (5,)


class _InstanceNorm(_ChannelNorm):
    @checked
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        self._check_axes(input)
        batch = input if input.ndim == max(self._axes) else input.unsqueeze(0)
        if batch.shape[1] != self.num_features and not self.affine:
            message = f"num_features is {self.num_features}, but the input has shape {input.shape}."
            warnings.warn(message, stacklevel=3)
        own = self.running_mean, self.running_var, self.weight, self.bias
        by_input = self.training or not self.track_running_stats
        output = F.instance_norm(batch, *own, by_input, self.momentum or 0.0, self.eps)
        return output if batch is input else output.squeeze(0)


class InstanceNorm1d(_InstanceNorm):
    """Standardize each channel of each sequence by itself."""

    _axes = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """Standardize each channel of each image by itself."""

    _axes = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    """Standardize each channel of each volume by itself."""

    _axes = (4, 5)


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
        *,
        bias: bool = True,
    ) -> None:
        if num_groups < 1 or num_channels % num_groups:
            raise ShapeError(f"{num_channels} channels do not divide into {num_groups} groups.")
        super().__init__(num_channels, affine, affine and bias, device, dtype)
        self.num_groups, self.num_channels, self.eps, self.affine = num_groups, num_channels, eps, affine

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        shown = self._settings("eps", "affine")
        return f"{self.num_groups}, {self.num_channels}, {shown}, bias={self.bias is not None}"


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
        shown = self._settings("eps", "elementwise_affine")
        return f"{self.normalized_shape}, {shown}, bias={self.bias is not None}"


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

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, {self._settings('eps', 'elementwise_affine')}"


@settings
class LocalResponseNorm(Call):
    """Divide by how active the neighbouring channels are, as AlexNet does."""

    function = F.local_response_norm
    _shown = "{size}, alpha={alpha}, beta={beta}, k={k}"
    size: int
    alpha: float = 1e-4
    beta: float = 0.75
    k: float = 1.0
