import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, numbers

SIZES = [  # batch, inputs, units, classes, p
    (3, 1, 1, 2, 0.2), (3, 3, 3, 3, 0.25), (4, 2, 2, 2, 0.5), (4, 2, 3, 2, 0.2), (5, 3, 2, 4, 0.6),
    (2, 2, 2, 2, 0.25), (3, 2, 2, 3, 0.0), (1, 1, 2, 2, 0.2),
]  # fmt: skip
ARRAYS = ("x", "w1", "gamma", "beta", "w2", "b2")


def cases(rng):
    def case(batch, inputs, units, classes, p):
        shapes = [(batch, inputs), (inputs, units), (units,), (units,), (units, classes), (classes,)]
        drawn = {name: numbers(rng, shape) for name, shape in zip(ARRAYS, shapes)}
        # A small beta leaves each unit on for some rows and off for others; a small w2 keeps softmax soft.
        drawn |= {"beta": drawn["beta"] / 16, "w2": drawn["w2"] / 8}
        row = rng.permutation(batch)[:, None]
        kept = ((row + np.arange(units)) % 4 != 2) | (p == 0)
        return drawn | {"targets": rng.permutation(batch) % classes, "kept": kept, "p": p}

    yield from (case(*sizes) for sizes in SIZES)
    for name, scale in (("x", 1e-3), ("w2", 3000)):  # a variance near 1e-5; logits that overflow exp
        plain = case(4, 2, 3, 2, 0.2)
        yield plain | {name: plain[name] * scale}
    for cell in (0.0, 1e-9, 40.0):
        plain = case(4, 3, 3, 3, 0.2)
        for i, name in enumerate(ARRAYS):
            plain[name].flat[i % 3] = cell
        yield plain


def is_network(x, targets, kept, p, w1, gamma, beta, w2, b2):
    if not (x.ndim == w1.ndim == w2.ndim == 2 and 0 <= p < 1):
        return False
    z = x @ w1
    fits = gamma.shape == beta.shape == z.shape[1:] == w2.shape[:1] and b2.shape == w2.shape[1:]
    scaled = (z - z.mean(0)) / np.sqrt(z.var(0) + 1e-5) * gamma + beta
    return fits and kept.shape == z.shape and targets.shape == z.shape[:1] and scaled.all()


def pytorch(x, targets, kept, p, w1, gamma, beta, w2, b2):
    import torch

    w1, gamma, beta, w2, b2 = (torch.tensor(a, requires_grad=True) for a in (w1, gamma, beta, w2, b2))
    t = {"w1": w1, "gamma": gamma, "beta": beta, "w2": w2, "b2": b2, "z": torch.tensor(x) @ w1}
    t["mean"] = t["z"].mean(0)
    t["centred"] = t["z"] - t["mean"]
    t["variance"] = t["centred"].square().mean(0)
    t["spread"] = (t["variance"] + 1e-5).sqrt()
    t["normal"] = t["centred"] / t["spread"]
    t["scaled"] = t["normal"] * gamma + beta
    t["hidden"] = t["scaled"].relu()
    t["dropped"] = t["hidden"] * torch.tensor(kept) / (1 - p)
    t["logits"] = t["dropped"] @ w2 + b2
    loss = torch.nn.functional.cross_entropy(t["logits"], torch.tensor(targets).long())
    return {f"grad_{name}": g.numpy() for name, g in zip(t, torch.autograd.grad(loss, list(t.values())))}


def from_closed_forms(x, targets, kept, p, w1, gamma, beta, w2, b2):
    """Batch norm's inner gradients all follow from those of gamma and beta."""
    z, n = x @ w1, len(x)
    r = (z.var(0) + 1e-5) ** -0.5
    normal, mask = (z - z.mean(0)) * r, kept / (1 - p)
    is_on = normal * gamma + beta > 0
    dropped = (normal * gamma + beta) * is_on * mask
    logits = dropped @ w2 + b2
    top = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)) / n
    top[range(n), targets] -= 1 / n
    back = np.einsum("ic,uc->iu", top, w2)
    g = back * mask * is_on
    along, total = np.einsum("iu,iu->u", g, normal), g.sum(0)
    grad_z = gamma * r * (g - (total + normal * along) / n)
    return {
        "logits": top, "w2": dropped.T @ top, "b2": top.sum(0), "dropped": back, "hidden": back * mask,
        "scaled": g, "gamma": along, "beta": total, "normal": g * gamma, "spread": -gamma * along * r,
        "variance": -gamma * along * r**2 / 2, "centred": gamma * r * (g - normal * along / n),
        "mean": -gamma * r * total, "z": grad_z, "w1": x.T @ grad_z,
    }  # fmt: skip


BY_VARIANCE = ' + d["variance"] * 2 * centred / n'
SPEC = Spec(
    title="A whole network by hand",
    chapter=15,
    order=2,
    dictated=True,
    returns=[],
    cases=cases,
    domain=is_network,
    oracle=pytorch,
    alternatives=[from_closed_forms],
    hints=[
        "Take the forward lines from the last to the first. For each, ask what it sends to every array on "
        "its right. A gradient has its array's shape, so check shapes first.",
        "b2, gamma, beta, spread and mean were broadcast over the rows, so their gradients sum over axis 0.",
        "`centred` is used by two lines, and so is `z`. Add what both send before you go on.",
        "spread gets the sum of -grad_normal * centred / spread**2, and variance that over 2 * spread. "
        "centred gets grad_normal / spread + grad_variance * 2 * centred / n. "
        "z gets grad_centred + grad_mean / n.",
    ],
    mistakes=[
        edit(
            "missing_factor", "[targets]) / n", "[targets])", why="The loss is a mean: logits needs a 1 / n."
        ),
        edit(
            "unfinished",
            "return d",
            "return {}",
            why="Part of the way is fine. In the lesson, the next cell checks the gradients that you have.",
        ),
        *(
            edit(
                "keeps_summed_axis",
                f"{summed}.sum(axis=0",
                f"{summed}.sum(axis=0, keepdims=True",
                why="A vector's gradient is a vector: sum over the rows without keepdims.",
            )
            for summed in ('d["logits"]', 'd["scaled"]', "")
        ),
        edit("wrong_count", "[targets]) / n", "[targets]) / logits.size", why="The loss averages the rows."),
        edit("unstable_exponentials", " - logits.max(axis=1, keepdims=True)", ""),
        edit("missing_transpose", "@ w2.T", "@ w2"),
        edit("mean_instead_of_sum", 'd["logits"].sum', 'd["logits"].mean'),
        edit("mean_instead_of_sum", 'd["scaled"].sum', 'd["scaled"].mean', "normal).sum", "normal).mean"),
        edit("no_unbroadcast", 'd["logits"].sum(axis=0)', 'd["logits"]'),
        edit("no_unbroadcast", "spread**2).sum(axis=0)", "spread**2)"),
        edit("wrong_operand", "dropped.T", "hidden.T", why="w2 multiplied `dropped`, not `hidden`."),
        edit("wrong_operand", '"] * normal', '"] * scaled', why="gamma multiplied `normal`, not `scaled`."),
        edit("missing_factor", '"] * kept / (1 - p)', '"] * kept', why="hidden needs dropout's 1 / (1 - p)."),
        edit("missing_mask", '"] * kept', '"]', why="The dropped cells of `hidden` get no gradient."),
        edit("missing_mask", " * (scaled > 0)", "", why="The ReLU passes nothing to a negative cell."),
        edit("missing_mask", "(scaled > 0)", "(hidden >= 0)", why="hidden >= 0 holds for every cell. Use >."),
        edit(
            "missing_factor", '"] * gamma', '"]', why="`normal` was multiplied by gamma: so is its gradient."
        ),
        edit("wrong_sign", '-(d["normal"]', '(d["normal"]', why="A larger spread shrinks `normal`."),
        edit("wrong_sign", '-d["centred"]', 'd["centred"]', why="`mean` is subtracted, so its slope is -1."),
        edit("missing_factor", "(2 * spread)", "spread", why="The slope of sqrt(v) is 1 / (2 * sqrt(v))."),
        edit(
            "epsilon_forgotten", "(2 * spread)", "(2 * variance**0.5)", why="The root is of variance + 1e-5."
        ),
        edit("missing_term", BY_VARIANCE, "", why="`centred` has two uses. Add what `variance` sends to it."),
        edit("overwrites_gradient", 'd["normal"] / spread + ', ""),
        edit("missing_term", ' + d["mean"] / n', "", why="`z` has two uses. Add what `mean` sends to it."),
        edit("missing_factor", 'd["mean"] / n', 'd["mean"]', why="A mean sends each row of z only 1 / n."),
        edit(
            "missing_factor", "centred / n", "centred", why="`variance` is a mean, so its rule has a 1 / n."
        ),
        edit("n_for_n_minus_one", "centred / n", "centred / (n - 1)"),
    ],
)
