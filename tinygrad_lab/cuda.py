"""The GPU, through CuPy. Tensors use the first visible one, so there is at most one to ask about."""

from typing import Any

from .arrays.devices import CUDA, DeviceLike, library_for
from .arrays.devices import device as _device
from .errors import ArgumentError
from .tensors.generators import manual_seed
from .tensors.typed import types_on

__all__ = [
    "BoolTensor", "ByteTensor", "CharTensor", "DoubleTensor", "FloatTensor", "HalfTensor", "IntTensor",
    "LongTensor", "ShortTensor", "current_device", "device_count", "empty_cache", "get_device_capability",
    "get_device_name", "is_available", "is_bf16_supported", "manual_seed", "manual_seed_all",
    "memory_allocated", "memory_reserved", "set_device", "synchronize",
]  # fmt: skip

manual_seed_all = manual_seed  # one seed serves both devices
BoolTensor, ByteTensor, CharTensor, ShortTensor, IntTensor, LongTensor = types_on(CUDA)[:6]
HalfTensor, FloatTensor, DoubleTensor = types_on(CUDA)[6:]


def is_available() -> bool:
    """Is CuPy installed, with a GPU to run on?"""
    try:
        library_for("cuda")
    except RuntimeError:
        return False
    return True


def _cupy(device: DeviceLike = None) -> Any:
    if device is not None and _device(device) != CUDA:
        raise ArgumentError(f"This asks about a GPU, but the device given is {device}.")
    return library_for(CUDA)


def _properties(device: DeviceLike) -> dict[str, Any]:
    return _cupy(device).cuda.runtime.getDeviceProperties(0)


def device_count() -> int:
    """How many GPUs tensors can be put on: 0 or 1."""
    return int(is_available())


def current_device() -> int:
    _cupy()
    return 0


def set_device(device: DeviceLike) -> None:
    """Check that this names the one GPU. To choose another, set CUDA_VISIBLE_DEVICES."""
    _cupy(device)


def get_device_name(device: DeviceLike = None) -> str:
    return _properties(device)["name"].decode()


def get_device_capability(device: DeviceLike = None) -> tuple[int, int]:
    properties = _properties(device)
    return properties["major"], properties["minor"]


def is_bf16_supported() -> bool:
    """No: this engine has no bfloat16."""
    return False


def memory_allocated(device: DeviceLike = None) -> int:
    """The bytes that arrays on the GPU take."""
    return _cupy(device).get_default_memory_pool().used_bytes() if is_available() else 0


def memory_reserved(device: DeviceLike = None) -> int:
    """The same, with the freed blocks that CuPy keeps for the next arrays."""
    return _cupy(device).get_default_memory_pool().total_bytes() if is_available() else 0


def empty_cache() -> None:
    """Give those freed blocks back."""
    if is_available():
        _cupy().get_default_memory_pool().free_all_blocks()


def synchronize(device: DeviceLike = None) -> None:
    """Wait for the GPU's queued work, as a timing must."""
    _cupy(device).cuda.runtime.deviceSynchronize()
