"""Where the boxes of a graph go. Graphviz places empty boxes; a long strip is then wrapped like text.

Graphviz holds the GIL and ignores interrupts, so it runs in a child process that can be ended. Where there
is no pygraphviz or no second process, its WebAssembly build runs in this one.
"""

import contextlib
import json
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from typing import NamedTuple, NotRequired, TypedDict

import graphviz

from .._errors import TooLargeError
from .._numbers import Json
from . import wasm
from .scene import point_on

TIME_LIMIT = 30  # seconds, for all the levels of one picture
WIDE, NARROW, TIGHT = 1000, 860, 690  # what notebook cells of three widths show at a readable zoom
MARGIN, LANE = 14, 7
_REMEMBERED = 256

_CHILD = """
import json, sys
from pygraphviz import AGraph

drawn = (AGraph(string=source).draw(format="json0", prog="dot") for source in json.load(sys.stdin))
json.dump([json.loads(graph) for graph in drawn], sys.stdout)
"""

Point = tuple[float, float]
_known: dict[str, Json] = {}  # by DOT source: a lab redraws one graph with ever new numbers


class Sketch(NamedTuple):
    """A graph before layout: the boxes' sizes, and edges between box numbers."""

    sizes: Sequence[tuple[int, int]]
    edges: Sequence[tuple[int, int]]

    def dot(self) -> str:
        graph = graphviz.Digraph(
            graph_attr={
                "rankdir": "LR",
                "ranksep": "0.2",
                "nodesep": "0.17",
                "nslimit": "20",
                "mclimit": "2",
            },
            node_attr={"shape": "box", "fixedsize": "true", "label": ""},
            edge_attr={"arrowhead": "none", "tailport": "e", "headport": "w"},
        )
        for k, (w, h) in enumerate(self.sizes):
            graph.node(str(k), width=f"{w / 72:.4f}", height=f"{h / 72:.4f}")
        fed = {head for _, head in self.edges}
        for tail, head in self.edges:  # the main line runs straight; inputs join it from the side
            graph.edge(str(tail), str(head), weight="4" if tail in fed else "1")
        return str(graph.source)


class Layout(TypedDict):
    w: int
    h: int
    corners: list[tuple[int, float]]  # of the boxes
    paths: list[str]  # of the edges, as in SVG
    narrow: NotRequired["Layout"]  # the same wrapped more tightly, if it is too wide for a narrow cell
    tight: NotRequired["Layout"]  # and more tightly still


def lay_out(sketches: Sequence[Sketch]) -> list[Layout]:
    sources = [sketch.dot() for sketch in sketches]
    found = {source: _known[source] for source in sources if source in _known}
    missing = [source for source in dict.fromkeys(sources) if source not in found]
    if missing:
        found.update(zip(missing, _run_graphviz(missing)))
        if len(_known) > _REMEMBERED:
            _known.clear()
        _known.update(found)
    pages = (_Page(sketch, *_read(sketch, found[source])) for sketch, source in zip(sketches, sources))
    return [_wrapped(page) for page in pages]


def _wrapped(page: "_Page") -> Layout:
    wide, narrow, tight = (page.drawn(room) for room in (WIDE, NARROW, TIGHT))
    if narrow["w"] < wide["w"] > NARROW:
        wide["narrow"] = narrow
    if tight["w"] < wide.get("narrow", wide)["w"] > TIGHT:
        wide["tight"] = tight
    return wide


def _run_graphviz(sources: list[str]) -> list[Json]:
    if find_spec("pygraphviz"):
        with contextlib.suppress(OSError):  # no process can start
            return _in_a_child(sources)
    return [json.loads(wasm.place(source)) for source in sources]


def _in_a_child(sources: list[str]) -> list[Json]:
    command = [sys.executable, "-P", "-c", _CHILD]
    try:  # on a timeout or an interrupt, `run` ends the child
        done = subprocess.run(
            command, input=json.dumps(sources).encode(), capture_output=True, timeout=TIME_LIMIT
        )
    except subprocess.TimeoutExpired:
        raise TooLargeError(
            f"Graphviz did not lay this graph out within {TIME_LIMIT} s. Show an "
            "earlier tensor, put parts of "
            "the program into modules so that they collapse, or read viz.describe(loss) instead."
        ) from None
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RuntimeError(f"Graphviz could not lay the graph out. It said: {reason}")
    return list(json.loads(done.stdout))


def _read(sketch: Sketch, result: Json) -> tuple[list[Point], list[list[Point]]]:
    """The boxes' centres and the edges' Bézier control points, with y growing downwards."""

    def point(text: str) -> Point:
        x, y = text.split(",")[-2:]
        return float(x), -float(y)

    names = [int(box["name"]) for box in result["objects"]]
    centres = {name: point(box["pos"]) for name, box in zip(names, result["objects"])}
    curves = {
        (names[edge["tail"]], names[edge["head"]]): [
            point(p) for p in edge["pos"].split() if p[0] not in "se"
        ]
        for edge in result.get("edges", ())
    }
    return [centres[k] for k in range(len(sketch.sizes))], [curves[edge] for edge in sketch.edges]


def _height_at(curve: list[Point], x: float) -> float:
    points = [point_on(curve[k : k + 4], t / 20) for k in range(0, len(curve) - 1, 3) for t in range(21)]
    return round(min(points, key=lambda point: abs(point[0] - x))[1])


class _Page:
    """Graphviz's ranks as columns. An edge runs level through each column, and bends in the gaps between."""

    def __init__(self, sketch: Sketch, centres: list[Point], curves: list[list[Point]]) -> None:
        self.sketch = sketch
        ranks = sorted({round(x) for x, _ in centres})
        self.column = [ranks.index(round(x)) for x, _ in centres]
        self.y = [round(y) for _, y in centres]
        self.widths = [
            max(w for (w, _), c in zip(sketch.sizes, self.column) if c == k) for k in range(len(ranks))
        ]
        # Per edge, its height in each column that it touches.
        self.heights = [
            {self.column[tail]: self.y[tail]}
            | {c: _height_at(curve, ranks[c]) for c in range(self.column[tail] + 1, self.column[head])}
            | {self.column[head]: self.y[head]}
            for (tail, head), curve in zip(sketch.edges, curves)
        ]
        self.crossing = [
            sorted(
                (heights[c], k) for k, heights in enumerate(self.heights) if c in heights and c + 1 in heights
            )
            for c in range(len(ranks))
        ]
        # Edges from one box share a lane where a row ends.
        self.lanes = [list(dict.fromkeys(sketch.edges[k][0] for _, k in edges)) for edges in self.crossing]
        climbs = [
            max((abs(self.heights[k][c + 1] - y) for y, k in edges), default=0)
            for c, edges in enumerate(self.crossing)
        ]
        self.gaps = [13 + min(34, round(0.3 * climb)) for climb in climbs]  # a steep edge gets more room

    def _width(self, start: int, stop: int) -> int:
        return sum(self.widths[start:stop]) + sum(self.gaps[start : stop - 1])

    def _rows(self, room: int) -> list[range]:
        """Break where few edges cross, after a tensor rather than an op, into fairly even rows."""
        count = len(self.widths)
        if self._width(0, count) + 2 * MARGIN <= room:
            return [range(count)]
        best: dict[int, tuple[float, list[range]]] = {0: (0, [])}
        for stop in (stop for stop in range(1, count + 1) if len(self.lanes[stop - 1]) <= 4):
            after_op = all(h < 40 for (_, h), c in zip(self.sketch.sizes, self.column) if c == stop - 1)
            options = []
            for start, (so_far, rows) in best.items():
                fill = self._width(start, stop) / (room - 80)
                cost = (
                    2
                    + 0.3 * fill**2
                    + (fill > 1) * (2 + 30 * (fill - 1))
                    + 0.6 * len(self.lanes[stop - 1])
                    + 1.5 * after_op * (stop < count)
                )
                options.append((so_far + cost, [*rows, range(start, stop)]))
            best[stop] = min(options, key=lambda option: option[0])
        return best[count][1]

    def drawn(self, room: int) -> Layout:
        rows = self._rows(room)
        side = MARGIN + max((LANE * len(self.lanes[row[-1]]) + 4 for row in rows[:-1]), default=0)
        self.left: dict[int, int] = {}  # per column: its left edge, and how far it moves down
        self.drop: dict[int, float] = {}
        self.bottoms: dict[int, float] = {}  # per column that ends a row: where the row ends
        top = float(MARGIN)
        for row in rows:
            spans = [
                y + d * h / 2
                for y, (_, h), c in zip(self.y, self.sketch.sizes, self.column)
                if c in row
                for d in (-1, 1)
            ]
            spans += [heights[c] for heights in self.heights for c in row if c in heights]
            for c in row:
                self.left[c] = side + self._width(row[0], c + 1) - self.widths[c]
                self.drop[c] = top - min(spans)
            self.bottoms[row[-1]] = bottom = top + max(spans) - min(spans)
            top = bottom + 15 + LANE * len(self.lanes[row[-1]])
        self.corners = [
            (self.left[c] + (self.widths[c] - w) // 2, y - h / 2 + self.drop[c])
            for (w, h), c, y in zip(self.sketch.sizes, self.column, self.y)
        ]
        width = max(self._width(row.start, row.stop) for row in rows) + 2 * side
        paths = [self._path(k) for k in range(len(self.heights))]
        return {"w": width, "h": round(bottom + MARGIN), "corners": self.corners, "paths": paths}

    def _path(self, k: int) -> str:
        (tail, head), heights = self.sketch.edges[k], self.heights[k]
        first = self.column[tail]
        path = (
            f"M{self.corners[tail][0] + self.sketch.sizes[tail][0]:g},{heights[first] + self.drop[first]:g}"
        )
        for c in range(first, self.column[head]):
            x0, y0 = self.left[c] + self.widths[c], heights[c] + self.drop[c]
            x1, y1 = self.left[c + 1], heights[c + 1] + self.drop[c + 1]
            if c in self.bottoms:  # back to the left, in a lane of its own between the two rows
                inner = self.lanes[c].index(tail)
                outer = len(self.lanes[c]) - 1 - inner
                right, left, y = (
                    x0 + 11 + LANE * outer,
                    x1 - 11 - LANE * inner,
                    self.bottoms[c] + 11 + LANE * outer,
                )
                path += f"H{right - 6}q6,0 6,6V{y - 6:g}q0,6 -6,6H{left + 6}q-6,0 -6,6V{y1 - 6:g}q0,6 6,6"
            elif y0 != y1:
                middle = (x0 + x1) / 2
                path += f"H{x0}C{middle:g},{y0:g} {middle:g},{y1:g} {x1},{y1:g}"
        return f"{path}H{self.corners[head][0]:g}"
