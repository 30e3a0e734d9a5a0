"""Bring a trace of an earlier version up to today's."""

from .._numbers import Json
from . import cards, graphs, panels, scene
from .overlays import Painter, Tag
from .schema import Panel, Stage
from .steps import steps_of

_LABELS = {"beside": "name end"}


def upgraded(trace: Json) -> Json:
    """Version 1 gave positions, and left the shapes to whoever drew it."""
    if trace["version"] > 1:
        return trace
    trace.update(version=2, samples={"held": [0], "count": 1})
    for tensor in trace["tensors"]:
        _tensor(tensor)
    for variant in trace["variants"].values():
        _variant(variant, trace)
    for item in trace["items"]:
        item.update(_sides(item, trace["tensors"]), pill=cards.pill(item["label"], item.pop("detail", None)))
        if item.get("definition"):
            upgraded(item["definition"])
    for level in trace["levels"]:
        steps = steps_of(trace["items"], level["items"], trace["stopped_at"])
        level.update(steps=steps, plates=[], stage=_stage(level["stage"]))
        for graph in filter(None, (level, level["narrow"])):
            graphs.light(graph["boxes"], graph["edges"])
    return trace


def _tensor(tensor: Json) -> None:
    """It had one heat map for each large array, which becomes that array's only tile."""
    if heat := tensor.pop("heat", None):
        plain = {"names": ["", ""], "rows": 0, "columns": 1, "sample": None, "first": 0, "count": 1}
        tensor["map"] = {"shape": heat, "pixels": heat, "captions": [""], **plain}
    _layers([tensor["value"], *tensor["grads"]])
    card = tensor["card"]
    tensor["card"] = cards.framed(tensor, card["w"], card["h"], _panels(card))


def _layers(layers: Json) -> None:
    for layer in layers:
        if layer and "heat" in layer:
            layer["tiles"] = {"0": [layer.pop("heat")]}


def _variant(variant: Json, trace: Json) -> None:
    tensors = [tensor | variant["tensors"].get(str(tensor["id"]), {}) for tensor in trace["tensors"]]
    _layers(layer for tensor in tensors for layer in tensor["grads"])
    for key in {*variant["items"], *map(str, _makers(trace, variant["tensors"]))}:
        change = variant["items"].setdefault(key, {})
        change.update(_sides(trace["items"][int(key)] | change, tensors))


def _makers(trace: Json, tensors: Json) -> list[int]:
    return [k for k, item in enumerate(trace["items"]) if str(item["outputs"][0]) in tensors]


def _sides(item: Json, tensors: Json) -> Json:
    sides = {}
    for phase in ("forward", "backward"):
        side = sides[phase] = item[phase].copy()
        stage = _stage(side["stage"])
        side.update(stage=stage, plates=[], selects=phase == "forward" and bool(item.get("selects")))
        painter = Painter(tensors, item["outputs"][0], stage, phase == "backward")
        stage["tags"] = painter.tags([Tag(**tag) for tag in side.pop("tags")])
        stage["routes"] = painter.routes(item.get("routes") or [], sides[phase])
    return sides


def _panels(old: Json) -> list[Panel]:
    plain: Json = {"ch": 0, "font": 0, "tile": 0}
    return [plain | panel for panel in old["panels"]]


def _stage(old: Json) -> Stage:
    labels = [
        scene.text(each["x"], each["y"], each["text"], f"label {_LABELS.get(each['style'], each['style'])}")
        for each in old["labels"]
    ]
    return panels.staged(old["w"], old["h"], _panels(old), labels, old["links"], "crossing" in old)
