"""Step time and peak tensor memory beside PyTorch eager, taking turns in one run.

python -m benchmarks.engine [NAME ...] [--device cuda] [--rounds N] [--scaling] [--others]
"""

import argparse
import ctypes
import importlib.util
import itertools
import statistics
import time
import tracemalloc

import numpy as np
import torch

import tinygrad_lab as tl
from benchmarks import peers
from benchmarks.others import OTHERS
from benchmarks.workloads import WORKLOADS

STEPS = WORKLOADS | OTHERS
PEERS = {"autograd": peers.hips_autograd, "mygrad": peers.mygrad}


def seconds_per_step(step, window=0.25):
    """Median step time over `window` seconds, once the other engine's threads have gone idle."""
    time.sleep(0.15)
    step()
    times, end = [], time.perf_counter() + window
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        step()  # reading its loss waits for the GPU
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def trace_arrays_only():
    """Start tracemalloc, then put Python's own allocators back, so that only NumPy reports to it."""
    allocators = [(ctypes.c_void_p * 5)() for _ in range(3)]
    for domain, allocator in enumerate(allocators):
        ctypes.pythonapi.PyMem_GetAllocator(domain, allocator)
    tracemalloc.start()
    for domain, allocator in enumerate(allocators):
        ctypes.pythonapi.PyMem_SetAllocator(domain, allocator)
    tracemalloc.clear_traces()


def our_peak(name, device):
    """The most bytes of arrays alive during a second step: data, weights, state and temporaries."""
    if device == "cuda":
        import cupy

        pool = cupy.cuda.MemoryPool()  # it never shrinks, so its size is the peak, with fragmentation
        with cupy.cuda.using_allocator(pool.malloc):
            step = STEPS[name](tl, device)
            step(), step()
        return pool.total_bytes()
    trace_arrays_only()
    step = STEPS[name](tl)
    step()
    tracemalloc.reset_peak()
    step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def torch_peak(name, device):
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before, step = torch.cuda.memory_allocated(), STEPS[name](torch, device)
        step(), step()
        return torch.cuda.max_memory_allocated() - before
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as run:
        step = STEPS[name](torch)
        step(), step()
    events = [event for event in run.profiler.kineto_results.events() if event.name() == "[memory]"]
    return max(itertools.accumulate(event.nbytes() for event in sorted(events, key=lambda e: e.start_ns())))


def compare(name, device, rounds):
    """Each engine's seconds per step, and its median ratio to PyTorch. The first losses must agree."""
    steps = {"ours": STEPS[name](tl, device), "torch": STEPS[name](torch, device)}
    for package, load in PEERS.items() if device == "cpu" and name in WORKLOADS else ():
        if importlib.util.find_spec(package) and name not in (peer := load()).lacks:
            steps[package] = peers.build(peer, name)
    losses = {engine: [step() for _ in range(3)] for engine, step in steps.items()}
    for engine in steps:
        np.testing.assert_allclose(losses[engine], losses["torch"], rtol=2e-3, err_msg=f"{engine} on {name}")
    turns = [{engine: seconds_per_step(step) for engine, step in steps.items()} for _ in range(rounds)]
    seconds = {engine: statistics.median(turn[engine] for turn in turns) for engine in steps}
    return seconds, {engine: statistics.median(t[engine] / t["torch"] for t in turns) for engine in steps}


def scaling(device):
    """How many times longer a step takes with ten times the batch, or ten times the ops."""
    for name in ("mlp", "cnn", "gpt"):
        model, _, x, y = STEPS[name](tl, device).parts
        if name == "gpt":  # its blocks have the batch size built in, so grow the graph
            stacks = [tl.nn.Sequential(model[0], *[model[1]] * n, *model[3:]) for n in (2, 20)]
            cases = [(stack, x, y) for stack in stacks]
        else:
            cases = [(model, tl.cat([x] * n), tl.cat([y] * n)) for n in (1, 10)]
        yield (
            name,
            [lambda m=m, x=x, y=y: _pass(tl.nn.functional.cross_entropy(m(x), y)) for m, x, y in cases],
        )
    w = tl.tensor(0.5, requires_grad=True, device=device)
    yield "scalars", [lambda n=n: _pass(sum((w * k).tanh() for k in range(n))) for n in (1000, 10_000)]


def growth(small, large, rounds=20):
    """By total time. A median would count the cycle collector's rare full passes for `large` alone."""
    seconds = {small: 0.0, large: 0.0}
    small(), large()
    for step in [*[small] * 10, large] * rounds:
        start = time.perf_counter()
        step()
        seconds[step] += time.perf_counter() - start
    return 10 * seconds[large] / seconds[small]


def _pass(loss):
    loss.backward()
    return loss.item()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(STEPS)}")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--scaling", action="store_true", help="also time ten times the work")
    parser.add_argument("--others", action="store_true", help="run the steps of other kinds instead")
    args = parser.parse_args()
    if unknown := set(args.names) - set(STEPS):
        parser.error(f"no workload is called {', '.join(unknown)}")
    print("| Step | Ours, ms | PyTorch, ms | Time ratio | HIPS autograd | MyGrad | Ours, MB | Memory ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    ratios = []
    for name in args.names or (OTHERS if args.others else WORKLOADS):
        seconds, ratio = compare(name, args.device, args.rounds)
        ours, theirs = our_peak(name, args.device), torch_peak(name, args.device)
        others = " | ".join(f"{ratio[peer]:.2f}" if peer in ratio else "–" for peer in PEERS)
        times = f"{seconds['ours'] * 1e3:.2f} | {seconds['torch'] * 1e3:.2f} | {ratio['ours']:.2f}"
        print(f"| `{name}` | {times} | {others} | {ours / 1e6:.3g} | {ours / theirs:.2f} |", flush=True)
        ratios.append(ratio["ours"])
    print(f"\nGeometric mean of the time ratios: {statistics.geometric_mean(ratios):.2f}")
    for name, (small, large) in scaling(args.device) if args.scaling else ():
        print(f"Ten times the work in {name}: {growth(small, large):.1f} times the time")


if __name__ == "__main__":
    main()
