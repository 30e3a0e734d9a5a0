"""Let an interrupt wait for the end of a step. In the middle of one, it would leave half an update."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class Paused(KeyboardInterrupt):
    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback."""
        return ["The training was paused, so the cell stopped here. Press Train to go on."]


@contextmanager
def interrupt_between_steps(stop: Callable[[], None]) -> Iterator[None]:
    """A first interrupt calls `stop`, and is raised after the block. A second is raised at once."""
    usual = signal.default_int_handler
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not usual
    ):
        yield
        return

    def heard(*_: Any) -> None:
        signal.signal(signal.SIGINT, usual)
        stop()

    signal.signal(signal.SIGINT, heard)
    try:
        yield
    finally:
        was_heard = signal.signal(signal.SIGINT, usual) is usual
    if was_heard:
        raise Paused
