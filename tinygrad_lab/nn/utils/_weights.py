"""Other forms of a model's weights: as one vector, or worked out afresh before each forward pass."""

import math
from collections.abc import Iterable
from typing import Any, TypeVar

from ...errors import ArgumentError, ShapeError
from ...modes import no_grad
from ...tensors.arguments import axis_of, checked
from ...tensors.functions import cat
from ...tensors.tensor import Tensor
from .._module import Module
from .._parameter import Parameter
from ..functional import normalize

M = TypeVar("M", bound=Module)


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """All their cells, end to end."""
    return cat([p.flatten() for p in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Give each parameter its stretch of the vector."""
    parameters = list(parameters)
    sizes = [p.numel() for p in parameters]
    if vec.shape != (sum(sizes),):
        raise ShapeError(f"These parameters need a vector of {sum(sizes)} cells, not shape {vec.shape}.")
    for p, part in zip(parameters, vec.detach().split(sizes)):
        p.data = part.reshape(p.shape)


def take_parameter(module: Module, name: str) -> Parameter:
    """Take a parameter out of its module. Its name becomes that of a plain tensor."""
    if not isinstance(weight := getattr(module, name), Parameter):
        raise ArgumentError(f"{type(module).__name__}.{name} is not a Parameter. Is it normalized already?")
    values = weight.detach()
    delattr(module, name)
    setattr(module, name, values)
    return weight


def _length(v: Tensor, dim: int | None) -> Tensor:
    """The length of each slice along `dim`. As in PyTorch, −1 means None: that of the whole tensor."""
    if dim in (None, -1):
        return v.norm()
    others = [axis for axis in range(v.ndim) if axis != axis_of(dim, v.shape)]
    return v.norm(2, others, keepdim=True) if others else v.abs()


class _WeightNorm:
    def __init__(self, name: str, dim: int | None) -> None:
        self.name, self.dim = name, dim

    def __call__(self, module: Module, inputs: Any) -> None:
        g, v = (getattr(module, f"{self.name}_{part}") for part in "gv")
        setattr(module, self.name, v * (g / _length(v, self.dim)))


@checked
def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Learn a weight's length g and its direction v apart: weight = g · v / |v|."""
    values, hook = take_parameter(module, name).detach(), _WeightNorm(name, dim)
    module.register_parameter(f"{name}_g", Parameter(_length(values, dim)))
    module.register_parameter(f"{name}_v", Parameter(values))
    module.register_forward_pre_hook(hook)
    hook(module, ())
    return module


class _SpectralNorm:
    def __init__(self, name: str, rounds: int, eps: float, dim: int) -> None:
        self.name, self.rounds, self.eps, self.dim = name, rounds, eps, dim

    def __call__(self, module: Module, inputs: Any) -> None:
        weight, u, v = (getattr(module, f"{self.name}_{part}") for part in ("orig", "u", "v"))
        matrix = weight.movedim(self.dim, 0).reshape(len(u), len(v))
        with no_grad():  # each round turns u and v further towards the largest singular vectors
            for _ in range(self.rounds if module.training else 0):
                v.copy_(normalize(u @ matrix, dim=0, eps=self.eps))
                u.copy_(normalize(matrix @ v, dim=0, eps=self.eps))
        # Copies, since a GAN calls its critic twice before one backward pass.
        setattr(module, self.name, weight / u.clone().dot(matrix @ v.clone()))


@checked
def spectral_norm(
    module: M, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> M:
    """Divide a weight by its largest singular value, so that the layer cannot stretch any input."""
    if n_power_iterations < 1:
        raise ArgumentError(f"n_power_iterations must be at least 1, not {n_power_iterations}.")
    weight = take_parameter(module, name)
    dim = axis_of(int(getattr(module, "_transposed", False)) if dim is None else dim, weight.shape)
    module.register_parameter(f"{name}_orig", weight)
    for part, size in zip("uv", (weight.shape[dim], math.prod(weight.shape) // weight.shape[dim])):
        module.register_buffer(f"{name}_{part}", normalize(weight.new_zeros(size).normal_(), dim=0, eps=eps))
    module.register_forward_pre_hook(_SpectralNorm(name, n_power_iterations, eps, dim))
    return module
