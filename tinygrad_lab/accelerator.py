"""Questions about the GPU that do not name its maker. The only kind here is "cuda"."""

from .arrays.devices import CUDA, device
from .cuda import current_device as current_device_index
from .cuda import device_count, empty_cache, is_available, memory_allocated, memory_reserved, synchronize
from .cuda import set_device as set_device_index

__all__ = [
    "current_accelerator", "current_device_index", "device_count", "empty_cache", "is_available",
    "memory_allocated", "memory_reserved", "set_device_index", "synchronize",
]  # fmt: skip


def current_accelerator(check_available: bool = False) -> device | None:
    """The GPU, or None if there is none to run on."""
    return CUDA if is_available() else None
