import numpy as np


def choose_rate(rates, losses):
    means = losses.mean(axis=1)
    means = np.where(np.isfinite(means), means, np.inf)
    return rates[means == means.min()].min()
