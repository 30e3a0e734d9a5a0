"""Other systems, played by taking away what Python's documentation says that they lack."""

import errno
import os
import signal
import subprocess
import sys
import threading

import pytest

from tinygrad_lab.grading.check import learner, runner

_WINDOWS_LACKS = """
import os, select, signal, sys
del os.fork, os.setsid, os.killpg, os.chown, os.setuid
def only_sockets(*_): raise OSError('on Windows, select takes only sockets')
select.select = only_sockets
del signal.setitimer, signal.SIGVTALRM, signal.SIGKILL, signal.SIGXCPU
sys.modules["resource"] = sys.modules["fcntl"] = None
import functools, platform
platform.uname = functools.cache(lambda real=platform.uname: (os.system("true"), real())[1])  # it runs `ver`
"""


@pytest.fixture(autouse=True)
def _new_learner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learner._passed.clear()
    learner._checked_live.clear()


@pytest.fixture
def no_timer(monkeypatch):
    monkeypatch.delattr(signal, "setitimer")
    monkeypatch.delattr(signal, "SIGVTALRM")


@pytest.fixture
def windows(monkeypatch, no_timer):
    monkeypatch.delattr(os, "fork")
    monkeypatch.setitem(sys.modules, "resource", None)
    monkeypatch.setattr(runner, "_START", _WINDOWS_LACKS + runner._START)


@pytest.fixture
def macos(monkeypatch):
    """It has a fork, but NumPy may crash after one."""
    unsafe = "import numpy, os, sys, sysconfig; sysconfig.get_config_vars()\n"  # while they are still Linux's
    unsafe += "sys.platform = 'darwin'; os.fork = os.abort\n"
    monkeypatch.setattr(runner, "_START", unsafe + runner._START)


@pytest.fixture
def no_process(monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOTSUP, "emscripten does not support processes.")

    monkeypatch.setattr(subprocess, "Popen", refuse)


@pytest.fixture
def pyodide(monkeypatch, windows, no_process):
    def no_thread(*_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", no_thread)
