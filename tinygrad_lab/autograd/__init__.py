"""Differentiation as functions, under the names of `torch.autograd`."""

from ..modes import enable_grad, inference_mode, no_grad, set_grad_enabled
from ..tensors.gradients import backward, grad
from . import forward_ad, functional, graph
from .anomaly import detect_anomaly, set_detect_anomaly
from .finite_differences import GradcheckError, gradcheck, gradgradcheck
from .function import Function, once_differentiable
from .op_check import check_op

__all__ = [
    "Function",
    "GradcheckError",
    "backward",
    "check_op",
    "detect_anomaly",
    "enable_grad",
    "forward_ad",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "graph",
    "inference_mode",
    "no_grad",
    "once_differentiable",
    "set_detect_anomaly",
    "set_grad_enabled",
]  # fmt: skip
