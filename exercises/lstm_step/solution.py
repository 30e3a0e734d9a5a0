import numpy as np


def lstm_step(scores, c):
    i, f, _, o = np.split((1 + np.tanh(scores / 2)) / 2, 4, axis=1)  # the sigmoid, with no overflow
    z = np.tanh(np.split(scores, 4, axis=1)[2])
    new_c = f * c + i * z
    return o * np.tanh(new_c), new_c
