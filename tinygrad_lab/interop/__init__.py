"""Running PyTorch's programs on this engine: its module names, its random numbers and its way of printing."""

from ._script import run_script
from ._switch import as_torch

__all__ = ["as_torch", "run_script"]
