import math

import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, numbers

NAN, INF = math.nan, math.inf
SWEEPS = [  # (the rates' order of size, their losses)
    ([1, 2], [[2], [1]]), ([1, 2], [[1], [2]]), ([1, 2], [[2], [NAN]]), ([2, 1], [[NAN], [2]]),
    ([1, 2], [[2], [INF]]), ([1, 2], [[2], [-INF]]), ([2, 1], [[1], [1]]), ([1, 2], [[1], [1]]),
    ([1, 2], [[3, 3], [1, NAN]]), ([1, 2], [[3, 3], [1, 9]]), ([1, 2], [[4, 4], [5, 1]]),
    ([1, 2], [[4, 4], [9, 1]]), ([1, 2], [[3, 3, 3], [1, 1, 16]]), ([3, 1, 2], [[NAN], [5], [2]]),
    ([3, 2, 1], [[1, 3], [2, 2], [4, 4]]), ([1, 2, 3], [[2.0**-30], [0], [64]]),
    ([2, 4, 1, 3, 5], [[6, 7], [2, INF], [9, 8], [4, 3], [NAN, 1]]), ([1, 2], [[2.0**40], [NAN]]),
    ([1, 2], [[1, NAN], [3, 3]]), ([2, 1], [[2, 6], [3, 4]]),
]  # fmt: skip


def cases(rng):
    for order, losses in SWEEPS:  # halves and powers of 2 add up exactly, so a tie is one in any order
        rates = numbers(rng, (), positive=True) * 10.0 ** (np.array(order) - 4)
        yield {"rates": rates, "losses": np.array(losses) * numbers(rng, (), positive=True)}
    yield {"rates": np.array([1e-9, 0.1, 100]), "losses": np.array([[9], [1], [9]]) * numbers(rng, ()) ** 2}


def by_sorting(rates, losses):
    sound = [(math.fsum(row), rate) for rate, row in zip(rates, losses) if all(map(math.isfinite, row))]
    return sorted(sound)[0][1]


def by_lexsort(rates, losses):
    sound = np.isfinite(losses).all(axis=1)
    return rates[sound][np.lexsort((rates[sound], losses[sound].sum(axis=1)))[0]]


def is_sweep(rates, losses):
    fits = losses.ndim == 2 and rates.shape == losses.shape[:1] and (rates > 0).all()
    return fits and np.isfinite(losses).all(axis=1).any()


MEANS, SCREEN = "losses.mean(axis=1)", "np.where(np.isfinite(means), means, np.inf)"
CHOICE = "rates[means == means.min()].min()"
NAN_WINS = "argmin takes NaN for the smallest, so it picks a run that blew up. Rule such rates out first."
TIE = "Of rates that tie, take the smallest, wherever it stands in the list."
SPEC = Spec(
    title="Choose a learning rate",
    chapter=16,
    order=5,
    returns=["rate"],
    cases=cases,
    domain=is_sweep,
    oracle=by_sorting,
    alternatives=[by_lexsort],
    hints=[
        "Average along axis 1. One NaN or infinity in a row spoils its mean, which np.isfinite then shows.",
        "Every comparison with NaN is false, so replace the spoilt means with np.inf before you compare.",
        "Select the rates whose mean equals the lowest, and return the least of them.",
    ],
    mistakes=[
        edit("nan_wins", SCREEN, "means", CHOICE, "rates[means.argmin()]", why=NAN_WINS),
        edit("nan_wins", SCREEN, "np.where(np.isnan(means), -np.inf, means)", why=NAN_WINS),
        edit(
            "failed_runs_ignored",
            MEANS,
            "np.nanmean(losses, axis=1)",
            why="Skipping the NaNs judges a rate by its lucky runs. One failed run rules it out.",
        ),
        edit(
            "luckiest_run", MEANS, "losses.min(axis=1)", why="Judge a rate by its mean, not by its best seed."
        ),
        edit(
            "position_after_filtering",
            CHOICE,
            "rates[means[means < np.inf].argmin()]",
            why="That position counts the sound rates alone. Filter `rates` as you filtered the losses.",
        ),
        edit("first_of_a_tie", CHOICE, "rates[means.argmin()]", why=TIE),
        edit("largest_of_a_tie", "()].min()", "()].max()", why=TIE),
        edit(
            "index_for_value", CHOICE, "means.argmin()", why="That is the rate's position. Return the rate."
        ),
        edit("wrong_axis", "axis=1", "axis=0", why="A rate is a row, and its seeds run along axis 1."),
    ],
)
