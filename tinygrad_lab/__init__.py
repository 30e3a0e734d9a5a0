"""A small tensor engine with PyTorch's API. `import tinygrad_lab as tl`, then see `tl.viz.show`."""

import importlib as _importlib
from math import e, inf, nan, pi
from typing import Any as _Any

# isort: off
# fmt: off
from . import _moved  # noqa: F401
from . import accelerator, autograd, backends, cuda, distributions, linalg, nn, ops, optim, special
from . import testing, utils
from .arrays.devices import device, get_default_device, set_default_device
from .arrays.dtypes import bool_ as bool
from .arrays.dtypes import dtype, float16, float32, float64, int8, int16, int32, int64, uint8
from .arrays.dtypes import get_default_dtype, set_default_dtype
from .arrays.formats import contiguous_format, layout, memory_format, preserve_format, strided
from .arrays.limits import finfo, iinfo
from .autograd import check_op
from .backends import apple_gpus as mps, intel_gpus as xpu
from .backends import (
    are_deterministic_algorithms_enabled, get_float32_matmul_precision, get_num_threads,
    set_float32_matmul_precision, set_num_threads, use_deterministic_algorithms,
)
from .core.op import OUTPUT, Op
from .kernels.registry import use_kernels
from .linalg import cholesky, cholesky_solve, older_svd as svd, pinv as pinverse, qr
from .modes import composite, enable_grad, inference_mode, is_grad_enabled, no_grad, set_grad_enabled
from .nn.functional import (
    conv1d, conv2d, conv_transpose2d, cosine_similarity, layer_norm, max_pool1d, max_pool2d,
    pairwise_distance, selu,
)
from .ops.conventions import convention
from .tensors.base import Size
from .tensors.creation import (
    arange, empty, empty_like, eye, full, full_like, linspace, logspace, ones, ones_like, scalar_tensor,
    tril_indices, triu_indices, zeros, zeros_like,
)
from .tensors.data import as_tensor, from_numpy, tensor
from .tensors.functions import (
    BoolTensor, ByteTensor, CharTensor, DoubleTensor, FloatTensor, HalfTensor, IntTensor, LongTensor,
    ShortTensor, abs, abs_, absolute, acos, acos_, acosh, add, addcdiv, addcmul, addmm, addmv, all, allclose,
    amax, amin, aminmax, any, arccos, arccosh, arcsin, arcsinh, arctan, arctan2, arctanh, argmax, argmin,
    argsort, argwhere, asin, asin_, asinh, atan, atan2, atan_, atanh, baddbmm, bernoulli, bincount,
    bitwise_and, bitwise_left_shift, bitwise_not, bitwise_or, bitwise_right_shift, bitwise_xor, bmm,
    broadcast_to, bucketize, cat, cdist, ceil, ceil_, chunk, clamp, clamp_, clamp_max, clamp_min, clip, clip_,
    clone, concat, concatenate, copysign, corrcoef, cos, cos_, cosh, cosh_, count_nonzero, cov, cross, cummax,
    cummin, cumprod, cumsum, deg2rad, det, detach, diag, diag_embed, diagflat, diagonal, diff, digamma, dist,
    div, divide, dot, eq, equal, erf, erf_, erfc, erfinv, exp, exp2, exp_, expm1, expm1_, fill_, fix, flatten,
    flip, fliplr, flipud, floor, floor_, floor_divide, fmod, frac, frac_, gather, ge, ger, greater,
    greater_equal, gt, heaviside, histc, histogram, hsplit, hypot, index_add, index_copy, index_fill,
    index_put, index_select, inner, inverse, is_complex, is_floating_point, is_tensor, isclose, isfinite,
    isin, isinf, isnan, isneginf, isposinf, kron, kthvalue, le, lerp, less, less_equal, lgamma, log, log10,
    log10_, log1p, log1p_, log2, log2_, log_, log_softmax, logaddexp, logdet, logical_and, logical_not,
    logical_or, logical_xor, logit, logsumexp, lt, masked_fill, masked_scatter, masked_select, matmul,
    matrix_power, max, maximum, mean, median, meshgrid, min, minimum, mm, mode, moveaxis, movedim, mul,
    multinomial, multiply, mv, nan_to_num, nan_to_num_, nanmean, nansum, narrow, ne, neg, neg_, negative,
    nonzero, norm, not_equal, numel, outer, pad, permute, pow, prod, quantile, rad2deg, ravel, reciprocal,
    reciprocal_, relu, relu_, remainder, renorm, repeat_interleave, reshape, roll, rot90, round, round_,
    rsqrt, rsqrt_, scatter, scatter_add, scatter_reduce, searchsorted, select, sgn, sigmoid, sigmoid_, sign,
    sin, sin_, sinh, sinh_, slogdet, softmax, sort, split, sqrt, sqrt_, square, square_, squeeze, stack, std,
    std_mean, sub, subtract, sum, swapaxes, swapdims, t, take, take_along_dim, tan, tan_, tanh, tanh_,
    tensor_split, tile, topk, trace, transpose, trapezoid, trapz, tril, triu, true_divide, trunc, trunc_,
    unbind, unflatten, unique, unique_consecutive, unsqueeze, var, var_mean, vsplit, where, xlogy, zero_,
)
from .tensors.generators import (
    Generator, default_generator, get_rng_state, initial_seed, manual_seed, seed, set_rng_state,
)
from .tensors.joining import (
    atleast_1d, atleast_2d, atleast_3d, block_diag, broadcast_shapes, broadcast_tensors, cartesian_prod,
    column_stack, combinations, dstack, hstack, unravel_index, vstack,
)
from .tensors.print_options import set_printoptions
from .tensors.products import einsum, tensordot
from .tensors.random import normal, rand, rand_like, randint, randint_like, randn, randn_like, randperm
from .tensors.tensor import Tensor

__all__ = [
    "OUTPUT", "BoolTensor", "ByteTensor", "CharTensor", "DoubleTensor", "FloatTensor", "Generator",
    "HalfTensor", "IntTensor", "LongTensor", "Op", "ShortTensor", "Size", "Tensor", "abs", "abs_", "absolute",
    "accelerator", "acos", "acos_", "acosh", "add", "addcdiv", "addcmul", "addmm", "addmv", "all", "allclose",
    "amax", "amin", "aminmax", "any", "arange", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2",
    "arctanh", "are_deterministic_algorithms_enabled", "argmax", "argmin", "argsort", "argwhere", "as_tensor",
    "as_torch", "asarray", "asin", "asin_", "asinh", "atan", "atan2", "atan_", "atanh", "atleast_1d",
    "atleast_2d", "atleast_3d", "autograd", "backends", "baddbmm", "bernoulli", "bincount", "bitwise_and",
    "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "block_diag",
    "bmm", "bool", "broadcast_shapes", "broadcast_tensors", "broadcast_to", "bucketize", "cartesian_prod",
    "cat", "cdist", "ceil", "ceil_", "check_op", "cholesky", "cholesky_solve", "chunk", "clamp", "clamp_",
    "clamp_max", "clamp_min", "clip", "clip_", "clone", "column_stack", "combinations", "compile",
    "composite", "concat", "concatenate", "contiguous_format", "conv1d", "conv2d", "conv_transpose2d",
    "convention", "copysign", "corrcoef", "cos", "cos_", "cosh", "cosh_", "cosine_similarity",
    "count_nonzero", "cov", "cross", "cuda", "cummax", "cummin", "cumprod", "cumsum", "default_generator",
    "deg2rad", "det", "detach", "device", "diag", "diag_embed", "diagflat", "diagonal", "diff", "digamma",
    "dist", "distributions", "div", "divide", "dot", "double", "dstack", "dtype", "e", "einsum", "empty",
    "empty_like", "enable_grad", "eq", "equal", "erf", "erf_", "erfc", "erfinv", "exp", "exp2", "exp_",
    "expm1", "expm1_", "eye", "fill_", "finfo", "fix", "flatten", "flip", "fliplr", "flipud", "float",
    "float16", "float32", "float64", "floor", "floor_", "floor_divide", "fmod", "frac", "frac_", "from_numpy",
    "full", "full_like", "gather", "ge", "ger", "get_default_device", "get_default_dtype",
    "get_float32_matmul_precision", "get_num_threads", "get_rng_state", "greater", "greater_equal", "gt",
    "half", "heaviside", "histc", "histogram", "hsplit", "hstack", "hypot", "iinfo", "index_add",
    "index_copy", "index_fill", "index_put", "index_select", "inf", "inference_mode", "initial_seed", "inner",
    "int", "int8", "int16", "int32", "int64", "inverse", "is_complex", "is_floating_point", "is_grad_enabled",
    "is_tensor", "isclose", "isfinite", "isin", "isinf", "isnan", "isneginf", "isposinf", "kron", "kthvalue",
    "layer_norm", "layout", "le", "lerp", "less", "less_equal", "lgamma", "linalg", "linspace", "load", "log",
    "log1p", "log1p_", "log2", "log2_", "log10", "log10_", "log_", "log_softmax", "logaddexp", "logdet",
    "logical_and", "logical_not", "logical_or", "logical_xor", "logit", "logspace", "logsumexp", "long", "lt",
    "manual_seed", "masked_fill", "masked_scatter", "masked_select", "matmul", "matrix_power", "max",
    "max_pool1d", "max_pool2d", "maximum", "mean", "median", "memory_format", "meshgrid", "min", "minimum",
    "mm", "mode", "moveaxis", "movedim", "mps", "mul", "multinomial", "multiply", "mv", "nan", "nan_to_num",
    "nan_to_num_", "nanmean", "nansum", "narrow", "ne", "neg", "neg_", "negative", "newaxis", "nn", "no_grad",
    "nonzero", "norm", "normal", "not_equal", "numel", "ones", "ones_like", "ops", "optim", "outer", "pad",
    "pairwise_distance", "permute", "pi", "pinverse", "pow", "preserve_format", "prod", "qr", "quantile",
    "rad2deg", "rand", "rand_like", "randint", "randint_like", "randn", "randn_like", "randperm", "ravel",
    "reciprocal", "reciprocal_", "relu", "relu_", "remainder", "renorm", "repeat_interleave", "reshape",
    "roll", "rot90", "round", "round_", "rsqrt", "rsqrt_", "save", "scalar_tensor", "scatter", "scatter_add",
    "scatter_reduce", "searchsorted", "seed", "select", "selu", "set_default_device", "set_default_dtype",
    "set_float32_matmul_precision", "set_grad_enabled", "set_num_threads", "set_printoptions",
    "set_rng_state", "sgn", "short", "sigmoid", "sigmoid_", "sign", "sin", "sin_", "sinh", "sinh_", "slogdet",
    "softmax", "sort", "special", "split", "sqrt", "sqrt_", "square", "square_", "squeeze", "stack", "std",
    "std_mean", "strided", "sub", "subtract", "sum", "svd", "swapaxes", "swapdims", "t", "take",
    "take_along_dim", "tan", "tan_", "tanh", "tanh_", "tensor", "tensor_split", "tensordot", "testing",
    "tile", "topk", "trace", "transpose", "trapezoid", "trapz", "tril", "tril_indices", "triu",
    "triu_indices", "true_divide", "trunc", "trunc_", "uint8", "unbind", "unflatten", "unique",
    "unique_consecutive", "unravel_index", "unsqueeze", "use_deterministic_algorithms", "use_kernels",
    "utils", "var", "var_mean", "vsplit", "vstack", "where", "xlogy", "xpu", "zero_", "zeros", "zeros_like",
]
# fmt: on

__version__ = "0.1.0"

half, float, double, short, int, long = float16, float32, float64, int16, int32, int64
asarray, newaxis = as_tensor, None


_LATER = {"as_torch": "interop", "compile": "compiler.compiled", "load": "utils.files", "save": "utils.files"}


def __dir__() -> list[str]:
    return [*globals(), *_LATER]


def __getattr__(name: str) -> _Any:
    """The visualizer, the grader and a few functions need large libraries, so they load on first use."""
    if name in _LATER:
        return getattr(_importlib.import_module(f"{__name__}.{_LATER[name]}"), name)
    if name in ("viz", "grading"):
        return _importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(
        f"{__name__} has no {name!r}. The manual's 'Ops and functions' page lists what it has."
    )
