"""Bring a trace of an earlier version up to today's."""

from collections.abc import Iterator
from typing import Any

from .._numbers import Json


def upgraded(trace: Json) -> Json:
    """Version 1 had one heat map for each large array. It becomes that array's only tile."""
    if trace["version"] > 1:
        return trace
    for part in list(_dicts(trace)):
        if part.get("version") == 1:  # the trace, or a definition's
            part.update(version=2, samples={"held": [0], "count": 1})
        elif isinstance(heat := part.pop("heat", None), str):
            part["tiles"] = {"0": [heat]}
        elif heat:
            plain = {"names": ["", ""], "rows": 0, "columns": 1, "sample": None, "first": 0, "count": 1}
            part["map"] = {"shape": heat, "pixels": heat, "captions": [""], **plain}
        elif part.get("cw") == 0:
            part["tile"] = 0
    return trace


def _dicts(thing: Any) -> Iterator[Json]:
    if isinstance(thing, dict):
        yield thing
    if isinstance(thing, dict | list):
        for each in thing.values() if isinstance(thing, dict) else thing:
            yield from _dicts(each)
