import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores, ignores_grad, numbers, uneven

SHAPES = [(2, 1), (3, 1), (2, 2), (3, 2), (3, 3), (2, 1, 1, 2), (1, 2, 2, 2), (2, 2, 2, 2), (2, 3, 2, 4)]


def cases(rng):
    def case(shape, eps):
        gamma, beta = numbers(rng, (2, shape[1]))
        return {"x": numbers(rng, shape), "gamma": gamma, "beta": beta, "eps": eps}

    yield from (case(shape, 0.5) for shape in SHAPES)
    yield from (case((4, 2), 1e-5), case((2, 2, 3, 1), 1e-5), case((3, 1), 2.0))
    yield case((3, 1), 0.5) | {"x": np.full((3, 1), numbers(rng, ()))}
    yield case((3, 1), 1e-8) | {"x": numbers(rng, (3, 1)) * 1e-4}
    yield from extremes(case((3, 2), 0.5) | {"grad": uneven(rng, (3, 2))}, "x", "gamma", "grad")


def batch_norm(x, gamma, beta, eps):
    cells = np.moveaxis(x, 1, -1)
    rows = cells.reshape(-1, len(gamma))
    return np.moveaxis((cells - rows.mean(0)) / np.sqrt(rows.var(0) + eps) * gamma + beta, -1, 1)


def channel_by_channel(grad, x, gamma, eps):
    grad_x, sums = np.zeros(x.shape), []
    for c in range(len(gamma)):
        g, centred, r = grad[:, c], x[:, c] - x[:, c].mean(), (x[:, c].var() + eps) ** -0.5
        grad_centred = gamma[c] * (g * r - centred * r**3 * np.mean(g * centred))
        grad_x[:, c] = grad_centred - grad_centred.mean()
        sums.append((np.sum(g * centred) * r, g.sum()))
    return grad_x, *np.transpose(sums)


def is_layer(x, gamma, beta, eps):
    return x.ndim in (2, 4) and gamma.shape == beta.shape == x.shape[1:2] and eps > 0


SPEC = Spec(
    title="Batch norm",
    chapter=15,
    order=3,
    returns=["grad_x", "grad_gamma", "grad_beta"],
    cases=cases,
    domain=is_layer,
    forward=batch_norm,
    alternatives=[channel_by_channel],
    hints=[
        "It is layer norm along other axes: every mean and sum runs over all axes but axis 1.",
        "NumPy takes a tuple of axes, such as axis=(0, 2, 3). Keep them with keepdims=True, and reshape "
        "gamma to the same shape, since broadcasting would line it up with the last axis.",
        "With g = grad * gamma, grad_x = (g - mean(g) - normal * mean(g * normal)) / sqrt(variance + eps).",
    ],
    mistakes=[
        ignores_grad(),
        ignores("eps", 1e-5),
        edit("missing_term", " - through_mean", ""),
        edit("missing_term", " - through_variance", ""),
        edit(
            "statistics_held_constant",
            " - through_mean - through_variance",
            "",
            why="That is the rule after model.eval(). In training, the mean and variance depend on x too.",
        ),
        edit("missing_factor", " * gamma.reshape(spread.shape)", ""),
        edit("missing_factor", "variance) / spread", "variance)"),
        edit(
            "epsilon_outside_root", " + eps)", ") + eps", why="eps is added to the variance, inside the root."
        ),
        edit(
            "wrong_axis",
            "(0, *range(2, x.ndim))",
            "0",
            "(spread.shape)",
            "(-1, *[1] * (x.ndim - 2))",
            why="A channel of images has one mean and one sum, over axes 0, 2 and 3.",
        ),
        edit("mean_instead_of_sum", "grad.sum(axis=axes)", "grad.mean(axis=axes)"),
        edit(
            "epsilon_forgotten",
            " + eps)",
            ")",
            why="The spread is the root of variance + eps, as it was going forward.",
        ),
        edit("n_for_n_minus_one", "var(axis=axes,", "var(ddof=1, axis=axes,"),
        edit(
            "wrong_axis",
            "axis=axes, keepdims",
            "axis=0, keepdims",
            "(spread.shape)",
            "(-1, *[1] * (x.ndim - 2))",
            why="Each pixel got a mean of its own. A channel has one, over axes 0, 2 and 3.",
        ),
        edit(
            "wrong_count",
            ".mean(axis=axes, keepdims=True)\n",
            ".sum(axis=axes, keepdims=True) / len(x)\n",
            why="A channel of images has batch * height * width cells. Divide by that whole count.",
        ),
        edit(
            "channels_on_last_axis",
            ".reshape(spread.shape)",
            "",
            why="Broadcasting lined gamma up with the width. Give it the shape (1, channels, 1, 1).",
        ),
        edit("mean_instead_of_sum", ".sum(axis=axes)", ".mean(axis=axes)"),
        edit("input_for_output", "(grad * normal)", "(grad * x)", why="gamma multiplied `normal`, not x."),
        edit("wrong_operand", "(grad * normal)", "(g * normal)", why="gamma's gradient has no gamma in it."),
    ],
)
