import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers, uneven

SIZES = [  # steps, batch, n, m
    (1, 1, 1, 1), (2, 1, 1, 1), (3, 1, 1, 1), (2, 1, 2, 1), (2, 2, 2, 2), (3, 2, 3, 1), (4, 3, 2, 5),
    (12, 1, 2, 1),
]  # fmt: skip
# If every state were saturated, every gradient would be 0, and any answer would pass.
ONE_EXAMPLE, ONE_UNIT = np.array([[1000], [1]]), np.array([1000, 1])


def cases(rng):
    def case(steps, batch, n, m):
        h0, x = numbers(rng, (batch, n)) / 4, numbers(rng, (steps, batch, m)) / 5
        return {"h0": h0, "x": x, "w": numbers(rng, (n, n)) / 2.5, "u": numbers(rng, (m, n)) * 0.35}

    yield from (case(*sizes) for sizes in SIZES)
    plain = case(2, 2, 2, 1) | {"grad": uneven(rng, (2, 2, 2))}
    yield from extremes(plain, "h0", "x", huge=ONE_EXAMPLE)
    yield from extremes(plain, "w", "u", "grad", huge=ONE_UNIT)
    yield from extremes(plain | {"h0": np.zeros((2, 2))}, "x", huge=ONE_EXAMPLE)
    yield case(3, 1, 2, 1) | {"grad": uneven(rng, (3, 1, 2)) * [[[0]], [[0]], [[1]]]}  # the last state alone


def states(h0, x, w, u):
    found = [h0]
    for row in x:
        found.append(np.tanh(found[-1] @ w + row @ u))
    return np.array(found[1:])


def weights_at_the_end(grad, out, h0, x, w, u):
    inner = np.zeros((len(x) + 1, *h0.shape))
    for t in range(len(x) - 1, -1, -1):
        inner[t] = (grad[t] + inner[t + 1] @ w.T) * (1 - out[t] * out[t])
    inputs = np.concatenate([h0[None], out[:-1]]), x
    return inner[0] @ w.T, *(np.einsum("tbi,tbj->ij", each, inner[:-1]) for each in inputs)


def loss_by_loss(grad, out, h0, x, w, u):
    """Each state's own gradient goes all the way back alone."""
    totals = [0, 0, 0]
    for end, g in enumerate(grad):
        for t in range(end, -1, -1):
            g = g * (1 - out[t] ** 2)
            totals[1:] = totals[1] + (out[t - 1] if t else h0).T @ g, totals[2] + x[t].T @ g
            g = g @ w.T
        totals[0] = totals[0] + g
    return totals


WRAPS = "At t = 0, out[t - 1] is out[-1], the last state. The state before the first step is h0."
SPEC = Spec(
    title="Backpropagation through time",
    chapter=17,
    order=2,
    returns=["grad_h0", "grad_w", "grad_u"],
    uses=["rnn_step_backward"],
    cases=cases,
    domain=lambda h0, x, w, u, out: (
        (h0.ndim, x.ndim, w.ndim, u.ndim) == (2, 3, 2, 2)
        and h0.shape == out.shape[1:] == (x.shape[1], w.shape[1]) == (x.shape[1], u.shape[1])
    ),
    forward=states,
    alternatives=[weights_at_the_end, loss_by_loss],
    hints=[
        "Walk from the last step to the first, and carry the gradient of the state along. It starts at 0.",
        "out[t] has two users, the loss and the next step. Add their gradients, and then go back a step.",
        "The old state of step t is out[t - 1], but h0 at t = 0. Add up what every step sends to w and u.",
    ],
    mistakes=[
        ignores_grad(),
        edit(
            "overwrites_gradient",
            "+= to_",
            "= to_",
            why="The same weights serve every step, so their gradient is the sum over all steps. Use `+=`.",
        ),
        edit(
            "nothing_carried_back",
            "grad[t] + carried",
            "grad[t]",
            why="Each state also feeds the next step. Add the gradient that comes back from there.",
        ),
        edit(
            "last_state_only",
            "grad[t] + carried",
            "grad[t] if t == len(x) - 1 else carried",
            why="Only the last state's gradient is used. The loss may read every state: add grad[t] at each.",
        ),
        edit("first_state_wraps_around", "before[t]", "out[t - 1]", why=WRAPS),
        edit(  # the same slip, where a step works its own result out again
            "first_state_wraps_around",
            *("out[t], before[t]", "np.tanh(out[t - 1] @ w + x[t] @ u), out[t - 1]"),
            why=WRAPS,
        ),
        edit("input_for_output", "before[t]", "out[t]", why="w multiplied the old state, not the new one."),
        edit("wrong_order", "reversed(range(len(x)))", "range(len(x))"),
        edit(
            "off_by_one",
            "reversed(range(len(x)))",
            "range(len(x) - 1, 0, -1)",
            why="Step 0 is left out. A range stops before its end, so counting down to 0 needs an end of -1.",
        ),
        edit("mean_instead_of_sum", "+= to_w", "+= to_w / len(x)", "+= to_u", "+= to_u / len(x)"),
        edit("missing_transpose", "w.T", "w"),
        edit("missing_factor", " * (1 - out**2)", "", why="The slope of tanh is missing."),
        edit(
            "changes_input",
            "        carried, to_w",
            "        grad[t] += carried\n        carried, to_w",
            "grad[t] + carried",
            "grad[t]",
        ),
    ],
)
