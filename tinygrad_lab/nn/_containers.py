"""Modules that hold modules or parameters. A plain list or dict would hide them from `parameters()`."""

from __future__ import annotations

import itertools
import operator
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from ..tensors.tensor import Tensor
from ._module import Module
from ._parameter import Parameter, Uninitialized


class _Ordered(Module):
    """Children in a row, which are named by their positions unless they were given names."""

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Module]:
        return iter(self._modules.values())

    def _name_at(self, index: int) -> str:
        if not -len(self) <= index < len(self):
            raise IndexError(f"Index {index} is out of range for a {type(self).__name__} of {len(self)}.")
        return list(self._modules)[index]

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self._modules[self._name_at(index)]
        if isinstance(self, Sequential):
            return Sequential(OrderedDict(list(self._modules.items())[index]))
        return ModuleList(list(self)[index])

    def __setitem__(self, index: int, module: Module) -> None:
        self.add_module(self._name_at(index), module)

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self)
        del modules[index]
        self._modules = ModuleList(modules)._modules

    def insert(self, index: int, module: Module) -> Self:
        self._modules = ModuleList([*list(self)[:index], module, *list(self)[index:]])._modules
        return self

    def append(self, module: Module) -> Self:
        if str(len(self)) in self._modules:  # a slice keeps its old names, so number them afresh
            return self.insert(len(self), module)
        self.add_module(str(len(self)), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        for module in list(modules):
            self.append(module)
        return self

    __iadd__ = extend

    def __add__(self, other: Iterable[Module]) -> Any:
        return (Sequential() if isinstance(self, Sequential) else ModuleList()).extend([*self, *other])

    def pop(self, key: int | slice) -> Any:
        found = self[key]
        del self[key]
        return found


class Sequential(_Ordered):
    """Feed each module's output to the next. Give the modules one by one, or as a dict with names."""

    def __init__(self, *modules: Any) -> None:
        super().__init__()
        named = len(modules) == 1 and isinstance(modules[0], Mapping)
        for name, module in modules[0].items() if named else enumerate(modules):
            self.add_module(str(name), module)

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input


class ModuleList(_Ordered):
    """A list of modules, for your own `forward` to call."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        self.extend(() if modules is None else modules)

    def _child_lines(self) -> list[str]:
        """Neighbours that print alike are printed once."""
        lines, start = [], 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            lines += [
                f"({start}-{start + count - 1}): {count} x {text}" if count > 1 else f"({start}): {text}"
            ]
            start += count
        return lines


class ModuleDict(Module):
    """A dict of modules, for your own `forward` to call."""

    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        self.update(() if modules is None else modules)

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __getitem__(self, key: str) -> Any:
        return self._modules[key]

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: str) -> None:
        del self._modules[key]

    def keys(self) -> Iterable[str]:
        return self._modules.keys()

    def values(self) -> Iterable[Module]:
        return self._modules.values()

    def items(self) -> Iterable[tuple[str, Module]]:
        return self._modules.items()

    def update(self, modules: Any) -> None:
        for key, module in dict(modules).items():
            self[key] = module

    def pop(self, key: str) -> Module:
        return self._modules.pop(key)

    def clear(self) -> None:
        self._modules.clear()


class _Parameters(Module):
    """Entries by name. A tensor becomes a Parameter, and anything else is kept as it is."""

    def __init__(self) -> None:
        super().__init__()
        self._keys: dict[str, None] = {}  # an ordered set

    def __len__(self) -> int:
        return len(self._keys)

    def _put(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TypeError(f"A {type(self).__name__}'s keys are strings, not {key!r}.")
        if isinstance(value, Tensor) and not isinstance(value, Parameter):
            value = Parameter(value)
        if key not in self._keys and hasattr(self, key):
            raise KeyError(f"{key!r} cannot be a key: every {type(self).__name__} has that attribute.")
        setattr(self, key, value)
        self._keys[key] = None

    def _kind(self, x: Tensor) -> str:
        return str(x.dtype)

    def _describe(self, x: Any) -> str:
        if not isinstance(x, Tensor) or isinstance(x, Uninitialized):
            return f"Object of type: {type(x).__name__}"
        device = f" ({x.device})" if x.is_cuda else ""
        return f"Parameter containing: [{self._kind(x)} of size {'x'.join(map(str, x.shape))}{device}]"

    def extra_repr(self) -> str:
        return "\n".join(f"  ({key}): {self._describe(getattr(self, key))}" for key in self._keys)


class ParameterList(_Parameters):
    """A list of parameters, for your own `forward` to use."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self.extend(() if values is None else values)

    def __iter__(self) -> Iterator[Any]:
        return (getattr(self, key) for key in self._keys)

    def _key(self, index: int) -> str:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"Index {index} is out of range for a ParameterList of {len(self)}.")
        return str(operator.index(index) % len(self))

    def __getitem__(self, index: int | slice) -> Any:
        return (
            ParameterList(list(self)[index]) if isinstance(index, slice) else getattr(self, self._key(index))
        )

    def __setitem__(self, index: int, value: Any) -> None:
        self._put(self._key(index), value)

    def append(self, value: Any) -> Self:
        self._put(str(len(self)), value)
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        if isinstance(values, Tensor):
            raise TypeError(
                f"ParameterList needs a list of tensors, not one of shape {values.shape}: use [w]."
            )
        for value in list(values):
            self.append(value)
        return self

    __iadd__ = extend


class ParameterDict(_Parameters):
    """A dict of parameters. As in PyTorch, those of a plain dict are added in order of their keys."""

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self.update(() if parameters is None else parameters)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._keys)

    def __getitem__(self, key: str) -> Any:
        if key not in self._keys:
            raise _NoSuchKey(f"This ParameterDict has no {key!r}, only {list(self._keys)}.")
        return getattr(self, key)

    def __setitem__(self, key: str, value: Any) -> None:
        self._put(key, value)

    def __delitem__(self, key: str) -> None:
        del self._keys[key]
        delattr(self, key)

    def keys(self) -> Iterable[str]:
        return self._keys.keys()

    def values(self) -> Iterable[Any]:
        return [self[key] for key in self]

    def items(self) -> Iterable[tuple[str, Any]]:
        return [(key, self[key]) for key in self]

    def update(self, parameters: Any) -> None:
        pairs = dict(parameters)
        is_plain = isinstance(parameters, Mapping) and not isinstance(parameters, OrderedDict)
        for key in sorted(pairs) if is_plain else pairs:
            self[key] = pairs[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self._keys else default

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self._keys:
            self[key] = default
        return self[key]

    def pop(self, key: str) -> Any:
        found = self[key]
        del self[key]
        return found

    def popitem(self) -> tuple[str, Any]:
        key, _ = dict(self._keys).popitem()
        return key, self.pop(key)

    def clear(self) -> None:
        for key in list(self):
            del self[key]

    def copy(self) -> ParameterDict:
        return ParameterDict(self)

    def fromkeys(self, keys: Iterable[str], default: Any = None) -> ParameterDict:
        return ParameterDict((key, default) for key in keys)

    def __ior__(self, other: Any) -> Self:
        self.update(other)
        return self

    def __or__(self, other: Any) -> ParameterDict:
        return self.copy().__ior__(other)

    def _kind(self, x: Tensor) -> str:
        """The dtype by its old name, such as FloatTensor, after the library's own."""
        library, name = str(x.dtype).rsplit(".", 1)
        return f"{library}{'.cuda' * x.is_cuda}.{_OLD_NAMES[name]}Tensor"


class _NoSuchKey(KeyError, AttributeError):
    """What a dict raises, and what PyTorch does."""


_OLD_NAMES = {
    "float16": "Half", "float32": "Float", "float64": "Double", "int8": "Char", "int16": "Short",
    "int32": "Int", "int64": "Long", "uint8": "Byte", "bool": "Bool",
}  # fmt: skip
