"""The examples that lessons 1 to 9 work out by hand, against the reference solutions."""

import functools

import numpy as np
import pytest

from tests.course import lessons
from tinygrad_lab import grading

SQUARE = (np.square, lambda g, x: 2 * g * x)
# The exercise, its arguments (each list becomes an array), the result, and the words that give it.
EXAMPLES = [
    ("central_difference", (lambda x: x**3, 2, 0.1), 12.01, "the second 12.01"),
    ("numerical_gradient", (np.prod, [3, 4], 0.5), [4, 3], r"3 \times 3.5}{1} = 3"),
    ("forward_gradient", (lambda a, b: a * b + a, (3.0, 4.0)), [5, 3], "the gradient is $(5, 3)$"),
    ("mul_backward", ([3], [4], [-1]), ([-3], [12]), "$-3$ for $a$ and $12$ for $b$"),
    ("div_backward", ([2], [8], [4]), ([0.5], [-1]), "that is $0.5$ and $-1$"),
    ("exp_backward", ([2], [1]), [5.44], r"\approx 5.44"),
    ("tanh_backward", ([10], [0.8]), [3.6], "goes on as $3.6$"),
    ("power_backward", ([5], [3], 2), [30], "that is the 30"),
    ("swish_backward", ([1], [1]), [0.928], "a total of $0.928$"),
    ("numerical_jacobian", (lambda x: x[:-1] * x[1:], [2, 3, 4]), [[3, 2, 0], [0, 4, 3]], "3 & 2 & 0"),
    ("cumsum_backward", ([2, 3, 4],), [9, 7, 4], "that is $(9, 7, 4)$"),
    ("chain_backward", ((SQUARE, SQUARE), [3], [1]), [108], "108$$"),
    ("gradient_error", (np.square, lambda g, x: 3 * x, [3], [1]), 3, "would be off by 3"),
    ("unbroadcast", (np.ones((2, 3, 4)), (3, 1)), [[8], [8], [8]], "each gets 8"),
    ("broadcast_mul_backward", ([10, 100], [3], [1, 2]), ([210], [30, 300]), "210$ for $a$, and $(30, 300)$"),
    ("sum_backward", ([6, -3], (2, 3), 1, False), [[6] * 3, [-3] * 3], "gets $(6, 6, 6)$"),
    ("mean_backward", ([6], (1, 3), 1), [[2, 2, 2]], "became $(2, 2, 2)$"),
    ("var_backward", (np.array(3.0), [1, 2, 6], 0, 0), [-4, -2, 6], "the gradient is $(-4, -2, 6)$"),
    ("pad_backward", ([5, 6, 7, 8], 0, 1, 2), [6, 7], "picked out $(6, 7)$"),
    ("narrow_backward", ([6, 7], 0, 2, 5), [0, 0, 6, 7, 0], "goes back as $(0, 0, 6, 7, 0)$"),
    ("permute_backward", (np.ones((3, 4, 2)), (1, 2, 0)), np.ones((3, 4, 2)).transpose(2, 0, 1), "(2, 0, 1)"),
    ("concatenate_backward", ([5, 6, 7, 8], 0, 3), ([5, 6, 7], [8]), "$(5, 6, 7)$ and $(8)$"),
    ("adjoint", (np.diff, (3,), [2, 5]), [-2, -3, 5], "the gradient is $(-2, -3, 5)$"),
    ("gather_backward", ([1, 10, 100], np.array([2, 2, 0]), 3), [100, 0, 11], "gets $(100, 0, 11)$"),
    (
        "embedding_backward",
        ([[1, 2], [3, 4], [5, 6]], np.array([2, 0, 2]), 3),
        [[3, 4], [0, 0], [6, 8]],
        "row 2 gets $(6, 8)$",
    ),
    ("scatter_add_backward", ([5, 7], np.array([1, 1, 0])), [7, 7, 5], "gets $(7, 7, 5)$"),
    ("matmul_backward", ([[1, 10]], [[1, 2]], [[3, 4], [5, 6]]), ([[43, 65]], [[1, 10], [2, 20]]), "43 & 65"),
    ("batched_matmul_backward", ([[[1]], [[10]]], [[[2]], [[3]]], [[1]]), ([[[1]], [[10]]], [[32]]), "= 32$"),
    ("relu_backward", ([-5, 7], [2, -3]), [-5, 0], "goes on as $(-5, 0)$"),
    ("maximum_backward", ([2, 6], [5, 1], [3, 1], "last"), ([2, 0], [0, 6]), "= (0, 6)$$"),
    ("amax_backward", (np.array(6.0), [7, 2, 7, 7], 0), [2, 0, 2, 2], "gets $(2, 0, 2, 2)$"),
    ("clamp_backward", ([4, 5, 6], [-2, 0.5, 3], 0, 1), [0, 5, 0], "goes on as $(0, 5, 0)$"),
    ("safe_sqrt_backward", ([12, 12], [9, 0]), [2, 0], "go on as $(2, 0)$"),
    ("stable_logsumexp", ([1000, 999], 0), 1000.313, "= 1000.313"),
    ("stable_softmax", ([1000, 999], 0), [0.731, 0.269], "= (0.731, 0.269)"),
    ("softmax_backward", ([8, 0], [0.25, 0.75], 0), [1.5, -1.5], "= (1.5, -1.5)"),
    ("logsumexp_backward", (np.array(10.0), [1000, 999], 0), [7.31, 2.69], "that is $(7.31, 2.69)$"),
    (
        "cross_entropy_backward",
        (1.0, np.log([[1, 3], [1, 3]]), np.array([0, 0])),
        [[-0.375, 0.375]] * 2,
        "= (-0.375, 0.375)",
    ),
]


@functools.cache
def references():
    space = {}
    for chapter in range(1, 10):
        for exercise in grading.exercises(chapter):
            exec(exercise.solution, space)
    return space


@pytest.mark.parametrize(("name", "arguments", "result", "words"), EXAMPLES, ids=[e[0] for e in EXAMPLES])
def test_a_worked_example_is_right(name, arguments, result, words):
    assert words in "\n".join(lessons.texts(lessons.read(grading.exercise(name).chapter), "markdown"))
    got = references()[name](*(np.array(a, float) if isinstance(a, list) else a for a in arguments))
    for mine, stated in zip(got, result, strict=True) if isinstance(result, tuple) else [(got, result)]:
        np.testing.assert_allclose(mine, np.array(stated, float), rtol=0, atol=0.004, strict=True)


@pytest.mark.parametrize("chapter", range(1, 10))
def test_no_player_prints_a_rule_before_an_exercise(chapter):
    """Lesson 9's last player, for one, comes after its exercises and may."""
    code = "\n".join(lessons.texts(lessons.read(chapter), "code"))
    players = [line for line in code[: code.rindex("grading.check(")].splitlines() if "viz.show(" in line]
    assert players and all(".hide_rules()" in line for line in players)
