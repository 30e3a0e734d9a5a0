"""Where PyTorch's names differ from ours: its inner modules, its old names, and what is out of scope."""

from typing import Any

from ..nn import init
from ..optim.lr_scheduler import LRScheduler
from ..tensors.tensor import Tensor
from ._draws import fork_rng
from ._habits import DataParallel, inclusive_range, set_default_tensor_type
from ._objects import load, save
from ._precision import GradScaler, autocast, bfloat16, cuda_autocast, cuda_scaler
from ._workers import DataLoader, get_worker_info

# PyTorch spreads a package's names over inner modules, and programs import from those too.
PARTS = {
    "torch": "amp functional random serialization version",
    "torch.cuda": "amp",
    "torch.autograd": "function variable grad_mode anomaly_mode",
    "torch.distributions": (
        "bernoulli categorical distribution independent kl multinomial multivariate_normal normal uniform"
    ),
    "torch.nn": "modules parallel parameter",
    "torch.nn.modules": (
        "activation batchnorm container conv distance dropout flatten fold instancenorm lazy linear loss "
        "module normalization padding pixelshuffle pooling rnn sparse transformer upsampling"
    ),
    "torch.nn.utils": "clip_grad",
    "torch.optim": "adadelta adagrad adam adamax adamw lbfgs nadam optimizer radam rmsprop sgd",
    "torch.utils.data": "dataloader dataset sampler",
}


class _AnyTensor(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_AnyTensor):
    """Before PyTorch 0.4 only a Variable had a gradient. Now this gives the tensor, without its history."""

    def __new__(cls, data: Tensor, requires_grad: bool = False) -> Any:
        if not isinstance(data, Tensor):
            raise TypeError(f"Variable needs a Tensor, not {type(data).__name__}. Use torch.tensor(...).")
        return data.detach().requires_grad_(requires_grad)


def _seed_gpu(seed: int) -> None:
    """In PyTorch this leaves the CPU's stream alone, and here the GPU draws from that stream."""


def _uncompiled(model: Any = None, **options: Any) -> Any:
    """`torch.compile` changes no result, and still runs a function's prints. `tl.compile` would not."""
    return _uncompiled if model is None else model


EXTRAS: dict[str, dict[str, Any]] = {
    "torch": {
        "__version__": "2.13.0+tinygrad.lab",  # the release whose numbers these are
        "compile": _uncompiled,
        "autocast": autocast,
        "bfloat16": bfloat16,
        "load": load,
        "save": save,
        "range": inclusive_range,
        "set_default_tensor_type": set_default_tensor_type,
    },
    "torch.amp": {"GradScaler": GradScaler},
    "torch.cuda.amp": {"GradScaler": cuda_scaler, "autocast": cuda_autocast},
    "torch.nn": {"DataParallel": DataParallel},
    "torch.version": {"cuda": None},
    "torch.random": {"fork_rng": fork_rng},
    "torch.nn.init": {  # the names from before the underscore, and one that copied layers use
        **{name.removesuffix("_"): getattr(init, name) for name in init.__all__},
        "_calculate_fan_in_and_fan_out": init.fans,
    },
    "torch.optim.lr_scheduler": {"_LRScheduler": LRScheduler},
    "torch.cuda": {"manual_seed": _seed_gpu, "manual_seed_all": _seed_gpu},
    "torch.autograd": {"Variable": Variable},
    "torch.utils.data": {"DataLoader": DataLoader, "get_worker_info": get_worker_info},
}

NEED_PYTORCH = ("torchvision", "torchaudio", "torchtext", "torchdata", "functorch")

_OUT_OF_SCOPE = {
    "complex numbers": (
        "complex complex64 complex128 cfloat cdouble view_as_complex view_as_real polar linalg.eig"
    ),
    "Fourier transforms": "fft stft istft",
    "sparse tensors": "sparse sparse_coo_tensor sparse_csr_tensor",
    "quantization": "quantization ao qint8 quint8 quantize_per_tensor",
    "distributed training": (
        "distributed multiprocessing nn.parallel.DistributedDataParallel utils.data.distributed"
    ),
    "PyTorch's compilers and exporters": "jit compiler fx onnx export",
    "function transforms (see torch.autograd.functional)": "func vmap",
    "downloading models": "hub utils.model_zoo",
    "profiling and logging": "profiler autograd.profiler utils.tensorboard utils.benchmark",
}
_TOPICS = {f"torch.{name}": topic for topic, names in _OUT_OF_SCOPE.items() for name in names.split()}


def refusal(name: str) -> str:
    """Why a program cannot have this name."""
    if name in NEED_PYTORCH:
        reason = f"{name} needs the real PyTorch, and here `torch` is tinygrad_lab."
    elif name in _TOPICS:
        reason = f"{name} is out of scope: here `torch` is tinygrad_lab, which leaves out {_TOPICS[name]}."
    else:
        reason = f"{name} is missing: here `torch` is tinygrad_lab, which has only a part of PyTorch."
    return f"{reason} The manual's 'Ops and functions' page lists what it has."
