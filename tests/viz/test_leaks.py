"""A value that leaves the graph and comes back is reported. One that is only printed or logged is not."""

import linecache
import math

import numpy as np
import pytest

import tinygrad_lab as tl
from tinygrad_lab import viz

LEAKS = {
    "loss = x * math.sin(x)": "through math or float() (cell0, line 1: loss = x * math.sin(x))",
    "loss = x * (2 * math.exp(3 * x) + 1)": "A value left",
    "loss = math.sin(x) * math.cos(2 * x) * x": "x left",
    "h = x * x\nloss = h * float(h)": "h left",
    "loss = x ** x.item()": "through .item()",
    "loss = x * np.sin((2 * x).detach().numpy())": "through NumPy",
    "loss = x * np.sin(np.array(x.data))": "through NumPy",
    "loss = (x * tl.tensor([x, 2 * x])).sum()": "tl.stack",
    "loss = (x * tl.Tensor([x])).sum()": "through tl.Tensor()",
    "loss = x * tl.full((), x)": "through tl.full()",
    "a = np.zeros(1)\na[0] = x\nloss = x * a[0]": "line 2",
    "loss = x * np.linalg.norm(x.detach()[None])": "(cell0, line 1",
    "s = math.sin(x)\nprint(x.item())\nt = 3 * s\nloss = x * t": "line 1",
    "s = math.sin(x)\n# next cell\nother = x * 3\nloss = x * s": "x left",
    "def f(a):\n    return a * math.sin(a)\nloss = f(x)\nloss.backward()": "line 2",
    "def wave(a):\n    return math.sin(a)\nloss = sum(x * wave(x) for _ in range(2))": "line 2",
    "terms = []\nfor v in x.repeat(2).tolist():\n    terms.append(x * v)\nloss = sum(terms)": ".tolist()",
    "y = tl.tensor(4.0, requires_grad=True)\nloss = x * math.hypot(x, y)": "x left",
    "y = tl.tensor(4.0, requires_grad=True)\nloss = (x * tl.tensor([x, y])).sum()": "x left",
    "def f(x):\n    x = float(x)\n    return x * x\nloss = x * f(x)": "line 2",
    "t = tl.tensor(math.sin(x), requires_grad=True)\nloss = x * t": "x left",
    "class M(tl.nn.Module):\n  def forward(self, a):\n    return a * math.sin(a)\nloss = M()(x)": "line 3",
}
SINE = """class Sine(tl.autograd.Function):
    @staticmethod
    def forward(ctx, a):
        ctx.a = a.item()
        return tl.tensor(np.sin(a.detach().numpy())) + 0 * math.sin(a)
    @staticmethod
    def backward(ctx, g):
        return g * math.cos(ctx.a)
"""
LEAKS[SINE + "loss = Sine.apply(x) * math.sin(x)"] = "line 9"
HARMLESS = [
    SINE + "loss = x * Sine.apply(x)",
    "(x * x).backward()\nx = tl.tensor((x - x.grad / 8).detach().numpy(), requires_grad=True)\nloss = x * x",
    "x = tl.tensor(x.detach().numpy() - 0.123).requires_grad_()\nloss = x * x",
    "with tl.no_grad():\n    x.fill_(x.item() - 0.123)\nloss = x * x",
    "x.data = tl.tensor(x.item() - 0.123)\nloss = x * x",
    "loss = x * 2\nprint(loss.item(), float(loss))",
    "h = x * x\nprint(float(h), f'{h:.2f}')\nloss = h * 2",
    "v = x.item()\nloss = x * 1.0",
    "loss = x * 2 if x.item() > 0 else x",
    "loss = x * math.floor(x) + round(float(x))",
    "loss = x * int(x) + (x if x else 0)",
    "loss = (x * tl.ones(3))[(x * tl.ones(3)).detach().numpy().argmax()] * 2",
    "loss = x * math.sin(tl.tensor(1.0))",
    "w = tl.tensor(2.0, requires_grad=True)\nloss = x * w.item()",
    "def f(a):\n    return (3 * a * a).item()\nslope = (f(x + 0.01) - f(x)) / 0.01\nloss = 3 * x * x",
    "log = []\nfor _ in range(3):\n    loss = 2 * x\n    log.append(loss.item())",
    "loss = x * math.sin(x)\nprint(loss.item())\n# next cell\nloss = 2 * x * x.sin()",
    "class M(tl.nn.Module):\n    def forward(self, a):\n        self.seen = a.item()\n"
    "        return self.twice(a)\n    def twice(self, a):\n        return 2 * a\nloss = M()(x)",
]


def shown(program, monkeypatch):
    variables = {"tl": tl, "viz": viz, "math": math, "np": np, "x": tl.tensor(1.0, requires_grad=True)}
    for k, cell in enumerate([*program.split("# next cell\n"), "view = viz.show(loss)"]):
        monkeypatch.setitem(linecache.cache, f"cell{k}", (0, None, cell.splitlines(True), f"cell{k}"))
        exec(compile(cell, f"cell{k}", "exec"), variables)
    return variables["view"]


@pytest.mark.parametrize(("program", "words"), LEAKS.items())
def test_a_leak_is_named(program, words, monkeypatch):
    view = shown(program, monkeypatch)
    assert words in repr(view) and words in view.explain("x")


@pytest.mark.parametrize("program", HARMLESS)
def test_a_number_that_does_not_come_back_is_no_leak(program, monkeypatch):
    assert "left the graph" not in repr(shown(program, monkeypatch))


def test_a_leak_in_the_call_itself_and_in_code_with_no_source(tmp_path):
    x = tl.tensor(1.0, requires_grad=True)
    view = viz.show(x * math.sin(x))
    assert "x left the graph" in viz.load(view.save(tmp_path / "view.json")).explain("x")
    assert "left the graph" in view.svg(-1)
    assert "left the graph" not in repr(viz.show(2 * x * x.sin()))
    assert "x left the graph" in repr(eval("viz.show(x * math.sin(x))"))


def test_errors_that_point_to_the_tensors_own_spelling():
    with pytest.raises(TypeError, match=r"use \*\*, as in x \*\* 2"):
        tl.ones(2) ^ 2
    with pytest.raises(ValueError, match=r"such as x\.sin\(\)"):
        math.sin(tl.ones(2))
