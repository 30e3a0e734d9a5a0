import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, ignores_grad, numbers

BATCHES = [  # classes, targets
    (2, [1]), (3, [0]), (2, [1, 0]), (2, [1, 1]), (3, [2, 0]), (3, [1, 1, 0, 2]), (3, [1, 2, 0]), (5, [3, 0]),
    (1, [0, 0]), (2, [0, 0, 0]),
]  # fmt: skip


def cases(rng):
    def case(classes, targets, offsets=0):
        return {"logits": numbers(rng, (len(targets), classes)) + offsets, "targets": np.array(targets)}

    yield from (case(*batch) for batch in BATCHES)
    for offsets in ([[997, 0]], [[997, 997], [-997, -997]], [[0, 0, 997], [0, 0, 0]], [[997, 997, -997]]):
        yield case(len(offsets[0]), [1] * len(offsets), offsets)
    yield {"logits": np.array([[0, 0, -1, 1e-9]]) * numbers(rng, (), positive=True), "targets": np.array([1])}
    yield from (case(2, [1, 0]) | {"grad": np.array(grad)} for grad in (-2.5, 0.0, 1e-9, 1000.0))


def loss(logits, targets):
    return np.mean(np.logaddexp.reduce(logits, axis=1) - logits[range(len(targets)), targets])


def row_by_row(grad, logits, targets):
    rows = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
    for row, target in zip(rows, targets):
        row[target] -= 1
    return rows * (grad / len(rows))


SPEC = Spec(
    title="Cross-entropy: predicted minus wanted",
    chapter=9,
    order=5,
    returns=["grad_logits"],
    cases=cases,
    forward=loss,
    alternatives=[row_by_row],
    hints=[
        "One row's loss is logsumexp(row) - row[target].",
        "So its gradient is softmax(row), minus 1 at the target. Do not go through log(softmax).",
        "Remember the mean over the batch, and grad.",
    ],
    mistakes=[
        ignores_grad(),
        edit("unstable_exponentials", " - logits.max(axis=1, keepdims=True)", ""),
        edit("unstable_exponentials", "max(axis=1, keepdims=True)", "max()"),
        edit(
            "mean_divides_by_output_size", " / batch", "", why="The loss is a mean: divide by the batch size."
        ),
        edit("wrong_count", "/ batch", "/ logits.size"),
        edit("wrong_count", "/ batch", "/ classes"),
        edit("wrong_sign", "predicted - wanted", "wanted - predicted"),
        edit("diagonal_only", "(predicted - wanted)", "(predicted - 1) * wanted"),
        edit("missing_term", " - wanted", ""),
        edit("wrong_axis", "axis=1", "axis=0"),
        edit("reduced_axis_not_restored", ", keepdims=True", ""),
        edit(
            "targets_in_every_row",
            "[targets]",
            "[targets].max(0)",
            why="`p[:, targets]` picks whole columns.",
        ),
        edit("missing_brackets", "(predicted - wanted)", "predicted - wanted"),
    ],
)
