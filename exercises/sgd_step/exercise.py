import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores, numbers, uneven


def cases(rng):
    def case(shape, lr, momentum):
        arrays = {"param": numbers(rng, shape), "grad": uneven(rng, shape), "velocity": numbers(rng, shape)}
        return {**arrays, "lr": lr, "momentum": momentum}

    for shape in ((1,), (2,), (2, 3)):
        yield from (case(shape, *rates) for rates in ((0.5, 0.0), (0.1, 0.5), (0.01, 0.9)))
    yield from (case((2, 1, 2), 2.0, 0.99), case((1, 2, 5, 1), 0.1, 1.0), case((2, 2), 0.0, 0.5))
    yield from (case((2,), 0.1, 0.5) | {name: np.zeros(2)} for name in ("grad", "velocity"))
    yield from extremes(case((2,), 0.1, 0.5), "param", "grad", "velocity")


def pytorch(param, grad, velocity, lr, momentum):
    import torch

    p = torch.tensor(param)
    p.grad = torch.tensor(grad)
    optimizer = torch.optim.SGD([p], lr=lr, momentum=momentum)
    optimizer.state[p]["momentum_buffer"] = buffer = torch.tensor(velocity)
    optimizer.step()
    return p.numpy(), buffer.numpy() if momentum else grad


SPEC = Spec(
    title="SGD with momentum",
    chapter=10,
    order=1,
    returns=["new_param", "new_velocity"],
    cases=cases,
    domain=lambda param, lr, momentum: param.ndim > 0 and lr >= 0 and momentum >= 0,
    oracle=pytorch,
    alternatives=[lambda p, g, v, lr, m: (p - lr * g - lr * m * v, g + v * m)],
    hints=[
        "Update the velocity first.",
        "The gradient points uphill, so subtract lr times the new velocity.",
    ],
    mistakes=[
        ignores("momentum", 0.0),
        ignores("momentum", 0.9),
        ignores("lr", 1.0),
        edit(
            "wrong_sign",
            "param - lr",
            "param + lr",
            why="It climbs. The gradient points uphill: subtract it.",
        ),
        edit(
            "stale_velocity",
            "lr * new_velocity",
            "lr * velocity",
            why="Step with the new velocity, not the old.",
        ),
        edit(
            "velocity_unused",
            "lr * new_velocity",
            "lr * grad",
            why="Step with the velocity, not the gradient.",
        ),
        edit(
            "damped_gradient",
            "+ grad",
            "+ (1 - momentum) * grad",
            why="That is a moving average, as in Adam.",
        ),
        edit(
            "lr_inside_velocity",
            "+ grad",
            "- lr * grad",
            "- lr * new_velocity",
            "+ new_velocity",
            why="Some books fold lr into the velocity. PyTorch, and this exercise, keep it outside.",
        ),
        edit("changes_input", "return param - lr * new_velocity", "param -= lr * new_velocity; return param"),
    ],
)
