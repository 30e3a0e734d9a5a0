import math
import re
from functools import partialmethod

import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, numbers, slopes

SMOOTH = [  # x is positive and w negative
    "x + x", "x * x", "x * w", "x**3", "w**2", "w**-1", "x**0.5", "x.exp()", "w.exp()", "x.tanh()",
    "w.tanh()", "3 * (2 - x)", "x / w", "x * 0.5 + -1.5", "0.5 + w / 4", "2 * x.exp()",
    "3 * x.relu() + w.relu()", "3 * x.max(w)", "3 * w.max(x)", "w.max(w - 1) * 2",
    "x.max(0.25) + 2 * w.max(4)", "3 * x.max(x)", "(x * w / 4 + 1).tanh() * w - x", "3 * w**1 + x**0",
]  # fmt: skip
SPECIAL = [
    "x = Value(0.0)\nloss = {a} * x.relu()",
    "x = Value(0.0)\nloss = x**0 + {a} * x",
    "x = Value(0.0)\nloss = x**1 + x**2 + x**0.0 + x.exp() + x.tanh() + x * (x + {a})",
    "x, w = Value({a}), Value({a})\nloss = 3 * x.max(w)",
    "x = Value({a})\nloss = 3 * x.max({a}) + x * 0",
    "x, w = Value({a}), Value({a} + 1e-12)\nloss = 3 * x.max(w)",
    "x, w = Value({a}e-12), Value({a}e3)\nloss = 3 * x.relu() + 2 * w.relu()",
    "x = Value({a}e-9)\nloss = x**-1",
    "x = Value(1000 + {a})\nloss = x.tanh()",
    "x = Value(-1000 - {a})\nloss = x.tanh() + x.exp()",
    "x = Value(80 + {a})\nloss = x.exp()",
    "x = Value({a})\ny = 2 * x\nloss = 3 * y + y * y",
    "x = Value({a})\ny = 2 * x\nloss = y + 5 * y",
    "x = Value({a})\ny = 2 * x\nloss = 5 * y + y",
    "x = Value({a})\ny = 2 * x\nloss = 3 * y + 4 * (5 * y)",
    "x = Value({a})\ny = 2 * x\nloss = 4 * (5 * y) + 3 * y",
    "x = Value({a})\nloss = (2 * x) * 3\nloss.backward()",
    "x = Value({a})\nloss = x * x\nx.data += 1",
    "x = Value({a})\nloss = x**3 + x.exp() + x.tanh() + x.relu() + x.max(0)\nx.data -= 5",
    "x = Value({a})\nloss = x.relu()\nx.data += 1",
    "x = Value({a})\nloss = x.max(0)\nx.data += 1",
    "x = loss = Value({a})\nfor _ in range(3100): loss = loss + x",
]


def cases(rng):
    for text in SMOOTH:
        values = zip("xw", numbers(rng, (2,), positive=True) * [1, -1])
        start = "".join(f"{name} = Value({a})\n" for name, a in values if re.search(rf"\b{name}\b", text))
        yield {"program": f"{start}loss = {text}\nloss.backward()"}
    for text in SPECIAL:
        yield {"program": text.format(a=numbers(rng, (), positive=True)) + "\nloss.backward()"}


class Forward:
    """Forward mode, with no graph: each number carries its slope in every leaf."""

    def __init__(self, data, slopes=None):
        self.data, self.grad, self.slopes = data, 0.0, {self: 1.0} if slopes is None else slopes

    def apply(self, rule, other=0.0):
        other = other if isinstance(other, Forward) else Forward(other, {})
        data, left, right = rule(self.data, other.data)
        leaves = self.slopes | other.slopes
        return Forward(
            data, {k: left * self.slopes.get(k, 0) + right * other.slopes.get(k, 0) for k in leaves}
        )

    __add__ = __radd__ = partialmethod(apply, lambda a, b: (a + b, 1, 1))
    __mul__ = __rmul__ = partialmethod(apply, lambda a, b: (a * b, b, a))
    __sub__ = partialmethod(apply, lambda a, b: (a - b, 1, -1))
    __rsub__ = partialmethod(apply, lambda a, b: (b - a, -1, 1))
    __truediv__ = partialmethod(apply, lambda a, b: (a / b, 1 / b, -a / b**2))
    __pow__ = partialmethod(apply, lambda a, n: (a**n, n and n * a ** (n - 1), 0))
    exp = partialmethod(apply, lambda a, _: (math.exp(a), math.exp(a), 0))
    tanh = partialmethod(apply, lambda a, _: (math.tanh(a), np.cosh(a) ** -2, 0))
    relu = partialmethod(apply, lambda a, _: (max(a, 0), a > 0, 0))
    max = partialmethod(apply, lambda a, b: (max(a, b), a >= b, a < b))

    def backward(self):
        for leaf, slope in self.slopes.items():
            leaf.grad += slope


def oracle(program):
    def loss(nudge):
        steps = iter(nudge)
        names = {"Value": lambda data: Forward(data + float(next(steps)))}
        exec(program, names)
        return names["loss"].data * program.count("backward")

    leaves = [f"{name}.grad" for name in "xw" if re.search(rf"\b{name}\b", program)]
    coarse, fine = (slopes(loss, [0.0] * len(leaves), h) for h in (1e-6, 1e-7))
    return dict(zip(leaves, np.where(np.isclose(coarse, fine, 1e-5, 1e-6), coarse, np.nan)))


OVERFLOWS = (
    "A tanh that is built from exponentials overflows on a large input. Use math.tanh, and 1 - out ** 2."
)
ON_PUSH = (
    "elif node not in seen:",
    "else:",
    "stack.extend((parent, False) for parent in node.parents)",
    "stack.extend((seen.add(parent) or parent, False) for parent in node.parents if parent not in seen)",
)
EDGES = "zip(node.parents, node.slopes)"
WINNER = "(winner,), (1.0,)"
SAVED = "(self, other), (other.data, self.data))"
LATE = "(self, other), type('Late', (), {'__iter__': lambda _: iter((other.data, self.data))})())"
RECURSIVE = """order = {}
    def visit(node):
        if node not in order:
            [visit(parent) for parent in node.parents]; order[node] = None
    visit(root)"""
SPEC = Spec(
    title="Your own engine",
    chapter=3,
    order=4,
    returns=[],
    uses=["backpropagate"],
    cases=cases,
    oracle=oracle,
    alternatives=[Forward],
    hints=[
        "Each method is one branch of `record_op`: return `Value(data, parents, slopes)`.",
        "Wrap a plain number first: `other = other if isinstance(other, Value) else Value(other)`.",
        "max has slope 1 in the winner and 0 in the loser. For **, treat n = 0 apart.",
    ],
    mistakes=[
        edit("wrong_operand", "(other.data, self.data)", "(self.data, other.data)"),
        edit("input_for_output", "(out,)", "(self.data,)"),
        edit("input_for_output", "out**2", "self.data**2"),
        edit("exponent_not_lowered", "** (n - 1)", "** n"),
        edit("power_rule_at_zero", " if n != 0 else 0.0", ""),
        edit("drops_the_graph", WINNER, "(), ()"),
        edit("drops_the_graph", WINNER, "(), ()", "Value(0.0).max(self)", "self * (self.data > 0)"),
        edit("drops_the_graph", "Value(0.0).max(self)", "Value(max(self.data, 0))"),
        edit(
            "ties_counted_twice",
            WINNER,
            "(self, other), (self.data >= other.data, other.data >= self.data)",
            "Value(0.0).max(self)",
            "self * (self.data > 0)",
        ),
        edit("ties_dropped", WINNER, "(self, other), (self.data > other.data, other.data > self.data)"),
        edit(
            "slope_at_kink", "Value(0.0).max(self)", "self.max(0.0)", why="This relu must have slope 0 at 0."
        ),
        edit("saved_input_changed", SAVED, LATE),
        edit("overwrites_gradient", "parent.grad +=", "parent.grad ="),
        edit("ignores_grad", "slope * node.grad", "slope"),
        edit("stale_inner_gradients", "if node.parents:", "if node is root:"),
        edit("resets_leaves", "if node.parents:", "if True:"),
        edit("finished_at_first_visit", "stack.append((node, True))", "order.insert(0, node)"),
        edit("recursive_sort", "order = topological_sort(root)", RECURSIVE),
        edit(
            "unstable_exponentials",
            "math.tanh(self.data)",
            "(math.exp(2 * self.data) - 1) / (math.exp(2 * self.data) + 1)",
            why=OVERFLOWS,
        ),
        edit(
            "unstable_exponentials",
            "math.tanh(self.data)",
            "math.sinh(self.data) / math.cosh(self.data)",
            why=OVERFLOWS,
        ),
        edit("marked_when_pushed", *ON_PUSH),
        edit("marked_when_pushed", *ON_PUSH, "parents if", "parents[::-1] if"),
        edit("one_slope_for_repeated_parent", EDGES, f"dict({EDGES}).items()"),
        edit(
            "approximate_tie",
            "self.data >= other.data",
            "self.data >= other.data - 1e-9",
            why="Nearly equal values are treated as tied. Compare exactly.",
        ),
    ],
)
