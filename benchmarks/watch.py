"""What `viz.watch` costs: `python -m benchmarks.watch [--memory]`.

Watched and unwatched loops take turns, in CPU time. Each watched loop is a new run, so it includes the first
steps, which are looked at most closely. "drawn" also makes the live picture, as in a notebook.
"""

import contextlib
import gc
import statistics
import sys
import time
import tracemalloc
from types import SimpleNamespace

import tinygrad_lab as tl
from benchmarks.workloads import WORKLOADS
from tinygrad_lab import nn, viz

STEPS = {"moons": 300, "mlp": 200, "cnn": 40, "gpt": 20}
ROUNDS = 15


def seconds(step, count, mode):
    run = viz.watch(*step.parts[:2]) if mode else contextlib.nullcontext()
    if mode == "drawn":
        run._display = SimpleNamespace(update=lambda bundle, raw: None)
    began = time.process_time()
    with run:
        for _ in range(count):
            step()
    return time.process_time() - began


def overhead(name):
    step, count = WORKLOADS[name](tl), STEPS[name]
    seconds(step, 5, "drawn")
    rounds = [[seconds(step, count, mode) for mode in ("", "watched", "drawn")] for _ in range(ROUNDS)]
    line = f"{name:6} {statistics.median(row[0] for row in rounds) / count * 1e3:6.2f} ms a step"
    for k, mode in ((1, "watched"), (2, "drawn")):
        ratios = [row[k] / row[0] for row in rounds]
        line += f"   {mode} {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    print(line, flush=True)


def memory():
    model = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 1))
    optimizer, x = tl.optim.SGD(model.parameters(), lr=0.01), tl.randn(16, 2)
    tracemalloc.start()
    with viz.watch(model, optimizer):
        for step in range(1, 100_001):
            optimizer.zero_grad()
            (model(x) - x[:, :1] * x[:, 1:]).pow(2).mean().backward()
            optimizer.step()
            if step in (1000, 10_000, 100_000):
                gc.collect()
                print(f"step {step:7,}: {tracemalloc.get_traced_memory()[0] / 1e3:.0f} kB", flush=True)


if __name__ == "__main__":
    if "--memory" in sys.argv:
        memory()
    else:
        for workload in STEPS:
            overhead(workload)
