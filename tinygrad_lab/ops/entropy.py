"""The one loss that is a primitive. The others are composites, in `nn.functional`."""

from ..arrays.devices import Array, xp
from ..core.op import Elementwise, Value, Values
from .elementary import Log, Log1p
from .kinks import Where


class BinaryCrossEntropy(Elementwise):
    """Each log stops at −100. As a composite, that clamp would leave a sure, wrong answer no gradient."""

    name = "binary_cross_entropy"
    reads = ((0, 1), (0,))
    formula = "−{b} · log({a}) − (1 − {b}) · log(1 − {a})"
    rules = ("g · ({a} − {b}) / ({a} · (1 − {a}))", "g · log((1 − {a}) / {a})")
    sentence = "The surer a wrong answer is, the steeper the loss."
    each = (
        sentence,
        "The loss is linear in the target, with the log of the odds against as its slope.",
    )

    def forward(self, p: Array, target: Array) -> Array:
        log_p, log_q = (xp(p).maximum(log, -100) for log in (xp(p).log(p), xp(p).log1p(-p)))
        return (target - 1) * log_q - target * log_p

    def backward(self, i: int, grad: Value, operands: Values, output: Value) -> Value:
        p, target = operands
        if i == 1:
            return grad * (Log1p()(-p) - Log()(p))
        variance = p * (1 - p)
        return grad * (p - target) / Where()(variance < 1e-12, 1e-12, variance)
