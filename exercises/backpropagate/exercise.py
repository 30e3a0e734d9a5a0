from graphlib import TopologicalSorter

import numpy as np
from tinygrad_lab.grading.authoring import Mistake, Spec, edit

GRAPHS = [
    "loss = {a} * x",
    "loss = x + x",
    "loss = {a} * x + {b} * w",
    "loss = {a} * ({b} * x)",
    "y = {a} * x\nloss = {b} * y + {c} * y",
    "y = {a} * x\nloss = y + {b} * y",
    "y = {a} * x\nloss = {b} * y + y",
    "y = {a} * x + w\nz = {b} * y + x\nloss = {c} * z + y + w",
    "loss = Node((x, x), ({a}, {b}))",
    "y = {a} * x\nloss = Node([y, w, y], [{b}, 0.5, {c}])",
    "loss = -0.25 * (-{a} * x) + -{b}.5 * w",
    "y = {a} * x\nloss = 0 * ({b} * y) + y",
    "y = {a} * x + w\nz = {b} * y\nloss = z + -1 * z + y",
    "loss = 1e-9 * (1e-9 * ({a}e18 * x)) + {b}e9 * w",
    "y = {a} * x\nloss = {b} * ({c} * y) + {c} * y",
    "y = {a} * x\nloss = {c} * y + {b} * ({c} * y)",
    "y = {a} * x\nbackpropagate(y)\nloss = {b} * y",
    "y = {a} * x\nbackpropagate({b} * y + w)\nloss = {c} * y",
    "loss = {a} * x\nbackpropagate({b} * loss)",
    "loss = x\nfor _ in range(13): loss = loss + loss",
    "loss = {a} * x + w\nfor _ in range(3100): loss = 1 * loss",
]


def cases(rng):
    repeated = [(graph, 2) for graph in GRAPHS[2:5]] + [(GRAPHS[3], 3)]
    for graph, passes in [(graph, 1) for graph in GRAPHS] + repeated:
        a, b, c = 2 + rng.permutation(8)[:3]
        yield {"program": graph.format(a=a, b=b, c=c) + "\nbackpropagate(loss)" * passes}


def oracle(program):
    """Every graph here is linear, so its gradient is its value at a unit input."""
    losses = {"x.grad": [], "w.grad": []}
    for label, x, w in (("x.grad", 1, 0), ("w.grad", 0, 1)):
        exec(program, {"x": x, "w": w, "Node": np.dot, "backpropagate": losses[label].append})
    return {label: sum(values) for label, values in losses.items()}


def with_a_table(root):
    nodes, graph = [root], {}
    for node in nodes:
        if node not in graph:
            graph[node] = node.parents
            nodes += graph[node]
    grads = {root: 1.0}
    for node in list(TopologicalSorter(graph).static_order())[::-1]:
        for parent, slope in zip(graph[node], node.slopes):
            grads[parent] = grads.get(parent, 0) + slope * grads[node]
        node.grad += grads[node]


def each_path(node, grad=1.0):
    node.grad += grad
    for parent, slope in zip(node.parents, node.slopes):
        each_path(parent, slope * grad)


def with_totals(node, first=True, seen=None):
    node.grad = 1.0 if first else node.grad
    for parent, slope in zip(node.parents, node.slopes):
        parent.grad += slope * node.grad
        if seen is None or parent not in seen:
            with_totals(parent, False, None if seen is None else seen.add(parent) or seen)


def each_path_with_a_stack(root):
    stack = [(root, 1.0)]
    while stack:
        node, grad = stack.pop()
        node.grad += grad
        stack += [(parent, slope * grad) for parent, slope in zip(node.parents, node.slopes)]


def parents_first(node, first=True):
    node.grad = 1.0 if first else node.grad
    for parent, slope in zip(node.parents, node.slopes):
        parent.grad += slope * node.grad
    for parent in node.parents:
        parents_first(parent, False)


def breadth_first(root):
    root.grad, reached = 1.0, {root}
    queue = [root]
    for node in queue:
        for parent, slope in zip(node.parents, node.slopes):
            parent.grad += slope * node.grad
            queue += [parent] * (parent not in reached)
            reached.add(parent)


def in_order_of_pushing(root):
    root.grad, stack, seen = 1.0, [root], {root}
    while stack:
        node = stack.pop()
        for parent, slope in zip(node.parents, node.slopes):
            parent.grad += slope * node.grad
            stack += [parent] * (parent not in seen)
            seen.add(parent)


def starts_at_an_inner_node(program):
    """The statement rules out a call on a leaf."""
    roots, leaves = [], {"x": np.ones(()), "w": np.ones(())}
    exec(program, {**leaves, "Node": np.dot, "backpropagate": roots.append})
    return not any(root is leaf for root in roots for leaf in leaves.values())


FLIPPED = ("parent in node.parents)", "parent in node.parents[::-1])")
ON_PUSH = (
    "elif node not in seen:",
    "else:",
    "stack.extend((parent, False) for parent in node.parents)",
    "stack.extend((seen.add(parent) or parent, False) for parent in node.parents if parent not in seen)",
)
EDGES = "zip(node.parents, node.slopes)"
SORT = "order = topological_sort(root)"
RECURSIVE = """order, seen = [], set()
    def visit(node):
        if node not in seen:
            seen.add(node); [visit(parent) for parent in node.parents]; order.append(node)
    visit(root)"""
SPEC = Spec(
    title="Accumulate: the backward pass",
    chapter=3,
    order=3,
    returns=[],
    uses=["topological_sort"],
    cases=cases,
    domain=starts_at_an_inner_node,
    oracle=oracle,
    alternatives=[with_a_table],
    hints=[
        "Start with 1 at the root, and walk the sorted nodes from the root back to the leaves.",
        "Each node adds slope * node.grad to each of its parents. `+=`, since a parent may have other users.",
        "Before the walk, set `grad` to 0 on every node that has parents, and only on those.",
    ],
    mistakes=[
        edit("overwrites_gradient", "parent.grad +=", "parent.grad ="),
        edit("overwrites_gradient", "parent.grad +=", "parent.grad =", *FLIPPED),
        edit("ignores_grad", "slope * node.grad", "slope"),
        edit("missing_factor", "slope * node.grad", "node.grad"),
        edit("stale_inner_gradients", "if node.parents:", "if node is root:"),
        edit("stale_inner_gradients", "if node.parents:", "if False:"),
        edit("resets_leaves", "if node.parents:", "if True:"),
        edit("wrong_order", "reversed(order)", "order"),
        edit(
            "root_not_seeded", "+= 1.0", "+= 0.0", why="Nothing flows until the root's gradient is set to 1."
        ),
        edit("recursive_sort", SORT, RECURSIVE),
        edit("finished_at_first_visit", "stack.append((node, True))", "order.insert(0, node)"),
        Mistake("finished_at_first_visit", rule=lambda root: with_totals(root, seen=set())),
        Mistake("no_topological_order", rule=with_totals),
        Mistake("no_topological_order", rule=parents_first),
        Mistake("finished_at_first_visit", rule=breadth_first),
        Mistake("one_traversal_per_path", rule=each_path),
        Mistake("one_traversal_per_path", rule=each_path_with_a_stack),
        edit("marked_when_pushed", *ON_PUSH),
        edit("marked_when_pushed", *ON_PUSH, "parents if", "parents[::-1] if"),
        Mistake("marked_when_pushed", rule=in_order_of_pushing),
        edit(
            "one_slope_for_repeated_parent", "slope * node", "node.slopes[node.parents.index(parent)] * node"
        ),
        edit("one_slope_for_repeated_parent", "slope * node", f"dict({EDGES})[parent] * node"),
        edit("one_slope_for_repeated_parent", EDGES, f"dict({EDGES}).items()"),
    ],
)
