"""A small tensor engine with PyTorch's API. `import tinygrad_lab as tl`, then see `tl.viz.show`."""

import importlib as _importlib
from math import e, inf, nan, pi
from typing import Any as _Any

# isort: off
# fmt: off
from . import _moved  # noqa: F401
from . import autograd, cuda, distributions, linalg, nn, ops, optim, utils
from .autograd import check_op
from .arrays.devices import device
from .ops.conventions import convention
from .arrays.dtypes import dtype
from .arrays.dtypes import float16
from .arrays.dtypes import float32
from .arrays.dtypes import float64
from .arrays.dtypes import get_default_dtype
from .arrays.dtypes import int16
from .arrays.dtypes import int32
from .arrays.dtypes import int64
from .arrays.dtypes import int8
from .arrays.dtypes import set_default_dtype
from .arrays.dtypes import uint8
from .modes import composite
from .modes import enable_grad
from .modes import inference_mode
from .modes import is_grad_enabled
from .modes import no_grad
from .modes import set_grad_enabled
from .core.op import OUTPUT, Op
from .interop import as_torch
from .kernels.registry import use_kernels
from .tensors.base import Size
from .tensors.creation import arange
from .tensors.data import as_tensor
from .tensors.creation import empty
from .tensors.creation import empty_like
from .tensors.creation import eye
from .tensors.data import from_numpy
from .tensors.creation import full
from .tensors.creation import full_like
from .tensors.creation import linspace
from .tensors.creation import ones
from .tensors.creation import ones_like
from .tensors.creation import scalar_tensor
from .tensors.data import tensor
from .tensors.creation import zeros
from .tensors.creation import zeros_like
from .tensors.functions import (
    abs, acos, acosh, add, all, allclose, amax, amin, any, argmax, argmin, argsort, asin, asinh, atan,
    atanh, bernoulli, bmm, broadcast_to, cat, ceil, chunk, clamp, clip, clone, cos, cosh, cumprod, cumsum,
    detach, diag, diagonal, div, dot, eq, equal, erf, exp, expm1, flatten, flip, floor, floor_divide,
    gather, ge, gt, index_add, index_select, is_floating_point, is_tensor, isclose, isfinite, isinf, isnan,
    le, log, log10, log1p, log2, log_softmax, logical_and, logical_not, logical_or, logical_xor, logsumexp,
    lt, masked_fill, matmul, max, maximum, mean, meshgrid, min, minimum, mm, movedim, mul, multinomial,
    nan_to_num, narrow, ne, neg, nonzero, norm, numel, outer, pad, permute, pow, prod, reciprocal, relu,
    remainder, repeat_interleave, reshape, roll, round, rsqrt, scatter, scatter_add, sigmoid, sign, sin,
    sinh, softmax, sort, split, sqrt, square, squeeze, stack, std, sub, sum, t, tan, tanh, tile, topk,
    trace, transpose, tril, triu, trunc, unbind, unflatten, unsqueeze, var, where,
    FloatTensor, LongTensor, det, inverse, slogdet,
)
from .tensors.print_options import set_printoptions
from .tensors.products import einsum, tensordot
from .tensors.generators import Generator
from .tensors.generators import default_generator, get_rng_state, initial_seed, seed
from .tensors.generators import manual_seed
from .tensors.random import normal
from .tensors.random import rand
from .tensors.random import rand_like
from .tensors.random import randint, randint_like
from .tensors.random import randn
from .tensors.random import randn_like
from .tensors.random import randperm
from .tensors.generators import set_rng_state
from .tensors.tensor import Tensor
from .utils.files import load, save
from .arrays.dtypes import bool_ as bool

__all__ = [
    "OUTPUT",
    "FloatTensor",
    "Generator",
    "LongTensor",
    "Op",
    "Size",
    "Tensor",
    "abs",
    "acos",
    "acosh",
    "add",
    "all",
    "allclose",
    "amax",
    "amin",
    "any",
    "arange",
    "argmax",
    "argmin",
    "argsort",
    "as_tensor",
    "as_torch",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "autograd",
    "bernoulli",
    "bmm",
    "bool",
    "broadcast_to",
    "cat",
    "ceil",
    "check_op",
    "chunk",
    "clamp",
    "clip",
    "clone",
    "composite",
    "convention",
    "cos",
    "cosh",
    "cuda",
    "cumprod",
    "cumsum",
    "default_generator",
    "det",
    "detach",
    "device",
    "diag",
    "diagonal",
    "distributions",
    "div",
    "dot",
    "double",
    "dtype",
    "e",
    "einsum",
    "empty",
    "empty_like",
    "enable_grad",
    "eq",
    "equal",
    "erf",
    "exp",
    "expm1",
    "eye",
    "flatten",
    "flip",
    "float",
    "float16",
    "float32",
    "float64",
    "floor",
    "floor_divide",
    "from_numpy",
    "full",
    "full_like",
    "gather",
    "ge",
    "get_default_dtype",
    "get_rng_state",
    "gt",
    "half",
    "index_add",
    "index_select",
    "inf",
    "inference_mode",
    "initial_seed",
    "int",
    "int8",
    "int16",
    "int32",
    "int64",
    "inverse",
    "is_floating_point",
    "is_grad_enabled",
    "is_tensor",
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
    "le",
    "linalg",
    "linspace",
    "load",
    "log",
    "log1p",
    "log2",
    "log10",
    "log_softmax",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logsumexp",
    "long",
    "lt",
    "manual_seed",
    "masked_fill",
    "matmul",
    "max",
    "maximum",
    "mean",
    "meshgrid",
    "min",
    "minimum",
    "mm",
    "movedim",
    "mul",
    "multinomial",
    "nan",
    "nan_to_num",
    "narrow",
    "ne",
    "neg",
    "nn",
    "no_grad",
    "nonzero",
    "norm",
    "normal",
    "numel",
    "ones",
    "ones_like",
    "ops",
    "optim",
    "outer",
    "pad",
    "permute",
    "pi",
    "pow",
    "prod",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "randperm",
    "reciprocal",
    "relu",
    "remainder",
    "repeat_interleave",
    "reshape",
    "roll",
    "round",
    "rsqrt",
    "save",
    "scalar_tensor",
    "scatter",
    "scatter_add",
    "seed",
    "set_default_dtype",
    "set_grad_enabled",
    "set_printoptions",
    "set_rng_state",
    "sigmoid",
    "sign",
    "sin",
    "sinh",
    "slogdet",
    "softmax",
    "sort",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "sub",
    "sum",
    "t",
    "tan",
    "tanh",
    "tensor",
    "tensordot",
    "tile",
    "topk",
    "trace",
    "transpose",
    "tril",
    "triu",
    "trunc",
    "uint8",
    "unbind",
    "unflatten",
    "unsqueeze",
    "use_kernels",
    "utils",
    "var",
    "where",
    "zeros",
    "zeros_like",
]
# fmt: on

__version__ = "0.1.0"

half, float, double, int, long = float16, float32, float64, int32, int64


def __getattr__(name: str) -> _Any:
    """The visualizer and the grader need large libraries, so they load on first use."""
    if name in ("viz", "grading"):
        return _importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(
        f"{__name__} has no {name!r}. The manual's 'Ops and functions' page lists what it has."
    )
