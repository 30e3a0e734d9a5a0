"""A picture runs the user's hooks and rules extra times. This undoes what they do on the side."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from ...tensors.generators import GENERATORS


def has_pytorch() -> bool:
    """Has the program imported the real one? The stand-in of `as_torch` has no compiled part."""
    return "torch._C" in sys.modules and "torch" in sys.modules and hasattr(sys.modules["torch"], "_C")


@contextmanager
def same_random_state() -> Iterator[None]:
    """A hook that adds noise must not move the streams that a seeded run draws from next."""
    ours, numpys = {generator: generator.get_state() for generator in GENERATORS}, np.random.get_state()
    pythons, torch = random.getstate(), sys.modules["torch"] if has_pytorch() else None
    try:
        with torch.random.fork_rng(_started_gpus(torch)) if torch else nullcontext():
            yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)
        for generator, state in ours.items():
            generator.set_state(state)


def _started_gpus(torch: Any) -> range:
    """Asking any other for its state would start it."""
    return range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
