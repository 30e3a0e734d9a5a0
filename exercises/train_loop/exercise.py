import numpy as np
from tinygrad_lab.grading.authoring import Code, Spec, edit, ignores, numbers, slopes

RUNS = [  # loss, lr, steps, leftover gradient
    ("w: w * w", 0.125, 1, 0), ("w: w * w", 0.125, 2, 0), ("w: w * w", 0.125, 1, 5),
    ("w, b: (w * b + 9) ** 2 / 9", 0.125, 3, 0), ("w, unused: w * w", 0.25, 2, -5),
    ("w: w * w + 1", 0.125, 0, 0), ("w: w * w", 1.5, 3, 0), ("w: w * w", 0.5, 4, 0),
    ("w: 1000 * w - 9000", 0.001, 2, 0),
]  # fmt: skip


def cases(rng):
    def case(loss, lr, steps, leftover, scale=1):
        start = (numbers(rng, (loss.split(":")[0].count(",") + 1,)) * scale).tolist()
        return {
            "start": start,
            "leftover_grad": float(leftover),
            "loss": Code(f"lambda {loss}"),
            "lr": lr,
            "steps": steps,
        }

    yield from (case(*run) for run in RUNS)
    # One neuron on two points of two moons.
    moons = "u, v, b: (np.tanh(u + v * 0.1 + b) - 1) ** 2 + (np.tanh(u * 0.3 - v * 0.2 + b) + 1) ** 2"
    yield case(moons, 0.05, 6, 1, scale=0.25)


def oracle(start, loss, lr, steps):
    x, losses = np.array(start), []
    for _ in range(steps):
        losses.append(loss(*x))
        x = x - lr * slopes(lambda x: loss(*x), x)
    return {"losses": losses, "params": x}


def by_differences_of_grad(params, loss_fn, lr, steps):
    history = np.zeros(steps)
    for step in range(steps):
        before, loss = [p.grad for p in params], loss_fn()
        loss.backward()
        history[step] = loss.data
        for p, old in zip(params, before):
            p.data = p.data - (p.grad - old) * lr
    return history.tolist()


CLEAR, MOVE = "param.grad = 0.0", "param.data -= lr * param.grad"
SPEC = Spec(
    title="Train on your own engine",
    chapter=10,
    order=4,
    returns=[],
    uses=["Value"],
    cases=cases,
    domain=lambda lr, steps: lr > 0 and steps >= 0,
    oracle=oracle,
    alternatives=[by_differences_of_grad],
    hints=[
        "Each step has four parts: clear the gradients, forward, backward, update.",
        "Leaves accumulate, so set each `grad` to 0 before backward, in the first step too.",
        "Change `param.data`, and store `loss.data`. A Value would keep its whole graph alive.",
    ],
    mistakes=[
        edit("gradients_not_cleared", CLEAR, "pass"),
        edit(
            "gradients_not_cleared",
            CLEAR,
            "pass",
            MOVE,
            f"{MOVE}; {CLEAR}",
            why="The first step uses leftovers.",
        ),
        edit("optimizer_keeps_graph", "append(loss.data)", "append(loss)"),
        edit("wrong_sign", "data -=", "data +=", why="It climbs. The gradient points uphill: subtract it."),
        edit(
            "parameters_not_updated",
            MOVE,
            "param = param - lr * param.grad",
            why="The parameters never move. Call backward, "
            "then change `param.data`; `param = ...` only renames.",
        ),
        edit(
            "graph_reused",
            "loss = loss_fn()",
            "loss = loss if losses else loss_fn()",
            why="A graph holds the values it was built with. Call loss_fn again in every step.",
        ),
        edit(
            "loss_after_step",
            "append(loss.data)",
            "append(loss_fn().data)",
            why="Note the loss before the update.",
        ),
        ignores("lr", 1.0),
        edit(
            "optimizer_keeps_graph",
            "append(loss.data)",
            "append(loss)",
            "return losses",
            "return [loss.data for loss in losses]",
        ),
        edit(
            "extra_forward_pass",
            "loss.backward()",
            "loss_fn().backward()",
            why="The values are right, but each step builds the graph twice. Call loss_fn once.",
        ),
    ],
)
