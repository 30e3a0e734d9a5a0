"""Linear layers, and small ones that reshape or compare."""

import math
from collections.abc import Sequence
from typing import Any

from ..arrays.devices import DeviceLike, Shape
from ..arrays.dtypes import DtypeLike
from ..tensors.arguments import checked
from ..tensors.creation import empty
from ..tensors.tensor import Tensor
from . import functional as F
from . import init
from ._module import Call, Module, Parameter, Stateless, settings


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
class Unflatten(Stateless):
    """Split one axis into several."""

    dim: int
    unflattened_size: Sequence[int]

    def forward(self, input: Tensor) -> Tensor:
        return Tensor.unflatten(input, self.dim, self.unflattened_size)


@settings
class _Comparison(Call):
    _shown = ""

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:  # type: ignore[override]
        return type(self).function(x1, x2, **self._options())


@settings
class CosineSimilarity(_Comparison):
    """The cosine of the angle between vectors along `dim`."""

    function = F.cosine_similarity
    dim: int = 1
    eps: float = 1e-8


@settings
class PairwiseDistance(_Comparison):
    """The distance between vectors along the last axis."""

    function = F.pairwise_distance
    p: float = 2.0
    eps: float = 1e-6
    keepdim: bool = False


class Weighted(Module):
    """A weight and perhaps a bias, which both start uniform within ±1 / √(inputs per output)."""

    def __init__(self, shape: Shape, outputs: int, bias: bool, device: DeviceLike, dtype: DtypeLike) -> None:
        super().__init__()
        self.weight = Parameter(empty(shape, device=device, dtype=dtype))
        self.register_parameter("bias", Parameter(self.weight.new_zeros(outputs)) if bias else None)
        self.reset_parameters()

    def _fan_in(self) -> int:
        return math.prod(self.weight.shape[1:])

    def reset_parameters(self) -> None:
        fan_in = self._fan_in()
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


class Bilinear(Weighted):
    """input1ᵀ · W · input2 + bias, with a matrix W for each output feature."""

    @checked
    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        bias: bool = True,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        self.in1_features, self.in2_features, self.out_features = in1_features, in2_features, out_features
        super().__init__((out_features, in1_features, in2_features), out_features, bias, device, dtype)

    def _fan_in(self) -> int:
        return self.in1_features

    def forward(self, input1: Tensor, input2: Tensor) -> Tensor:
        return F.bilinear(input1, input2, self.weight, self.bias)

    def extra_repr(self) -> str:
        return (
            f"{self._settings('in1_features', 'in2_features', 'out_features')}, bias={self.bias is not None}"
        )
