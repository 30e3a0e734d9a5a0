"""Each activation as a module. The maths is in `functional`."""

from ..arrays.devices import DeviceLike
from ..arrays.dtypes import DtypeLike
from ..tensors.arguments import checked
from ..tensors.creation import full
from ..tensors.tensor import Tensor
from . import functional as F
from ._module import Module, Parameter, Stateless, settings


@settings
class ReLU(Stateless):
    """max(x, 0)."""

    inplace: bool = False

    def forward(self, input: Tensor) -> Tensor:
        return F.relu(input, self.inplace)


@settings
class LeakyReLU(Stateless):
    """x where it is positive, else negative_slope · x."""

    negative_slope: float = 0.01
    inplace: bool = False

    def forward(self, input: Tensor) -> Tensor:
        return F.leaky_relu(input, self.negative_slope, self.inplace)


class PReLU(Module):
    """A leaky ReLU that learns its slope: one for all channels, or one for each."""

    @checked
    def __init__(
        self, num_parameters: int = 1, init: float = 0.25, device: DeviceLike = None, dtype: DtypeLike = None
    ) -> None:
        super().__init__()
        self.num_parameters = num_parameters
        self.weight = Parameter(full((num_parameters,), float(init), device=device, dtype=dtype))

    def forward(self, input: Tensor) -> Tensor:
        return F.prelu(input, self.weight)

    def extra_repr(self) -> str:
        return self._settings("num_parameters")


@settings
class ELU(Stateless):
    """x where it is positive, else alpha · (exp(x) − 1)."""

    alpha: float = 1.0
    inplace: bool = False

    def forward(self, input: Tensor) -> Tensor:
        return F.elu(input, self.alpha, self.inplace)


@settings
class GELU(Stateless):
    """x times the chance that a standard normal number is below x."""

    approximate: str = "none"

    def forward(self, input: Tensor) -> Tensor:
        return F.gelu(input, self.approximate)


@settings
class SiLU(Stateless):
    """x · sigmoid(x)."""

    inplace: bool = False

    def forward(self, input: Tensor) -> Tensor:
        return F.silu(input, self.inplace)


@settings
class GLU(Stateless):
    """The first half along `dim`, gated by the sigmoid of the second half."""

    dim: int = -1

    def forward(self, input: Tensor) -> Tensor:
        return F.glu(input, self.dim)


@settings
class Softplus(Stateless):
    """log(1 + exp(beta · x)) / beta: a smooth ReLU."""

    beta: float = 1.0
    threshold: float = 20.0

    def forward(self, input: Tensor) -> Tensor:
        return F.softplus(input, self.beta, self.threshold)


@settings
class Sigmoid(Stateless):
    """Squash into (0, 1)."""

    def forward(self, input: Tensor) -> Tensor:
        return F.sigmoid(input)


@settings
class Tanh(Stateless):
    """Squash into (−1, 1)."""

    def forward(self, input: Tensor) -> Tensor:
        return F.tanh(input)


@settings
class Softmax(Stateless):
    """Turn scores into probabilities along `dim`. CrossEntropyLoss does this itself."""

    dim: int | None = None

    def forward(self, input: Tensor) -> Tensor:
        return F.softmax(input, self.dim)


@settings
class LogSoftmax(Stateless):
    """Turn scores into log-probabilities along `dim`, for NLLLoss."""

    dim: int | None = None

    def forward(self, input: Tensor) -> Tensor:
        return F.log_softmax(input, self.dim)
