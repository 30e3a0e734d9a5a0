"""Hear three things that no op tells: a tensor's birth, a change of its array, and any use of its `.grad`.

The engine has no hook for these, since each would slow every op. So while a step is being captured, and only
then, the two attributes are replaced by properties.
"""

import functools
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..arrays.devices import Wrapper
from ..tensors.base import TensorBase

_SLOT = vars(Wrapper)["array"]
_LOCK, _SPIES = threading.Lock(), dict[int, "Spy"]()  # by thread


class Spy:
    def __init__(self) -> None:
        self.born: dict[int, Any] = {}  # these are all by id
        self.rebound: dict[int, Any] = {}  # older tensors that got another array, as by `p.data = ...`
        self.grads_read: dict[int, Any] = {}  # older tensors whose `.grad` was read before it was set
        self.grads_set: dict[int, Any] = {}


def watch(thing: Any, by_id: dict[int, Any]) -> weakref.ref[Any]:
    """Drop a thing's entry when it dies. No Python runs for that, since Ctrl-C there would be lost."""
    return weakref.ref(thing, functools.partial(by_id.pop, id(thing)))


def _set_array(tensor: Any, array: Any) -> None:
    if (spy := _SPIES.get(threading.get_ident())) and id(tensor) not in spy.born:
        if hasattr(tensor, "version"):
            spy.rebound[id(tensor)] = tensor
        else:
            spy.born[id(tensor)] = watch(tensor, spy.born)
    _SLOT.__set__(tensor, array)


def _get_grad(tensor: Any) -> Any:
    spy = _SPIES.get(threading.get_ident())
    if spy and id(tensor) not in spy.born and id(tensor) not in spy.grads_set:
        spy.grads_read[id(tensor)] = tensor
    return vars(tensor).get("_grad")


def _set_grad(tensor: Any, grad: Any) -> None:
    if (spy := _SPIES.get(threading.get_ident())) and id(tensor) not in spy.born:
        spy.grads_set[id(tensor)] = tensor
    vars(tensor)["_grad"] = grad


def _install(**attributes: Any) -> None:
    for name, attribute in attributes.items():
        setattr(TensorBase, name, attribute)


@contextmanager
def spying(spy: Spy) -> Iterator[None]:
    try:
        with _LOCK:
            _SPIES[threading.get_ident()] = spy
            _install(array=property(_SLOT.__get__, _set_array), _grad=property(_get_grad, _set_grad))
        yield
    finally:
        with _LOCK:
            _SPIES.pop(threading.get_ident(), None)
            if not _SPIES:
                _install(array=_SLOT, _grad=None)
