import numpy as np


def has_planted_bug(f, vjp):
    rng = np.random.default_rng(0)
    for shape in [(2, 3), (3, 2), (3, 3)]:
        x = rng.normal(size=shape)
        grad = rng.normal(size=np.shape(f(x)))
        expected = np.zeros(shape)
        for cell in np.ndindex(shape):
            step = np.zeros(shape)
            step[cell] = 1e-6
            expected[cell] = np.sum(grad * (f(x + step) - f(x - step))) / 2e-6
        try:
            claimed = vjp(grad, x)
        except ValueError:
            return True
        if np.shape(claimed) != shape or not np.allclose(claimed, expected, atol=1e-5):
            return True
    return False
