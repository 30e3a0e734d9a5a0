import pytest

from tinygrad_lab.grading.check import learner
from tinygrad_lab.grading.check.runner import Runner
from tinygrad_lab.grading.classroom import sandbox


@pytest.fixture(scope="session")
def runner():
    with Runner() as runner:
        yield runner


@pytest.fixture(autouse=True)
def _new_learner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learner._passed.clear()
    learner._hints_seen.clear()


@pytest.fixture
def bubblewrap():
    if reason := sandbox.obstacle():
        pytest.skip(f"needs the sandbox: {reason}")
