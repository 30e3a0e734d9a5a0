"""Answer a player that asks its kernel for more than its trace holds: a lens, sample, tile or definition."""

import collections
import secrets
import sys
import weakref
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ._notebook import shell
from ._numbers import Json
from .render.html import dumps
from .sources.untouched import same_random_state
from .trace import lenses, tiles
from .trace.builder import Builder
from .trace.schema import Lens

TARGET = "tinygrad_lab.viz"  # viz/kernel.js opens a comm to this name for each request
_builders: weakref.WeakValueDictionary[str, Builder] = weakref.WeakValueDictionary()
_latest: collections.deque[Builder] = collections.deque(
    maxlen=4
)  # these stay live though no variable has them


def address(builder: Builder | None) -> str:
    """How a player in this notebook can reach the builder, or "" if there is no kernel or nothing to ask."""
    kernel = getattr(shell(), "kernel", None)
    if builder is None or kernel is None or not has_more(builder):
        return ""
    kernel.comm_manager.register_target(TARGET, _reply)
    key = next((key for key, known in _builders.items() if known is builder), secrets.token_hex(8))
    _builders[key] = builder
    _latest.append(builder)
    return f"{_kernel_name()}/{key}"


def _kernel_name() -> str:
    if sys.platform == "emscripten":  # the kernel is in the page, with no server between
        return "page"
    from ipykernel import get_connection_file

    return Path(get_connection_file()).stem.removeprefix("kernel-")


def has_more(builder: Builder) -> bool:
    return bool(builder.drawn.pictures.of) or any(item.get("defined") for item in builder.trace["items"])


def _reply(comm: Any, message: Json) -> None:
    data = message["content"]["data"]
    if builder := _builders.get(data["view"]):
        comm.send({"reply": answer(builder, data["request"])})
    comm.close()


def answer(builder: Builder, request: Json) -> str:
    """The reply as JSON. `path` lists the items whose definitions the player is inside."""
    try:
        for item in request["path"]:
            builder = builder.opened[item]
        with same_random_state():
            return dumps(_ANSWERS[request["kind"]](builder, request))
    except Exception as error:  # a user's rule may refuse the probes
        return dumps({"error": f"That could not be worked out. {type(error).__name__}: {error}"})


def _lens(builder: Builder, request: Json) -> Lens:
    k, drawn = request["item"], builder.drawn
    if request["tensor"] is None:
        value, cell, _ = next(lenses.worth_seeing(drawn, builder.items[k]))
    else:
        value, cell = drawn.values[request["tensor"]], request["cell"]
    planes = {drawn.values[key]: axes for key, axes in request.get("planes", ())}
    return lenses.lens_at(drawn, builder.items[k], value, cell, request["sample"], planes=planes)


def _tiles(builder: Builder, request: Json) -> Json:
    drawn, entries = builder.drawn, []
    for asked in request["tensors"]:
        value = drawn.values[asked["id"]]
        own = drawn.pictures.of[value]
        if asked.get("axes"):
            own = tiles.arranged(value, drawn.pictures.axes[value], asked["axes"])
        entry = drawn.entry(
            value, replace(own, first=asked["first"], side=tiles.LONGEST_SIDE), [request["sample"]]
        )
        if builder.trace["tensors"][asked["id"]]["value"] is None:  # hidden on purpose
            entry["value"] = None
        entries.append({key: entry.get(key) for key in ("id", "value", "grads", "map", "plate")})
    return {"tensors": entries}


def _definition(builder: Builder, request: Json) -> Json:
    inner = builder.definition(request["item"])
    return {"definition": inner and inner.build(f"definition of {builder.items[request['item']].label}")}


_ANSWERS: dict[str, Callable[[Builder, Json], object]] = {
    "lens": _lens,
    "tiles": _tiles,
    "axes": _tiles,
    "definition": _definition,
}
