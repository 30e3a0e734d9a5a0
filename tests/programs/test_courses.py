"""Programs in the manner of well-known courses print, unedited, what they print on PyTorch."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = sorted(Path(__file__).with_name("courses").glob("*.py"))
NUMBER = re.compile(r"([-+]?\d+\.\d*(?:e[-+]?\d+)?)")
# Importing PyTorch takes longer than most of the programs, so one process runs them all.
ON_PYTORCH = """
import contextlib, pathlib, runpy, sys
for program in map(pathlib.Path, sys.argv[1:]):
    sys.argv = [str(program)]
    with open(program.stem + ".txt", "w") as text, contextlib.redirect_stdout(text):
        runpy.run_path(str(program), run_name="__main__")
"""


def run(folder, *command):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run(
        [sys.executable, *command], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def truth(torch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pytorch")
    run(folder, "-c", ON_PYTORCH, *PROGRAMS)
    return {path.stem: path.read_text() for path in folder.glob("*.txt")}


def assert_same(ours, theirs):
    """Words and whole numbers are equal. Others agree to 4 digits, or differ by 1 in the last one printed."""
    for k, (a, b) in enumerate(zip(NUMBER.split(ours), NUMBER.split(theirs), strict=True)):
        if k % 2:
            digits, _, power = b.partition("e")
            last = 10.0 ** (int(power or 0) - len(digits.partition(".")[2])) if digits[-1] != "." else 0
            assert float(a) == pytest.approx(float(b), rel=1e-4, abs=1.01 * last)
        else:
            assert a == b


@pytest.mark.slow
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_program(truth, tmp_path, program):
    assert NUMBER.search(truth[program.stem])
    assert_same(run(tmp_path, "-m", "tinygrad_lab.cli", "run", program), truth[program.stem])


@pytest.mark.parametrize(
    "ours", ["loss 0.1236 at 3.", "loss 0.1234 at 4.", "lost 0.1234 at 3.", "loss 0.1234"]
)
def test_the_comparison_can_fail(ours):
    assert_same("loss 0.1235 at 3.", "loss 0.1234 at 3.")
    with pytest.raises((AssertionError, ValueError)):
        assert_same(ours, "loss 0.1234 at 3.")
