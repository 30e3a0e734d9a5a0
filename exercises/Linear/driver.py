import numpy as np


def run(Linear, program):
    names = {"Linear": Linear, "Tensor": Tensor, "np": np}  # noqa: F821 (the checker provides what is in `uses`)
    exec(program, names)
    layer = names["layer"]
    weight, bias = layer.weight, layer.bias
    found = {
        "shape of weight": weight.data.shape,
        "bias.data": bias.data[:4],
        "shape of bias": bias.data.shape,
        "weight.requires_grad": bool(weight.requires_grad),
        "bias.requires_grad": bool(bias.requires_grad),
        "weight is a leaf": not weight.parents,
        "bias is a leaf": not bias.parents,
    }
    if "other" in names:
        found["the two have the same weights"] = np.array_equal(weight.data, names["other"].weight.data)
    if weight.data.size >= 4096:  # enough to show their spread, which is rounded since any draw will do
        found["the rows of weight differ"] = len(np.unique(weight.data, axis=0)) > 0.9 * len(weight.data)
        variance = max(weight.data.var(), 1e-12)
        found["variance of weight, to the nearest power of √2"] = 2 ** (round(2 * np.log2(variance)) / 2)
        found["mean of weight is near 0"] = abs(weight.data.mean()) < 0.15 * variance**0.5
    if "out" in names:
        found["out.data"] = names["out"].data
        for name, tensor in {"x": names["x"], "weight": weight, "bias": bias}.items():
            found[f"{name}.grad"] = np.zeros(tensor.data.shape) if tensor.grad is None else tensor.grad
    return found
