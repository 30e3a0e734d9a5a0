import numpy as np


def sigmoid_cross_entropy(logits, targets):
    softplus = np.maximum(logits, 0) + np.log(1 + np.exp(-np.abs(logits)))  # log(1 + exp(logits))
    costs = softplus - targets * logits
    p = np.exp(logits - softplus)
    return costs.sum() / len(logits), (p - targets) / len(logits)
