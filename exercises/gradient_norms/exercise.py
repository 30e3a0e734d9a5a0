import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers, uneven

SIZES = [(1, 1, 1), (2, 1, 1), (1, 1, 2), (2, 1, 2), (2, 2, 2), (3, 2, 3), (4, 3, 2)]  # steps, batch, n


def cases(rng):
    def case(steps, batch, n, gain=1):
        states, w = numbers(rng, (steps, batch, n)) / 4, numbers(rng, (n, n)) * gain
        return {"grad": uneven(rng, (batch, n)), "states": states, "w": w}

    yield from (case(*sizes) for sizes in SIZES)
    yield from (case(16, 1, 1, gain) for gain in (0.03, 8))  # it vanishes, and it explodes
    plain = case(2, 1, 2)
    yield from extremes(plain | {"grad": numbers(rng, (1, 2))}, "grad", "w")
    yield from extremes(plain, "states", huge=1.3)


def oracle(grad, states, w):
    """Nudge each cell of each state by an imaginary amount, and run the later steps again."""
    before = np.concatenate([np.zeros((1, *grad.shape)), states])
    inputs = np.arctanh(states) - before[:-1] @ w

    def norm(start):
        h = before[start] + 1e-100j * np.eye(grad.size).reshape(-1, *grad.shape)
        for x, state in zip(inputs[start:], states[start:]):
            h = state + 1j * np.tanh(h @ w + x).imag  # so that round-off in the state does not explode
        return np.hypot.reduce(abs((h.imag * 1e100 * grad).sum((1, 2))))

    return [norm(start) for start in range(len(states), -1, -1)]


def by_jacobians(grad, states, w):
    rows = [list(grad)]
    for state in states[::-1]:
        rows.append([w @ np.diag((1 - h) * (1 + h)) @ g for g, h in zip(rows[-1], state)])
    return [float(np.square(each).sum()) ** 0.5 for each in rows]


NORM = "A norm is the square root of the sum of the squares of all cells."
SPEC = Spec(
    title="Measure the gradient",
    chapter=17,
    order=3,
    returns=["norms"],
    cases=cases,
    domain=lambda grad, states, w: (
        states.ndim == 3
        and grad.shape == states.shape[1:]
        and w.shape == (grad.shape[1],) * 2
        and abs(states).max() < 1
    ),
    oracle=oracle,
    alternatives=[by_jacobians],
    atol=1e-40,  # a gradient that has vanished is held to its own size
    hints=[
        "Note the norm of `grad`. Then go through the states, last first, and note a norm after each.",
        "One step back is the grad_h of `rnn_step_backward`: first the slope of tanh, and then the weights.",
        "`np.linalg.norm(a)` is the norm of all cells of a. The slope at a step is 1 - state ** 2.",
    ],
    mistakes=[
        ignores_grad(),
        edit("missing_factor", " * (1 - state**2)", "", why="The slope of tanh is missing."),
        edit("missing_transpose", "w.T", "w"),
        edit(
            "factors_swapped",
            "(grad * (1 - state**2)) @ w.T",
            "(grad @ w.T) * (1 - state**2)",
            why="Forward, the weights come first and tanh last. So backward, the slope of tanh comes first.",
        ),
        edit("wrong_order", "reversed(states)", "states"),
        edit("wrong_order", "np.array(norms)", "np.array(norms[::-1])", why="The newest state comes first."),
        edit(
            "off_by_one",
            "np.array(norms)",
            "np.array(norms[1:])",
            why="The first norm is that of `grad` itself, before any step back.",
        ),
        edit(
            "off_by_one",
            "np.array(norms)",
            "np.array(norms[:-1])",
            why="The last norm is missing: that of the state from before the first step.",
        ),
        edit("wrong_norm", "np.linalg.norm(grad)", "(grad**2).sum()", why=NORM),
        edit("wrong_norm", "np.linalg.norm(grad)", "abs(grad).sum()", why=NORM),
        edit(
            "wrong_norm", "norm(grad)", "norm(grad, 2)", why=f"{NORM} For a matrix, `ord=2` is another one."
        ),
        edit(
            "tanh_twice",
            "state**2",
            "np.tanh(state) ** 2",
            why="A state has been through tanh already. Square it as it is.",
        ),
    ],
)
