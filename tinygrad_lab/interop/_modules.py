"""The modules `torch`, `torch.nn` and so on. Each hands out the public names of one of ours."""

import importlib
import importlib.abc
import importlib.machinery
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from ._names import EXTRAS, NEED_PYTORCH, PARTS, refusal


def _source(name: str) -> ModuleType | None:
    """Our module that has the names of this one of PyTorch's."""
    parent, _, last = name.rpartition(".")
    if not parent:
        return importlib.import_module("tinygrad_lab")
    if (above := _source(parent)) is None:
        return None
    if last in getattr(above, "__all__", ()) and isinstance(found := getattr(above, last), ModuleType):
        return found
    return above if last in PARTS.get(parent, "").split() else None


def _extras(name: str) -> dict[str, Any]:
    """An inner module has those of its package."""
    parent, _, last = name.rpartition(".")
    inherited = _extras(parent) if last in PARTS.get(parent, "").split() else {}
    return inherited | EXTRAS.get(name, {})


class StandIn(ModuleType):
    """A name is looked up at its first use. A missing one is an AttributeError, so `hasattr` works."""

    def __getattr__(self, name: str) -> Any:
        source, path = _source(self.__name__), f"{self.__name__}.{name}"
        public, extras = getattr(source, "__all__", []), _extras(self.__name__)
        if name == "__all__":
            return sorted({*public, *(extra for extra in extras if extra[0] != "_")})
        if name in extras:
            value = extras[name]
        elif _source(path) is not None:
            value = importlib.import_module(path)
        elif name in public:
            value = getattr(source, name)
        else:
            raise AttributeError(refusal(path))
        setattr(self, name, value)
        return value

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *self.__all__})


class Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers for `torch` before Python looks on the disk, so it does not matter if PyTorch is there."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name.partition(".")[0] not in ("torch", *NEED_PYTORCH):
            return None
        return importlib.machinery.ModuleSpec(name, self, origin="tinygrad_lab", is_package=True)

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        if spec.name in NEED_PYTORCH or (source := _source(spec.name)) is None:
            raise ModuleNotFoundError(refusal(spec.name))
        return StandIn(spec.name, source.__doc__)

    def exec_module(self, module: ModuleType) -> None:
        """There is no code to run."""
