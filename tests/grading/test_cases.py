"""Nearly right answers fail, and right ones in any manner pass, whichever cases a student draws."""

import pytest

from tests.grading.copying import CATALOG, INDEPENDENT
from tests.grading.helpers import defined, solution
from tinygrad_lab.grading.check.submission import Submission

ON_TWO_AXES = """
right = {name}
def {name}(*arguments, **options):
    given = dict(zip({parameters!r}, arguments), **options)
    rank = max(len(v) if n == "shape" else np.ndim(v) for n, v in given.items() if n != "axis")
    result = right(*arguments, **options)
    if isinstance(given.get("axis"), int) and given["axis"] % rank > 1:
        raise NotImplementedError
    return result
"""
TANH = "e = math.exp({}2 * self.data); out = {}(e - 1) / (e + 1)"
NEARLY = [
    ("backpropagate", "slope * node", "node.slopes[node.parents.index(parent)] * node"),
    ("Value", "out = math.tanh(self.data)", TANH.format("", "")),
    ("Value", "out = math.tanh(self.data)", TANH.format("-", "-")),
    ("Value", "math.tanh(self.data)", "math.sinh(self.data) / math.cosh(self.data)"),
    ("cumsum_backward", "np.cumsum(grad[::-1])[::-1]", "np.triu(np.ones((len(grad),) * 2)) @ grad"),
    (
        "cumsum_backward",
        "np.cumsum(grad[::-1])[::-1]",
        "[grad @ row for row in np.tri(len(grad), dtype=bool).T]",
    ),
    ("exp_backward", "np.exp(x)", "np.exp(np.clip(x, -50, 50))"),
    ("matmul_backward", "a.T @ grad", "np.squeeze(a.T @ grad)"),
    ("max_pool_backward", "window.argmax()", "window.astype(np.float32).argmax()"),
    ("max_pool_backward", "window.argmax()", "abs(window).argmax()"),
    ("central_difference", "(2 * h)", "(2 * h + 1e-12)"),
    ("adjoint", "basis = np.zeros(shape)", "basis = np.zeros(shape, int)"),
    ("has_planted_bug", "grad = rng.normal(", "grad = rng.random("),
    ("stable_logsumexp", ".max(", ".mean("),
    ("tanh_double_backward", "np.tanh(x)", "np.sinh(x) / np.cosh(x)"),
    (
        "broadcast_mul_backward",
        "    return",
        "    if (a.size, a.ndim) == (b.size, b.ndim): return grad * b, grad * a\n    return",
    ),
]


def result_of(name, source, runner, secret="term"):
    return Submission({"a.py": [("a.py", source)]}, CATALOG, runner, secret).result(name)


@pytest.mark.parametrize(("name", "old", "new"), NEARLY, ids=[f"{n}-{new[:20]}" for n, _, new in NEARLY])
def test_a_nearly_right_answer_fails(runner, name, old, new):
    assert old in solution(name)
    result = result_of(name, solution(name).replace(old, new), runner)
    assert result.status == "failed" and 0.25 < result.share < 1


@pytest.mark.parametrize("name", [name for name, e in CATALOG.items() if "axis" in e._parameters])
def test_an_answer_for_axes_0_and_1_fails(name):
    exercise = CATALOG[name]
    rule = defined(name, exercise._source + ON_TWO_AXES.format(name=name, parameters=exercise._parameters))
    outcomes = [exercise._call(exercise._driven(rule), case) for case in exercise._cases("term")]
    assert {outcome.error for outcome in outcomes} == {"", "NotImplementedError"}


@pytest.mark.slow
@pytest.mark.parametrize("manner", INDEPENDENT)
def test_right_answers_pass_in_every_draw(runner, manner):
    files = {f"{name}.py": [(f"{name}.py", source)] for name, source in INDEPENDENT[manner].items()}
    for secret in ("", "a", "b", "c"):
        submission = Submission(files, CATALOG, runner, secret)
        results = [submission.result(name) for name in INDEPENDENT[manner]]
        assert [result.message for result in results if not result] == []
