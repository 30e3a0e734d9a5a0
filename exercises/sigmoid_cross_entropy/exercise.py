import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, numbers

SURE = [  # (offsets of the logits, targets): sure and right, sure and wrong, and both
    ([[40]], [[1]]), ([[40]], [[0]]), ([[-40]], [[1]]), ([[997]], [[0]]), ([[-997]], [[1]]),
    ([[997, -997], [0, 0]], [[1, 0], [0, 1]]),
]  # fmt: skip


def cases(rng):
    for shape in ((1, 1), (1, 2), (2, 1), (2, 2), (2, 3), (4, 2)):
        targets = 1.0 - rng.permutation(np.prod(shape)).reshape(shape) % 2
        yield {"logits": numbers(rng, shape), "targets": targets}
    for offsets, targets in SURE:
        yield {"logits": numbers(rng, np.shape(offsets)) + offsets, "targets": np.array(targets, float)}
    yield {"logits": numbers(rng, (2, 2)), "targets": numbers(rng, (2, 2), positive=True) / 4}
    yield {"logits": numbers(rng, (1, 3)) * [0, 1e-9, 1], "targets": np.array([[1, 0, 1e-9]])}


def pytorch(logits, targets):
    import torch

    z = torch.tensor(logits, requires_grad=True)
    total = torch.nn.functional.binary_cross_entropy_with_logits(z, torch.tensor(targets), reduction="sum")
    return total.item() / len(z), torch.autograd.grad(total / len(z), z)[0].numpy()


def by_logaddexp(logits, targets):
    costs = targets * np.logaddexp(0, -logits) + (1 - targets) * np.logaddexp(0, logits)
    return costs.sum(axis=1).mean(), (0.5 + np.tanh(logits / 2) / 2 - targets) / len(logits)


def naive(name, yes, no, why):
    """The statement's own formula, with `yes` for p and `no` for 1 - p."""
    costs = f"-targets * np.log({yes}) - (1 - targets) * np.log({no})"
    return edit(name, "costs = softplus - targets * logits", f"p = {SIGMOID}; costs = {costs}", why=why)


SIGMOID, SOFTPLUS = "1 / (1 + np.exp(-logits))", "np.maximum(logits, 0) + np.log(1 + np.exp(-np.abs(logits)))"
CAPPED = "An epsilon hides the NaN, but caps the cost of a sure and wrong answer. Work from the logits."
OVERFLOWS = "exp overflows above about 709. Arrange things so that it never gets a large positive number."
SPEC = Spec(
    title="A loss that stays finite",
    chapter=16,
    order=4,
    returns=["loss", "grad_logits"],
    cases=cases,
    domain=lambda logits, targets: logits.ndim == 2 and ((targets >= 0) & (targets <= 1)).all(),
    oracle=pytorch,
    alternatives=[by_logaddexp],
    hints=[
        "Never take the log of p. A cell costs log(1 + exp(z)) - target * z, and its slope is p - target.",
        "log(1 + exp(z)) is the logsumexp of 0 and z, so take out the larger of the two, as in lesson 9.",
        "It is np.maximum(z, 0) + np.log(1 + np.exp(-abs(z))). Divide both results by the number of rows.",
    ],
    mistakes=[
        naive(
            "log_of_zero", "p", "1 - p", "p rounds to exactly 0 or 1, and log(0) is infinite. Never log p."
        ),
        *(naive("epsilon_caps_loss", f"p + {e}", f"1 - p + {e}", CAPPED) for e in (1e-7, 1e-8, 1e-9, 1e-12)),
        *(
            naive("epsilon_caps_loss", *(f"np.clip({p}, {e}, 1 - {e})" for p in ("p", "1 - p")), CAPPED)
            for e in (1e-7, 1e-12)
        ),
        edit(
            "unstable_exponentials",
            SOFTPLUS,
            "np.log(1 + np.exp(logits))",
            "np.exp(logits - softplus)",
            SIGMOID,
            why=OVERFLOWS,
        ),
        edit(
            "unstable_exponentials", "(logits - softplus)", "(logits) / (1 + np.exp(logits))", why=OVERFLOWS
        ),
        edit(
            "wrong_count", "len(logits)", "logits.size", why="Add along each row, and average only the rows."
        ),
        *(
            edit(
                "wrong_count",
                f"{part} / len(logits)",
                f"{part} / logits.size",
                why="Add along each row, and average only the rows: in the loss and in its gradient.",
            )
            for part in ("costs.sum()", "targets)")
        ),
        edit("unstable_exponentials", SOFTPLUS, "np.log(1 + np.exp(logits))", why=OVERFLOWS),
        edit("missing_factor", "targets) / len(logits)", "targets)", why="The mean's 1 / n is missing."),
        edit("wrong_sign", "(p - targets)", "(targets - p)"),
        edit(
            "sigmoid_slope_twice",
            "(p - targets)",
            "(p - targets) * p * (1 - p)",
            why="p - target is already the slope in the logit: the sigmoid's own slope has cancelled.",
        ),
    ],
)
