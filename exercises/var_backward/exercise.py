import numpy as np
from tinygrad_lab.grading.authoring import AXES, Spec, edit, extremes, ignores, ignores_grad, numbers


def cases(rng):
    for i, (shape, axis) in enumerate(AXES):
        for ddof in (1, 0) if len(shape) < 3 else (i % 2,):
            if ddof < shape[axis]:
                yield {"x": numbers(rng, shape), "axis": axis, "ddof": ddof}
    yield {"x": numbers(rng, (4,)), "axis": 0, "ddof": 2}
    yield {"x": np.full(3, numbers(rng, ())), "axis": 0, "ddof": 1}
    case = {"x": numbers(rng, (2, 3)), "axis": 1, "ddof": 1, "grad": numbers(rng, (2,))}
    yield from extremes(case, "x", "grad")


def through_the_mean(grad, x, axis, ddof):
    x = np.moveaxis(x, axis, 0)
    inner = 2 * (x - x.mean(0)) * grad / (len(x) - ddof)
    return np.moveaxis(inner - inner.mean(0), 0, axis)


SPEC = Spec(
    title="Variance",
    chapter=5,
    order=5,
    cases=cases,
    domain=lambda x, axis, ddof: 0 <= ddof < x.shape[axis],
    forward=lambda x, axis, ddof: x.var(axis, ddof=ddof),
    alternatives=[through_the_mean],
    hints=[
        "Go back through the steps: divide, sum, square, subtract the mean.",
        "x also reaches the output through the mean. What is the sum of x - mean?",
        "The local slope is 2 * (x - mean) / (n - ddof). Keep the axis in both the mean and grad.",
    ],
    mistakes=[
        ignores_grad(),
        ignores("axis", -1),
        ignores("axis", 0),
        edit("n_for_n_minus_one", "- ddof", ""),
        edit("n_for_n_minus_one", "- ddof", "- 1"),
        edit("missing_factor", " * 2", ""),
        edit("reduced_axis_not_restored", "np.expand_dims(grad, axis)", "grad"),
        edit("reduced_axis_not_restored", ", keepdims=True", ""),
        edit("wrong_count", "x.shape[axis]", "x.size"),
        edit("mean_divides_by_output_size", "(x.shape[axis] - ddof)", "grad.size"),
        edit("wrong_axis", "x.mean(axis, keepdims=True)", "x.mean()"),
        edit("missing_brackets", "(x.shape[axis] - ddof)", "x.shape[axis] - ddof"),
    ],
)
