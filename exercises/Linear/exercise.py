from types import SimpleNamespace

import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, numbers, uneven

MAKE = "{} = Linear({}, {}, np.random.default_rng({}))"
USE = """
x = Tensor({}, requires_grad=True)
layer(x)
layer.weight.data = np.array({})
layer.bias.data = np.array({})
out = layer(x)
out.backward({})"""


def cases(rng):
    seed = int(rng.integers(1000))
    for n_in, n_out in ((2, 3), (128, 32), (32, 256)):
        yield {"program": MAKE.format("layer", n_in, n_out, seed)}
    for other in (seed, seed + 1):
        yield {"program": f"{MAKE.format('layer', 2, 2, seed)}\n{MAKE.format('other', 2, 2, other)}"}
    for batch, n_in, n_out in ((1, 2, 1), (2, 2, 2), (3, 1, 2)):
        arrays = [numbers(rng, shape) for shape in ((batch, n_in), (n_out, n_in), (n_out,))]
        use = USE.format(*(array.tolist() for array in (*arrays, uneven(rng, (batch, n_out)))))
        yield {"program": MAKE.format("layer", n_in, n_out, seed) + use}


class WithItsOwnRule:
    """Uniform weights of the same variance, and the whole layer as one op."""

    def __init__(self, n_in, n_out, rng):
        def parameter(data):
            return SimpleNamespace(data=data, requires_grad=True, grad=None, parents=())

        self.weight = parameter(rng.uniform(-1, 1, (n_out, n_in)) * (6 / n_in) ** 0.5)
        self.bias = parameter(np.zeros(n_out))

    def __call__(self, x):
        def backward(grad):
            x.grad, self.bias.grad = np.einsum("bo,oi->bi", grad, self.weight.data), np.sum(grad, 0)
            self.weight.grad = np.einsum("bo,bi->oi", grad, x.data)

        out = np.einsum("bi,oi->bo", x.data, self.weight.data) + self.bias.data
        return SimpleNamespace(data=out, backward=backward)


def oracle(program):
    names = {"Linear": WithItsOwnRule, "np": np}
    exec(program, names := names | {"Tensor": lambda x, requires_grad: SimpleNamespace(data=np.array(x))})
    weight = names["layer"].weight
    return {"out.data": names["out"].data, "weight.grad": weight.grad} if "out" in names else None


def is_on_a_step(program):
    """The driver rounds a variance to a power of √2, so 2 / n_in must be well inside one such step."""
    sizes = []
    exec(program.splitlines()[0], {"Linear": lambda *given: sizes.extend(given), "np": np})
    return sizes[0] * sizes[1] < 4096 or abs((2 * np.log2(sizes[0]) + 0.5) % 1 - 0.5) < 0.15


SPREAD, DRAW = "np.sqrt(2 / n_in)", "rng.normal(size=(n_out, n_in))"
SCALE = "The variance must be 2 / n_in, so the standard deviation, which scales a draw, is its square root."
FIXED = "Make both with `requires_grad=True`, or no gradient reaches them and no module lists them."
SPEC = Spec(
    title="A linear layer",
    chapter=14,
    order=2,
    returns=[],
    uses=["Tensor", "Module"],
    cases=cases,
    domain=is_on_a_step,
    oracle=oracle,
    alternatives=[WithItsOwnRule],
    hints=[
        "`__init__` makes two Tensors that require a gradient. `forward` is one line, and needs no rule.",
        "`rng.normal(size=shape)` has variance 1. To multiply a variance by v, multiply the draws by √v.",
        "x is (batch, n_in) and the weight is (n_out, n_in), so transpose the weight. Use the Tensors, and "
        "not their `data`, or the graph is lost.",
    ],
    mistakes=[
        edit("variance_for_deviation", SPREAD, "2 / n_in", why=SCALE),
        edit("weights_not_scaled", SPREAD, "1", why=SCALE),
        edit("wrong_variance", SPREAD, "np.sqrt(1 / n_in)", why=SCALE),
        edit(
            "outputs_for_inputs",
            SPREAD,
            "np.sqrt(2 / n_out)",
            why="Each output sums n_in terms, so it is n_in that sets the variance.",
        ),
        edit(
            "weights_all_equal",
            DRAW,
            "np.zeros((n_out, n_in))",
            why="Units that start alike get the same gradients, and stay alike. Draw the weights at random.",
        ),
        edit(
            "weights_all_positive",
            "rng.normal(",
            "rng.random(",
            why="`rng.random` draws between 0 and 1. `rng.normal` has mean 0 and variance 1.",
        ),
        edit(
            "generator_not_used",
            "rng.normal(",
            "np.random.normal(",
            why="Draw from `rng`, so that the caller's seed decides the weights.",
        ),
        edit("transposed", "(n_out, n_in)", "(n_in, n_out)", "self.weight.T", "self.weight"),
        edit("missing_transpose", "self.weight.T", "self.weight"),
        edit("not_a_parameter", "np.zeros(n_out), requires_grad=True", "np.zeros(n_out)", why=FIXED),
        edit("drops_the_graph", "self.weight.T", "self.weight.data.T"),
        edit("drops_the_graph", "+ self.bias", "+ self.bias.data"),
        edit("bias_not_added", " + self.bias", "", why="Add the bias. It is broadcast over the batch."),
        edit(
            "transposed_once",
            "        self.bias =",
            "        self.flipped = [self.weight.T]\n        self.bias =",
            "x @ self.weight.T",
            "x @ self.flipped[0]",
            why="A transpose is a result, with the numbers that the weight had then. Take it in `forward`.",
        ),
        edit(
            "parameter_is_not_a_leaf",
            f"spread * {DRAW}, requires_grad=True)",
            f"{DRAW}, requires_grad=True) * spread",
            why="A Tensor times a number is the result of an op, so its gradient is passed on, and does not "
            "accumulate. Scale the array first, and then make the Tensor.",
        ),
        edit("drops_the_graph", "return x @", "return x.data @"),
        edit(
            "generator_not_used",
            "rng.normal(",
            "np.random.default_rng(0).normal(",
            why="Every layer would start alike. Draw from `rng`, so that the caller's seed decides.",
        ),
    ],
)
