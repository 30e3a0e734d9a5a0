"""A picture runs the user's hooks and rules extra times. This undoes what they do on the side."""

import random
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np

from ...modes import Setting

# These keep threads of their own, which draw nothing: Jupyter, its debugger, progress bars and pytest.
_SERVANTS = re.compile("ipykernel|IPython|decorator|jupyter|zmq|tornado|google|debugpy|_?pydev|tqdm|execnet")


def has_pytorch() -> bool:
    """Has the program imported the real one? The stand-in of `as_torch` has no compiled part."""
    return "torch._C" in sys.modules and "torch" in sys.modules and hasattr(sys.modules["torch"], "_C")


@contextmanager
def same_random_state() -> Iterator[None]:
    """A hook that adds noise must not move the streams that a seeded run draws from next.

    Our own streams are copied, for this thread alone. Those of NumPy, Python and PyTorch can only be put
    back afterwards. That would repeat whatever another thread drew meanwhile, so then they are left alone.
    """
    states = [] if others_at_work() else [(put_back, get()) for get, put_back in _shared_streams()]
    try:
        with Setting("streams", {}):
            yield
    finally:
        for put_back, state in () if others_at_work() else states:
            put_back(state)


def _shared_streams() -> Iterator[tuple[Callable[[], Any], Callable[[Any], Any]]]:
    yield from ((random.getstate, random.setstate), (np.random.get_state, np.random.set_state))
    if has_pytorch():
        torch = sys.modules["torch"]
        yield torch.get_rng_state, torch.set_rng_state
        if torch.cuda.is_initialized():  # or asking would start it
            yield torch.cuda.get_rng_state_all, torch.cuda.set_rng_state_all


def others_at_work() -> bool:
    """Is another thread inside the program's own code?"""
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    return any(map(_runs_the_program, frames.values()))


def _runs_the_program(frame: FrameType) -> bool:
    """A thread belongs to the outermost package on its stack, leaving out the standard library."""
    names = (str(each.f_globals.get("__name__")).partition(".")[0] for each, _ in traceback.walk_stack(frame))
    packages = [name for name in names if name not in sys.stdlib_module_names]
    return "__main__" in packages or bool(packages and not _SERVANTS.match(packages[-1]))
