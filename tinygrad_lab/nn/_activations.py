"""Each activation as a module. The maths is in `functional`."""

from ..arrays.devices import DeviceLike
from ..arrays.dtypes import DtypeLike
from ..tensors.arguments import checked
from ..tensors.creation import full
from ..tensors.tensor import Tensor
from . import functional as F
from ._module import Call, Module, Parameter, settings


@settings
class ReLU(Call):
    """max(x, 0)."""

    function = F.relu
    inplace: bool = False


@settings
class LeakyReLU(Call):
    """x where it is positive, else negative_slope · x."""

    function = F.leaky_relu
    negative_slope: float = 0.01
    inplace: bool = False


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
class ELU(Call):
    """x where it is positive, else alpha · (exp(x) − 1)."""

    function = F.elu
    alpha: float = 1.0
    inplace: bool = False


@settings
class GELU(Call):
    """x times the chance that a standard normal number is below x."""

    function = F.gelu
    approximate: str = "none"


@settings
class SiLU(Call):
    """x · sigmoid(x)."""

    function = F.silu
    inplace: bool = False


@settings
class GLU(Call):
    """The first half along `dim`, gated by the sigmoid of the second half."""

    function = F.glu
    dim: int = -1


@settings
class Softplus(Call):
    """log(1 + exp(beta · x)) / beta: a smooth ReLU."""

    function = F.softplus
    beta: float = 1.0
    threshold: float = 20.0


@settings
class Sigmoid(Call):
    """Squash into (0, 1)."""

    function = F.sigmoid


@settings
class Tanh(Call):
    """Squash into (−1, 1)."""

    function = F.tanh


@settings
class Softmax(Call):
    """Turn scores into probabilities along `dim`. CrossEntropyLoss does this itself."""

    function = F.softmax
    dim: int | None = None


@settings
class LogSoftmax(Call):
    """Turn scores into log-probabilities along `dim`, for NLLLoss."""

    function = F.log_softmax
    dim: int | None = None


@settings
class SELU(Call):
    """An ELU, scaled so that a mean of 0 and a variance of 1 last from layer to layer."""

    function = F.selu
    inplace: bool = False


@settings
class CELU(Call):
    """An ELU with no kink, whatever its alpha."""

    function = F.celu
    alpha: float = 1.0
    inplace: bool = False


@settings
class Mish(Call):
    """x · tanh(softplus(x))."""

    function = F.mish
    inplace: bool = False


@settings
class Hardtanh(Call):
    """x, cut off at the two bounds."""

    function = F.hardtanh
    min_val: float = -1.0
    max_val: float = 1.0
    inplace: bool = False


@settings
class ReLU6(Call):
    """A ReLU that stops rising at 6."""

    function = F.relu6
    inplace: bool = False


@settings
class Hardsigmoid(Call):
    """A straight line from 0 at −3 to 1 at 3."""

    function = F.hardsigmoid
    _shown = ""
    inplace: bool = False


@settings
class Hardswish(Call):
    """x · hardsigmoid(x)."""

    function = F.hardswish
    _shown = ""
    inplace: bool = False


@settings
class Threshold(Call):
    """x where it is above the threshold, else `value`."""

    function = F.threshold
    threshold: float
    value: float
    inplace: bool = False


@settings
class Hardshrink(Call):
    """0 within ±lambd, else x."""

    function = F.hardshrink
    _shown = "{lambd}"
    lambd: float = 0.5


@settings
class Softshrink(Call):
    """x, moved towards 0 by lambd, but not past it."""

    function = F.softshrink
    _shown = "{lambd}"
    lambd: float = 0.5


@settings
class Tanhshrink(Call):
    """x − tanh(x)."""

    function = F.tanhshrink


@settings
class Softsign(Call):
    """x / (1 + |x|)."""

    function = F.softsign


@settings
class LogSigmoid(Call):
    """log(sigmoid(x))."""

    function = F.logsigmoid


@settings
class Softmin(Call):
    """softmax(−x) along `dim`."""

    function = F.softmin
    dim: int | None = None
