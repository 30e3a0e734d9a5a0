import numpy as np


class Box:
    def __init__(self, data):
        self.data, self.requires_grad, self.grad = np.array(data, dtype=float), True, None

    @property
    def shape(self):
        return self.data.shape


def run(Adam, program):
    names = {"Adam": Adam, "parameter": Box, "array": np.array}
    exec(program, names)
    found = {}
    for name in (name for name in "wb" if name in names):
        param = names[name]
        found |= {f"{name}.data": param.data, f"{name}.grad is None": param.grad is None}
        found |= {} if param.grad is None else {f"{name}.grad": param.grad}
    return found
