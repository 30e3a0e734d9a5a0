from tinygrad_lab.grading import answer

Module = answer("Module")
Linear = answer("Linear")


class MultilayerPerceptron(Module):
    def __init__(self, sizes, rng):
        self.layers = [Linear(sizes[k], sizes[k + 1], rng) for k in range(len(sizes) - 1)]

    def forward(self, x):
        for layer in self.layers[:-1]:
            x = layer(x).relu()
        return self.layers[-1](x)
