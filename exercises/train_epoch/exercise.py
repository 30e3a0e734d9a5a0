import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, numbers, slopes

RUNS = [([1], False), ([2], False), ([2], True), ([1, 1], False), ([3, 1], False), ([2, 2, 1], True)]


def cases(rng):
    for sizes, has_leftover_grad in RUNS:
        batches = [[numbers(rng, (n, 1)).tolist(), rng.integers(2, size=n).tolist()] for n in sizes]
        weight = (numbers(rng, (1, 2)) / 4).tolist()
        yield {"batches": batches, "weight": weight, "has_leftover_grad": has_leftover_grad}


def oracle(batches, weight):
    weight, losses = np.array(weight), []
    for x, y in batches:

        def each(weight, x=x, y=y):
            return np.logaddexp.reduce(x @ weight, axis=1) - (x @ weight)[range(len(y)), y]

        losses += list(each(weight))
        weight = weight - 0.5 * slopes(lambda weight: each(weight).mean(), weight)
    return {"weight after the epoch": weight, "mean loss": np.mean(losses)}


def with_a_weighted_average(model, loader, optimizer):
    losses, sizes = [], []
    optimizer.zero_grad()
    for x, y in loader:
        (loss := model(x).cross_entropy(y)).backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.data.item())
        sizes.append(x.shape[0])
    return np.average(losses, weights=sizes)


ZERO, BACK, STEP = (
    f"        {call}\n" for call in ("optimizer.zero_grad()", "loss.backward()", "optimizer.step()")
)
WEIGHED = "Each batch's loss is already a mean. Weigh it by the batch's size, since the last may be smaller."
SPEC = Spec(
    title="One epoch of training",
    chapter=14,
    order=6,
    dictated=True,
    returns=[],
    uses=["Tensor"],
    cases=cases,
    oracle=oracle,
    alternatives=[with_a_weighted_average],
    hints=[
        "A step has the four parts of chapter 10: clear, forward, backward, update. Each is now one call.",
        "Wrap the inputs in a Tensor, but not the classes. `float(loss.data)` keeps no graph alive.",
        "Add up each loss times its batch's size, and divide by the number of examples at the end.",
    ],
    mistakes=[
        edit("gradients_not_cleared", ZERO, ""),
        edit(
            "gradients_not_cleared",
            ZERO,
            "",
            STEP,
            STEP + ZERO,
            why="The first step uses leftovers. Clear the gradients before each backward pass.",
        ),
        edit("gradients_not_cleared", ZERO, "", "    total, count =", ZERO[4:] + "    total, count ="),
        edit(
            "cleared_before_the_step",
            STEP,
            ZERO + STEP,
            why="The step finds no gradient. The order is: clear, forward, backward, step.",
        ),
        edit(
            "no_step",
            STEP,
            "",
            why="`backward` only fills in gradients. `optimizer.step()` moves the weights.",
        ),
        edit("mean_of_means", " * len(classes)", "", "+= len(classes)", "+= 1", why=WEIGHED),
        edit("mean_divided_twice", " * len(classes)", "", why=WEIGHED),
        edit("sum_instead_of_mean", "total / count", "total", why="Divide by the number of examples."),
        edit(
            "optimizer_keeps_graph",
            "float(loss.data)",
            "loss",
            "total / count",
            "total * (1 / count)",
        ),
        edit(
            "loss_after_step",
            "float(loss.data)",
            "float(model(Tensor(inputs)).cross_entropy(classes).data)",
            why="Count the loss that the step was taken on, and call the model only once for a batch.",
        ),
    ],
)
