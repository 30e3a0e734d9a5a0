"""What `viz.watch` costs: `python -m benchmarks.watch [--memory]`.

Watched and unwatched loops take short turns, so that both meet the same load. A turn has one
close look in 13 steps, as a long run does. In a notebook, the picture is drawn every 0.3 s at most.
"""

import contextlib
import gc
import resource
import statistics
import sys
import time

import tinygrad_lab as tl
from benchmarks.workloads import WORKLOADS
from tinygrad_lab import nn, viz

TURNS = {"moons": 100, "mlp": 100, "cnn": 20, "gpt": 8}


def seconds(block, step):
    began = time.perf_counter()
    with block:
        for _ in range(26):
            step()
    return time.perf_counter() - began


def overhead(name):
    step = WORKLOADS[name](tl)
    run = viz.watch(*step.parts[:2])
    turns = [(seconds(contextlib.nullcontext(), step), seconds(run, step)) for _ in range(TURNS[name])]
    low, middle, high = statistics.quantiles(watched / plain for plain, watched in turns)
    plain = statistics.median(plain for plain, _ in turns) / 26
    print(f"{name:6}{plain * 1e3:6.2f} ms a step, watched {middle:.2f} (quartiles {low:.2f} to {high:.2f})")


def memory():
    model = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 1))
    optimizer, x = tl.optim.SGD(model.parameters(), lr=0.01), tl.randn(16, 2)
    with viz.watch(model, optimizer):
        for step in range(1, 100_001):
            optimizer.zero_grad()
            (model(x) - x[:, :1] * x[:, 1:]).pow(2).mean().backward()
            optimizer.step()
            if step in (1000, 10_000, 100_000):
                gc.collect()
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
                print(f"step {step:7,}: peak {peak:.1f} MB, {sys.getallocatedblocks():,} Python objects")


if __name__ == "__main__":
    if "--memory" in sys.argv:
        memory()
    else:
        for workload in TURNS:
            overhead(workload)
