"""Step time of this checkout over another's, each in a process of its own, taking short turns.

Each has one thread, so that neither waits for the other's to go idle.

git worktree add ../before COMMIT
python -m benchmarks.versions ../before [NAME ...] [--rounds N] [--plain]
"""

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.others import OTHERS
from benchmarks.workloads import WORKLOADS

HERE = Path(__file__).resolve().parents[1]
# Imports the engine from the folder that it is given, and the steps from here. Each line asks for a turn.
WORKER = """
import statistics, sys, time
sys.path.insert(0, sys.argv[1]); import tinygrad_lab; sys.path[0] = sys.argv[2]
from benchmarks.versions import OTHERS, WORKLOADS
step = (WORKLOADS | OTHERS)[sys.argv[3]](tinygrad_lab)
print([step() for _ in range(3)][-1], flush=True)
for _ in sys.stdin:
    times = []
    while len(times) < 3 or sum(times) < 0.03:
        start = time.perf_counter(); step(); times.append(time.perf_counter() - start)
    print(statistics.median(times[1:]), flush=True)
"""


def start(folder, name, kernels):
    command, pipe = [sys.executable, "-c", WORKER, folder, HERE, name], subprocess.PIPE
    environment = os.environ | {"TINYGRAD_LAB_KERNELS": str(int(kernels)), "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)


def turn(worker):
    print(file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("names", nargs="*", default=[*WORKLOADS, *OTHERS])
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--plain", action="store_true", help="switch this checkout's kernels off")
    args = parser.parse_args()
    print("| Step | This, ms | Other, ms | Ratio | Its quartiles |\n|---|--:|--:|--:|--:|")
    for name in args.names:
        with start(HERE, name, not args.plain) as this, start(args.other.resolve(), name, True) as other:
            losses = [float(worker.stdout.readline()) for worker in (this, other)]
            assert abs(losses[0] - losses[1]) <= 2e-3 * abs(losses[1]), (name, losses)
            turns = [(turn(this), turn(other)) for _ in range(args.rounds)]
        low, middle, high = statistics.quantiles([ours / theirs for ours, theirs in turns])
        times = " | ".join(f"{1e3 * statistics.median(side):.2f}" for side in zip(*turns))
        print(f"| `{name}` | {times} | {middle:.2f} | {low:.2f} to {high:.2f} |", flush=True)


if __name__ == "__main__":
    main()
