import numpy as np
from tinygrad_lab.grading import answer

add_op = answer("add_op")  # each is yours once it passes; until then the reference
sum_op = answer("sum_op")
matmul_op = answer("matmul_op")
cross_entropy_op = answer("cross_entropy_op")
apply_op = answer("apply_op")
play_tape = answer("play_tape")
broadcast_mul_backward = answer("broadcast_mul_backward")
permute_backward = answer("permute_backward")
embedding_backward = answer("embedding_backward")
relu_backward = answer("relu_backward")


class Tensor:
    """Your own tensor engine: an array that records how it was computed. Chapter 14 builds on it.

    Write the nine methods that raise. `self.apply(op, *others, **options)` runs and records an op, and makes
    a constant of any other operand that is not a tensor. Four of the ops exist. For `*`, `[]`, `permute` and
    `relu`, write an op around your earlier rule. `mean` needs no op of its own.

    >>> w = Tensor([[1.0, -2.0], [3.0, 4.0]], requires_grad=True)
    >>> loss = (w.relu() * [1.0, 10.0]).sum()
    >>> loss.backward()
    >>> float(loss.data), w.grad.tolist()
    (44.0, [[1.0, 0.0], [1.0, 10.0]])
    """

    __array_ufunc__ = None  # NumPy then leaves `array * tensor` to this class

    def __init__(self, data, requires_grad=False):
        self.data, self.requires_grad, self.grad = np.array(data, dtype=float), requires_grad, None
        self.op, self.options, self.parents, self.rule = None, {}, (), None

    def apply(self, op, *others, **options):
        others = [other if hasattr(other, "parents") else type(self)(other) for other in others]
        return apply_op(op, self, *others, **options)

    def __add__(self, other):
        raise NotImplementedError

    def __mul__(self, other):
        raise NotImplementedError

    def __matmul__(self, other):
        raise NotImplementedError

    def __getitem__(self, rows):
        """Look up rows of a matrix. `rows` is a NumPy array of row numbers, which may repeat."""
        raise NotImplementedError

    def permute(self, *axes):
        """Axis i of the result is axis axes[i] of this tensor."""
        raise NotImplementedError

    def relu(self):
        raise NotImplementedError

    def sum(self, axis=None, keepdims=False):
        raise NotImplementedError

    def mean(self, axis=None, keepdims=False):
        raise NotImplementedError

    def cross_entropy(self, targets):
        """This tensor holds the logits, and `targets` is a NumPy array of classes."""
        raise NotImplementedError

    def backward(self, seed=None):
        if not self.requires_grad:
            raise ValueError("Nothing that this tensor was computed from requires a gradient.")
        if seed is None and self.data.size != 1:
            raise ValueError(f"backward() needs one number, not shape {self.shape}. Sum it, or give a seed.")
        play_tape(self, np.full(self.shape, 1.0 if seed is None else seed, dtype=float))

    @property
    def shape(self):
        return self.data.shape

    @property
    def T(self):
        return self.permute(*reversed(range(self.data.ndim)))

    def __radd__(self, other):
        return self + other

    def __rmul__(self, other):
        return self * other

    def __rmatmul__(self, other):
        return type(self)(other) @ self

    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __repr__(self):
        return f"Tensor({self.data}, requires_grad={self.requires_grad})"
