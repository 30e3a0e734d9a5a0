"""The function that `tl.compile` returns: it finds a program whose guards hold, or captures a new one."""

from __future__ import annotations

import functools
import sys
import traceback
import warnings
from collections.abc import Callable
from types import MethodType
from typing import Any

from ..arrays.devices import get_default_device
from ..arrays.dtypes import get_default_dtype
from ..arrays.quiet import quiet
from ..core.op import KERNELS
from ..core.state import state
from ..errors import ArgumentError
from .code import users_line
from .passes import PASSES
from .program import NotCapturedError, Program
from .python import Python
from .recording import Recording

BACKENDS = ("numpy", "xla")
MOST_PROGRAMS = 16  # for one function. The one that was used longest ago goes first
_SETTLING = 3  # calls in a row that may change what a replay could not
_CHURN = 32  # captures in a row, with no replay, before a warning


class Entry:
    """A captured program, with its guards. The passes and the back end wait until they are needed."""

    def __init__(self, recording: Recording, modes: Any, title: str) -> None:
        self.fetch, self.deliver, self.captured = recording.fetch, recording.deliver, recording.program
        self.modes, self.title = modes, title
        self.run: Callable[..., Any] | None = None

    @functools.cached_property
    def stages(self) -> dict[str, Program]:
        """The program as it was captured, and after each pass."""
        assert self.captured is not None
        stages, program = {"captured": self.captured}, self.captured
        for name, improve in PASSES.items():
            stages[name] = program = improve(program)
        return stages

    @property
    def portable(self) -> Program:
        """Before any of NumPy's kernels is chosen."""
        return self.stages["common subexpressions"]

    @functools.cached_property
    def python(self) -> Python:
        return Python(self.stages["fusion"], self.title)


class Compiled:
    """A function that is captured at its first call, and replayed after that."""

    __slots__ = ("__dict__", "__weakref__", "_state")

    def __init__(self, function: Callable[..., Any], backend: str, fullgraph: bool) -> None:
        functools.update_wrapper(self, function, updated=())
        self._state = Cache(function, backend, fullgraph)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __getattr__(self, name: str) -> Any:
        """A compiled module still has its `parameters`, `eval` and the rest."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._state.function, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self._state.function, self._state.backend, self._state.fullgraph)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._state.call(args, kwargs)

    def source(self) -> str:
        """The Python that the default back end runs, for the latest call."""
        return latest_of(self).python.source

    def stablehlo(self) -> str:
        """The same program as a StableHLO module, which XLA compiles."""
        from .xla.module import module_of

        return module_of(latest_of(self).portable).text

    def __repr__(self) -> str:
        return f"<compiled {self._state.title}, for {self._state.backend}>"


def backend_of(compiled: Compiled) -> str:
    return compiled._state.backend


def latest_of(compiled: Compiled) -> Entry:
    cache = compiled._state
    if cache.latest is None:
        why = f"It runs eagerly. At {next(iter(cache.warned))}" if cache.warned else "Call it once first."
        raise RuntimeError(f"{cache.title} has no program yet. {why}")
    return cache.latest


class Cache:
    reachable = ("function",)  # all that a search through an outer compiled function should see

    def __init__(self, function: Callable[..., Any], backend: str, fullgraph: bool) -> None:
        self.function, self.backend, self.fullgraph = function, backend, fullgraph
        self.title = getattr(function, "__name__", type(function).__name__)
        self.entries: list[Entry] = []
        self.latest: Entry | None = None
        self.warned: dict[str, None] = {}
        self.replays = self._unsettled = self._captures = self._lazy = 0

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if state.listeners:  # the visualizer, forward mode or an outer capture needs to hear each op
            return self.function(*args, **kwargs)
        modes, changed = _modes(), "a mode"
        for entry in self.entries:
            if entry.modes == modes:
                found = entry.fetch(self.function, args, kwargs)
                if type(found) is not str:
                    return self._replay(entry, found, args, kwargs)
                changed = found if entry is self.entries[0] else changed
        return self._capture(modes, args, kwargs, changed)

    def _replay(self, entry: Entry, found: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if entry is not self.entries[0]:
            self.entries = [entry, *(other for other in self.entries if other is not entry)]
        self._unsettled = self._captures = 0
        if entry.captured is None:
            self.latest = None
            return self.function(*args, **kwargs)
        self.replays += 1
        self.latest, entry.run = entry, entry.run or self._built(entry)
        return quiet().run(entry.deliver, entry.run, *found)

    def _built(self, entry: Entry) -> Callable[..., Any]:
        if self.backend == "xla":
            from .xla.runner import Xla

            try:
                return Xla(entry.portable).run
            except NotCapturedError as error:
                self._give_up(f"{users_line(self.function)}: {error}", "runs on the numpy back end")
        return entry.python.run

    def _capture(self, modes: Any, args: tuple[Any, ...], kwargs: dict[str, Any], changed: str) -> Any:
        recording = Recording(self.function, args, kwargs, self.fullgraph)
        if recording.lazy not in (0, self._lazy):  # a plain call first, for lazy layers to take their shapes
            self._lazy = recording.lazy
            return self.function(*args, **kwargs)
        result = recording.run()
        recording.forget()
        entry = Entry(recording, modes, self.title)
        if _modes() != modes:
            recording.unsettled = "a mode, such as the grad mode"
        self._unsettled = self._unsettled + 1 if recording.unsettled else 0
        self._captures += 1
        if recording.refusal:
            self._warn(recording.refusal, "runs eagerly")
        elif self._unsettled > _SETTLING:
            entry.captured, where = None, users_line(self.function)
            why = (
                f"each call changes {recording.unsettled}, which a replay would not. Do that outside the step"
            )
            entry.fetch = lambda *call: ()
            self._give_up(f"{where}: {why}.", "runs eagerly")
        elif self._captures == _CHURN:
            why = f"{changed} keeps changing. Make it a tensor, or keep it fixed"
            self._warn(
                f"{users_line(self.function)}: {why}.",
                "is captured anew at every call",
            )
        self.latest = entry if entry.captured else None
        if entry.captured is None or not recording.unsettled:
            self.entries = [entry, *self.entries[: MOST_PROGRAMS - 1]]
        return result

    def _give_up(self, why: str, instead: str) -> None:
        if self.fullgraph:
            raise NotCapturedError(f"This function cannot be compiled. At {why}")
        self._warn(why, instead)

    def _warn(self, why: str, instead: str) -> None:
        if why not in self.warned:
            self.warned[why] = None
            frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
            depth = next(k for k, frame in enumerate(frames) if frame.f_code.co_filename != __file__)
            warnings.warn(f"{self.title} {instead}. At {why}", stacklevel=depth + 1)


def _modes() -> tuple[Any, ...]:
    return state.grad_enabled, state.convention, get_default_dtype(), get_default_device().type, not KERNELS


def compile(function: Any = None, *, backend: str = "numpy", fullgraph: bool = False) -> Any:
    """Capture a whole step at its first call, and replay it after that. It also works as a decorator.

    Tensors that the function reaches, learning rates and random streams are read at each call. A change of
    shape, dtype, device, mode or plain setting captures it again. Its Python does not run in a replay, so
    a counter that it keeps or a line that it prints is of the first call only, as in `jax.jit`.

    backend: "numpy" writes Python over NumPy or CuPy. "xla" runs StableHLO, and needs the `xla` extra.
    fullgraph: raise if the function cannot be captured. By default it then runs eagerly, with one warning.
    """
    if backend not in BACKENDS:
        raise ArgumentError(f"There is no back end {backend!r}. Choose 'numpy' or 'xla'.")
    if function is None:
        return functools.partial(compile, backend=backend, fullgraph=fullgraph)
    if not callable(function):
        raise TypeError(f"compile needs a function or a module, not {type(function).__name__}.")
    return Compiled(function, backend, bool(fullgraph))
