"""Limits on an answer. They give reasons for lost marks; the sandbox is what keeps secrets."""

import builtins
import importlib.abc
import importlib.util
import signal
import sys
import threading
import time
import types
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .calls import Stop, build

if sys.platform != "win32":
    import resource

MAX_FILE = 16 << 20
_STARTS_PROCESS = {"os.fork", "os.forkpty", "os.exec", "os.posix_spawn", "os.system", "subprocess.Popen"}


def too_slow(seconds: float) -> str:
    return f"It ran past the time limit of {seconds:g} s. Is there a loop that never ends?"


def not_allowed(module: str) -> str:
    return f"It imports {module}, which this exercise forbids: write the rule yourself, with NumPy."


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise Stop once the block has computed for `seconds`, where the platform can interrupt it."""
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return
    started = time.thread_time()

    def expire(*_: Any) -> None:
        if time.thread_time() - started >= seconds:  # a busy machine must not cost marks
            raise Stop(too_slow(seconds))

    previous = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def limit_resources(seconds: float, megabytes: int) -> None:
    if sys.platform == "win32":
        return
    wanted = {resource.RLIMIT_CPU: int(seconds) + 1, resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: MAX_FILE}
    if sys.platform == "linux":
        wanted[resource.RLIMIT_DATA] = (megabytes + 128) << 20  # Python and NumPy need some themselves
        wanted[resource.RLIMIT_AS] = (megabytes + 2048) << 20  # for mappings that the first does not count
    for kind, value in wanted.items():
        hard = resource.getrlimit(kind)[1]
        if hard == resource.RLIM_INFINITY or value < hard:
            resource.setrlimit(kind, (value, value + (kind == resource.RLIMIT_CPU)))


class OwnModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Lets an answer import the learner's other files, of which it gets the parts that it needs."""

    def __init__(self, modules: dict[str, Any]) -> None:
        self.modules = modules

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        return importlib.util.spec_from_loader(name, self) if name in self.modules else None

    def exec_module(self, module: Any) -> None:
        space = build(self.modules[module.__name__], lambda: time_limit(1))
        vars(module).update({name: value for name, value in space.items() if not name.startswith("__")})


class _NumPyModule(types.ModuleType):
    """Notices when one of NumPy's names is replaced, in the parts that load later too."""

    replaced = ""

    def __setattr__(self, name: str, value: Any) -> None:
        if vars(self).get(name, value) is not value and not name.startswith("_"):
            _NumPyModule.replaced = _NumPyModule.replaced or f"{self.__name__}.{name}"
        elif type(value) is types.ModuleType and value.__name__ == f"numpy.{name}":
            value.__class__ = _NumPyModule
        super().__setattr__(name, value)


class Watch(OwnModules):
    """Refuses forbidden imports, input() and new processes, and notices changes to NumPy."""

    def __init__(self, forbidden: list[str], modules: dict[str, Any]) -> None:
        super().__init__(modules)
        self.forbidden = forbidden
        self.offence = ""  # remembered, in case the answer catches the exception
        for module in (np, np.linalg, np.random):
            module.__class__ = _NumPyModule
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)
        builtins.input = self._input

    def refuse(self, reason: str) -> Stop:
        self.offence = self.offence or reason
        return Stop(reason)

    def _input(self, prompt: object = "") -> str:
        raise self.refuse("It calls input(), and nobody is there to type. Use the function's arguments.")

    def _audit(self, event: str, _: Any) -> None:
        if event in _STARTS_PROCESS:
            raise self.refuse("It starts another process, which answers may not do.")

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name in self.forbidden and name not in self.modules:
            raise self.refuse(not_allowed(name))
        return super().find_spec(name)

    def check(self) -> None:
        """Raise Stop if the answer has broken a rule so far."""
        if _NumPyModule.replaced:
            self.refuse(f"It replaces {_NumPyModule.replaced}. Answers may not change NumPy.")
        if self.offence:
            raise Stop(self.offence)
