"""Run each lesson unsolved, and print its time and results: `python -m benchmarks.course`."""

import os
import re
import tempfile
import time
from pathlib import Path

import nbformat

from tests.course import lessons
from tinygrad_lab.grading.check.workspace import create


def cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def main():
    with tempfile.TemporaryDirectory() as folder:
        workspace = Path(folder, "course")
        create(workspace)
        for chapter, path in lessons.PATHS.items():
            notebook, wall, cpu = lessons.read(chapter), time.perf_counter(), cpu_seconds()
            lessons.run(notebook, workspace)
            size = len(nbformat.writes(notebook)) / 1e6
            wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
            print(f"{path.name}: {cpu:.0f} s of CPU, {wall:.0f} s in all, {size:.1f} MB")
            for line in re.findall(r"^(?:held-out|.* new points).*", lessons.shown(notebook), re.M):
                print(f"    {line}")
            if again := lessons.reseeded(chapter, range(10), "print('seeded', {})"):
                shown = lessons.shown(lessons.run(lessons.read(chapter), workspace, *again))
                found = [float(text) for text in re.findall(r"seeded (\S+)", shown)]
                print(f"    over {len(found)} seeds: {min(found):.1%} to {max(found):.1%}")


if __name__ == "__main__":
    main()
