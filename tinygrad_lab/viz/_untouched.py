"""A picture runs the user's hooks and rules extra times. This undoes what they do on the side."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ..tensors.base import store_grad, stored_grad
from ..tensors.generators import GENERATORS
from ._program import Value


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


@contextmanager
def same_grads(values: Sequence[Value]) -> Iterator[None]:
    """A hook may set or add to a `.grad`, so it meets a copy, which is thrown away. It may remove itself."""
    hooks = [(v.node.hooks, list(v.node.hooks)) for v in values if v.node and isinstance(v.node.hooks, list)]
    live = (value.saved.source() for value in values if value.node is not None)
    grads = {id(tensor): (tensor, stored_grad(tensor)) for tensor in live if tensor is not None}
    try:
        for tensor, grad in grads.values():
            store_grad(tensor, None if grad is None else grad.detach().clone())
        yield
    finally:
        for now, before in hooks:
            now[:] = before
        for tensor, grad in grads.values():
            store_grad(tensor, grad)
