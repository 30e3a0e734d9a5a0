"""The one seam between NumPy and CuPy.

Ops write `xp(x).exp(x)`: `xp` gives the library that owns the array. CuPy is imported only
when a program asks for "cuda".
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import generic, ndarray

from ..errors import ArgumentError

Array = Any  # a NumPy or CuPy array
Shape = tuple[int, ...]


class Wrapper:
    """Holds an array. Tensor is one, and this is all that the lower layers know of it."""

    __slots__ = ("array",)
    array: Array


def raw(value: Any) -> Array:
    """The bare array. What is computed from it is a constant, which no graph or trace can see into."""
    return value.array if isinstance(value, Wrapper) else value


class device:
    """Where a tensor's values live: "cpu" (NumPy) or "cuda" (CuPy, on the first visible GPU)."""

    def __init__(self, type: str | int | device, index: int | None = None) -> None:
        type, index = ("cuda", type) if isinstance(type, int) else (type, index)  # a GPU's number
        name = str(type) if index is None else f"{type}:{index}"
        if name not in ("cpu", "cpu:0", "cuda", "cuda:0"):
            raise ArgumentError(
                f"There is no device {name!r}: use 'cpu' or 'cuda'. "
                "To choose among several GPUs, set CUDA_VISIBLE_DEVICES before Python starts."
            )
        self.type: str = name.partition(":")[0]
        self.index = 0 if self.type == "cuda" else None

    def __str__(self) -> str:
        return "cuda:0" if self.type == "cuda" else "cpu"

    def __repr__(self) -> str:
        return "device(type='cuda', index=0)" if self.type == "cuda" else "device(type='cpu')"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device | str) and str(other) in (self.type, str(self))

    def __hash__(self) -> int:
        return hash(self.type)


CPU, CUDA = device("cpu"), device("cuda")
DeviceLike = device | str | int | None

_default = CPU


def get_default_device() -> device:
    """Where a new tensor goes if no device is named: the CPU, unless it was changed."""
    return _default


def set_default_device(where: DeviceLike) -> None:
    """Choose where `tensor`, `zeros`, `randn` and layers put new tensors. None means the CPU."""
    global _default
    chosen = CPU if where is None else device(where)
    library_for(chosen)  # fails now if there is no GPU
    _default = CPU if chosen == CPU else CUDA


def is_gpu_array(value: object) -> bool:
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(value, cupy.ndarray)


def xp(array: Array) -> Any:
    """The array library, NumPy or CuPy, that an array or a tensor belongs to."""
    if type(array) is ndarray or isinstance(array, generic) or not is_gpu_array(raw(array)):
        return np
    return sys.modules["cupy"]


def device_of(array: Array) -> device:
    return CPU if xp(array) is np else CUDA


def library_for(where: DeviceLike) -> Any:
    """The array library for a device; None means the default device."""
    if (_default is CPU) if where is None else device(where) == CPU:
        return np
    try:
        cupy = importlib.import_module("cupy")
    except ImportError as error:
        fault = "is not installed" if error.name == "cupy" else "is installed but fails to load"
        raise RuntimeError(
            f"device='cuda' needs CuPy, which {fault}. Install this package's `cuda12` or "
            "`cuda13` extra, whichever matches the CUDA version that nvidia-smi prints, or use 'cpu'."
        ) from error
    if not cupy.is_available():
        raise RuntimeError(
            "device='cuda' was asked for and CuPy is installed, but it finds no NVIDIA GPU and driver. "
            "Check that nvidia-smi runs, or use 'cpu'."
        )
    return cupy


def to_device(array: Array, where: DeviceLike) -> Array:
    """The same values on another device. From the GPU, this waits for all its queued work."""
    target = library_for(where)
    if xp(array) is target:
        return array
    return array.get() if target is np else target.asarray(array)


def check_same_device(name: str, arrays: Sequence[Array]) -> None:
    if len({xp(array) for array in arrays}) > 1:
        places = " and ".join(dict.fromkeys(f"{array.shape} on {device_of(array)}" for array in arrays))
        raise RuntimeError(
            f"{name} needs all its tensors on the same device, but got {places}. "
            "Move one with .to(device), and a model with model.to(device)."
        )
