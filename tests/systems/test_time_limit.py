"""An endless answer is stopped with no timer signal, and the process is then as it was."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.grading.helpers import defined
from tinygrad_lab.grading.check._child.calls import Stop
from tinygrad_lab.grading.check._child.timing import time_limit

ENDLESS = {
    "one line": "while True: pass",
    "two lines": "while True:\n        x = 1",
    "generator": "sum(0 for _ in iter(int, 1))",
    "comprehension": "[0 for _ in iter(int, 1) if False]",
    "recursion": "g = lambda n: n and g(n - 1) + g(n - 1)\n    g(99)",
    "callback": "max(iter(int, 1), key=lambda x: x)",
    "in NumPy": "while np.ones(3).sum(): np.linalg.norm(np.ones(3))",
    "asleep": "import time\n    while True: time.sleep(0.005)",
    "swallowed": "while True:\n        try:\n            while True: pass\n        except: pass",
    "swallowed above": "def g():\n        while True: pass\n"
    "    while True:\n        try: g()\n        except BaseException as e: continue",
}


def limited(body, seconds=0.01):
    f = defined("f", f"def f():\n    {body}")
    with time_limit(seconds):
        return f()


@pytest.mark.parametrize("body", ENDLESS.values(), ids=ENDLESS)
def test_it_is_stopped_with_no_timer(no_timer, body):
    before = sys.gettrace()
    with pytest.raises(Stop, match=r"time limit of 0\.01 s") as stopped:
        limited(body)
    del stopped
    assert sys.gettrace() is before


def test_it_is_stopped_in_a_second_thread():
    with ThreadPoolExecutor(1) as pool, pytest.raises(Stop):
        pool.submit(limited, ENDLESS["one line"]).result()


def test_an_answer_that_ends_is_left_alone(no_timer):
    assert limited("return sum(i for i in range(100))", 60) == 4950


@pytest.mark.parametrize("has_timer", [True, False])
def test_an_inner_limit_does_not_lift_the_outer(monkeypatch, has_timer):
    if not has_timer:
        monkeypatch.delattr(signal, "setitimer")
    f = defined("f", "def f(inner):\n    inner('pass', 60)\n    while True: pass")
    with pytest.raises(Stop, match=r"0\.01 s"), time_limit(0.01):
        f(limited)
