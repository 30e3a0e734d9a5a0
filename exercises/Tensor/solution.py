import numpy as np
from tinygrad_lab.grading import answer

add_op = answer("add_op")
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
    __array_ufunc__ = None  # NumPy then leaves `array * tensor` to this class

    def __init__(self, data, requires_grad=False):
        self.data, self.requires_grad, self.grad = np.array(data, dtype=float), requires_grad, None
        self.op, self.options, self.parents, self.rule = None, {}, (), None

    def apply(self, op, *others, **options):
        others = [other if hasattr(other, "parents") else type(self)(other) for other in others]
        return apply_op(op, self, *others, **options)

    def __add__(self, other):
        return self.apply(add_op, other)

    def __mul__(self, other):
        def mul_op(a, b):
            return a * b, lambda grad: broadcast_mul_backward(grad, a, b)

        return self.apply(mul_op, other)

    def __matmul__(self, other):
        return self.apply(matmul_op, other)

    def __getitem__(self, rows):
        def rows_op(table):
            return table[rows], lambda grad: (embedding_backward(grad, rows, len(table)),)

        return self.apply(rows_op)

    def permute(self, *axes):
        def permute_op(x):
            return x.transpose(axes), lambda grad: (permute_backward(grad, axes),)

        return self.apply(permute_op)

    def relu(self):
        def relu_op(x):
            return np.maximum(x, 0), lambda grad: (relu_backward(grad, x),)

        return self.apply(relu_op)

    def sum(self, axis=None, keepdims=False):
        return self.apply(sum_op, axis=axis, keepdims=keepdims)

    def mean(self, axis=None, keepdims=False):
        total = self.sum(axis, keepdims)
        return total * (total.data.size / self.data.size)

    def cross_entropy(self, targets):
        return self.apply(cross_entropy_op, targets=targets)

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
