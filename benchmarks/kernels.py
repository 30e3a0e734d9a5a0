"""What each kernel earns: an op's forward and backward pass without it and with it, taking turns.

    python -m benchmarks.kernels

The operands are the float32 ones of the test that holds kernels equal to their ops, at two sizes. Each row
is for the case that gains most. Those of slices and writes pay in loops: see tests/engine/test_costs.py.
"""

import statistics
import timeit

import tinygrad_lab as tl
from tests.engine.test_kernels import cases
from tinygrad_lab.core.op import KERNELS
from tinygrad_lab.kernels import windows
from tinygrad_lab.kernels.registry import OFFERED


def both_passes(op, operands):
    tensors = [tl.tensor(x, tl.float32 if x.dtype.kind == "f" and x.ndim else None) for x in operands]
    floats = [x for x, reads in zip(tensors, op.reads) if reads is not None and x.is_floating_point()]
    leaves, seed = [x.requires_grad_() for x in floats], tl.ones_like(op(*tensors))
    return lambda: tl.autograd.grad(op(*tensors), leaves, seed) if leaves else op(*tensors)


def slowdowns(op, operands, rounds=9):
    step, ratios = both_passes(op, operands), []
    for _ in range(rounds):
        del KERNELS[type(op)]
        plain = timeit.timeit(step, number=5)
        KERNELS[type(op)] = OFFERED[type(op)]
        ratios.append(plain / timeit.timeit(step, number=5))
    low, middle, high = statistics.quantiles(ratios)
    return middle, low, high


def main():
    found = {}
    for size in (32, 256):
        for op, operands in cases(size, size):
            if OFFERED[type(op)].__module__ != windows.__name__:
                found.setdefault(type(op).__name__, []).append((*slowdowns(op, operands), size))
    print("| Op | Size | Times as long without its kernel | Quartiles |\n|---|--:|--:|--:|")
    for name, rows in found.items():
        middle, low, high, size = max(rows)
        print(f"| `{name}` | {size} | {middle:.1f} | {low:.1f} to {high:.1f} |")


if __name__ == "__main__":
    main()
