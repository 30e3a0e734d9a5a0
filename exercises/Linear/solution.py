import numpy as np
from tinygrad_lab.grading import answer

Tensor = answer("Tensor")
Module = answer("Module")


class Linear(Module):
    def __init__(self, n_in, n_out, rng):
        spread = np.sqrt(2 / n_in)
        self.weight = Tensor(spread * rng.normal(size=(n_out, n_in)), requires_grad=True)
        self.bias = Tensor(np.zeros(n_out), requires_grad=True)

    def forward(self, x):
        return x @ self.weight.T + self.bias
