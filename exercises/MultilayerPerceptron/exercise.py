from itertools import pairwise
from types import SimpleNamespace

import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit

SIZES = [[2, 3], [2, 4, 2], [3, 3, 3], [2, 5, 4, 3], [4, 4, 4, 4, 2]]


def cases(rng):
    yield from ({"sizes": sizes, "seed": int(rng.integers(1, 1000))} for sizes in SIZES)


def oracle(sizes, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3, sizes[0]))
    for k, (n_in, n_out) in enumerate(pairwise(sizes)):
        x = (x.clip(0) if k else x) @ rng.normal(size=(n_out, n_in)).T + rng.normal(size=n_out)
    return {"model(x).data": x}


class WithReluFirst:
    def __init__(self, sizes, rng):
        self.layers = []
        for k in range(1, len(sizes)):
            weight, bias = (SimpleNamespace(data=rng.random(s)) for s in ((sizes[k], sizes[k - 1]), sizes[k]))
            self.layers.append(SimpleNamespace(weight=weight, bias=bias))

    def __call__(self, x):
        for k, layer in enumerate(self.layers):
            layer.bias = type(x)(layer.bias.data, requires_grad=True)
            x = (x.relu() if k else x) @ layer.weight.data.T + layer.bias
        return x


LAYER, LAST = "rng) for", "self.layers[-1](x)"
SPEC = Spec(
    title="A model made of layers",
    chapter=14,
    order=3,
    returns=[],
    uses=["Tensor", "Module", "Linear"],
    cases=cases,
    domain=lambda seed: seed > 0,
    oracle=oracle,
    alternatives=[WithReluFirst],
    hints=[
        "Each two neighbours in `sizes` are one layer's n_in and n_out. Make the layers once, in `__init__`.",
        "`forward` passes x through the layers in a loop, and calls `.relu()` after each but the last.",
    ],
    mistakes=[
        edit(
            "no_activation",
            "layer(x).relu()",
            "layer(x)",
            why="Linear layers with nothing between them are one linear layer. Put a relu between each two.",
        ),
        edit(
            "relu_on_the_logits",
            LAST,
            f"{LAST}.relu()",
            why="Logits may be negative. A relu after the last layer stops the gradient of each that is.",
        ),
        edit(
            "relu_on_the_input",
            "layer(x).relu()",
            "layer(x.relu())",
            LAST,
            "self.layers[-1](x.relu())",
            why="A relu comes between layers. Before the first, it would throw the negative inputs away.",
        ),
        edit("drops_the_graph", "layer(x).relu()", "Tensor(np.maximum(layer(x).data, 0))"),
        edit(
            "layers_start_alike",
            LAYER,
            "__import__('copy').deepcopy(rng)) for",
            why="Each layer got a generator in the same state. Give them all `rng` itself, which moves on.",
        ),
        edit(
            "generator_not_used",
            LAYER,
            "np.random.default_rng()) for",
            why="Give each layer `rng`, so that the caller's seed decides the weights.",
        ),
        edit(
            "changes_input",
            "Linear(sizes[k], sizes[k + 1], rng)",
            "Linear(sizes.pop(0), sizes[0], rng)",
            why="The caller may make another model from the same list. Read `sizes`, and leave it as it is.",
        ),
    ],
)
