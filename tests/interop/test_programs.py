"""An unedited program prints the same text on this engine as on PyTorch."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.py"))


def output(*command):
    result = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


@pytest.mark.slow
@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_the_same_text(program):
    ours = output("-m", "tinygrad_lab.cli", "run", program)
    assert ours and ours == output(program)
