"""Time `tinygrad-lab grade` on a class of complete submissions.

    python benchmarks/grading.py [--students 300] [--jobs 2]

Every student answers every exercise, a fifth of them with a known mistake. Half hand in a folder of
.py files and half one notebook. The marks are checked against what was planted. The peer is the plain
way to isolate answers: a new Python with NumPy for each, timed here doing no grading at all.
"""

import argparse
import csv
import json
import os
import platform
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tinygrad_lab import grading

NAMES = {exercise.name for exercise in grading.exercises()}


def answer(exercise: grading.Exercise, rng: random.Random) -> tuple[str, bool]:
    """An answer's source, and whether it is right."""
    edits = [m.edits for m in exercise._spec.mistakes if m.edits]
    edits = [pairs for pairs in edits if all(old in exercise.solution for old, _ in pairs)]
    # Naming another answer, as `apply_op` may name `Tensor`, is no mistake in a notebook that defines it.
    edits = [pairs for pairs in edits if not any(new in NAMES for _, new in pairs)]
    source, right = exercise.solution, not edits or rng.random() > 0.2
    for old, new in () if right else rng.choice(edits):
        source = source.replace(old, new)
    return source, right


def make_class(folder: Path, students: int) -> dict[str, dict[str, bool]]:
    rng, planted = random.Random(0), {}
    for number in range(students):
        student = f"student{number:03}"
        answers = {exercise.name: answer(exercise, rng) for exercise in grading.exercises()}
        planted[student] = {name: right for name, (_, right) in answers.items()}
        if number % 2:
            (folder / student).mkdir()
            for name, (source, _) in answers.items():
                (folder / student / f"{name}.py").write_text(source, "utf-8")
        else:
            sources = [
                "%matplotlib inline",
                *(source for source, _ in answers.values()),
                "while True: train()",
            ]
            cells = [{"cell_type": "code", "source": source} for source in sources]
            (folder / f"{student}.ipynb").write_text(json.dumps({"cells": cells}), "utf-8")
    return planted


def timed(*command: object) -> tuple[float, str]:
    started = time.perf_counter()
    printed = subprocess.check_output([sys.executable, *map(str, command)], text=True)
    return time.perf_counter() - started, printed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="write the grades and reports here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        submissions, out = Path(scratch, "in"), options.keep or Path(scratch, "out")
        submissions.mkdir()
        planted = make_class(submissions, options.students)
        command = ("-m", "tinygrad_lab.cli", "grade", submissions, "--out", out, "--jobs", options.jobs)
        seconds, printed = timed(*command)
        again, _ = timed(*command)
        with open(out / "grades.csv", encoding="utf-8") as file:
            marks = {row["student"]: row for row in csv.DictReader(file)}
    pairs = [(student, name, right) for student, row in planted.items() for name, right in row.items()]
    wrong = [pair for pair in pairs if (float(marks[pair[0]][pair[1]]) > 0) != pair[2]]
    peer = min(timed("-c", "import numpy")[0] for _ in range(10)) * len(pairs) / options.jobs

    print(f"{platform.machine()}, {os.cpu_count()} cores, {options.jobs} jobs")
    print(f"Sandbox: {'Sandbox: bubblewrap' in printed}. Load average at the end: {os.getloadavg()[1]:.1f}")
    print(f"{options.students} submissions, {len(pairs):,} answers: {seconds:.0f} s; again: {again:.0f} s")
    print(f"Starting a Python for each answer: {peer:.0f} s, or {peer / seconds:.1f}x as long")
    print(f"Marks that differ from what was planted: {len(wrong)} {wrong[:5] or ''}")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
