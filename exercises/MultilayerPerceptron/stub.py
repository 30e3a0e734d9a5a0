import numpy as np
from tinygrad_lab.grading import answer

Module = answer("Module")  # yours once they pass; until then the references
Linear = answer("Linear")


class MultilayerPerceptron(Module):
    """Linear layers, one after another, with a relu between each two. Its outputs are logits.

    `sizes` has the number of inputs, then of each hidden layer's units, and last of outputs: [64, 32, 10]
    makes two layers. Keep them in the list `self.layers`, and draw them all from the generator `rng`.

    >>> model = MultilayerPerceptron([4, 3, 2], np.random.default_rng(0))
    >>> [layer.weight.shape for layer in model.layers]
    [(3, 4), (2, 3)]
    """

    def __init__(self, sizes, rng):
        raise NotImplementedError

    def forward(self, x):
        raise NotImplementedError
