import numpy as np


def run(MultilayerPerceptron, sizes, seed):
    given = list(sizes)
    model = MultilayerPerceptron(given, np.random.default_rng(seed))
    again = MultilayerPerceptron(list(sizes), np.random.default_rng(seed))
    firsts = [layer.weight.data.flat[0] for layer in model.layers]
    found = {
        "sizes was changed": given != list(sizes),
        "shape of each weight": [layer.weight.data.shape for layer in model.layers],
        "each layer has its own draws": len(set(firsts)) == len(firsts),
        "the same seed gives the same weights": firsts
        == [layer.weight.data.flat[0] for layer in again.layers],
    }
    rng = np.random.default_rng(seed)  # from here on, the numbers do not depend on how the answer draws
    x = Tensor(rng.normal(size=(3, sizes[0])))  # noqa: F821 (the checker provides the exercises in `uses`)
    for layer in model.layers:
        layer.weight.data, layer.bias.data = (
            rng.normal(size=p.data.shape) for p in (layer.weight, layer.bias)
        )
    out = model(x)
    out.backward(rng.normal(size=out.data.shape))
    grad = model.layers[0].bias.grad
    return found | {"model(x).data": out.data, "layers[0].bias.grad": 0 if grad is None else grad}
