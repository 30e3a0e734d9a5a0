"""The GPU, through CuPy."""

from .arrays.devices import library_for
from .tensors.generators import manual_seed

__all__ = ["is_available", "manual_seed", "manual_seed_all", "synchronize"]

manual_seed_all = manual_seed  # one seed serves both devices


def is_available() -> bool:
    """Is CuPy installed, with a GPU to run on?"""
    try:
        library_for("cuda")
    except RuntimeError:
        return False
    return True


def synchronize() -> None:
    """Wait for the GPU's queued work, as a timing must."""
    library_for("cuda").cuda.runtime.deviceSynchronize()
