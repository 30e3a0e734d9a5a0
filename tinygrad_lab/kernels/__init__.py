"""Faster ways to the same numbers. Nothing here is needed to understand the engine.

Each kernel is registered for one class of op, whose own `forward` and `backward` are its specification.
`use_kernels(False)` runs those instead. This package is internal.
"""

from . import attention, cells, convolution, layers, norms, pooling, products, sums, updates, windows  # noqa: F401
