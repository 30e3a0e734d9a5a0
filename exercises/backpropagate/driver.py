import traceback


def run(backpropagate, program):
    allowed = 200  # looks and comparisons; each new node adds as many

    class Node:
        def __init__(self, parents=(), slopes=()):
            nonlocal allowed
            self._parents, self.slopes, self.grad = parents, slopes, 0.0
            allowed += 200

        @property
        def parents(self):
            nonlocal allowed
            allowed -= 1
            if allowed < 0:
                raise RuntimeError("too many visits: the work grows with the number of paths, not of nodes")
            return self._parents

        def __eq__(self, other):
            nonlocal allowed
            allowed -= 1
            if allowed < 0:
                if not any(frame.f_code.co_name.endswith("_sort") for frame, _ in traceback.walk_stack(None)):
                    raise RuntimeError(
                        "too many comparisons: a list of nodes is searched again for each node"
                    )
                del Node.__eq__  # the sort is another exercise, which allows that
                allowed = 10**6
            return self is other

        __hash__ = object.__hash__

        def __add__(self, other):
            return Node((self, other), (1.0, 1.0))

        def __rmul__(self, number):
            return Node((self,), (number,))

    names = {"x": Node(), "w": Node(), "Node": Node, "backpropagate": backpropagate}
    exec(program, names)
    return {f"{leaf}.grad": names[leaf].grad for leaf in ("x", "w")}
