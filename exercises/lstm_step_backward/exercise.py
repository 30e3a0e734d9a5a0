import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers, uneven

SIZES = [(1, 1), (2, 1), (1, 2), (2, 2), (4, 1), (2, 3)]  # batch, n


def cases(rng):
    def case(batch, n):
        return {"scores": numbers(rng, (batch, 4 * n)) * 0.6, "c": numbers(rng, (batch, n)) * 0.7}

    yield from (case(*sizes) for sizes in SIZES)
    yield from extremes(case(1, 2) | {"grad": uneven(rng, (2, 1, 2))}, "scores", "c", "grad", huge=550)
    yield from (case(1, 1) | {"scores": numbers(rng, (1, 4)) + far} for far in (997, -997))


def sigmoid(s):
    return 1 / (1 + np.exp(-s))


def forward(scores, c):
    i, f, z, o = scores.reshape(len(c), 4, -1).transpose(1, 0, 2)
    c = sigmoid(f) * c + sigmoid(i) * np.tanh(z)
    return np.stack([sigmoid(o) * np.tanh(c), c])


def slopes_last(grad, scores, c):
    (to_h, to_c), n = grad, c.shape[1]
    gates, new_c = sigmoid(scores), forward(scores, c)[1]
    local = gates * sigmoid(-scores)
    local[:, 2 * n : 3 * n] = np.cosh(scores[:, 2 * n : 3 * n]) ** -2
    to_c = to_c + to_h * gates[:, 3 * n :] / np.cosh(new_c) ** 2
    parts = [to_c * np.tanh(scores[:, 2 * n : 3 * n]), to_c * c, to_c * gates[:, :n], to_h * np.tanh(new_c)]
    return np.concatenate(parts, axis=1) * local, to_c * gates[:, n : 2 * n]


TWO_USERS = "The new memory has two users, new_h and the next step. Its gradient is the sum of both."
SQUASHED = "That is the gradient of a gate or the candidate. Go on through its sigmoid or tanh, to the score."
ORDER = "The four blocks of columns are the input gate, the forget gate, the candidate and the output gate."
SPEC = Spec(
    title="Back through an LSTM",
    chapter=17,
    order=5,
    returns=["grad_scores", "grad_c"],
    cases=cases,
    domain=lambda scores, c: c.ndim == 2 and scores.shape == (len(c), 4 * c.shape[1]),
    forward=forward,
    alternatives=[slopes_last],
    hints=[
        "Work out the gates and the new memory again. The new memory's whole gradient has two parts.",
        "Each factor of a product gets the gradient times the other. Only grad[0] reaches the output gate.",
        "Last, multiply by each slope: s * (1 - s) for a gate s, and 1 - z ** 2 for the candidate z. "
        "`np.hstack` joins the four blocks.",
    ],
    mistakes=[
        ignores_grad(),
        edit("missing_term", "grad[1] + ", "", why=TWO_USERS),
        edit("missing_term", " + grad[0] * o * (1 - shown**2)", "", why=TWO_USERS),
        edit("missing_term", "total * f\n", "grad[1] * f\n", why=TWO_USERS),
        edit(
            "missing_factor",
            "total * f\n",
            "total\n",
            why="The old memory was multiplied by the forget gate.",
        ),
        edit("missing_factor", " * (1 - shown**2)", "", why="The new memory reaches new_h through a tanh."),
        edit(
            "missing_factor", "grad[0] * o * (", "grad[0] * (", why="new_h has the output gate as a factor."
        ),
        edit(
            "stops_at_the_gates",
            *(" * i * (1 - i)", "", " * f * (1 - f)", "", " * (1 - z**2)", "", " * o * (1 - o)", ""),
            why=SQUASHED,
        ),
        edit("stops_at_the_gates", " * (1 - z**2)", "", why=SQUASHED),
        edit(
            "wrong_activation",
            "(1 - z**2)",
            "z * (1 - z)",
            why="The candidate is a tanh, and this is the slope of a sigmoid.",
        ),
        edit(
            "input_for_output",
            "total * c *",
            "total * (f * c + i * z) *",
            why="The forget gate multiplied the old memory, not the new one.",
        ),
        edit("input_for_output", "np.tanh(f * c + i * z)", "np.tanh(c)", why="new_h read the new memory."),
        edit("wrong_operand", "total * z * i", "total * i * i", "total * i * (1 - z", "total * z * (1 - z"),
        edit("gates_in_wrong_order", "[to_i, to_f, to_z, to_o]", "[to_i, to_f, to_o, to_z]", why=ORDER),
        edit("gates_in_wrong_order", "[to_i, to_f, to_z, to_o]", "[to_f, to_i, to_z, to_o]", why=ORDER),
        edit(
            "unstable_exponentials",
            "(1 + np.tanh(scores / 2)) / 2",
            "np.exp(scores) / (1 + np.exp(scores))",
            why="exp overflows above about 709, and inf / inf is NaN. Use 1 / (1 + exp(-s)).",
        ),
    ],
)
