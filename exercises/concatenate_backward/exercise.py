import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores, ignores_grad, numbers, windows


def cases(rng):
    def case(shape, axis, length):
        a, b = np.split(numbers(rng, shape), [length], axis)
        return {"a": a, "b": b, "axis": axis, "length_a": length}

    for shape, axis, start, length in windows():
        yield case(shape, axis, length if len(shape) < 3 else 2 * start)
    yield from (case((2, 2), 1, 2), case((2,), 0, 0))
    yield from extremes(case((3,), 0, 1) | {"grad": numbers(rng, (3,))}, "grad")


def by_taking(grad, axis, length_a):
    cells = np.arange(grad.shape[axis])
    return grad.take(cells[:length_a], axis), grad.take(cells[length_a:], axis)


SPEC = Spec(
    title="Concatenate: split the gradient",
    chapter=6,
    order=4,
    returns=["grad_a", "grad_b"],
    cases=cases,
    domain=lambda length_a: length_a >= 0,
    forward=lambda a, b, axis: np.concatenate([a, b], axis),
    alternatives=[by_taking],
    hints=[
        "Concatenating is padding each operand to the full size, and adding the two.",
        "So each operand gets its own window of grad. `np.split(grad, [position], axis)` cuts once.",
    ],
    mistakes=[
        ignores_grad(),
        ignores("axis", 0),
        ignores("axis", -1),
        edit("swapped_gradients", "return grad_a, grad_b", "return grad_b, grad_a"),
        edit(
            "ignores_argument",
            "[length_a]",
            "[grad.shape[axis] // 2]",
            why="The two parts need not be equal.",
        ),
        edit("off_by_one", "[length_a]", "[length_a + 1]"),
        edit("negative_zero_slice", "[length_a]", "[length_a - grad.shape[axis]]"),
        edit(
            "length_as_end",
            "return grad_a, grad_b",
            "return grad_a, np.split(grad, [length_a, grad_b.shape[axis]], axis)[1]",
        ),
    ],
)
