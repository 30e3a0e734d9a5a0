"""Limits on an answer. They give reasons for lost marks; the sandbox is what keeps secrets."""

import builtins
import importlib.abc
import importlib.util
import sys
import types
from typing import Any

import numpy as np

from .calls import Stop, build
from .timing import time_limit

MAX_FILE = 16 << 20
_STARTS_PROCESS = {"os.fork", "os.forkpty", "os.exec", "os.posix_spawn", "os.system", "subprocess.Popen"}
_STARTS_PROCESS |= {"os.spawn", "os.startfile", "_winapi.CreateProcess"}  # on Windows


def not_allowed(module: str) -> str:
    return f"It imports {module}, which this exercise forbids: write the rule yourself, with NumPy."


def limit_resources(seconds: float, megabytes: int) -> None:
    if sys.platform == "win32":
        return
    import resource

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


def refuse_processes(event: str, _: Any) -> None:
    """An audit hook. None can be removed, so it is only for a process that does nothing but run answers."""
    if event in _STARTS_PROCESS and Watch.current:
        raise Watch.current.refuse("It starts another process, which answers may not do.")


class Watch(OwnModules):
    """Refuses forbidden imports, input() and new processes, and notices changes to NumPy."""

    current: "Watch | None" = None

    def __init__(self, forbidden: list[str], modules: dict[str, Any]) -> None:
        super().__init__(modules)
        self.forbidden = forbidden
        self.offence = ""  # remembered, in case the answer catches the exception
        Watch.current, _NumPyModule.replaced = self, ""
        for module in (np, np.linalg, np.random):
            module.__class__ = _NumPyModule
        sys.meta_path.insert(0, self)
        builtins.input = self._input

    def refuse(self, reason: str) -> Stop:
        self.offence = self.offence or reason
        return Stop(reason)

    def _input(self, prompt: object = "") -> str:
        raise self.refuse("It calls input(), and nobody is there to type. Use the function's arguments.")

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

    @staticmethod
    def end() -> None:
        """For a process that goes on to other work."""
        Watch.current = None
        for module in (np, *vars(np).values()):
            if type(module) is _NumPyModule:
                module.__class__ = types.ModuleType  # type: ignore[assignment]
