from itertools import pairwise

from tinygrad_lab.grading import answer

Module = answer("Module")
Linear = answer("Linear")


class MultilayerPerceptron(Module):
    def __init__(self, sizes, rng):
        self.layers = [Linear(n_in, n_out, rng) for n_in, n_out in pairwise(sizes)]

    def forward(self, x):
        for layer in self.layers[:-1]:
            x = layer(x).relu()
        return self.layers[-1](x)
