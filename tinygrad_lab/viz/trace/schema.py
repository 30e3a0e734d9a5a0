"""The trace: one JSON document with all that the player shows. docs/trace.md gives the overview.

Tensors, items and levels go by their places in the trace's lists. A cell goes by its place among its
tensor's drawn cells, in reading order. A time is the number of an op, in the order that they ran.
"""

from typing import Literal, NotRequired, TypedDict

FORMAT, VERSION = "tinygrad-lab-trace", 2

Number = float | str  # JSON has no NaN or infinity: they are "nan", "inf" and "-inf"
PartName = Literal["value", "grad"]
Phase = Literal["forward", "backward"]
Spans = list[list[int]]  # a start and a stop for each axis


# What is drawn


class Slot(TypedDict):
    """A shape's content, where it changes with the step or the page of tiles."""

    tensor: int
    shows: Literal["summary", "stats", "foot", "caption"]
    part: PartName
    index: int  # the line of the statistics, or the tile on the page


class Shape(TypedDict):
    """An SVG element with no paint. Its `kind` lists classes of viz/drawing.css."""

    tag: Literal["g", "rect", "path", "text", "title"]
    kind: str
    at: dict[str, float | str]  # its geometry, as SVG attributes
    text: NotRequired[str]
    shapes: NotRequired[list["Shape"]]
    slot: NotRequired[Slot]


class Panel(TypedDict):
    """A tensor's values or gradients: a grid of `cw` by `ch` cells, or one of its tiles if `cw` is 0."""

    tensor: int
    part: PartName
    x: float
    y: float
    w: int
    h: int
    cw: int
    ch: int
    font: int  # 0: colours only
    tile: int


class Scene(TypedDict):
    """Shapes, and over them panels. A card and a pill are no more than this."""

    w: int
    h: int
    shapes: list[Shape]
    panels: list[Panel]


class Plate(Scene):
    """A large tensor in a step: a page of its tiles, their labels, and histograms."""

    per_page: int


class Token(TypedDict):
    """A number that travels along a Bézier curve, whose four points start at the result."""

    text: str
    kind: str
    w: float
    h: float
    curve: list[list[float]]
    rest: float | None  # how far along it comes to rest. With no room for that, it shows only in flight
    value_of: int | None  # it is hidden along with this tensor's values


class Overlay(TypedDict):
    under: list[Shape]  # the cells
    over: list[Shape]
    tokens: list[Token]


class Stage(Scene):
    """The close-up of a step."""

    crossing: bool  # as matmul is taught: a result stands where its row meets its column
    routes: Overlay  # all of them or, if they are many, those of the cell in focus
    tags: Overlay
    narrow: NotRequired["Stage"]  # of a wide one: the same in more rows, for a narrow player


# Tensors


class Layer(TypedDict, total=False):
    """A tensor's values, or its gradient at one time: as numbers, as tiles, or both."""

    cells: list[Number]
    scale: float  # the largest size among the cells
    tiles: dict[str, list[str]]  # by sample. tiles.py gives the letters
    stats: list[str]
    zeros: float
    broken: int  # cells that are NaN or ∞
    flag: str  # what most needs saying of those two
    summary: list[Shape]  # on its plate
    foot: list[Shape]  # on its card, while this is the newest layer


class Gradient(Layer):
    time: int  # of the op that last added to it


class Grid(TypedDict):
    """Cells stand in planes of `rows` by `cols`, and `across` planes side by side."""

    count: int
    rows: int
    cols: int
    across: int


class TileMap(TypedDict):
    """How a tensor is cut into tiles. The axes that have no role here count the tiles."""

    shape: list[int]  # a flattened image is whole again
    names: list[str]
    rows: int | None
    columns: int | None
    sample: int | None
    pixels: list[int]
    count: int
    first: int  # of the tiles that the trace holds
    captions: list[str]  # one for each of those


class Frame(TypedDict):
    """Where a lens lies among a tensor's tiles."""

    plane: list[int | None]  # the rows and columns that it was placed for
    sample: int
    tile: int
    corner: int  # the number of its first cell, in the whole tensor
    outline: Shape  # measured from the tile's corner


class Unrouted(TypedDict):
    """Uses of a tensor whose routes the trace lacks. A time of -1 stands for any."""

    op: str
    times: list[int]


class Tensor(TypedDict):
    id: int
    name: str
    shape: list[int]
    dtype: str
    needs_grad: bool
    made: int  # -1 for a leaf
    grid: Grid | None  # if its cells have their numbers
    window: Spans | None  # if only some do
    digits: float  # the widest of those numbers, in ems
    value: Layer | None
    grads: list[Gradient]  # the running total
    card: Scene
    no_gradient: NotRequired[str]
    map: NotRequired[TileMap]
    plate: NotRequired[Plate]
    frame: NotRequired[Frame]  # only through a lens
    labels: NotRequired[list[list[str]]]
    unrouted: NotRequired[Unrouted]
    why: NotRequired[str]  # the heading of the causes
    causes: NotRequired[list[list[str | float]]]  # of its zeros and NaNs: words and share, largest first


# Ops and groups


class RouteTable(TypedDict):
    """The routes from the result's cells (`source`) to one operand's (`target`), a column per key."""

    tensor: int
    source: list[int]
    target: list[int]
    slope: list[Number]
    amount: list[Number]
    reasons: dict[str, str]  # by row, for those that are blocked


class Check(TypedDict):
    ok: bool
    text: str


class Told(TypedDict):
    formulas: list[str]
    text: str
    check: NotRequired[Check | None]
    working: NotRequired[str]  # the arithmetic of the cell in focus
    rounds: NotRequired[list[float | None] | None]  # of a fold: log10 of the norm in each, if it is finite


class Shown(TypedDict):
    plates: list[int]
    stage: Stage | None


class CloseUp(Shown):
    focus: list[int] | None  # a tensor and a cell
    many: bool  # too many routes to draw at once
    selects: bool  # only the cells that the result depends on send their value


class Held(TypedDict):
    """Memory for backward: in words, and in bytes after and during the step."""

    memory: str
    live: int
    peak: int


class Side(Told, CloseUp, Held):
    """An item's forward or backward step."""


class Source(TypedDict):
    code: str
    where: str


class LensTensor(TypedDict):
    grid: Grid
    window: Spans
    digits: float
    value: Layer | None
    grads: list[Layer]
    frame: NotRequired[Frame]


class LensItem(TypedDict):
    routes: list[RouteTable]
    forward: CloseUp
    backward: CloseUp


class Lens(TypedDict):
    """A few cells of a large step with their numbers and routes, as changes to its item and tensors."""

    why: str
    at: list[int]  # a tensor, and the number of a cell in the whole of it
    tensors: dict[str, LensTensor]
    item: LensItem


class Facts(TypedDict, total=False):
    """What only some items have."""

    op: str
    routes: list[RouteTable]
    whole: bool  # are those all its routes?
    silent: dict[str, str]  # by "tensor:cell": why no route arrives there
    ties: str  # its tie rule, if there is a tie
    products: bool  # these three choose how its arithmetic is written
    jacobian: bool
    nonlinear: bool
    lenses: list[Lens] | int  # or the item whose lenses it shares
    defined: bool  # a kernel can give its definition
    definition: "Trace | None"
    level: int | None  # a group's inside, unless it stays shut
    path: str
    opens: str  # the words on the button


class Item(Facts):
    """An op or a closed group."""

    kind: str
    label: str
    time: list[int]  # its first and last op
    inputs: list[int]
    outputs: list[int]
    source: Source | None
    pill: Scene
    forward: Side
    backward: Side


# Graphs


class Box(TypedDict):
    """The place of a tensor's card, or of an item's pill."""

    x: float
    y: float
    w: int
    h: int
    lit: list[int]  # at the steps of these items
    tensor: NotRequired[int]
    item: NotRequired[int]


class Edge(TypedDict):
    ends: list[int]  # boxes
    d: str
    lit: list[int]


class Graph(TypedDict):
    w: int
    h: int
    boxes: list[Box]
    edges: list[Edge]


class Step(TypedDict):
    """Ops before `made` have run forward, and those from `undone` on have run backward."""

    phase: Phase | Literal["start"]
    item: int  # at the start: the first, or -1 if there is none
    made: int
    undone: int


class Level(Graph, Shown):
    """The whole program, or the inside of a group. Its words and its close-up are those of step 0."""

    title: str
    parent: int | None
    items: list[int]
    steps: list[Step]
    narrow: Graph | None  # the same, wrapped more tightly
    tight: NotRequired[Graph]  # and more tightly still
    heading: str
    text: str


# The whole


class Mark(TypedDict):
    time: int
    phase: Phase
    tensor: int | None
    cell: int | None
    index: NotRequired[list[int] | tuple[()] | None]  # in the whole tensor, for when a lens comes there
    note: str


class ItemChange(TypedDict, total=False):
    routes: list[RouteTable] | None
    whole: bool | None
    silent: dict[str, str] | None
    ties: str | None
    nonlinear: bool | None
    forward: Side
    backward: Side


class Variant(TypedDict):
    """What comes out differently under another tie rule. Its keys replace those of the recorded pass."""

    tensors: dict[str, dict[str, list[Gradient]]]  # each has only "grads"
    items: dict[str, ItemChange]


class Samples(TypedDict):
    held: list[int]  # the player opens on the first
    count: int


class Place(TypedDict):
    level: int
    step: int


class Trace(TypedDict):
    format: str
    version: int
    title: str | None
    loss: int
    tensors: list[Tensor]
    items: list[Item]
    levels: list[Level]
    variants: dict[str, Variant]
    samples: Samples
    peak_bytes: int
    stopped_at: int | None  # the op where backward raised
    marks: list[Mark]
    notes: list[str]  # what was left out
    opening: Place
    graph: NotRequired[bool]  # false leaves only the close-ups
    what_if: NotRequired[str]  # the variant that was on screen when the player exported this
    checksum: NotRequired[str]
