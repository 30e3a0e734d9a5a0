"""A picture runs the user's hooks and rules extra times. This undoes what they do on the side."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ...tensors.generators import GENERATORS


@contextmanager
def same_random_state() -> Iterator[None]:
    """A hook that adds noise must not move the streams that a seeded run draws from next."""
    ours, numpys = {generator: generator.get_state() for generator in GENERATORS}, np.random.get_state()
    try:
        yield
    finally:
        np.random.set_state(numpys)
        for generator, state in ours.items():
            generator.set_state(state)
