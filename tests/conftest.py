"""Fixtures and settings that every test shares."""

import os
import re
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import tinygrad_lab as tl
from tests import devices
from tests.engine import parity

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def torch():
    """PyTorch, as the independent truth."""
    module = pytest.importorskip("torch", reason="needs PyTorch: install the `torch` extra")
    module.set_num_threads(1)
    return module


@pytest.fixture(scope="session")
def browser():
    """One Chromium for every folder of tests, since a thread can hold only one Playwright."""
    pytest.importorskip("playwright", reason="needs Playwright: install the `test` extra")
    from tests.browser import harness

    if harness.find_chromium() is None:
        pytest.skip("needs Chromium: put `chromium` on PATH, or name it in $CHROMIUM")
    with harness.launch() as browser:
        yield browser


@pytest.fixture(autouse=True)
def _seeded():
    tl.manual_seed(0)


@pytest.fixture(autouse=True)
def _compares_something(request):
    marker = request.node.get_closest_marker("may_refuse")
    parity.tally = tally = parity.Tally(marker and marker.args[0])
    yield
    assert tally.compared or not tally.refused, "PyTorch refused every case, so nothing was compared"


@pytest.fixture
def gpu(request, monkeypatch):
    """Make "cuda" the tests' device: a real GPU under `-m gpu`, and otherwise the CuPy double."""
    if not _on_hardware(request.config):
        from tests.cuda import double

        for name, module in double.MODULES.items():
            monkeypatch.setitem(sys.modules, name, module)
    elif not tl.cuda.is_available():
        pytest.skip("needs CuPy and an NVIDIA GPU: see docs/gpu.md")
    monkeypatch.setattr(devices, "current", "cuda")


@pytest.fixture(autouse=True)
def _device(request):
    if _on_cuda(request.config):
        request.getfixturevalue("gpu")


def pytest_configure():
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # for xdist's workers, which have a core each


def pytest_addoption(parser):
    parser.addoption("--double", action="store_true", help="run the op and nn tests on the CuPy double")


def _on_hardware(config):
    return bool(re.search(r"(?<!not )\bgpu\b", config.option.markexpr))


def _on_cuda(config):
    return config.getoption("double") or _on_hardware(config)


def pytest_ignore_collect(collection_path, config):
    """On "cuda", import only the tests that follow `devices.current`. They need no notebook packages."""
    tests = Path(__file__).parent
    if not _on_cuda(config) or tests not in collection_path.parents:
        return None
    if collection_path.relative_to(tests).parts[0] not in ("cuda", "engine", "nn"):
        return True
    follows = r"import devices|engine\.parity|nn\.helpers"
    if collection_path.suffix == ".py" and not re.search(follows, collection_path.read_text("utf-8")):
        return True
    return None


def pytest_itemcollected(item):
    if _on_hardware(item.config):
        item.add_marker("gpu")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI installs every optional tool, so there a skip is a failure. It has no GPU."""
    report = yield
    if report.skipped and os.environ.get("TINYGRAD_LAB_NO_SKIPS") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"skipped, which CI does not allow: {report.longrepr}"
    return report
