"""The optimizers' steps. Each op takes a parameter and its running averages, and gives their new values."""

from typing import Any

from ..arrays.devices import Array, Shape, xp
from ..core.op import Op, Reads


class Update(Op):
    """The first `changed` operands get new values, which come back as the rows of one result.

    After them come the gradient and 0-d tensors such as the learning rate, which keep their own dtype.
    """

    in_place = True
    promoted = slice(0)
    sentence = "An update is no part of the loss, so it has no gradient."
    changed = 1

    def update(self, *operands: Any) -> list[Array]:
        raise NotImplementedError

    def infer_shape(self, shape: Shape, *others: Shape) -> Shape:
        return (self.changed, *shape)

    def forward(self, *operands: Array) -> Array:
        arrays = xp(operands[0])
        return arrays.stack([arrays.asarray(new, operands[0].dtype) for new in self.update(*operands)])


class Count(Update):
    reads = (None,)
    formula = "{x} + 1"

    def update(self, steps: Array) -> list[Array]:
        return [steps + 1]


class Descent(Update):
    """An update of a parameter p from its gradient. `settings` are those of its optimizer's group."""

    def __init__(self, settings: dict[str, Any], averages: int, numbers: int = 1) -> None:
        self.settings, self.changed = settings, 1 + averages
        self.reads = (None,) * (self.changed + 1 + numbers)

    def slope(self, grad: Array, p: Array, decay: float) -> Array:
        """The direction to go down: the gradient, plus that of the penalty decay · p² / 2."""
        grad = -grad if self.settings["maximize"] else grad
        return grad + decay * p if decay else grad


class SgdStep(Descent):
    """p −= lr · g. With momentum, the step follows a velocity v = momentum · v + g instead."""

    reads: Reads = (None,) * 3
    formula = "{a} − lr · gradient"

    def update(self, p: Array, *operands: Array) -> list[Array]:
        *velocity, grad, lr = operands
        momentum, grad = self.settings["momentum"], self.slope(grad, p, self.settings["weight_decay"])
        if not velocity:
            return [p - lr * grad]
        v = momentum * velocity[0] + (1 - self.settings["dampening"]) * grad
        step = grad + momentum * v if self.settings["nesterov"] else v  # Nesterov looks a step ahead
        return [p - lr * step, v]


class AdamStep(Descent):
    """p −= lr · mean(g) / √mean(g²), with running means: each cell moves by about lr, whatever its scale."""

    reads: Reads = (None,) * 6
    formula = "{a} − lr · mean(gradient) / √mean(gradient²)"

    def update(self, p: Array, mean: Array, square: Array, *operands: Array) -> list[Array]:
        *largest, grad, lr, count = operands
        (beta1, beta2), decay = self.settings["betas"], self.settings["weight_decay"]
        if self.settings["decoupled_weight_decay"]:  # AdamW shrinks p itself, so no mean divides the decay
            p, decay = p * (1 - lr * decay), 0
        grad = self.slope(grad, p, decay)
        mean = beta1 * mean + (1 - beta1) * grad
        square = beta2 * square + (1 - beta2) * (grad * grad)
        largest = [xp(p).maximum(old, square) for old in largest]  # amsgrad divides by the largest so far
        # Both means started at 0, which leaves them too small by the factor 1 − beta^steps.
        steps = count.astype("float64")
        spread = xp(p).sqrt((largest[0] if largest else square) / (1 - beta2**steps))
        return [
            p - lr * (mean / (1 - beta1**steps)) / (spread + self.settings["eps"]),
            mean,
            square,
            *largest,
        ]


class RmspropStep(Descent):
    """p −= lr · g / √mean(g²), with a running mean. `centered` divides by g's standard deviation."""

    reads: Reads = (None,) * 4
    formula = "{a} − lr · gradient / √mean(gradient²)"

    def update(self, p: Array, square: Array, *operands: Array) -> list[Array]:
        *others, grad, lr = operands  # the mean if centered, and then the velocity if there is momentum
        alpha, grad = self.settings["alpha"], self.slope(grad, p, self.settings["weight_decay"])
        square = variance = alpha * square + (1 - alpha) * (grad * grad)
        if self.settings["centered"]:
            others[0] = alpha * others[0] + (1 - alpha) * grad
            variance = square - others[0] * others[0]
        step = grad / (xp(p).sqrt(variance) + self.settings["eps"])
        if self.settings["momentum"]:
            step = others[-1] = self.settings["momentum"] * others[-1] + step
        return [p - lr * step, square, *others]


class AdagradStep(Descent):
    """p −= lr · g / √Σ g², summed over all the steps so far: a cell that is seldom pushed moves further."""

    reads: Reads = (None,) * 5
    formula = "{a} − lr · gradient / √Σ gradient²"

    def update(self, p: Array, total: Array, grad: Array, lr: Array, count: Array) -> list[Array]:
        grad = self.slope(grad, p, self.settings["weight_decay"])
        total, lr = total + grad * grad, lr / (1 + (count.astype("float64") - 1) * self.settings["lr_decay"])
        return [p - lr * grad / (xp(p).sqrt(total) + self.settings["eps"]), total]


class AdadeltaStep(Descent):
    """RMSprop's step, times the size of the recent steps. That gives it the units of p, so lr can stay 1."""

    reads: Reads = (None,) * 5
    formula = "{a} − lr · gradient · √mean(step²) / √mean(gradient²)"

    def update(self, p: Array, square: Array, moved: Array, grad: Array, lr: Array) -> list[Array]:
        rho, eps = self.settings["rho"], self.settings["eps"]
        grad = self.slope(grad, p, self.settings["weight_decay"])
        square = rho * square + (1 - rho) * (grad * grad)
        step = xp(p).sqrt(moved + eps) / xp(p).sqrt(square + eps) * grad
        return [p - lr * step, square, rho * moved + (1 - rho) * (step * step)]


class MuonStep(Descent):
    """p −= lr · U Vᵀ, where U S Vᵀ is the mean gradient of a matrix: each direction moves about as far."""

    reads: Reads = (None,) * 4
    formula = "{a} − lr · orthogonalized mean(gradient)"

    def update(self, p: Array, mean: Array, grad: Array, lr: Array) -> list[Array]:
        momentum, (rows, columns) = self.settings["momentum"], p.shape
        mean = mean + (1 - momentum) * (grad - mean)
        step = grad + momentum * (mean - grad) if self.settings["nesterov"] else mean
        step = self.orthogonalized(step.T).T if rows > columns else self.orthogonalized(step)
        # The cells of U Vᵀ are about 1 / √max(rows, columns) in size, and those of AdamW's step about 0.2.
        if self.settings["adjust_lr_fn"] == "match_rms_adamw":
            scale = 0.2 * max(rows, columns) ** 0.5
        else:
            scale = max(1, rows / max(columns, 1)) ** 0.5
        return [p * (1 - lr * self.settings["weight_decay"]) - lr * scale * step, mean]

    def orthogonalized(self, x: Array) -> Array:
        """Newton-Schulz: each round turns every singular value s into a·s + b·s³ + c·s⁵, which nears 1.

        PyTorch does this in bfloat16, which moves the result by about 1%. So this rounds where it does.
        """
        a, b, c = map(float, self.settings["ns_coefficients"])
        x = _bfloat16(x.astype("float32"))
        norm = xp(x).maximum(xp(x).sqrt((x * x).sum()), float(self.settings["eps"]))
        x = _bfloat16(x / _bfloat16(norm))  # now no singular value is above 1
        for _ in range(self.settings["ns_steps"]):
            gram = _bfloat16(x @ x.T)
            x = _bfloat16(a * x + _bfloat16(b * gram + c * (gram @ gram)) @ x)
        return x


def _bfloat16(x: Array) -> Array:
    """Round a float32's 24 bits to bfloat16's 8. A sum 2¹⁶ times as large has no room for the other 16."""
    large = x * 2.0**16 + x
    return large - (large - x)
