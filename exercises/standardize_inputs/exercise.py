import statistics

import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, numbers

SIZES = [(1, 2, 1), (2, 3, 1), (2, 2, 2), (3, 3, 3), (2, 4, 3), (5, 3, 2)]  # rows of x and of train, columns


def cases(rng):
    def case(rows, examples, features):
        return {"x": numbers(rng, (rows, features)), "train": numbers(rng, (examples, features))}

    yield from (case(*sizes) for sizes in SIZES)
    yield case(2, 1, 2)
    for cell in (0.0, 1e-9, 255.0):
        plain = case(2, 3, 2)
        plain["x"][0, 0] = plain["train"][0, 0] = cell
        yield plain
    for constant in (0.0, -2.5):  # both are exact in binary, so `std == 0` is a fair test for them
        plain = case(2, 4, 2)
        plain["train"][:, 0] = constant
        yield plain
    for column in ([0, 0, 3], [3, 3, 0], [0, 3, 0]):  # a pixel that is seldom inked is not constant
        yield case(1, 3, 1) | {"train": np.array(column)[:, None] * numbers(rng, ())}


def oracle(x, train):
    scales = [(statistics.fmean(column), statistics.pstdev(column) or 1) for column in train.T.tolist()]
    return [[(cell - mean) / spread for cell, (mean, spread) in zip(row, scales)] for row in x.tolist()]


def by_variance(x, train):
    variance = np.mean((train - train.mean(0)) ** 2, axis=0)
    return (x - train.mean(0)) * (variance + (np.ptp(train, axis=0) == 0)) ** -0.5


SPREAD = "np.where(is_constant, 1.0, train.std(axis=0))"
SPEC = Spec(
    title="Standardize the inputs",
    chapter=16,
    order=1,
    returns=["standard"],
    cases=cases,
    domain=lambda x, train: x.ndim == train.ndim == 2 and x.shape[1] == train.shape[1],
    oracle=oracle,
    alternatives=[by_variance],
    hints=[
        "Take the mean and the standard deviation of `train` along axis 0, and apply them to x.",
        "A constant column would divide by 0. Use np.where to put 1 in its place, before you divide.",
    ],
    mistakes=[
        edit(
            "own_statistics",
            "    is_constant =",
            "    train = x\n    is_constant =",
            why="It measures x itself, so the same image would change with its company. Measure `train`.",
        ),
        edit(
            "divides_by_zero",
            SPREAD,
            "train.std(axis=0)",
            why="A constant column has a standard deviation of 0, and gives NaN or infinity. Divide it by 1.",
        ),
        *(
            edit(
                "epsilon_magnifies",
                SPREAD,
                f"train.std(axis=0) + {eps}",
                why="If a column is constant in `train` and not in x, dividing by an epsilon makes it huge.",
            )
            for eps in (1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-12)
        ),
        edit(
            "own_statistics",
            "train.mean",
            "x.mean",
            why="The mean too must be that of `train`, and not of x.",
        ),
        edit(
            "wrong_axis",
            "mean(axis=0)",
            "mean()",
            SPREAD,
            "train.std() or 1.0",
            why="Each column has its own mean and spread: use axis=0.",
        ),
        edit("missing_root", "train.std", "train.var", why="Divide by the root of the variance."),
        edit("n_for_n_minus_one", "std(axis=0", "std(ddof=1, axis=0", why="Divide by n here, not by n - 1."),
        edit("not_centred", "(x - train.mean(axis=0))", "x", why="Subtract each column's mean first."),
        edit("missing_brackets", "(x - train.mean(axis=0))", "x - train.mean(axis=0)"),
        edit("wrong_axis", "(axis=0)", "()", why="Each column has its own mean and spread: use axis=0."),
        edit("changes_input", "return (x - train.mean(axis=0))", "x -= train.mean(axis=0); return x"),
    ],
)
