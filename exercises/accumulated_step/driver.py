import numpy as np


class Optimizer:
    """Gradient descent on one vector of weights. It also counts the losses that await backward."""

    def __init__(self, weights, leftover, lr):
        self.weights, self.grad, self.lr = weights, leftover, lr
        self.steps = self.forwards = self.waiting = self.most_waiting = 0

    def zero_grad(self, set_to_none=True):
        self.grad = 0.0

    def step(self):
        self.weights, self.steps = self.weights - self.lr * self.grad, self.steps + 1


class Tensor:
    """A one-number tensor that carries its own gradient, so that checking needs no engine."""

    __array_ufunc__ = None  # a NumPy number on the left hands the operation over

    def __init__(self, value, slope, optimizer):
        self._value, self._slope, self._optimizer = float(value), slope, optimizer

    def backward(self, gradient=1.0, retain_graph=False):
        self._optimizer.grad = self._optimizer.grad + float(gradient) * self._slope
        self._optimizer.waiting = 0

    def item(self):
        return self._value

    def detach(self):
        return self._like(self._value)

    def _like(self, value, slope=0.0):
        return value if isinstance(value, Tensor) else Tensor(value, slope, self._optimizer)

    def __add__(self, other):
        other = self._like(other)
        return self._like(self._value + other._value, self._slope + other._slope)

    def __mul__(self, other):
        other = self._like(other)
        return self._like(self._value * other._value, self._slope * other._value + self._value * other._slope)

    def __pow__(self, power):
        return self._like(self._value**power, power * self._value ** (power - 1) * self._slope)

    def __truediv__(self, other):
        return self * self._like(other) ** -1

    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + -other

    __radd__, __rmul__, __float__, data = __add__, __mul__, item, property(detach)


def run(accumulated_step, weights, leftover_grad, inputs, targets, sizes, lr):
    optimizer = Optimizer(weights, leftover_grad, lr)

    def loss_fn(inputs, targets):
        """The mean squared error of a linear model."""
        optimizer.forwards, optimizer.waiting = optimizer.forwards + 1, optimizer.waiting + 1
        optimizer.most_waiting = max(optimizer.most_waiting, optimizer.waiting)
        errors = inputs @ optimizer.weights - targets
        return Tensor(np.mean(errors**2), 2 * errors @ inputs / len(errors), optimizer)

    cuts = np.cumsum(sizes)[:-1]
    loss = accumulated_step(optimizer, loss_fn, list(zip(np.split(inputs, cuts), np.split(targets, cuts))))
    if loss is None:
        return None
    return {
        "new weights": optimizer.weights,
        "loss": loss.item() if isinstance(loss, Tensor) else loss,
        "returns a tensor": isinstance(loss, Tensor),
        "calls of step": optimizer.steps,
        "calls of loss_fn": optimizer.forwards,
        "graphs held at once": optimizer.most_waiting,
    }
