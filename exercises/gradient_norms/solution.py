import numpy as np


def gradient_norms(grad, states, w):
    norms = [np.linalg.norm(grad)]
    for state in reversed(states):
        grad = (grad * (1 - state**2)) @ w.T
        norms.append(np.linalg.norm(grad))
    return np.array(norms)
