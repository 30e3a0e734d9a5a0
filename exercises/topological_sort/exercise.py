from functools import partial
from graphlib import TopologicalSorter

from tinygrad_lab.grading.authoring import Mistake, Spec, edit

GRAPHS = [
    [[]], [[], [0]], [[], [0, 0]], [[], [], [0, 1]], [[], [0], [0, 1]], [[], [0], [1, 0]],
    [[], [0], [1], [1], [2, 3]], [[], [0], [1], [1, 2]], [[], [0], [1], [2, 1]],
    [[], [], [], [0, 1, 2]], [[], [0], [0], [2], [1, 3]], [[], [0], [0], [2], [3, 1]],
    [[], [], [0], [1, 2], [2], [4, 0, 3, 1]],
]  # fmt: skip


CHAIN = [[], *([i] for i in range(3100))]  # Jupyter allows 3,000 frames


def cases(rng):
    graphs = [*GRAPHS, [[], *([i, i] for i in range(8))], CHAIN]
    for size in (5, 7, 9, 12):
        graphs.append([[], *(rng.permutation([i, rng.integers(i + 1)]).tolist() for i in range(size))])
    graphs.append([[], [0], *([i + 1, i] for i in range(22))])  # 28,657 paths
    yield from ({"parents_of_each_node": graph, "calls": 1} for graph in graphs)
    yield {"parents_of_each_node": GRAPHS[4], "calls": 2}


def closest(got, want, parents_of_each_node):
    place = {node: i for i, node in enumerate(got)}
    if place.keys() != set(want):
        return want
    valid = all(place[p] < place[node] for node, parents in enumerate(parents_of_each_node) for p in parents)
    return got if valid else want


def oracle(parents_of_each_node):
    order = list(TopologicalSorter(dict(enumerate(parents_of_each_node))).static_order())
    one_order_only = all(i in parents for i, parents in enumerate(parents_of_each_node[1:]))
    return order if one_order_only else None


def by_counting_users(root):
    users, waiting = {root: 0}, [root]
    for node in waiting:
        for parent in node.parents:
            waiting += [parent] * (parent not in users)
            users[parent] = users.get(parent, 0) + 1
    order = [root]
    for node in order:
        for parent in node.parents:
            users[parent] -= 1
            order += [parent] * (users[parent] == 0)
    return order[::-1]


def recursive(node, order=None, remember=True):
    order = [] if order is None else order
    if not (remember and node in order):
        for parent in node.parents:
            recursive(parent, order, remember)
        order.append(node)
    return order


def by_levels(root):
    order = {root: None}
    waiting = [root]
    for node in waiting:
        waiting += [parent for parent in dict.fromkeys(node.parents) if parent not in order]
        order |= dict.fromkeys(node.parents)
    return waiting[::-1]


def in_order_of_pushing(root, step=1):
    order, seen, stack = [], {root}, [root]
    while stack:
        order.append(stack.pop())
        new = [parent for parent in dict.fromkeys(order[-1].parents[::step]) if parent not in seen]
        seen.update(new)
        stack += new
    return order[::-1]


ON_PUSH = (
    "elif node not in seen:",
    "else:",
    "stack.extend((parent, False) for parent in node.parents)",
    "stack.extend((seen.add(parent) or parent, False) for parent in node.parents if parent not in seen)",
)
EARLY = ("stack.append((node, True))", "order.insert(0, node)")
FLIPPED = ("in node.parents", "in node.parents[::-1]")
SPEC = Spec(
    title="Sort the graph",
    chapter=3,
    order=2,
    returns=["order"],
    cases=cases,
    closest=closest,
    oracle=oracle,
    alternatives=[by_counting_users],
    hints=[
        "Depth first: list a node only after all its parents are listed, and keep a set of those seen.",
        "Instead of recursing, keep a stack of (node, parents_done) pairs.",
        "On popping an unseen node, push (node, True) and then its parents. "
        "On popping (node, True), list it.",
    ],
    mistakes=[
        Mistake("recursive_sort", rule=recursive),
        Mistake("one_traversal_per_path", rule=partial(recursive, remember=False)),
        edit("one_traversal_per_path", "seen.add(node)", "pass"),
        edit("finished_at_first_visit", *EARLY),
        edit("finished_at_first_visit", *EARLY, *FLIPPED),
        Mistake("finished_at_first_visit", rule=by_levels),
        edit("wrong_order", "return order", "return order[::-1]"),
        edit("root_left_out", "return order", "return order[:-1]", why="The root belongs in the list too."),
        edit("marked_when_pushed", *ON_PUSH),
        edit("marked_when_pushed", *ON_PUSH, *FLIPPED),
        Mistake("marked_when_pushed", rule=in_order_of_pushing),
        Mistake("marked_when_pushed", rule=partial(in_order_of_pushing, step=-1)),
    ],
)
