"""Lesson 16 ends with a PyTorch model. The other tests run the lessons where PyTorch cannot be imported."""

import pytest

from tests.course import lessons


@pytest.mark.slow
def test_the_pytorch_patient_is_diagnosed_and_cured(torch, capsys):
    cells = lessons.texts(lessons.read(16), "code")
    needed = ("course.style()", "def causes(", 'answer("kaiming_weights")', "import torch")
    space = {}
    exec("\n".join(cell for cell in cells if any(part in cell for part in needed)), space)

    (finding,), scores = space["zeroed"].findings, space["scores"]
    assert isinstance(space["patient"], torch.nn.Module)
    assert (finding.kind, finding.layer, finding.step) == ("dead", "0", 1)
    assert (
        not space["cured"].findings and scores["PyTorch, from zeros"] < 0.2 < 0.85 < scores["PyTorch, cured"]
    )
    shown = capsys.readouterr().out
    assert "100% of its cells: dead unit in relu" in shown and "not installed" not in shown
