import numpy as np


def revive_units(z, bias):
    is_dead = (z <= 0).all(axis=0)
    return np.where(is_dead, bias - z.mean(axis=0), bias)
