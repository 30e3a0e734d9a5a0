import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, ignores_grad, numbers

BATCHES = [(2, [1]), (2, [1, 0]), (2, [1, 1]), (3, [2, 0]), (3, [1, 1, 0, 2]), (3, [1, 2, 0]), (1, [0, 0])]


def cases(rng):
    def case(classes, targets, offsets=0):
        return {"logits": numbers(rng, (len(targets), classes)) + offsets, "targets": np.array(targets)}

    yield from (case(*batch) for batch in BATCHES)
    for offsets in ([[997, 0]], [[997, 997], [-997, -997]], [[0, 0, 997], [0, 0, 0]]):
        yield case(len(offsets[0]), [1] * len(offsets), offsets)
    yield {"logits": np.array([[0, 0, -1, 1e-9]]) * numbers(rng, (), positive=True), "targets": np.array([1])}
    yield from (case(2, [1, 0]) | {"grad": np.array(grad)} for grad in (-2.5, 0.0, 1e-9, 1000.0))


def loss(logits, targets):
    return np.mean([np.logaddexp.reduce(row) - row[target] for row, target in zip(logits, targets)])


def with_log_probabilities(logits, targets):
    logs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    wanted = np.eye(logits.shape[1])[targets]
    return -np.sum(logs * wanted) / len(logs), lambda grad: [(np.exp(logs) - wanted) * grad / len(logs)]


CALL, LOSSES = "cross_entropy_backward(grad, logits, targets)", "stable_logsumexp(logits, 1) - picked"
SOFTMAX = "-np.log(np.exp(picked - stable_logsumexp(logits, 1)))"
SPEC = Spec(
    title="A fused op for the loss",
    chapter=13,
    order=4,
    returns=["out", "grad_logits"],
    uses=["stable_logsumexp", "cross_entropy_backward"],
    cases=cases,
    domain=lambda logits, targets: logits.ndim == 2 and targets.shape == logits.shape[:1],
    forward=loss,
    alternatives=[with_log_probabilities],
    hints=[
        "The rule is your cross_entropy_backward. What is new is the forward pass, with no softmax in it.",
        "One row's loss is its logsumexp minus its target's logit. The op returns the mean of those.",
        "`array[rows, columns]`, with two vectors of positions, picks one cell for each pair.",
    ],
    mistakes=[
        ignores_grad(),
        edit("not_a_tuple", f"({CALL},)", CALL),
        edit("not_a_tuple", f"({CALL},)", f"{CALL}, None"),
        edit(
            "sum_instead_of_mean",
            "losses.mean()",
            "losses.sum()",
            why="The rule is that of a mean over the batch, so the forward pass must be that mean too.",
        ),
        edit("wrong_sign", LOSSES, "picked - stable_logsumexp(logits, 1)"),
        edit("wrong_axis", "stable_logsumexp(logits, 1)", "stable_logsumexp(logits, 0)"),
        edit("unstable_exponentials", "stable_logsumexp(logits, 1)", "np.log(np.exp(logits).sum(1))"),
        edit(
            "log_of_softmax",
            LOSSES,
            SOFTMAX,
            why="A very small probability rounds to 0, and its log is -inf. Work with the logits throughout.",
        ),
        edit(
            "targets_in_every_row",
            "np.arange(len(logits)), targets",
            ":, targets",
            why="`logits[:, targets]` picks whole columns. Each row needs only its own target's cell.",
        ),
        edit(
            "log_of_softmax",
            LOSSES,
            "-np.log(np.exp(picked - stable_logsumexp(logits, 1)) + 1e-12)",
            why="An epsilon inside the log caps the loss. Work with the logits throughout.",
        ),
    ],
)
