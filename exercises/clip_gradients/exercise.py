import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, numbers, uneven


def cases(rng):
    def case(shape, share, w=1, b=1, shape_b=None):
        """`max_norm` is about `share` of the gradient's length."""
        grad_w, grad_b = uneven(rng, shape) * w, numbers(rng, shape_b or shape[:1]) * b
        length = np.linalg.norm(np.append(grad_w, grad_b)) or 1
        return {"grad_w": grad_w, "grad_b": grad_b, "max_norm": float(f"{share * length:.4g}")}

    for shape in ((1,), (2,), (2, 3)):
        yield from (case(shape, 0.1), case(shape, 0.5), case(shape, 10), case(shape, 1, w=0, b=0))
    yield from (case((2,), share) for share in (0.998, 1.002))
    yield from (case((2,), 0.5, w=0), case((2,), 0.5, b=0), case((2,), 0.5, w=-1, b=1000))
    yield from (case((2,), 0.001, w=1000), case((2,), 1e9, w=1e-9, b=1e-9))
    yield {"grad_w": np.array([0.48]), "grad_b": np.array([-0.64]), "max_norm": 0.7}  # its square is shorter
    for shape, shape_b in (
        ((2, 2), (2, 2)),
        ((2,), (3, 2)),
        ((2, 1, 2), (1, 2, 1)),
        ((2, 1, 5, 1), (2, 1, 1, 1)),
    ):
        yield case(shape, 0.5, shape_b=shape_b)


def pytorch(grad_w, grad_b, max_norm):
    import torch

    params = [torch.zeros(grad.shape, dtype=torch.float64) for grad in (grad_w, grad_b)]
    params[0].grad, params[1].grad = torch.tensor(grad_w), torch.tensor(grad_b)
    torch.nn.utils.clip_grad_norm_(params, max_norm)
    return [param.grad.numpy() for param in params]


BOTH = "grad_w * scale, grad_b * scale"
SPEC = Spec(
    title="Clip the gradient's length",
    chapter=10,
    order=3,
    returns=["clipped_w", "clipped_b"],
    cases=cases,
    domain=lambda grad_w, grad_b, max_norm: grad_w.ndim > 0 and grad_b.ndim > 0 and max_norm >= 0.1,
    oracle=pytorch,
    alternatives=[lambda w, b, top: [g * top / max(top, np.linalg.norm(np.append(w, b))) for g in (w, b)]],
    hints=[
        "Add up the squares of both arrays, then take one square root.",
        "Multiply both by one factor, at most 1.",
    ],
    mistakes=[
        edit(
            "clips_each_cell",
            BOTH,
            "[np.clip(g, -max_norm, max_norm) for g in (grad_w, grad_b)]",
            why="Clipping cell by cell turns the gradient. Scale it as a whole.",
        ),
        edit(
            "clips_each_array",
            BOTH,
            "[g / max(1, np.linalg.norm(g) / max_norm) for g in (grad_w, grad_b)]",
            why="Each array got its own factor, which turns the gradient. They share one.",
        ),
        edit(
            "scales_up", "norm > max_norm", "True", why="A gradient that is short enough must stay as it is."
        ),
        edit(
            "scales_up",
            "norm > max_norm",
            "norm > 0",
            why="A gradient that is short enough must stay as it is.",
        ),
        edit("missing_root", "np.sqrt", "", why="The length is the root of the sum of squares."),
        edit(
            "adds_norms", ") + np.sum(", ")) + np.sqrt(np.sum(", why="Lengths do not add; their squares do."
        ),
        edit("changes_input", f"return {BOTH}", "grad_w *= scale; return grad_w, grad_b * scale"),
    ],
)
