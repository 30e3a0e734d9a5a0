import numpy as np


def lstm_step_backward(grad, scores, c):
    i, f, _, o = np.split((1 + np.tanh(scores / 2)) / 2, 4, axis=1)
    z = np.tanh(np.split(scores, 4, axis=1)[2])
    shown = np.tanh(f * c + i * z)
    total = grad[1] + grad[0] * o * (1 - shown**2)
    to_i = total * z * i * (1 - i)
    to_f = total * c * f * (1 - f)
    to_z = total * i * (1 - z**2)
    to_o = grad[0] * shown * o * (1 - o)
    return np.hstack([to_i, to_f, to_z, to_o]), total * f
