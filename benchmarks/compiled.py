"""Compiled steps beside PyTorch eager, `jax.jit` and `torch.compile`, taking turns in one run.

python -m benchmarks.compiled [NAME ...] [--rounds N] [--without xla jax.jit torch.compile]
"""

import argparse
import statistics
import time
import tracemalloc

import numpy as np
import torch

import tinygrad_lab as tl
from benchmarks import peers
from benchmarks.engine import STEPS, seconds_per_step, trace_arrays_only
from benchmarks.workloads import WORKLOADS

NAMES = [*WORKLOADS, "rnn", "encoder"]


def reading(step):
    return lambda: step().item()


def ours(name, backend):
    return reading(tl.compile(STEPS[name](tl).on_tensors, backend=backend, fullgraph=True))


ENGINES = {
    "torch": lambda name: STEPS[name](torch),
    "eager": lambda name: STEPS[name](tl),
    "numpy": lambda name: ours(name, "numpy"),
    "xla": lambda name: ours(name, "xla"),
    "jax.jit": lambda name: peers.jax_jit(name) if name in WORKLOADS else None,
    # It has no second derivatives, and takes many minutes over a long unrolled loop.
    "torch.compile": lambda name: (
        None if name in ("hvp", "scalars", "rnn") else reading(torch.compile(STEPS[name](torch).on_tensors))
    ),
}


def peak(step):
    """The most bytes of arrays that one step adds to what was alive before the first."""
    trace_arrays_only()
    step(), step(), step()
    tracemalloc.reset_peak()
    step()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most


def compare(name, engines, rounds):
    """For each engine: the seconds of its first three calls, and each turn's time over PyTorch's."""
    steps = {engine: step for engine in engines if (step := ENGINES[engine](name))}
    losses, firsts = {}, {}
    for engine, step in steps.items():
        start = time.perf_counter()
        losses[engine] = [step() for _ in range(3)]
        firsts[engine] = time.perf_counter() - start
        np.testing.assert_allclose(losses[engine], losses["torch"], rtol=2e-3, err_msg=f"{engine} on {name}")
    turns = [{engine: seconds_per_step(step) for engine, step in steps.items()} for _ in range(rounds)]
    return {engine: (firsts[engine], [turn[engine] / turn["torch"] for turn in turns]) for engine in steps}


def cell(first, ratios):
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f}); {first:.1f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", default=NAMES)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--without", nargs="*", default=[], choices=[*ENGINES][3:])
    args = parser.parse_args()
    engines = [engine for engine in ENGINES if engine not in args.without]
    print(f"| Step | {' | '.join(engines[1:])} | Memory |\n|---|{'--:|' * len(engines)}")
    medians = {}
    for name in args.names:
        found = compare(name, engines, args.rounds)
        memory = peak(ENGINES["numpy"](name)) / peak(ENGINES["eager"](name))
        cells = [cell(*found[engine]) if engine in found else "–" for engine in engines[1:]]
        print(f"| `{name}` | {' | '.join(cells)} | {memory:.2f} |", flush=True)
        if name in WORKLOADS:
            medians[name] = {engine: statistics.median(ratios) for engine, (_, ratios) in found.items()}
            medians[name]["the better of ours"] = min(medians[name].get(e, np.inf) for e in ("numpy", "xla"))
    for engine in (*engines[1:], "the better of ours"):
        if medians and all(engine in own for own in medians.values()):
            mean = statistics.geometric_mean(own[engine] for own in medians.values())
            print(f"Geometric mean, {engine}: {mean:.2f}")


if __name__ == "__main__":
    main()
