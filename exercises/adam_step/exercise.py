import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores, numbers, uneven


def cases(rng):
    def case(shape, t, lr, scale=1):
        m, v = numbers(rng, shape) * (t > 1), numbers(rng, shape, positive=True) * (t > 1)
        grad = (uneven if shape == (1,) else numbers)(rng, shape) * scale
        return {"param": numbers(rng, shape), "grad": grad, "m": m + 0.0, "v": v, "t": t, "lr": lr}

    for shape, lr in (((1,), 0.5), ((2, 2), 0.1)):
        for t, scale in ((1, 1), (2, 1), (10, 1), (1, 1e-7), (1, 0), (3, 0)):
            yield case(shape, t, lr, scale)
    yield from (case((2, 1, 2), 1500, 0.5), case((1, 2, 5, 1), 100, 2.0), case((2, 3), 2, 0.001))
    yield from extremes(case((2,), 2, 0.5), "param", "grad", "m", "v")


def pytorch(param, grad, m, v, t, lr):
    import torch

    p, p_grad, m, v, steps = (torch.tensor(array) for array in (param, grad, m, v, t - 1.0))
    p.grad = p_grad
    optimizer = torch.optim.Adam([p], lr=lr)
    optimizer.state[p] = {"step": steps, "exp_avg": m, "exp_avg_sq": v}
    optimizer.step()
    return p.numpy(), m.numpy(), v.numpy()


def with_one_step_size(param, grad, m, v, t, lr):
    m, v, root = m + (grad - m) / 10, v + (grad * grad - v) / 1000, (1 - 0.999**t) ** 0.5
    return param - lr * root / (1 - 0.9**t) * m / (v**0.5 + 1e-8 * root), m, v


SPEC = Spec(
    title="Adam",
    chapter=10,
    order=2,
    returns=["new_param", "new_m", "new_v"],
    cases=cases,
    domain=lambda param, v, t, lr: param.ndim > 0 and np.all(v >= 0) and t >= 1 and lr > 0,
    oracle=pytorch,
    alternatives=[with_one_step_size],
    hints=[
        "A moving average that keeps 0.9 is 0.9 * old + 0.1 * new.",
        "Keep the corrected averages under other names: they are for this step only.",
        "The 1e-8 goes outside the square root.",
    ],
    mistakes=[
        edit(
            "no_bias_correction",
            "m / (1 - 0.9**t), v / (1 - 0.999**t)",
            "m, v",
            why="Divide by 1 - beta ** t.",
        ),
        ignores("t", 1),
        edit("correction_stored", ", m, v\n", ", mean, square\n", why="Return the uncorrected averages."),
        edit(
            "epsilon_inside_root", "(square) + 1e-8", "(square + 1e-8)", why="Add 1e-8 after the square root."
        ),
        edit("divides_by_zero", " + 1e-8", "", why="Without the 1e-8, a zero gradient gives 0 / 0."),
        edit(
            "missing_root", "np.sqrt(square)", "square", why="v averages squares, so the step needs its root."
        ),
        edit("gradient_not_squared", "grad**2", "grad", why="v averages the squared gradient."),
        edit(
            "missing_factor",
            "0.1 * ",
            "",
            "0.001 * ",
            "",
            why="A moving average weighs the new value by 1 - beta.",
        ),
        edit("wrong_sign", "param - lr", "param + lr"),
        edit("changes_input", "m = 0.9 * m + 0.1 * grad", "m *= 0.9; m += 0.1 * grad"),
        edit("missing_brackets", "(1 - 0.9**t)", "1 - 0.9**t", "(1 - 0.999**t)", "1 - 0.999**t"),
    ],
)
