import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers, uneven

SIZES = [(1, 1, 1), (1, 2, 1), (2, 1, 1), (2, 2, 2), (3, 2, 1), (2, 3, 4), (3, 3, 3)]  # batch, n, m
# If every state were saturated, every gradient would be 0, and any answer would pass.
ONE_EXAMPLE, ONE_UNIT = np.array([[1000], [1]]), np.array([1000, 1])


def cases(rng):
    def case(batch, n, m):
        h, x = numbers(rng, (batch, n)) / 4, numbers(rng, (batch, m)) / 5
        return {"h": h, "x": x, "w": numbers(rng, (n, n)) / 2.5, "u": numbers(rng, (m, n)) * 0.35}

    yield from (case(*sizes) for sizes in SIZES)
    plain = case(2, 2, 2) | {"grad": uneven(rng, (2, 2))}
    yield from extremes(plain, "h", "x", huge=ONE_EXAMPLE)
    yield from extremes(plain, "w", "u", "grad", huge=ONE_UNIT)
    yield from extremes(plain | {"h": np.zeros((2, 2))}, "x", huge=ONE_EXAMPLE)  # a first step
    yield plain | {"h": np.zeros((2, 2)), "x": plain["x"] * [[0], [1]]}


def one_matrix(grad, out, h, x, w, u):
    """Side by side, h and x are the input of one linear layer."""
    both, weights = np.hstack([h, x]), np.vstack([w, u])
    inner = grad * (1 + np.tanh(both @ weights)) * (1 - np.tanh(both @ weights))
    return np.einsum("bj,ij->bi", inner, w), *np.split(np.einsum("bi,bj->ij", both, inner), [len(w)])


SPEC = Spec(
    title="One step of an RNN",
    chapter=17,
    order=1,
    returns=["grad_h", "grad_w", "grad_u"],
    cases=cases,
    domain=lambda h, x, w, u, out: (
        h.ndim == x.ndim == w.ndim == u.ndim == 2
        and h.shape == out.shape == (len(x), len(w)) == (len(x), w.shape[1]) == (len(x), u.shape[1])
    ),
    forward=lambda h, x, w, u: np.tanh(h @ w + x @ u),
    alternatives=[one_matrix],
    hints=[
        "Go back through the tanh first. Its slope can be read from `out`.",
        "That gives the gradient of the sum h @ w + x @ u. Both terms of a sum get all of it.",
        "For a product a @ b with gradient g, a gets g @ b.T, and b gets a.T @ g.",
    ],
    mistakes=[
        ignores_grad(),
        edit("missing_factor", " * (1 - out**2)", "", why="The slope of tanh is missing."),
        edit("missing_factor", "grad_sum @ w.T", "grad @ w.T", why="grad_h passes through the tanh too."),
        edit("input_for_output", "out**2", "h**2", why="The slope of tanh reads the new state, not the old."),
        edit("input_for_output", "h.T @", "out.T @", why="w multiplied the old state, not the new one."),
        edit(
            "tanh_twice",
            "out**2",
            "np.tanh(out) ** 2",
            "def ",
            "import numpy as np\ndef ",
            why="`out` has been through tanh already. Square it as it is.",
        ),
        edit("missing_transpose", "w.T", "w"),
        edit("transposed", "h.T @ grad_sum", "grad_sum.T @ h"),
        edit("transposed", "h.T @ grad_sum, x.T @ grad_sum", "grad_sum.T @ h, grad_sum.T @ x"),
        edit("mean_instead_of_sum", "grad_sum, x.T @ grad_sum", "grad_sum / len(h), x.T @ grad_sum / len(h)"),
    ],
)
