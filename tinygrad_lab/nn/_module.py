"""A Module is a function that owns tensors. Modules nest, and one walk of that tree finds them all."""

from __future__ import annotations

import dataclasses
import functools
import textwrap
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

from ..arrays import dtypes
from ..core.state import state
from ..errors import ArgumentError, DtypeError
from ..modes import Scope, no_grad
from ..tensors.arguments import checked
from ..tensors.base import stored_grad
from ..tensors.creation import empty
from ..tensors.data import to_write
from ..tensors.gradients import clear_gradients
from ..tensors.tensor import Tensor
from ._hooks import Hooked
from ._parameter import Buffer, Parameter, Uninitialized
from .functional.checks import with_old_reduction


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _is_lazy(x: object) -> bool:
    return isinstance(x, Uninitialized)


def _blank(x: Tensor) -> Tensor:
    """x, or an empty tensor of its dtype and device if it has no cells yet."""
    return x.blank if isinstance(x, Uninitialized) else x


class Module(Hooked):
    """Subclass this: make layers and Parameters in `__init__`, and use them in `forward`."""

    def __init__(self) -> None:
        self.training = True
        self._parameters: dict[str, Any] = {}
        self._buffers: dict[str, Any] = {}  # state that is not learned, such as a running mean
        self._modules: dict[str, Any] = {}
        self._unsaved: set[str] = set()  # the buffers that state_dict leaves out
        self._clear_hooks()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._clear_hooks()  # a pickle from an earlier release has fewer kinds
        vars(self).update(state)

    def _forward_is_missing(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} was called, but it has no forward method.")

    forward: Callable[..., Any] = _forward_is_missing

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run `forward` and the hooks. The visualizer draws the ops inside as one box."""
        outer = state.scope
        state.scope = Scope(type(self).__name__, outer, weakref.ref(self))
        try:
            if self._pre_hooks or self._hooks or self._backward_pre_hooks or self._backward_hooks:
                return self._forward_with_hooks(args, kwargs)
            return self.forward(*args, **kwargs)
        finally:
            state.scope = outer

    # Assigning a Parameter or a Module files it in a table, which is how the walk below finds it.

    def __setattr__(self, name: str, value: Any) -> None:
        old = table = self._table_of(name)
        if isinstance(value, Parameter):
            table = "_parameters"
        elif isinstance(value, Module) and old != "_parameters":
            table = "_modules"
        elif isinstance(value, Buffer) and old != "_parameters":
            table = "_buffers"
            (self._unsaved.discard if value.persistent else self._unsaved.add)(name)
        if table is None:
            return super().__setattr__(name, value)
        if table != old and (old or name in vars(self)):
            delattr(self, name)
        self._register(table, name, value)

    def __getattr__(self, name: str) -> Any:
        own = vars(self)
        for table in _TABLES:
            if name in own.get(table, ()):
                return own[table][name]
        if "_modules" not in vars(self):
            raise AttributeError(f"{type(self).__name__}.__init__ must call super().__init__() first.")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __delattr__(self, name: str) -> None:
        if table := self._table_of(name):
            del vars(self)[table][name]
        else:
            super().__delattr__(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._parameters, *self._buffers, *self._modules]

    def _table_of(self, name: str) -> str | None:
        own = vars(self)
        for table in _TABLES:
            if name in own.get(table, ()):
                return table
        return None

    def _register(self, table: str, name: str, value: Any) -> None:
        entries = getattr(self, table)
        kind, advice = _TABLES[table]
        if value is not None and not isinstance(value, kind):
            found = f"the class {value.__name__}" if isinstance(value, type) else type(value).__name__
            raise TypeError(f"{type(self).__name__}.{name} must be a {kind.__name__}, not {found}. {advice}")
        if not name or "." in name or (name not in entries and hasattr(self, name)):
            raise KeyError(f"{name!r} cannot name a part of a module: it is empty, has a dot, or is taken.")
        entries[name] = value

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        self._register("_parameters", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Keep a tensor that is not learned. It moves with the module and, if persistent, is saved."""
        self._register("_buffers", name, tensor)
        (self._unsaved.discard if persistent else self._unsaved.add)(name)

    def add_module(self, name: str, module: Module | None) -> None:
        self._register("_modules", name, module)

    register_module = add_module

    # Walking the tree. What is shared, such as a tied weight, is listed once, so it is stepped once.

    def named_modules(self, prefix: str = "", remove_duplicate: bool = True) -> Iterator[tuple[str, Module]]:
        stack: list[tuple[str, Module]] = [(prefix, self)]
        seen = set()
        while stack:
            path, module = stack.pop()
            if module is not None and not (remove_duplicate and id(module) in seen):
                seen.add(id(module))
                yield path, module
                stack += [(_joined(path, name), child) for name, child in reversed(module._modules.items())]

    def _named(self, table: str, prefix: str, recurse: bool, once: bool) -> Iterator[tuple[str, Any]]:
        seen = set()
        for path, module in self.named_modules(prefix, once) if recurse else [(prefix, self)]:
            for name, value in getattr(module, table).items():
                if value is not None and not (once and id(value) in seen):
                    seen.add(id(value))
                    yield _joined(path, name), value

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        return self._named("_parameters", prefix, recurse, remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        return self._named("_buffers", prefix, recurse, remove_duplicate)

    def named_children(self) -> Iterator[tuple[str, Module]]:
        return self._named("_modules", "", recurse=False, once=True)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def children(self) -> Iterator[Module]:
        return (child for _, child in self.named_children())

    def modules(self) -> Iterator[Module]:
        return (module for _, module in self.named_modules())

    def get_submodule(self, target: str) -> Module:
        """The module at a dotted path, such as "blocks.0.attention"."""
        return functools.reduce(getattr, target.split("."), self) if target else self

    def get_parameter(self, target: str) -> Parameter:
        return self._entry("_parameters", target)

    def get_buffer(self, target: str) -> Tensor:
        return self._entry("_buffers", target)

    def _entry(self, table: str, target: str) -> Any:
        path, _, name = target.rpartition(".")
        entries = getattr(self.get_submodule(path), table)
        if name not in entries:
            raise AttributeError(f"{target!r} is not among the {table[1:]} there, which are {list(entries)}.")
        return entries[name]

    def apply(self, fn: Callable[[Module], Any]) -> Self:
        """Call `fn` on every module, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        """Switch dropout and batch norm to training. This has nothing to do with recording gradients."""
        if not isinstance(mode, bool):
            raise ArgumentError(f"train() only sets a mode, True or False, but got {type(mode).__name__}.")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        clear_gradients(self.parameters(), set_to_none)

    def state_dict(self, *, prefix: str = "", keep_vars: bool = False) -> OrderedDict[str, Tensor]:
        """Every parameter and buffer by name. They share the module's memory: deepcopy for a snapshot."""
        return OrderedDict(
            (prefix + _joined(path, name), value if keep_vars or _is_lazy(value) else value.detach())
            for path, module in self.named_modules(remove_duplicate=False)
            for name, value in (module._parameters | module._buffers).items()
            if value is not None and (name in module._parameters or name not in module._unsaved)
        )

    @no_grad
    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True) -> IncompatibleKeys:
        """Copy values in by name, from tensors, arrays or PyTorch's tensors. On an error nothing changes."""
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"load_state_dict needs a dict of tensors, not {type(state_dict).__name__}.")
        own = self.state_dict()
        given = {name: x for name, x in state_dict.items() if name in own}
        new = {name: to_write(_blank(own[name]), x).clone() for name, x in given.items() if not _is_lazy(x)}
        keys = IncompatibleKeys([k for k in own if k not in given], [k for k in state_dict if k not in own])
        faults = [
            f"size mismatch for {name}: the model has shape {own[name].shape}, but {value.shape} was given"
            for name, value in new.items()
            if not _is_lazy(own[name]) and value.shape != own[name].shape
        ]
        faults += [
            f"{k} was saved before it had values" for k in given if k not in new and not _is_lazy(own[k])
        ]
        for kind, names in zip(("Missing", "Unexpected"), keys):
            if strict and names:
                faults.append(f"{kind} key(s): {', '.join(map(str, names))} (strict=False skips these)")
        if faults:
            raise RuntimeError("\n  ".join([f"This state does not fit {type(self).__name__}:", *faults]))
        for name, value in new.items():
            if _is_lazy(own[name]):
                own[name].materialize(value.shape)
            own[name].copy_(value)
        return keys

    @no_grad
    def to(self, *targets: Any, **options: Any) -> Self:
        """Move every parameter and buffer to a device, or every float one to a dtype, in place."""
        wanted = empty(0).to(*targets, **options)
        if not wanted.dtype.is_floating_point:
            raise DtypeError(f"A module's parameters must stay floating point, so not {wanted.dtype}.")

        def moved(x: Tensor) -> Tensor:
            if isinstance(x, Uninitialized):
                x.blank.data = moved(x.blank)
                return x
            if x.dtype.is_floating_point:
                return x.to(*targets, **options)
            return x.to(empty(0, device=x.device).to(*targets, **options).device)

        for parameter in self.parameters():  # it stays the same object, so ties and optimizers hold
            _blank(parameter).data = moved(_blank(parameter))
            grad = stored_grad(parameter)
            parameter.grad = None if grad is None else moved(grad)
        for module in self.modules():
            module._buffers.update({name: moved(x) for name, x in module._buffers.items() if x is not None})
        return self

    def cpu(self) -> Self:
        return self.to("cpu")

    def cuda(self, device: Any = None) -> Self:
        return self.to(device or "cuda")

    def type(self, dst_type: Any) -> Self:
        """The older form of `to`, which also takes a type such as FloatTensor."""
        return self.to(dst_type if isinstance(dst_type, dtypes.dtype) else empty(0).type(dst_type))

    def half(self) -> Self:
        return self.to(dtypes.float16)

    def float(self) -> Self:
        return self.to(dtypes.float32)

    def double(self) -> Self:
        return self.to(dtypes.float64)

    def extra_repr(self) -> str:
        """The settings that `print(module)` shows."""
        return ""

    def _settings(self, *names: str) -> str:
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in names)

    def _unusual(self, **usual: Any) -> str:
        """The settings that differ from these, each after a comma."""
        return "".join(
            f", {self._settings(k)}" for k, value in usual.items() if getattr(self, k, value) != value
        )

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        lines = [*self.extra_repr().splitlines(), *self._child_lines()]
        body = "\n".join(lines)
        if self._modules or len(lines) > 1:
            body = f"\n{textwrap.indent(body, '  ')}\n"
        return f"{type(self).__name__}({body})"


_TABLES: dict[str, tuple[type, str]] = {
    "_parameters": (Parameter, "Wrap it in nn.Parameter, or write to the old one in place under no_grad."),
    "_buffers": (Tensor, "Wrap it in tl.tensor(...)."),
    "_modules": (Module, "Make an instance, as in nn.ReLU(), and unpack a list, as in Sequential(*layers)."),
}


class Stateless(Module):
    """A module that only remembers its settings. `@settings` writes its `__init__` from their list."""

    _shown: ClassVar[str | None] = None  # what it prints, as "dim={dim}", if not all of its settings

    def __post_init__(self) -> None:
        Module.__init__(self)

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._names}

    def extra_repr(self) -> str:
        if self._shown is not None:
            return self._shown.format(**self._options())
        return self._settings(*(k for k in self._names if k not in ("inplace", "ties") or getattr(self, k)))


class Call(Stateless):
    """Calls its `function` with its settings."""

    function: ClassVar[Callable[..., Any]]

    def forward(self, input: Tensor) -> Any:
        return type(self).function(input, **self._options())


@dataclass_transform(eq_default=False)
def settings(cls: Any) -> Any:
    cls = dataclasses.dataclass(cls, eq=False, repr=False)
    cls._names = [field.name for field in dataclasses.fields(cls)]
    # Defaults stay on the class, for older pickles that lack a setting. These would hide a buffer.
    for name in vars(cls).keys() & {"weight", "pos_weight"}:
        delattr(cls, name)
    cls.__init__ = checked(cls.__init__)
    if "reduction" in cls._names:
        cls.__init__ = with_old_reduction(cls.__init__)
    return cls
