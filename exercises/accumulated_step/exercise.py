import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, numbers, slopes

BATCHES = [  # the pieces' sizes, features, whether there are leftovers
    ((1,), 1, 0), ((1,), 1, 1), ((2,), 2, 0), ((1, 1), 1, 0), ((2, 1), 1, 0), ((1, 3), 2, 1),
    ((3, 3, 1), 2, 1),
]  # fmt: skip
ARRAYS = ("weights", "leftover_grad", "inputs", "targets")


def cases(rng):
    def case(sizes, features, leftovers, lr=0.125):
        shapes = [(features,), (features,), (sum(sizes), features), (sum(sizes),)]
        drawn = {name: numbers(rng, shape) for name, shape in zip(ARRAYS, shapes)}
        drawn["targets"] += 0.125  # so that no example is fitted already
        return drawn | {"leftover_grad": drawn["leftover_grad"] * leftovers, "sizes": sizes, "lr": lr}

    yield from (case(*batch) for batch in BATCHES)
    for cell in (0.0, 1e-9, 40.0):
        plain = case((2, 2), 3, 1, lr=0.01)
        for i, name in enumerate(ARRAYS):
            plain[name].flat[i % 3] = cell
        yield plain


def whole_batch(weights, inputs, targets, sizes, lr):
    def loss(weights):
        return np.mean((inputs @ weights - targets) ** 2)

    return {"new weights": weights - lr * slopes(loss, weights, 1e-4), "loss": loss(weights)}


def by_seeding_backward(optimizer, loss_fn, pieces):
    sizes, losses = np.array([len(targets) for _, targets in pieces]), []
    optimizer.zero_grad()
    for piece, share in zip(pieces, sizes / sizes.sum()):
        loss = loss_fn(*piece)
        loss.backward(share)
        losses.append(float(loss.detach()))
    optimizer.step()
    optimizer.zero_grad()
    return np.average(losses, weights=sizes)


def is_batch(weights, leftover_grad, inputs, targets, sizes, lr):
    fits = inputs.shape == (sum(sizes), *weights.shape) and targets.shape == (sum(sizes),)
    return fits and weights.ndim == 1 and leftover_grad.shape == weights.shape and lr > 0


CLEAR, STEP, SHARE = "    optimizer.zero_grad()\n", "    optimizer.step()\n", "(len(inputs) / count)"
BACKWARD = "        loss.backward()\n"
SPEC = Spec(
    title="One update from several pieces",
    chapter=16,
    order=6,
    returns=[],
    cases=cases,
    domain=is_batch,
    oracle=whole_batch,
    alternatives=[by_seeding_backward],
    hints=[
        "Clear once, go backward once for each piece, and step once. Gradients add up in between.",
        "Multiply each piece's loss by its share of the examples before you call backward on it.",
        "Add up `loss.item()` for the result: a float holds no graph.",
    ],
    mistakes=[
        edit("gradients_not_cleared", CLEAR, ""),
        edit("gradients_not_cleared", CLEAR, "", STEP, STEP + CLEAR, why="Clear first: there are leftovers."),
        edit(
            "cleared_too_often",
            BACKWARD,
            f"    {CLEAR}{BACKWARD}",
            why="Clearing inside the loop throws away every piece but the last. Clear once, before it.",
        ),
        edit(
            "parameters_not_updated",
            STEP,
            CLEAR + STEP,
            why="The optimizer steps with no gradient. The order is zero_grad, backward, step.",
        ),
        edit("parameters_not_updated", STEP, "", why="The weights never move. Call optimizer.step()."),
        edit("steps_for_each_piece", STEP, f"    {STEP}", why="There is one update: step after the loop."),
        edit("steps_for_each_piece", STEP, f"    {STEP}    {CLEAR}", why="Step once, after the loop."),
        edit(
            "mean_of_means",
            SHARE,
            "(1 / len(pieces))",
            why="Each piece counts alike, so an example in a short piece counts more. Weigh by the lengths.",
        ),
        edit(
            "last_piece_only",
            "total += ",
            "total = ",
            why="It returns the last piece's loss. Add up all the pieces'.",
        ),
        edit("missing_factor", SHARE, "1", why="The pieces' means are added up. Scale each by its share."),
        edit(
            "missing_factor",
            "loss.backward()",
            f"(loss / {SHARE}).backward()",
            why="The reported loss is scaled, but not the one that goes backward.",
        ),
        edit(
            "optimizer_keeps_graph",
            "loss.item()",
            "loss",
            why="A sum of tensors is a tensor, and holds on to their graphs. Add up `loss.item()`.",
        ),
        edit(
            "all_graphs_at_once",
            BACKWARD,
            "",
            "loss.item()",
            "loss",
            STEP,
            f"    total.backward()\n{STEP}",
            "return total",
            "return total.item()",
            why="The update is right, but all pieces are in memory together. Go backward inside the loop.",
        ),
        edit(
            "drops_the_graph",
            "loss_fn(inputs, targets)",
            "loss_fn(inputs, targets).item()",
            why="item() gives a float, which has no graph. Scale the tensor, and go backward from that.",
        ),
    ],
)
