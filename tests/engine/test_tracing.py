"""Rules are closed under tracing: the ops heard on one input give the engine's results on another.

A mask, a label or an index that was taken out of its tensor would be frozen into the record, and so be wrong.
"""

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.engine.op_examples import examples, signed
from tests.engine.parity import close, numpy, tensor_of
from tinygrad_lab.core.op import OUTPUT
from tinygrad_lab.core.record import wrap
from tinygrad_lab.modes import Listener

F = tl.nn.functional


class Tape(Listener):
    """Numbers each value that it meets. One that no op made, and that is no input, is a constant."""

    needs_tensors = True

    def __init__(self, inputs):
        self.equations = []
        for k, x in enumerate(inputs):
            x.trace_key = k
        self.count = len(inputs)

    def on_op(self, op, operands, arrays, result):
        slots = [wrap(x.array.copy()) if x.trace_key is None else x.trace_key for x in operands]
        result.trace_key, self.count = self.count, self.count + 1
        if result.node is not None:  # a rule that reads this result must find its number too
            result.node.saved[OUTPUT].trace_key = result.trace_key
        self.equations.append((op, slots))

    def replay(self, inputs):
        values = list(inputs)
        for op, slots in self.equations:
            values.append(op(*[values[k] if isinstance(k, int) else k for k in slots]))
        return values


def check(function, first, second):
    """`function` takes tensors, may change them, and returns more. Record on `first`, replay on `second`."""

    def run(arrays, listener=None):
        inputs = [tensor_of(tl, np.array(x)) for x in arrays]
        with listener(inputs) if listener else tl.enable_grad() as tape:
            results = [*function(*inputs), *inputs]
            return results, tape, [x.trace_key for x in results]

    _, tape, tags = run(first, Tape)
    tl.manual_seed(5)
    values = tape.replay([tensor_of(tl, np.array(x)) for x in second])
    tl.manual_seed(5)
    for k, (tag, truth) in enumerate(zip(tags, run(second)[0], strict=True)):
        assert tag is not None, f"no op made result {k}"
        close(values[tag], truth, f"result {k}")


def with_gradients(function):
    """The function's result, and its gradients under a seed, which is the last operand."""

    def both_passes(*operands):
        *operands, seed = operands
        leaves = [x.requires_grad_() for x in operands if x.is_floating_point()]
        y = function(*operands)
        found = tl.autograd.grad(y, leaves, seed, allow_unused=True) if y.requires_grad else ()
        return y, *(x for x in found if x is not None)

    return both_passes


def shuffled(op, array):
    """Other operands that are as valid: every mask, winner and index moves, and most zeros do."""
    if array.ndim > 1 and (op.name in ("cholesky", "bucket") or getattr(op, "border", ())):
        return array[::-1] * 1.3
    return (
        np.roll(array, 1) * (0.9 if array.dtype.kind == "f" and array.ndim else 1)
        if array.ndim
        else array + 1
    )


EXAMPLES = examples()


@pytest.mark.parametrize(("op", "operands"), EXAMPLES, ids=[op.name for op, _ in EXAMPLES])
def test_each_op(op, operands):
    others = [shuffled(op, x).astype(x.dtype) for x in operands]
    shape = op(*operands).shape
    check(with_gradients(op), [*operands, signed(*shape)], [*others, signed(*shape, phase=2.0)])


def write_where(x, labels):
    y = x * 1
    y[labels, labels] = x[0, 0] * 3
    y[1].mul_(x[2])
    return y.clamp_(-0.3, 0.4)


PROGRAMS = {
    "maximum": lambda x, labels: tl.maximum(x.round(), x.T.round() * 0.5) + x.amax(0) + x.max(1).values,
    "clamp": lambda x, labels: x.clamp(-0.2, 0.5) + F.leaky_relu(x) + F.elu(x) + F.softplus(40 * x),
    "where": lambda x, labels: tl.where(x > 0, x, x * x).masked_fill(x.T < -0.5, 2.0),
    # A record is for fixed shapes, so this mask picks four cells of any input.
    "mask": lambda x, labels: x[x > x.flatten().sort().values[4]].square().sum(),
    "sort": lambda x, labels: x.sort(1).values * x.topk(2, 0).values[0] + x.min(),
    "pool": lambda x, labels: F.max_pool2d(x[None], 2, 1, 1),
    "cross_entropy": lambda x, labels: F.cross_entropy(x, labels) + F.nll_loss(x, labels, ignore_index=2),
    "weighted": lambda x, labels: F.cross_entropy(x, labels, x[0].detach().abs(), label_smoothing=0.1),
    "embedding": lambda x, labels: F.embedding(labels, x, padding_idx=1) * F.one_hot(labels, 3),
    "gather": lambda x, labels: x.gather(1, labels[:, None]) + x.scatter(1, labels[:, None], x),
    "norms": lambda x, labels: x.norm() + x.std(0) + F.normalize(x) + x.logsumexp(1),
    "losses": lambda x, labels: (
        F.smooth_l1_loss(3 * x, x.T) + F.binary_cross_entropy_with_logits(x, x.T.abs())
    ),
    "writes": write_where,
    "dropout": lambda x, labels: F.dropout(x, 0.5),
    "draws": lambda x, labels: (
        x * tl.randn_like(x) + tl.bernoulli(x.abs()) + x[tl.randperm(3, device=x.device)]
    ),
    "multinomial": lambda x, labels: x[tl.multinomial(x.detach().abs(), 2)],
    "second order": lambda x, labels: tl.autograd.grad(x.relu().pow(3).amax(), x, create_graph=True)[0],
}
FIRST, SECOND = [signed(3, 3), np.array([0, 2, 2])], [signed(3, 3, phase=2.5), np.array([1, 1, 0])]


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(name):
    def loss(x, labels):
        return PROGRAMS[name](x, labels).sin().sum()

    check(with_gradients(loss), [*FIRST, np.array(1.0)], [*SECOND, np.array(2.0)])


def test_batch_norms_statistics():
    def step(x, mean, variance):
        y = F.batch_norm(x.requires_grad_(), mean, variance, training=True)
        return y, *tl.autograd.grad(y.sin().sum(), x)

    check(
        step, [signed(5, 3), np.zeros(3), np.ones(3)], [signed(5, 3, phase=1.0), signed(3), np.full(3, 2.0)]
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda p: tl.optim.SGD(p, 0.1, momentum=0.9, nesterov=True),
        lambda p: tl.optim.AdamW(p, 0.1, amsgrad=True),
        lambda p: tl.optim.RMSprop(p, 0.1, momentum=0.5, centered=True),
    ],
)
@pytest.mark.parametrize("size", [3, 40])
def test_training_steps(make, size):
    def train(w, x):
        optimizer = make([w.requires_grad_()])
        for _ in range(3):
            optimizer.zero_grad()
            (x @ w).relu().square().sum().backward()
            tl.nn.utils.clip_grad_norm_([w], 2.0)
            optimizer.step()
        return [w.grad]

    check(train, *[[signed(size, size, phase=k), signed(2, size, phase=2 * k)] for k in (1.0, 2.0)])


def test_the_check_catches_a_mask_that_was_taken_out():
    def leaky(x):
        return [x * tensor_of(tl, numpy(x) > 0)]

    with pytest.raises(AssertionError, match="result 0"):
        check(leaky, FIRST[:1], SECOND[:1])
