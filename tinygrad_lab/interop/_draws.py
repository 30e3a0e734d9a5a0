"""Switch every generator to PyTorch's stream."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

from ..tensors.functions import where
from ..tensors.generators import GENERATORS, Generator, get_rng_state, set_rng_state
from ..tensors.tensor import Tensor
from ._stream import PyTorchStream
from ._wrapping import package, wrap


@contextlib.contextmanager
def fork_rng(devices: Any = None, enabled: bool = True) -> Iterator[None]:
    """Put the random stream back as it was, after the block."""
    state = get_rng_state()
    try:
        yield
    finally:
        if enabled:
            set_rng_state(state)


def _with_no_slope(draw: Callable[..., Any]) -> Callable[..., Any]:
    """In PyTorch a draw stays in the graph, and sends its parameters a gradient of 0."""

    @functools.wraps(draw)
    def call(*args: Any, **options: Any) -> Any:
        result = draw(*args, **options)
        for x in (*args, *options.values()):
            if isinstance(x, Tensor) and x.requires_grad:
                result = where(result.new_ones((), dtype="bool"), result, x.to(result.dtype))
        return result

    return call


def draw_as_pytorch() -> None:
    Generator.stream_class = PyTorchStream
    for generator in GENERATORS:
        generator.manual_seed(generator.initial_seed())
    wrap(package(), "normal", _with_no_slope)
    wrap(Tensor, "bernoulli", _with_no_slope)
