import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, elementwise, ignores_grad, numbers


def cases(rng):
    yield from elementwise(rng, "a", "b")
    yield {"a": numbers(rng, (3,)) * [0, 1, 0], "b": numbers(rng, (3,)) * [1, 0, 0]}
    yield dict.fromkeys("ab", numbers(rng, (2,)))


SPEC = Spec(
    title="Multiplication",
    chapter=2,
    order=1,
    returns=["grad_a", "grad_b"],
    cases=cases,
    forward=lambda a, b: a * b,
    alternatives=[lambda grad, a, b: [np.multiply(other, grad) for other in (b, a)]],
    hints=[
        "Raise a by 1 and hold b still. How much does a * b rise?",
        "The chain rule multiplies that local slope by the incoming gradient.",
        "grad_a needs grad and b. It does not need a.",
    ],
    mistakes=[
        ignores_grad(),
        edit("wrong_operand", "grad * b, grad * a", "grad * a, grad * b"),
        edit("missing_factor", "grad * b, grad * a", "grad, grad"),
        edit("adds_grad", "grad *", "grad +", why="Slopes along a path multiply; they do not add."),
        edit("divides_by_zero", "b, grad * a", "a * b / a, grad * a * b / b", why="out / a is NaN at a = 0."),
        edit("changes_input", "return grad * b, grad * a", "b *= grad; return b, grad * a"),
    ],
)
