import numpy as np


def kaiming_weights(noise, slope):
    fan_in = noise.size / len(noise)
    passed = (1 + slope**2) / 2  # the share of the mean square that gets through the activation
    return noise * np.sqrt(1 / (fan_in * passed))
