import contextlib

import pytest

from tinygrad_lab.grading.check import learner
from tinygrad_lab.grading.check.runner import Runner
from tinygrad_lab.grading.classroom import marking, sandbox


@pytest.fixture(scope="session")
def runner():
    with Runner() as runner:
        yield runner


@pytest.fixture(autouse=True)
def _new_learner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learner._passed.clear()
    learner._hints_seen.clear()
    learner._checked_live.clear()


@pytest.fixture
def bubblewrap():
    if reason := sandbox.obstacle():
        pytest.skip(f"needs the sandbox: {reason}")


@pytest.fixture
def one_worker(request, runner, monkeypatch):
    """For tests of a class's bookkeeping: starting a worker for each student would be most of their time."""
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(marking, "_TakingTurns", lambda sandbox: contextlib.nullcontext(runner))
