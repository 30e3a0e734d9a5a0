import numpy as np


def network_backward(x, targets, kept, p, w1, gamma, beta, w2, b2):
    z = x @ w1
    mean = z.mean(axis=0)
    centred = z - mean
    variance = (centred**2).mean(axis=0)
    spread = np.sqrt(variance + 1e-5)
    normal = centred / spread
    scaled = normal * gamma + beta
    hidden = np.maximum(scaled, 0)
    dropped = hidden * kept / (1 - p)
    logits = dropped @ w2 + b2

    n, d = len(x), {}
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    d["logits"] = (odds / odds.sum(axis=1, keepdims=True) - np.eye(len(b2))[targets]) / n
    d["w2"] = dropped.T @ d["logits"]
    d["b2"] = d["logits"].sum(axis=0)
    d["dropped"] = d["logits"] @ w2.T
    d["hidden"] = d["dropped"] * kept / (1 - p)
    d["scaled"] = d["hidden"] * (scaled > 0)
    d["gamma"] = (d["scaled"] * normal).sum(axis=0)
    d["beta"] = d["scaled"].sum(axis=0)
    d["normal"] = d["scaled"] * gamma
    d["spread"] = -(d["normal"] * centred / spread**2).sum(axis=0)
    d["variance"] = d["spread"] / (2 * spread)
    d["centred"] = d["normal"] / spread + d["variance"] * 2 * centred / n
    d["mean"] = -d["centred"].sum(axis=0)
    d["z"] = d["centred"] + d["mean"] / n
    d["w1"] = x.T @ d["z"]
    return d
