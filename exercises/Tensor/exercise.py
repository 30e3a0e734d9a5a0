import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, numbers, uneven

PROGRAMS = [  # the shapes of the tensors, the loss, and the shape of its seed. c is a constant
    ({"x": (2,), "w": (2,)}, "x * w", (2,)),
    ({"x": (2, 2), "b": (2,)}, "x + b", (2, 2)),
    ({"x": (2, 1), "w": (2,)}, "x * w", (2, 2)),
    ({"x": (2,), "c": (2,)}, "c * x + x * x", (2,)),
    ({"x": (2,)}, "3 * (2 - x) + 0.5", (2,)),
    ({"x": (2,)}, "np.array([2, 3]) * x + (np.ones(2) + x)", (2,)),
    ({"x": (2,), "w": (2,)}, "-x - w * [2, 3] - 4", (2,)),
    ({"x": (2, 2), "w": (2, 2)}, "x @ w", (2, 2)),
    ({"x": (2, 2)}, "np.array([1, 2]) @ x + x @ np.array([3, 5])", (2,)),
    ({"x": (3, 2)}, "x[np.array([1, 0, 1])]", (3, 2)),
    ({"x": (4, 1)}, "x[np.array([[2, 0], [2, 2]])]", (2, 2, 1)),
    ({"x": (2, 2)}, "x.T", (2, 2)),
    ({"x": (2, 2, 2)}, "x.permute(1, 2, 0)", (2, 2, 2)),
    ({"x": (1, 2, 3)}, "x.permute(-1, 0, 1).T", (2, 1, 3)),
    ({"x": (2, 2)}, "(x * 0.125).relu()", (2, 2)),  # no cell is 0, where any slope of a passing rule will do
    ({"x": (2, 2)}, "x.sum()", None),
    ({"x": (2, 3)}, "x.sum(1) + x.sum(axis=-2, keepdims=True).T", (3, 2)),
    ({"x": (2, 3)}, "x.mean()", None),
    ({"x": (2, 3)}, "x.mean(0)", (3,)),
    ({"x": (2, 3)}, "x - x.mean(-1, keepdims=True)", (2, 3)),
    ({"x": (2, 1, 3)}, "x.mean((0, 2))", None),
    ({"x": (2, 3)}, "2 * x.cross_entropy(np.array([2, 0]))", None),
    ({"c": (2, 2), "w": (3, 2), "b": (3,)}, "(c @ w.relu().T + b).cross_entropy(np.array([1, 2]))", None),
    ({"x": (2,)}, "(x * x).sum()\nloss.backward()", None),
]


def cases(rng):
    for shapes, loss, seed in PROGRAMS:
        lines = [
            f"{name} = Tensor({numbers(rng, shape).tolist()}{', requires_grad=True' * (name != 'c')})"
            for name, shape in shapes.items()
        ]
        start = uneven(rng, seed).tolist() if seed else ""
        yield {"program": "\n".join([*lines, f"loss = {loss}", f"loss.backward({start})"])}
    yield {
        "program": "x = Tensor([2, -3], requires_grad=True)\nx.data += 0.5\nloss = x.sum()\nloss.backward()"
    }


class OnTheEngine:
    """The same methods, on the course's own engine."""

    __array_ufunc__ = None

    def __init__(self, data, requires_grad=False):
        import tinygrad_lab as tl

        is_ours = isinstance(data, tl.Tensor)
        self.inner = data if is_ours else tl.tensor(np.array(data, float), requires_grad=requires_grad)
        self.data = self.inner.detach().numpy()

    def _of(self, other):
        return (other if isinstance(other, OnTheEngine) else OnTheEngine(other)).inner

    def _binary(function):
        return lambda self, other: OnTheEngine(function(self.inner, self._of(other)))

    __add__ = __radd__ = _binary(lambda a, b: a + b)
    __mul__ = __rmul__ = _binary(lambda a, b: a * b)
    __sub__, __rsub__ = _binary(lambda a, b: a - b), _binary(lambda a, b: b - a)
    __matmul__, __rmatmul__ = _binary(lambda a, b: a @ b), _binary(lambda a, b: b @ a)
    __getitem__ = _binary(lambda table, rows: table[rows.long()])
    cross_entropy = _binary(lambda x, y: -x.log_softmax(1).gather(1, y.long()[:, None]).mean())
    grad = property(lambda self: None if self.inner.grad is None else self.inner.grad.numpy())
    T = property(lambda self: self.permute(*range(self.data.ndim)[::-1]))

    def __neg__(self):
        return 0 - self

    def permute(self, *axes):
        return OnTheEngine(self.inner.permute(axes))

    def relu(self):
        return OnTheEngine(self.inner.relu())

    def sum(self, axis=None, keepdims=False):
        return OnTheEngine(self.inner.sum(axis, keepdim=keepdims))

    def mean(self, axis=None, keepdims=False):
        return OnTheEngine(self.inner.mean(axis, keepdim=keepdims))

    def backward(self, seed=None):
        self.inner.backward(None if seed is None else self._of(seed), retain_graph=True)


def oracle(program):
    names = {"Tensor": OnTheEngine, "np": np}
    exec(program, names)
    grads = {f"{name}.grad": names[name].grad for name in "xwb" if name in names}
    return {"loss.data": names["loss"].data, **grads}


MUL, RELU = "broadcast_mul_backward(grad, a, b)\n", "(relu_backward(grad, x),)"
ROWS, SHARE = "embedding_backward(grad, rows, len(table))", "total.data.size / self.data.size"
SPEC = Spec(
    title="Your own tensor engine",
    chapter=13,
    order=7,
    returns=[],
    uses=[
        *("broadcast_mul_backward", "permute_backward", "embedding_backward", "relu_backward"),
        *("add_op", "sum_op", "matmul_op", "cross_entropy_op", "apply_op", "play_tape"),
    ],
    cases=cases,
    oracle=oracle,
    alternatives=[OnTheEngine],
    hints=[
        "Where the op exists, the method is one call of `self.apply`. Operands go by position, and options, "
        "such as `axis` or `targets`, by name.",
        "For the others, define an op inside the method, as you did add_op, and apply that. It works on "
        "arrays: its rule must read the op's own arguments, and never `self` or `other`.",
        "A mean is a sum times a plain number. The sizes of the sum and of this tensor give that number.",
    ],
    mistakes=[
        edit("no_unbroadcast", MUL, "(grad * b, grad * a)\n"),
        edit("wrong_operand", MUL, "(unbroadcast(grad * a, a.shape), unbroadcast(grad * b, b.shape))\n"),
        edit("swapped_gradients", MUL, "broadcast_mul_backward(grad, b, a)\n"),
        edit("not_a_tuple", RELU, "relu_backward(grad, x)"),
        edit(
            "missing_mask",
            RELU,
            "(grad,)",
            why="The gradient passes through relu unchanged. Cells below 0 are flat, and must stop it.",
        ),
        edit("ignores_grad", RELU, "(1.0 * (x > 0),)"),
        edit("drops_the_graph", "self.apply(relu_op)", "type(self)(np.maximum(self.data, 0))"),
        edit(
            "drops_the_graph",
            "self.sum(axis, keepdims)\n",
            "type(self)(self.data.sum(axis, keepdims=keepdims))\n",
        ),
        edit("permutation_not_inverted", "(permute_backward(grad, axes),)", "(grad.transpose(axes),)"),
        edit(
            "repeated_indices_overwrite", "np.add.at(grad_table, tokens, grad)", "grad_table[tokens] += grad"
        ),
        edit(
            "wrong_table_size",
            ROWS,
            "embedding_backward(grad, rows, len(rows))",
            why="`size` is the number of rows in the table, not the number that were looked up.",
        ),
        edit("wrong_count", SHARE, "1 / self.data.size"),
        edit("mean_divides_by_output_size", SHARE, "1 / total.data.size"),
        edit("drops_the_options", "axis=axis, keepdims=keepdims", "axis=axis"),
        edit(
            "option_given_as_operand",
            "targets=targets)",
            "targets)",
            why="`targets` became a tensor of floats. It gets no gradient, so pass it by name, as an option.",
        ),
        edit("overwrites_gradient", "pending.get(parent, 0) + ", ""),
        edit(
            "tensors_have_no_division",
            f"total * ({SHARE})",
            "total / (self.data.size / total.data.size)",
            why="Your Tensor has no `/`. To divide by the count n, multiply by the plain number 1 / n.",
        ),
        edit(
            "changed_behind_the_tape",
            f"return total * ({SHARE})",
            f"total.data = total.data * ({SHARE})\n        return total",
            why="The tape does not see a change to `data`, so the gradient is still that of the sum. "
            "Multiply the Tensor itself.",
        ),
        edit(
            "drops_the_graph",
            f"total * ({SHARE})",
            "type(self)(self.data.mean(axis, keepdims=keepdims), self.requires_grad)",
        ),
        edit(
            "option_given_as_operand",
            "axis=axis, keepdims=keepdims",
            "axis, keepdims",
            why="`axis` and `keepdims` became tensors. They get no gradient, so pass them by name.",
        ),
        edit(
            "arguments_swapped",
            RELU,
            "(relu_backward(x, grad),)",
            why="Each of your rules takes the incoming gradient first, and then what the forward pass saw.",
        ),
    ],
)
