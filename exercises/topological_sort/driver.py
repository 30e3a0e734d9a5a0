class Node:
    def __init__(self):
        self.parents = ()


class Watched(Node):
    """A node of a small graph. Following every path would take hours, so looks at `parents` are counted."""

    looks = iter(())

    @property
    def parents(self):
        if next(self.looks, None) is None:
            raise RuntimeError("too many visits: the work grows with the number of paths, not of nodes")
        return self._parents

    @parents.setter
    def parents(self, parents):
        self._parents = parents


def run(topological_sort, parents_of_each_node, calls):
    count = len(parents_of_each_node)
    Watched.looks = iter(range(calls * (4 * count**2 + 100)))
    nodes = [(Watched if count < 100 else Node)() for _ in range(count)]
    nodes = nodes[1::2] + nodes[::2]  # so that neither age nor address gives the order away
    for node, parents in zip(nodes, parents_of_each_node):
        node.parents = tuple([nodes[i] for i in parents])
    for _ in range(calls):
        order = topological_sort(nodes[-1])
    numbers = dict(zip(nodes, range(count)))
    return None if order is None else [numbers[node] for node in order]
