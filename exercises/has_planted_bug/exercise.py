import numpy as np
from tinygrad_lab.grading.authoring import Code, Spec, edit

# f, its right rule, and planted bugs. K is replaced with a number.
SUSPECTS = [
    ("K * x**2", "g * K * 2 * x", "K * 2 * x", "g * K * x", "g * K * 2.02 * x"),
    ("K * abs(x)", "g * K * np.sign(x)", "g * K"),
    ("K * np.maximum(x, 0)", "g * K * (x > 0)", "g * K"),
    ("K * x**3", "g * K * 3 * x**2", "abs(g) * K * 3 * x**2"),
    ("K * x[::-1]", "K * g[::-1]", "K * g"),
    ("K * x.T", "K * g.T", "K * g.reshape(x.shape)"),
    ("K * x.mean(axis=0)", "K * g / x.shape[0] + 0 * x", "K * g / x.shape[1] + 0 * x"),
    ("K * x.mean(axis=1)", "K * g[:, None] / x.shape[1] + 0 * x", "K * g[:, None] / len(x) + 0 * x"),
    ("K * x.sum(axis=0)", "K * g + 0 * x", "K * g"),
    ("K * x.sum(axis=1)", "K * g[:, None] + 0 * x", "K * g + 0 * x"),
    ("K * x", "K * g", "K * g.reshape(-1, g.size + 1)", "K * g[None]", "K * np.stack([g] * 5)"),
]


def cases(rng):
    for f, *rules in SUSPECTS:
        for i, rule in enumerate(rules):
            k = str(rng.integers(2, 10))
            sources = {"f": f"lambda x: {f}", "vjp": f"lambda g, x: {rule}"}
            yield {name: Code(text.replace("K", k)) for name, text in sources.items()} | {"planted": i > 0}


def along_one_direction(f, vjp):
    x, direction, grad = np.sin(np.arange(1, 37) ** 2).reshape(3, 3, 4)
    grad = np.resize(grad, f(x).shape)
    slope = np.sum(grad * (f(x + 1e-6 * direction) - f(x))) / 1e-6
    try:
        return vjp(grad, x).shape != x.shape or abs(np.sum(vjp(grad, x) * direction) - slope) > 1e-3
    except Exception:
        return True


SPEC = Spec(
    title="Find the planted bugs",
    chapter=4,
    order=5,
    returns=["is_wrong"],
    cases=cases,
    oracle=lambda planted: planted,
    alternatives=[along_one_direction],
    hints=[
        "Compare the rule with finite differences, as in `gradient_error`, on inputs that hide nothing.",
        "A grad of all ones, a square x and a positive x each hide a kind of bug.",
        "Use random normal x and grad, shapes such as (2, 3), and a tolerance near 1e-5. Compare shapes too.",
    ],
    mistakes=[
        edit(
            "tests_with_ones",
            "rng.normal(size=np.shape(f(x)))",
            "np.ones(np.shape(f(x)))",
            why="An even grad hides a rule that ignores it or sends it to the wrong cell.",
        ),
        edit(
            "tests_only_squares",
            "(2, 3), (3, 2), ",
            "",
            why="A square x hides a rule that mixes up its axes.",
        ),
        edit("tests_only_positives", "x = rng.normal(", "x = rng.uniform(", why="Try negative cells too."),
        edit("tests_only_positives", "grad = rng.normal(", "grad = rng.uniform(", why="Try a negative grad."),
        edit(
            "shape_not_checked",
            "np.shape(claimed) != shape or ",
            "",
            why="Broadcasting lets a gradient of the wrong shape compare as equal. Compare shapes first.",
        ),
        edit(
            "loose_tolerance",
            "atol=1e-5",
            "rtol=0.05, atol=1e-5",
            why="A rule that is 1% off is still wrong.",
        ),
        edit("exact_comparison", "atol=1e-5", "rtol=0, atol=0", why="Finite differences are never exact."),
        edit(
            "error_not_caught",
            "except ValueError",
            "except KeyError",
            why="A rule that raises ValueError is wrong, so catch that and return True.",
        ),
        edit(
            "differences_at_a_kink", "x = rng.normal(size=shape)", "x = rng.normal(size=shape); x[0, 0] = 0"
        ),
    ],
)
