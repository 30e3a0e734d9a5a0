import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores, ignores_grad, numbers, uneven


def cases(rng):
    def case(shape, eps):
        return {"x": numbers(rng, shape), "weight": numbers(rng, shape[1:]), "eps": eps}

    for shape in ((1, 2), (1, 3), (2, 2), (2, 3), (3, 3)):
        yield from (case(shape, eps) for eps in (0.5, 1e-5))
    yield from (case((3, 5), 1e-3), case((4, 3), 2.0), case((2, 1), 0.5))
    yield case((1, 3), 0.5) | {"x": np.full((1, 3), numbers(rng, ()))}
    yield case((1, 3), 1e-8) | {"x": numbers(rng, (1, 3)) * 1e-4}
    yield from extremes(case((2, 3), 0.5) | {"grad": uneven(rng, (2, 3))}, "x", "weight", "grad")


def layer_norm(x, weight, eps):
    return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + eps) * weight


def by_jacobians(grad, x, weight, eps):
    n, normal = x.shape[1], layer_norm(x, 1, eps)
    rows = [
        (np.eye(n) - (1 + np.outer(y, y)) / n) @ g / np.sqrt(v + eps)
        for g, y, v in zip(grad * weight, normal, x.var(1))
    ]
    return np.array(rows), np.einsum("ij,ij->j", grad, normal)


SPEC = Spec(
    title="Layer norm",
    chapter=11,
    order=4,
    returns=["grad_x", "grad_weight"],
    cases=cases,
    domain=lambda x, weight, eps: x.ndim == 2 and weight.shape == x.shape[1:] and eps > 0,
    forward=layer_norm,
    alternatives=[by_jacobians],
    hints=[
        "weight is broadcast over the rows, so its gradient is a sum over them. Then let g = grad * weight.",
        "x reaches `normal` along three paths: directly, through the mean, and through the variance.",
        "grad_x = (g - mean(g) - normal * mean(g * normal)) / sqrt(variance + "
        "eps), with means along each row.",
    ],
    mistakes=[
        ignores_grad(),
        ignores("eps", 1e-5),
        ignores("eps", 0.0),
        edit("missing_term", " - through_mean", ""),
        edit("missing_term", " - through_variance", ""),
        edit(
            "diagonal_only",
            " - through_mean - through_variance",
            "",
            why="The mean and variance depend on x too.",
        ),
        edit("missing_factor", "grad * weight", "grad"),
        edit("missing_factor", ") / spread,", "),"),
        edit("n_for_n_minus_one", "var(axis=1,", "var(axis=1, ddof=1,"),
        edit("wrong_axis", "axis=1", "axis=0", why="This is batch norm. Layer norm works along each row."),
        edit("reduced_axis_not_restored", ", keepdims=True", ""),
        edit("no_unbroadcast", ".sum(axis=0)", ""),
        edit("mean_instead_of_sum", ".sum(axis=0)", ".mean(axis=0)"),
        edit("input_for_output", "(grad * normal)", "(grad * x)", why="weight multiplied `normal`, not x."),
        edit(
            "missing_brackets", "(g - through_mean - through_variance)", "g - through_mean - through_variance"
        ),
    ],
)
