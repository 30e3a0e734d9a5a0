"""Where a graph comes from: a source copies one out as a Program. This package is internal."""

from typing import Any

import numpy as np

from .engine import EngineProgram
from .program import Program
from .tape import TapeProgram
from .untouched import has_pytorch


def source_of(thing: object) -> type[Program] | None:
    """The source that knows this tensor, or None if it is no tensor."""
    if EngineProgram.is_tensor(thing):
        return EngineProgram
    if has_pytorch() and any(kind.__module__ == "torch" for kind in type(thing).__mro__):
        from .pytorch.program import TorchProgram

        return TorchProgram if TorchProgram.is_tensor(thing) else None
    return TapeProgram if TapeProgram.is_tensor(thing) else None


def numbers_of(thing: Any) -> np.ndarray:
    """A copy of a tensor of either library, an array or a list."""
    source = source_of(thing)
    return source.to_numpy(thing) if source else np.array(thing)
