import numpy as np


def standardize_inputs(x, train):
    is_constant = (train == train[0]).all(axis=0)  # rounding can leave such a column's std just above 0
    spread = np.where(is_constant, 1.0, train.std(axis=0))
    return (x - train.mean(axis=0)) / spread
