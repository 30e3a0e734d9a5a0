import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores, ignores_grad, numbers, uneven


def cases(rng):
    def case(gap, ties, scale=1):
        left = numbers(rng, np.shape(gap)) * scale
        return {"left": left, "right": left + gap, "ties": ties}

    for ties in ("first", "last", "split", "all"):
        for gap in ([0], [1], [-1, 0], [0.005, -1e-9, 1e-9], [[0, 1, -1], [-1, 0, 0]]):
            yield case(gap, ties)
        yield case([0, 1, -1, 0, 1e-14], ties, [0, 0, 0, 1, 1]) | {"grad": -abs(uneven(rng, (5,)))}
        yield case(rng.permutation([-1, 0, 1] * 2).reshape(2, 1, 3), ties)
    yield case([[1, 0], [-1, 1]], "split")
    yield case(rng.permutation([-1, 0, 1] * 2).reshape(1, 2, 3, 1), "split")
    yield from (case([0, 1e-9, -1e-9], "split", 1e-9), case([0, 1e-6, -1e-6], "split", 1000))
    yield from extremes(case([0, 1, -1], "split") | {"grad": numbers(rng, (3,))}, "grad")


def oracle(grad, left, right):
    """Away from ties. At them, the statement's table is the definition."""
    top = np.maximum(left, right)
    return [np.where(left == right, np.nan, grad * (side == top)) for side in (left, right)]


def by_cases(grad, left, right, ties):
    if ties == "split":
        return grad * np.heaviside(left - right, 0.5), grad * np.heaviside(right - left, 0.5)
    return (
        grad * (left > right if ties == "last" else left >= right),
        grad * (left < right if ties == "first" else left <= right),
    )


SHARE = "SHARES[ties]"
SPEC = Spec(
    title="Maximum, under four tie rules",
    chapter=8,
    order=2,
    returns=["grad_left", "grad_right"],
    cases=cases,
    domain=lambda left: left.ndim > 0,
    forward=lambda left, right: np.maximum(left, right),
    oracle=oracle,
    alternatives=[by_cases],
    hints=[
        "There are three kinds of cell: left wins, right wins, and ties. Only the last depends on `ties`.",
        "Give each operand a share of grad: 1 where it wins, 0 where it loses, and its tie share at a tie.",
        'Compare with ==, not np.isclose. Under every rule but "all", the two results add up to grad.',
    ],
    mistakes=[
        ignores_grad(),
        ignores("ties", "first"),
        ignores("ties", "last"),
        ignores("ties", "split"),
        edit("ties_counted_twice", SHARE, "1, 1"),
        edit("ties_counted_twice", "(0.5, 0.5)", "(1, 1)"),
        edit("ties_counted_twice", "(1, 0)", "(1, 1)"),
        edit("ties_counted_twice", "(0, 1)", "(1, 1)"),
        edit("ties_dropped", SHARE, "0, 0"),
        edit(
            "tie_to_wrong_side", SHARE, SHARE + "[::-1]", why='"first" is the left operand, "last" the right.'
        ),
        edit("approximate_tie", "left == right", "np.isclose(left, right)"),
        edit("approximate_tie", "left == right", "abs(left - right) < 1e-2"),
        edit("swapped_gradients", "return grad_left, grad_right", "return grad_right, grad_left"),
        edit("gradient_to_loser", " > ", " < "),
        edit("approximate_tie", "left == right", "abs(left - right) < 1e-12"),
    ],
)
