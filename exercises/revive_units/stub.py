import numpy as np


def revive_units(z, bias):
    """Return new biases, with which the dead units of a ReLU layer fire again.

    z is (examples, units): what each unit gave the ReLU, with its `bias` already added. A unit is dead if
    no example makes its z positive. Move a dead unit's bias so that its z would have mean 0 over the
    examples. Leave the other biases as they are.

    >>> revive_units(np.array([[-1.0, -4.0], [2.0, -6.0]]), np.array([0.5, -3.0]))
    array([0.5, 2. ])
    """
    raise NotImplementedError
