"""Small operands for every op, away from its kinks. The op checks and the visualizer's both use them."""

import numpy as np

from tinygrad_lab.arrays.devices import CPU
from tinygrad_lab.ops import (
    arithmetic,
    attention,
    convolution,
    elementary,
    entropy,
    factors,
    fused,
    indexing,
    kinks,
    linalg,
    logic,
    plane,
    powers,
    products,
    random,
    reductions,
    shapes,
    softmax,
    special,
    ties,
    updates,
    windows,
    writes,
)  # fmt: skip

SETTINGS = {
    "maximize": True, "weight_decay": 0.1, "momentum": 0.9, "dampening": 0.2, "nesterov": False, "eps": 1e-8,
    "betas": (0.9, 0.99), "decoupled_weight_decay": False, "alpha": 0.9, "centered": True, "rho": 0.9,
    "lr_decay": 0.1, "ns_coefficients": (3.4445, -4.775, 2.0315), "ns_steps": 2, "adjust_lr_fn": None,
}  # fmt: skip


def signed(*shape, phase=0.0):
    """Distinct values between -1 and 1."""
    return 0.95 * np.sin(1.7 * np.arange(1, np.prod(shape, dtype=int) + 1) + phase).reshape(shape)


def positive(*shape):
    return signed(*shape, phase=0.4) + 2


def examples():
    """A list of (op, operands)."""
    x, row, cube = signed(2, 3), signed(3, phase=1.0), signed(2, 3, 2)
    square = signed(2, 3, 3) + 2 * np.eye(3)
    index, mask = np.array([2, 0, 2, 2]), np.array([[True, False, True], [False, False, True]])
    unfold = windows.Unfold((2, 2), (1, 2), (1, 1))
    line = windows.Unfold((2,), (1,), (2,))
    part = shapes.Slice((1, slice(0, 3, 2), None))
    lr = np.array(0.1)
    found = [
        (op(), (x, positive(3))) for op in (arithmetic.Add, arithmetic.Sub, arithmetic.Mul, arithmetic.Div)
    ]
    for op in elementary.Smooth.__subclasses__():
        found.append(
            (op(), (positive(2, 3) if op.name in ("log", "log2", "log10", "sqrt", "rsqrt", "acosh") else x,))
        )
    for rule in ("first", "last", "split", "all"):
        found += [(op(rule), (x, row)) for op in (ties.Maximum, ties.Minimum)]
        found += [(ties.Amax((0, 2), False, rule), (cube,)), (ties.Amin((1,), True, rule), (cube,))]
    found += [(powers.Power(n), (x,)) for n in (0, 1, 2, 3, -2)]
    found += [(kinks.Step(name), (3 * x,)) for name in ("sign", "floor", "ceil", "round", "trunc")]
    for left, right in [((2, 3), (3, 2)), ((3,), (3,)), ((2, 3), (3,)), ((3,), (2, 3, 2)),
                        ((2, 2, 3), (3, 1)), ((2, 2, 1), (1, 3)), ((2, 1, 2, 3), (2, 3, 1))]:  # fmt: skip
        found.append((linalg.Matmul(), (signed(*left), signed(*right, phase=1.0))))
    return [
        *found,
        (arithmetic.Neg(), (x,)),
        (entropy.BinaryCrossEntropy(), (x / 3 + 0.5, x[::-1] / 2 + 0.5)),
        (powers.Power(1.5), (positive(3),)),
        (powers.Pow(), (positive(2, 3), row)),
        (powers.FloorDivide(), (7 * x, positive(3))),
        (powers.Remainder(), (7 * x, positive(3))),
        (fused.Linear(), (cube.mT, x, row[:2])),
        (fused.Linear(bias=False), (row, x)),
        (fused.Standardize((1,), 1e-5), (x,)),
        (fused.LayerNorm((1,), 1e-5), (x, row, row[::-1] + 2)),
        (attention.Attention(causal=False), (cube, signed(2, 2, 2, phase=1.0), signed(2, 2, 1))),
        (attention.Attention(causal=True), (x, signed(3, 3, phase=1.0), signed(3, 2))),
        (fused.Gelu(), (3 * x,)),
        (fused.CrossEntropy(ignore_index=1), (signed(3, 3), np.array([2, 1, 0]))),
        (convolution.Conv(unfold, (1, 0), (0, 1)), (signed(1, 2, 2, 3), signed(1, 2, 2, 2), row[:1])),
        (convolution.Conv(line, (0,), (0,), groups=2, bias=False), (signed(2, 2, 4), signed(2, 1, 2))),
        (convolution.MaxPool(unfold), (signed(1, 1, 3, 4),)),
        (convolution.MaxPool(line, "split"), (signed(2, 1, 5),)),
        (softmax.CausalSoftmax(1), (signed(3, 3),)),
        (kinks.Gate(), (x, mask)),
        (kinks.Gate(), (x, row)),
        (kinks.Where(), (mask, x, row)),
        (kinks.Relu(), (x,)),
        (kinks.Abs(), (x,)),
        (kinks.Clamp(upper=True), (x, row)),
        (kinks.Clamp(upper=False), (x, row)),
        (reductions.Sum((0, 2)), (cube,)),
        (reductions.Mean((1,), True), (cube,)),
        (reductions.Broadcast((2, 2, 3)), (signed(2, 1),)),
        (reductions.Cumsum(1), (x,)),
        (products.Prod(1), (x * mask,)),
        (products.Cumprod(1), (signed(2, 5) * [1, 1, 0, 1, 1],)),
        (softmax.Softmax(1), (x,)),
        (softmax.LogSoftmax(0), (x,)),
        (windows.Pad(1, 1, 6), (x,)),
        (windows.Narrow(1, 1, 2), (x,)),
        (windows.Cat(1, [3, 1]), (x, signed(2, 1))),
        (unfold, (signed(3, 5),)),
        (windows.Fold(unfold, (3, 5)), (signed(2, 2, 2, 2),)),
        (shapes.Reshape((3, 2)), (x,)),
        (shapes.Permute((1, 2, 0)), (cube,)),
        (shapes.Flip((1,)), (x,)),
        (part, (x,)),
        (shapes.Place(part, (2, 3)), (signed(2, 1),)),
        (shapes.Diagonal(), (x,)),
        (shapes.Copy(), (x,)),
        (shapes.Transfer(CPU, CPU), (x,)),
        (shapes.Detach(), (x,)),
        (indexing.Gather(1), (x, index)),
        (indexing.Gather(0, 2), (x, index // 2, index)),
        (indexing.GatherAlong(1), (x, index.reshape(2, 2))),
        (indexing.Pick(1, "max"), (x, x.argmax(1, keepdims=True))),
        (indexing.ScatterAdd(indexing.Gather(), (3,)), (signed(4), index)),
        (shapes.Strided(1, (2, 2), (3, 1)), (x,)),
        (writes.Overwrite((part,), (2, 1)), (x, signed(1, phase=1.0))),
        (writes.Overwrite((), (2, 3), indexing.Gather(1)), (x, signed(2, 4, phase=1.0), index)),
        (writes.Overwrite((), (2, 3), indexing.GatherAlong(1)), (x, signed(2, 2), index.reshape(2, 2))),
        (writes.AddInto((shapes.Permute((1, 0)),), (3, 2), indexing.Gather()), (x, signed(4, 2), index)),
        (writes.LastWriter(indexing.Gather(1), (2, 3)), (index,)),
        (updates.Count(), (np.array(2.0),)),
        (updates.SgdStep(SETTINGS, 1), (x, -x, x * x, lr)),
        (updates.AdamStep(SETTINGS, 3, 2), (x, -x, x * x, abs(x), x + 1, lr, np.array(3.0))),
        (updates.AdagradStep(SETTINGS, 1, 2), (x, x * x, -x, lr, np.array(3.0))),
        (updates.AdadeltaStep(SETTINGS, 2), (x, x * x, abs(x), x + 1, lr)),
        (updates.MuonStep(SETTINGS, 1), (x, x * x, x + 1, lr)),
        (updates.RmspropStep(SETTINGS, 3), (x, x * x + 1, -x, abs(x), x + 1, lr)),
        (fused.Moments((0, 2)), (cube,)),
        (logic.Bucket(), (np.sort(x), signed(2, 4, phase=1.0))),
        (random.Shares(), (np.abs(x),)),
        (linalg.Cofactors(), (square,)),
        (convolution.MaxPool(line, "last", [(1, 0)]), (signed(2, 1, 5) - [9, 0, 0, 0, 0],)),
        (logic.Predicate("less"), (x, row)),
        (logic.Search("argmax", (1,)), (x,)),
        (logic.Argsort(1, descending=True), (x,)),
        (linalg.Inv(), (square,)),
        (linalg.Solve(), (square, signed(3, 2))),
        (linalg.Cholesky(), (square @ square.mT,)),
        (linalg.Det(), (square,)),
        (linalg.Det(), (np.array([[1.0, 2], [2, 4]]),)),
        (linalg.LogAbsDet(), (square,)),
        (linalg.DetSign(), (square,)),
        (special.Lgamma(1), (positive(3),)),
        (plane.Hypot(), (x, row)),
        (plane.Atan2(), (x, row)),
        (factors.Eigenvalues(), (square,)),
        (factors.Eigenvectors(), (square,)),
        (factors.SingularValues(), (x,)),
        (factors.SingularVectors("U"), (x.T,)),
        (factors.SingularVectors("V"), (x.T,)),
        (factors.Orthonormal(), (x.T,)),
        (factors.Pinv(1e-12), (x,)),
        (factors.Pinv(1e-12), (x.T,)),
    ]
