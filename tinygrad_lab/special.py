"""The special functions that probability needs, under the names of `torch.special`."""

from .tensors.tensor import Tensor

__all__ = [
    "digamma", "erf", "erfc", "erfinv", "exp2", "expit", "expm1", "gammaln", "log1p", "log_softmax", "logit",
    "logsumexp", "psi", "softmax", "xlogy",
]  # fmt: skip

erf, erfc, erfinv, expit, logit = Tensor.erf, Tensor.erfc, Tensor.erfinv, Tensor.sigmoid, Tensor.logit
exp2, expm1, log1p, xlogy = Tensor.exp2, Tensor.expm1, Tensor.log1p, Tensor.xlogy
softmax, log_softmax, logsumexp = Tensor.softmax, Tensor.log_softmax, Tensor.logsumexp
gammaln, digamma, psi = Tensor.lgamma, Tensor.digamma, Tensor.digamma
