import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, extremes, ignores, ignores_grad, numbers, uneven

DRAWS = [  # shape, p
    ((2,), 0.2), ((2,), 0.5), ((3,), 0.75), ((2, 2), 0.1), ((2, 3), 0.25), ((3, 1), 0.6), ((2, 3, 2), 0.4),
    ((2, 1, 3, 2), 0.9),
]  # fmt: skip


def cases(rng):
    def case(shape, p, training=True):
        kept = rng.permutation(np.prod(shape)).reshape(shape) % 2 == 0
        return {"x": numbers(rng, shape), "kept": kept, "p": p, "training": training}

    yield from (case(shape, p) for shape, p in DRAWS)
    yield from (case(shape, p, training=False) for shape, p in DRAWS[:5:2])
    yield case((2,), 0.0) | {"kept": np.array([True, True])}
    yield case((2,), 0.8) | {"kept": np.array([False, False])}
    yield from extremes(case((3,), 0.2) | {"grad": uneven(rng, (3,))}, "grad")


SPEC = Spec(
    title="Dropout",
    chapter=15,
    order=1,
    cases=cases,
    domain=lambda x, kept, p: x.ndim > 0 and kept.shape == x.shape and 0 <= p < 1,
    forward=lambda x, kept, p, training: x * kept / (1 - p) if training else x,
    alternatives=[lambda grad, kept, p, training: grad * (kept / (1 - p)) ** training],
    hints=[
        "Once the mask is drawn, dropout only multiplies each cell by a constant. Which constant?",
        "The slope of c * x is c. In a product, True counts as 1 and False as 0.",
        "While training, do to grad just what forward did to x. Otherwise hand grad back.",
    ],
    mistakes=[
        ignores_grad(),
        ignores("training", True),
        ignores("p", 0.5),
        edit("missing_factor", " / (1 - p)", "", why="Forward divided by 1 - p, so backward does too."),
        edit(
            "drop_chance_for_keep_chance",
            "(1 - p)",
            "np.float64(p)",
            why="p is the chance of being dropped, and 1 - p that of being kept. p = 0.5 hides a mix-up.",
        ),
        edit(
            "undoes_the_forward_pass",
            "/ (1 - p)",
            "* (1 - p)",
            why="Backward does not undo forward. The slope of x / (1 - p) is 1 / (1 - p), so divide again.",
        ),
        edit(
            "missing_mask",
            "np.where(kept, grad, 0.0)",
            "grad",
            why="A dropped cell never reached the output, so its gradient is 0.",
        ),
        edit("mask_inverted", "where(kept", "where(~kept", why="`kept` is True for the cells that stayed."),
        edit(
            "scales_by_share_kept",
            "(1 - p)",
            "kept.mean()",
            why="Forward divided by 1 - p, and not by the share of cells that happened to stay.",
        ),
        edit(
            "scales_outside_training",
            "return grad\n",
            "return grad / (1 - p)\n",
            why="Outside training nothing is dropped, so nothing is scaled.",
        ),
        edit(
            "masks_outside_training",
            "return grad\n",
            "return grad * kept\n",
            why="Outside training nothing is dropped, whatever `kept` holds.",
        ),
        edit(
            "scales_outside_training",
            "return grad\n",
            "return grad * (1 - p)\n",
            why="Training already made up for the dropped cells, so evaluation scales nothing.",
        ),
        edit("changes_input", "    return np.where(kept, grad, 0.0)", "    grad *= kept\n    return grad"),
    ],
)
