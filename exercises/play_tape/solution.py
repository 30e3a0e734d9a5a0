import numpy as np
from tinygrad_lab.grading import answer

topological_sort = answer("topological_sort")


def play_tape(root, seed):
    pending = {root: seed}
    for tensor in reversed(topological_sort(root)):
        if not tensor.requires_grad:
            continue
        grad = pending.pop(tensor)
        if tensor.parents:
            tensor.grad = grad
            for parent, part in zip(tensor.parents, tensor.rule(grad)):
                pending[parent] = pending.get(parent, 0) + np.asarray(part)  # a new array, unlike +=
        else:
            tensor.grad = grad + (0 if tensor.grad is None else tensor.grad)
