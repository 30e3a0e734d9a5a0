"""What programs ask of PyTorch's libraries for other hardware, and the switches that they set on them.

This engine uses none of those libraries. So none is available, and a switch is kept but changes nothing.
"""

import sys
from types import ModuleType, SimpleNamespace
from typing import Any

from .cuda import is_available as _has_gpu
from .errors import ArgumentError

__all__ = ["cuda", "cudnn", "mkl", "mkldnn", "mps"]


def _no() -> bool:
    return False


def _module(name: str, doc: str, **members: Any) -> Any:
    """A small module, which `import` finds too."""
    module = sys.modules[f"tinygrad_lab.{name}"] = ModuleType(f"tinygrad_lab.{name}", doc)
    vars(module).update(members, __all__=sorted(members))
    return module


def _seed_nothing(seed: int) -> None:
    """There is no such device, and so no stream to seed."""


cuda = _module("backends.cuda", "NVIDIA's GPUs.", is_built=_has_gpu, matmul=SimpleNamespace(allow_tf32=False))
cudnn = _module(
    "backends.cudnn",
    "NVIDIA's library of layers.",
    is_available=_no,
    version=lambda: None,
    enabled=True,
    benchmark=False,
    deterministic=False,
    allow_tf32=True,
)
mkl = _module("backends.mkl", "Intel's library of maths.", is_available=_no)
mkldnn = _module("backends.mkldnn", "Intel's library of layers.", is_available=_no, enabled=True)
mps = _module("backends.mps", "Apple's GPUs.", is_available=_no, is_built=_no)

apple_gpus, intel_gpus = (
    _module(name, doc, is_available=_no, device_count=lambda: 0, manual_seed=_seed_nothing)
    for name, doc in (("mps", "Apple's GPUs, which are out of scope."), ("xpu", "Intel's, which are too."))
)

_wishes = SimpleNamespace(deterministic=False, precision="highest")


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """The CPU always repeats its numbers. On the GPU, sums at repeated indices may come in any order."""
    _wishes.deterministic = bool(mode)


def are_deterministic_algorithms_enabled() -> bool:
    return _wishes.deterministic


def set_float32_matmul_precision(precision: str) -> None:
    """This allows products to be less exact. Here they always keep all of float32's digits."""
    if precision not in ("highest", "high", "medium"):
        raise ArgumentError(f"The precision is 'highest', 'high' or 'medium', not {precision!r}.")
    _wishes.precision = precision


def get_float32_matmul_precision() -> str:
    return _wishes.precision


def set_num_threads(count: int) -> None:
    """How many threads a matrix product may use. Everything else runs in one."""
    import threadpoolctl

    if count < 1:
        raise ArgumentError(f"At least one thread is needed, not {count}.")
    threadpoolctl.threadpool_limits(count, "blas")


def get_num_threads() -> int:
    import threadpoolctl

    pools = threadpoolctl.threadpool_info()
    return max((pool["num_threads"] for pool in pools if pool["user_api"] == "blas"), default=1)
