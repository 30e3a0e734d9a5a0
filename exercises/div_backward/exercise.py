from tinygrad_lab.grading.authoring import Spec, edit, elementwise, ignores_grad, numbers


def cases(rng):
    yield from (case for case in elementwise(rng, "a", "b") if case["b"].all())
    yield dict.fromkeys("ab", numbers(rng, (2,)))


SPEC = Spec(
    title="Division",
    chapter=2,
    order=2,
    returns=["grad_a", "grad_b"],
    cases=cases,
    forward=lambda a, b: a / b,
    alternatives=[lambda grad, a, b: (grad * b**-1, -(grad / b) * (a / b))],
    hints=[
        "Write a / b as a * b ** -1.",
        "In a it is a product with the constant 1 / b. In b, use the power rule.",
        "A larger divisor makes the result smaller: the slope in b is -a / b ** 2.",
    ],
    mistakes=[
        ignores_grad(),
        edit("wrong_sign", "-grad", "grad"),
        edit("exponent_not_lowered", "b**2", "b"),
        edit("missing_factor", " * a /", " /"),
        edit("swapped_gradients", "b**2", "b**2)[::-1]", "return ", "return ("),
        edit("missing_brackets", "b**2", "b * b"),
    ],
)
