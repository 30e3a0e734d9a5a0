import operator
import re
from graphlib import TopologicalSorter

import numpy as np
from tinygrad_lab.grading.authoring import Mistake, Spec, edit, numbers, uneven

ONCE = "\nplay_tape(loss, {g})"
PROGRAMS = [
    "loss = x * w" + ONCE,
    "loss = x * c" + ONCE,
    "loss = c * x" + ONCE,
    "loss = x + x" + ONCE,
    "loss = x * x" + ONCE,
    "loss = x + w + x" + ONCE,
    "h = x * w\nloss = h + h * c" + ONCE,
    "h = x * w\nloss = c * h + h" + ONCE,
    "h = x * c\nu = h * h\nv = h * w\nloss = u + v" + ONCE,
    "h = x + w\nu = h + x\nloss = (u + h) * c" + ONCE,
    "h = x * w\nloss = h.sum() + h.sum()\nplay_tape(loss, 3.0)",
    "loss = x * w" + ONCE + ONCE,
    "h = x * w\nloss = h * c" + ONCE + ONCE,
    "h = x * w\nplay_tape(h, [1.0, 1.0])\nloss = h + w" + ONCE,
    "loss = (x + w) * c" + ONCE + "\nx.grad *= 0",
    "play_tape(x, {g})\nx.grad *= 2",
    "play_tape(x, {g})\nplay_tape(x, {g})",
    "h = x * w\nloss = h * c\nplay_tape(loss, [0.0, 0.0])",
]
MAKERS = {"x": "leaf", "w": "leaf", "c": "constant"}


def cases(rng):
    for text in PROGRAMS:
        used = [name for name in MAKERS if re.search(rf"\b{name}\b", text)]
        lines = [f"{name} = {MAKERS[name]}({row})" for name, row in zip(used, numbers(rng, (3, 2)).tolist())]
        yield {"program": "\n".join([*lines, text.format(g=uneven(rng, (2,)).tolist())])}


def oracle(program):
    """The leaves' gradients, by the course's own engine."""
    import tinygrad_lab as tl

    names = {
        "leaf": lambda data: tl.tensor(data, dtype=tl.float64, requires_grad=True),
        "constant": lambda data: tl.tensor(data, dtype=tl.float64),
        "play_tape": lambda root, seed: root.backward(tl.tensor(seed, dtype=tl.float64), retain_graph=True),
    }
    exec(program, names)
    return {f"{name}.grad": names[name].grad.numpy() for name in "xw" if name in names}


def sorted_tape(root):
    parents, waiting = {}, [root]
    for tensor in waiting:
        if tensor not in parents:
            parents[tensor] = tensor.parents
            waiting += tensor.parents
    return [tensor for tensor in TopologicalSorter(parents).static_order() if tensor.requires_grad]


def in_the_fields(root, seed):
    tape = sorted_tape(root)
    for tensor in tape:
        if tensor.parents or tensor.grad is None:
            tensor.grad = np.zeros(tensor.data.shape)
    root.grad += seed
    for tensor in (tensor for tensor in tape[::-1] if tensor.parents):
        for i, part in enumerate(tensor.rule(tensor.grad)):
            if tensor.parents[i].requires_grad:
                tensor.parents[i].grad += part


def each_path(tensor, grad, seen=None):
    seen = set() if seen is None else seen
    is_new = tensor.grad is None or (tensor.parents and tensor not in seen)
    tensor.grad = grad + (0 if is_new else tensor.grad)
    seen.add(tensor)
    for parent, part in zip(tensor.parents, tensor.rule(grad) if tensor.parents else ()):
        if parent.requires_grad:
            each_path(parent, part, seen)


def as_with_floats(add):
    """The backward pass of chapter 3, word for word. A first gradient is kept, and not copied."""

    def play_tape(root, seed):
        root.grad = seed
        for tensor in reversed(sorted_tape(root)):
            for parent, part in zip(tensor.parents, tensor.rule(tensor.grad) if tensor.parents else ()):
                if parent.requires_grad:
                    parent.grad = part if parent.grad is None else add(parent.grad, part)

    return play_tape


ADD = "pending[parent] = pending.get(parent, 0) + np.asarray(part)"
LEAF = "tensor.grad = grad + (0 if tensor.grad is None else tensor.grad)"
FIRST = "pending[parent] = pending[parent]{} if parent in pending else part"
ONE_USE = "Only one use is counted. A tensor that is used twice gets a gradient from each use, and they add."
SHARED = (
    "Rules share arrays: add gives both operands the very same one. `+=` writes into it, and so changes "
    "another tensor's gradient. Build a new array with `+`."
)
KEPT = "A leaf keeps the very array that it was sent, which another tensor may hold too. Copy it."
IS_NONE = "`== None`, `not` and `or` ask about an array's cells. Ask about the array itself, with `is None`."
SPEC = Spec(
    title="Play the tape backward",
    chapter=13,
    order=6,
    returns=[],
    uses=["topological_sort"],
    cases=cases,
    oracle=oracle,
    alternatives=[in_the_fields],
    hints=[
        "It is your backpropagate, with `tensor.rule(grad)` for the slopes. Walk the sort in reverse.",
        "Keep this pass's gradients in a dict from tensor to array, which starts with the root's seed. Then "
        "nothing is left over from an earlier pass.",
        "Skip constants. For any other tensor, take its total from the dict and store it. If it has parents, "
        "add each of its rule's results to that parent's entry, with `+` and not `+=`.",
    ],
    mistakes=[
        edit("overwrites_gradient", ADD, "pending[parent] = part", why=ONE_USE),
        edit("overwrites_gradient", ADD, "pending.setdefault(parent, part)", why=ONE_USE),
        edit("writes_into_a_shared_array", ADD, FIRST.format(".__iadd__(part)"), why=SHARED),
        edit(
            "leaves_share_an_array",
            ADD,
            FIRST.format(" + part"),
            LEAF,
            "tensor.grad = grad if tensor.grad is None else tensor.grad + grad",
            why=KEPT,
        ),
        edit("resets_leaves", LEAF, "tensor.grad = grad + 0"),
        edit("stale_inner_gradients", "tensor.grad = grad\n", f"grad = {LEAF}\n"),
        edit(
            "stale_inner_gradients",
            "tensor.grad = grad\n",
            f"grad = {LEAF} * (tensor is not root)\n",
        ),
        edit(
            "inner_gradients_not_stored",
            "tensor.grad = grad\n",
            "pass\n",
            why="Tensors with parents get a `grad` too. The player reads it, to find the first wrong one.",
        ),
        edit(
            "ignores_grad",
            "{root: seed}",
            "{root: np.ones_like(seed)}",
            why="The pass must start from `seed`.",
        ),
        edit(
            "constants_get_a_gradient",
            "not tensor.requires_grad",
            "False",
            why="A rule returns a gradient for a constant too. Drop it: the constant's `grad` stays None.",
        ),
        edit("wrong_order", "reversed(topological_sort(root))", "topological_sort(root)"),
        edit(
            "one_slope_for_repeated_parent",
            "zip(tensor.parents, tensor.rule(grad))",
            "dict(zip(tensor.parents, tensor.rule(grad))).items()",
            why="A parent that is listed twice gets a gradient for each use, and a dict keeps only the last.",
        ),
        Mistake("one_traversal_per_path", rule=each_path),
        Mistake("writes_into_a_shared_array", SHARED, rule=as_with_floats(operator.iadd)),
        Mistake("leaves_share_an_array", KEPT, rule=as_with_floats(operator.add)),
        edit("array_as_a_condition", "tensor.grad is None", "tensor.grad == None", why=IS_NONE),
        edit("array_as_a_condition", ADD, "pending[parent] = part + (pending.get(parent) or 0)", why=IS_NONE),
        edit(
            "resets_leaves",
            "    pending = {",
            "    root.grad = None\n    pending = {",
            why="The root may be a leaf. Then it accumulates, as any leaf does.",
        ),
        edit(
            "zero_gradient_skipped",
            "if not tensor.requires_grad:",
            "if tensor not in pending or not tensor.requires_grad:",
            "tensor.rule(grad))",
            "tensor.rule(grad) if np.any(grad) else ())",
            why="A gradient of 0 must go back too. A `grad` of None says that a tensor took no part.",
        ),
    ],
)
