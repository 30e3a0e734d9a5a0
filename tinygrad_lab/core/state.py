"""What surrounds an op as it runs: whether it is recorded, who is listening, and what it is part of."""

import threading
from typing import Any


class _State(threading.local):
    """Each thread has its own. tinygrad_lab/modes.py has the `with` blocks that change it."""

    convention = "default"  # which slope to take where there are two, as for relu at 0
    streams: Any = None  # while a picture probes: this thread's own copies of the random streams

    def __init__(self) -> None:
        self.grad_enabled = True  # False inside no_grad
        self.listeners: list[Any] = []  # told of each op and each gradient, as the visualizer is
        self.scope: Any = None  # the layer or function that is running


state = _State()
