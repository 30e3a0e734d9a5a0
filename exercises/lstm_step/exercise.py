import math

import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, numbers

SIZES = [(1, 1), (2, 1), (1, 2), (2, 2), (4, 1), (2, 3), (3, 4)]  # batch, n


def cases(rng):
    def case(batch, n):
        return {"scores": numbers(rng, (batch, 4 * n)), "c": numbers(rng, (batch, n))}

    yield from (case(*sizes) for sizes in SIZES)
    yield from extremes(case(1, 2), "scores", "c", huge=330)
    yield from (case(1, 1) | {"scores": numbers(rng, (1, 4)) + far} for far in (997, -997))


def cell_by_cell(scores, c):
    def sigmoid(s):
        return math.exp(min(s, 0)) / (1 + math.exp(-abs(s)))

    h, new_c = np.empty(c.shape), np.empty(c.shape)
    for row, k in np.ndindex(c.shape):
        i, f, z, o = scores[row, k :: c.shape[1]]
        new_c[row, k] = sigmoid(f) * c[row, k] + sigmoid(i) * math.tanh(z)
        h[row, k] = sigmoid(o) * math.tanh(new_c[row, k])
    return h, new_c


def by_slices(scores, c):
    n, gates = c.shape[1], 1 / (1 + np.exp(-scores))
    c = gates[:, n : 2 * n] * c + gates[:, :n] * np.tanh(scores[:, 2 * n : 3 * n])
    return gates[:, 3 * n :] * np.tanh(c), c


ORDER = "The four blocks of columns are the input gate, the forget gate, the candidate and the output gate."
SPEC = Spec(
    title="One step of an LSTM",
    chapter=17,
    order=4,
    returns=["new_h", "new_c"],
    cases=cases,
    domain=lambda scores, c: c.ndim == 2 and scores.shape == (len(c), 4 * c.shape[1]),
    oracle=cell_by_cell,
    alternatives=[by_slices],
    hints=[
        "`np.split(scores, 4, axis=1)` gives the four blocks, each in the shape of c.",
        "The sigmoid of s is 1 / (1 + np.exp(-s)). So is (1 + np.tanh(s / 2)) / 2, which cannot overflow.",
        "Make the new memory first, cell by cell. new_h then reads the new memory, and not the old.",
    ],
    mistakes=[
        edit("gates_in_wrong_order", "i, f, _, o", "f, i, _, o", why=ORDER),
        edit("gates_in_wrong_order", "i, f, _, o", "i, f, o, _", "[2]", "[3]", why=ORDER),
        edit(
            "gates_interleaved",
            "    i, f, _, o",
            "    scores = np.hstack([scores[:, k::4] for k in range(4)])\n    i, f, _, o",
            why="It takes every fourth column. Each gate has n columns that lie side by side.",
        ),
        edit(
            "forget_gate_inverted",
            "f * c",
            "(1 - f) * c",
            why="Despite its name, the forget gate is the share that is kept: at 1, nothing is forgotten.",
        ),
        edit(
            "wrong_activation",
            "z = np.tanh(np.split(scores, 4, axis=1)[2])",
            "z = _",
            why="The candidate is a tanh, so that it can lower the memory as well as raise it.",
        ),
        edit("input_for_output", "np.tanh(new_c)", "np.tanh(c)", why="new_h reads the new memory."),
        edit(
            "wrong_activation", "np.tanh(new_c)", "new_c", why="The memory goes through tanh on its way out."
        ),
        edit(
            "memory_squashed",
            "), new_c",
            "), np.tanh(new_c)",
            why="Only new_h goes through tanh. The memory is passed on as it is, or its gradient would fade.",
        ),
        edit(
            "results_swapped",
            "o * np.tanh(new_c), new_c",
            "new_c, o * np.tanh(new_c)",
            why="Both results are right, in the other order. Return new_h first.",
        ),
        edit(
            "unstable_exponentials",
            "(1 + np.tanh(scores / 2)) / 2",
            "np.exp(scores) / (1 + np.exp(scores))",
            why="exp overflows above about 709, and inf / inf is NaN. Use 1 / (1 + exp(-s)).",
        ),
        edit("changes_input", "new_c = f * c + i * z", "c *= f\n    c += i * z\n    new_c = c"),
    ],
)
