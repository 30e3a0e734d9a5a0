"""Put a wrapper round one of the engine's functions, for the rest of the process."""

import pkgutil
from collections.abc import Callable
from typing import Any


def package() -> Any:
    return pkgutil.resolve_name("tinygrad_lab")


def wrap(owner: Any, name: str, wrapper: Callable[..., Any], *arguments: Any) -> None:
    """Replace `owner.name` with `wrapper(it, *arguments)`.

    Its function form is replaced too, and so is its definition, which is where pickle looks for it.
    """
    old = getattr(owner, name)
    if isinstance(old, property):
        setattr(owner, name, property(wrapper(old.fget, *arguments)))
        return
    new, home = wrapper(old, *arguments), f"{old.__module__}:{old.__qualname__.rpartition('.')[0]}"
    for place in (owner, package(), owner if "<" in home else pkgutil.resolve_name(home)):
        if getattr(place, name, None) is old:
            setattr(place, name, new)
