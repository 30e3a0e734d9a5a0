"""Reading a saved trace, and the file formats other than HTML and SVG."""

import hashlib
import json
from pathlib import Path

import graphviz

from .._numbers import Json, short
from ..trace.checking import check
from ..trace.older import upgraded
from ..trace.schema import FORMAT, VERSION, Layer, Trace
from ..trace.steps import moments
from .brush import NOT_XML


def sealed(trace: Trace) -> Trace:
    """A trace with a checksum. One wrong digit would otherwise load, and be drawn as the truth."""
    return {**trace, "checksum": _checksum(trace)}


def _checksum(trace: Trace) -> str:
    """Of the content only: spacing, the order of keys, and 1 against 1.0 make no difference."""
    plain = json.loads(
        json.dumps(trace), parse_int=lambda n: float(n) + 0.0, parse_float=lambda n: float(n) + 0.0
    )
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16]


def read_trace(path: Path) -> Trace:
    try:
        trace: Json = json.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f'{path} is not JSON ({error}). viz.load reads what view.save("name.json") wrote.'
        ) from None
    if (
        not hasattr(trace, "get")
        or trace.get("format") != FORMAT
        or not isinstance(trace.get("version"), int)
    ):
        raise ValueError(f'{path} is not a trace. viz.load reads what view.save("name.json") wrote.')
    if trace["version"] > VERSION:
        raise ValueError(
            f"{path} is a version {trace['version']} trace, and this tinygrad-lab reads "
            f"up to version {VERSION}. "
            "Upgrade tinygrad-lab to open it."
        )
    if "checksum" in trace and trace.pop("checksum") != _checksum(trace):  # the browser's export has none
        raise ValueError(f"{path} is a damaged trace: it has changed since it was saved. Save it again.")
    try:
        trace = upgraded(trace)
        check(trace, Trace)
        moments(trace, trace["opening"]["level"])[trace["opening"]["step"]], trace["tensors"][trace["loss"]]
        [trace["items"][k] for level in trace["levels"] for k in level["items"]]
    except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, AssertionError) as error:
        raise ValueError(f"{path} is a damaged trace ({error!r}). Save it again.") from None
    return trace


def png(svg: str) -> bytes:
    """Rasterise at twice the size. matplotlib's bundled font stands in wherever the system has none."""
    import matplotlib
    import resvg_py

    fonts = Path(matplotlib.get_data_path(), "fonts", "ttf")
    files = [str(fonts / f"DejaVuSans{kind}.ttf") for kind in ("", "-Bold", "Mono")]
    return bytes(
        resvg_py.svg_to_bytes(svg_string=svg, zoom=2, font_files=files, sans_serif_family="DejaVu Sans")
    )


def dot(trace: Trace, level: int) -> str:
    """One level as Graphviz source, with the numbers of small tensors, for other tools to draw."""
    graph = graphviz.Digraph(graph_attr={"rankdir": "LR"}, node_attr={"fontname": "Helvetica"})

    def label(*lines: str) -> str:
        text = "\\n".join(line.replace("\\", "\\\\").replace("&", "&amp;") for line in lines)
        return str(graphviz.nohtml(NOT_XML.sub("\ufffd", text)))

    def numbers(title: str, layer: Layer | None) -> list[str]:
        if layer and len(layer.get("cells", range(99))) <= 12:
            return [f"{title}: {' '.join(map(short, layer['cells']))}"]
        return [f"{title}: {layer['stats'][0]}"] if layer and "stats" in layer else []

    for k, box in enumerate(trace["levels"][level]["boxes"]):
        if "item" in box:
            graph.node(
                str(k), label(trace["items"][box["item"]]["label"]), style="filled", fillcolor="#eef0f3"
            )
            continue
        tensor = trace["tensors"][box["tensor"]]
        lines = [
            *numbers("value", tensor["value"]),
            *numbers("gradient", tensor["grads"][-1] if tensor["grads"] else None),
        ]
        graph.node(
            str(k), label(f"{tensor['name']} {tuple(tensor['shape'])}", *lines), shape="box", style="rounded"
        )
    graph.edges(
        (str(tail), str(head)) for tail, head in (edge["ends"] for edge in trace["levels"][level]["edges"])
    )
    return str(graph.source)
