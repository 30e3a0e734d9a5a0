import numpy as np
from tinygrad_lab.grading import answer

Tensor = answer("Tensor")  # yours once they pass; until then the references
Module = answer("Module")


class Linear(Module):
    """A layer in which each of n_out outputs is a weighted sum of all n_in inputs, plus a bias.

    Its parameters are the leaf Tensors `weight`, of shape (n_out, n_in), and `bias`, of shape (n_out,).
    Draw the weights from the NumPy generator `rng`, with mean 0 and variance 2 / n_in. Biases start at 0.
    `forward` takes a Tensor of shape (batch, n_in), and returns one of shape (batch, n_out).

    >>> layer = Linear(2, 1, np.random.default_rng(0))
    >>> layer.weight.data, layer.bias.data = np.array([[1.0, 10.0]]), np.array([100.0])
    >>> layer(Tensor([[2.0, 3.0]])).data
    array([[132.]])
    """

    def __init__(self, n_in, n_out, rng):
        raise NotImplementedError

    def forward(self, x):
        raise NotImplementedError
