import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores_grad, numbers, uneven

PAIRS = [
    ((2,), (2,)), ((1,), (2,)), ((), (3,)), ((2,), (2, 2)), ((2, 1), (2, 2)), ((1, 2), (2, 2)),
    ((2,), (1, 2)), ((3,), (2, 3)), ((3, 1), (3, 4)), ((1, 1), (2, 3)), ((1,), (3, 2)), ((), (2, 2)),
    ((), ()), ((2, 3), (2, 3)), ((1, 1, 3), (2, 4, 3)), ((3, 1), (2, 3, 4)), ((3,), (3, 3, 3)),
    ((2, 1, 2), (2, 2, 2)), ((1, 3), (2, 2, 2, 3)), ((1,), (1,)), ((), (1, 4)), ((1, 2), (1, 1, 2)),
    ((2, 1), (2, 1)), ((2, 3, 1), (2, 3, 2)), ((1, 2, 1), (3, 2, 2)), ((2, 1), (2, 1, 2, 5)),
    ((2, 1, 2, 1), (2, 3, 2, 2)), ((1, 2, 1, 2), (2, 2, 3, 2)), ((), (2, 1, 2)),
]  # fmt: skip


def cases(rng):
    yield from ({"x": numbers(rng, shape), "shape": shape, "full": full} for shape, full in PAIRS)
    yield from extremes({"x": np.ones(2), "shape": (2,), "full": (2, 2), "grad": uneven(rng, (2, 2))}, "grad")


def by_counting(grad, shape):
    source = np.broadcast_to(np.arange(np.prod(shape, dtype=int)).reshape(shape), grad.shape)
    return np.bincount(source.ravel(), grad.ravel()).reshape(shape)


FRONT, REST = "grad.sum(axis=tuple(range(added)))", "grad.sum(axis=stretched, keepdims=True)"
SPEC = Spec(
    title="Undo a broadcast",
    chapter=5,
    order=1,
    cases=cases,
    forward=lambda x, full: np.broadcast_to(x, full),
    alternatives=[by_counting],
    hints=[
        "A cell that was copied five times gets five gradients. What do gradients do where they meet?",
        "First sum away the leading axes that x did not have, until grad has as many axes as `shape`.",
        "Then sum each axis where `shape` has size 1, with keepdims=True.",
    ],
    mistakes=[
        ignores_grad(),
        edit("no_unbroadcast", FRONT, "grad", REST, "grad"),
        edit("size_one_axes_not_summed", REST, "grad"),
        edit("size_one_axes_not_summed", REST, "grad.reshape(shape)"),
        edit("size_one_axes_dropped", ", keepdims=True", ""),
        edit(
            "size_one_axes_dropped",
            f"return {REST}",
            "for a in stretched: grad = grad.sum(a)\n    return grad",
        ),
        edit("no_unbroadcast", FRONT, "grad", REST, "grad.reshape(shape)"),
        edit("leading_axes_not_summed", FRONT, "grad"),
        edit("leading_axes_not_summed", FRONT, "grad", "enumerate(shape)", "enumerate(shape, added)"),
        edit("leading_axes_not_summed", "range(added)", "range(min(added, 1))"),
        edit("mean_instead_of_sum", ".sum(", ".mean("),
        edit("mean_instead_of_sum", "return grad.sum(", "return grad.mean("),
        edit("mean_instead_of_sum", "= grad.sum(", "= grad.mean("),
        edit("wrong_axis", "range(added)", "range(-added, 0)"),
        edit("takes_one_copy", FRONT, "grad[(0,) * added]", REST, "grad[tuple(map(slice, shape))]"),
    ],
)
