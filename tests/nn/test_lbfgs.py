"""L-BFGS tries the points that PyTorch's tries, one for one."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.nn.helpers import close, make, noise, numpy, refuses
from tinygrad_lab import optim

LOSSES = {
    "valley": lambda x, y: (100 * (x[1:] - x[:-1] ** 2) ** 2).sum() + (1 - x).square().sum() + (y - 2) ** 2,
    "bumps": lambda x, y: (3 * x * y).sin().sum() + 0.1 * (x**4).sum() + y.cos(),
    "far": lambda x, y: ((x - 300) ** 2 + 1).sqrt().sum() + (y * 0.01).cosh(),
    "kink": lambda x, y: ((x - 0.3).abs() + 0.1 * x * x).sum() + 5 * y.abs(),
}


class Problem:
    def __init__(self, lib, loss, seed=0, **options):
        self.params = [make(noise(*shape, seed=seed), lib, grad=True) for shape in [(3, 2), (), (2,)]]
        self.loss, self.tried = LOSSES[loss], []
        self.optimizer = lib.optim.LBFGS(self.params, **options)

    def closure(self):
        """The last parameter gets no gradient."""
        self.optimizer.zero_grad()
        self.tried.append(np.concatenate([numpy(p).ravel() for p in self.params]))
        loss = self.loss(*self.params[:2])
        loss.backward()
        return loss.detach()

    def run(self, steps):
        return [float(self.optimizer.step(self.closure)) for _ in range(steps)]


def same_course(ours, theirs, steps):
    np.testing.assert_allclose(ours.run(steps), theirs.run(steps), rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(ours.tried, theirs.tried, rtol=1e-5, atol=1e-6)
    for a, b in zip(ours.params, theirs.params):
        close(a, b, tolerance=1e-5)


@pytest.mark.parametrize(
    ("loss", "options"),
    [
        ("valley", {"lr": 0.3, "max_iter": 4, "history_size": 2}),
        ("bumps", {"lr": 0.1, "max_iter": 6, "max_eval": 3}),
        ("bumps", {"lr": 0.1, "max_iter": 1}),
        ("valley", {"tolerance_grad": 1e9}),
        *[(loss, {"line_search_fn": "strong_wolfe", "max_iter": 4, "max_eval": 12}) for loss in LOSSES],
        ("valley", {"line_search_fn": "strong_wolfe", "max_iter": 3, "lr": 30}),
        ("far", {"line_search_fn": "strong_wolfe", "max_iter": 1, "lr": 0.01}),
        ("bumps", {"line_search_fn": "strong_wolfe", "tolerance_change": 1e-2}),
    ],
)
def test_it_tries_pytorchs_points(torch, loss, options):
    ours, theirs = (Problem(lib, loss, **options) for lib in (tl, torch))
    same_course(ours, theirs, 3)
    mine, truth = ours.optimizer.state_dict(), theirs.optimizer.state_dict()
    assert mine["param_groups"] == truth["param_groups"] and repr(ours.optimizer) == repr(theirs.optimizer)
    assert mine["state"][0].keys() == truth["state"][0].keys() - {"al"}  # which is only scratch space
    assert all(mine["state"][0][key] == truth["state"][0][key] for key in ("n_iter", "func_evals"))


@pytest.mark.filterwarnings("ignore:.*pickle")
@pytest.mark.parametrize("source", ["pytorch", "a file"])
def test_it_continues_from_a_state(torch, source, tmp_path):
    options = {"line_search_fn": "strong_wolfe", "max_iter": 3}
    old, new = Problem(torch if source == "pytorch" else tl, "valley", **options), Problem(tl, "valley")
    old.run(2)
    for a, b in zip(new.params, old.params):
        a.detach().copy_(b.detach())
    state = old.optimizer.state_dict()
    if source == "a file":
        tl.save(state, tmp_path / "state")
        state = tl.load(tmp_path / "state")
    new.optimizer.load_state_dict(state)
    old.tried.clear()
    same_course(new, old, 2)


def test_it_finds_the_least_squares_solution_in_float32():
    a, b = noise(8, 3, dtype="float32"), noise(8, dtype="float32")
    w = make(np.zeros(3, "float32"), grad=True)
    optimizer = optim.LBFGS([w], line_search_fn="strong_wolfe")

    def closure():
        optimizer.zero_grad()
        loss = (make(a) @ w - make(b)).square().sum()
        loss.backward()
        return loss

    for _ in range(2):
        optimizer.step(closure)
    close(w, np.linalg.lstsq(a, b)[0], tolerance=1e-3)


def test_the_search_backs_away_from_nan():
    x = make(np.array(3.0), grad=True)
    optimizer = optim.LBFGS([x], lr=50, line_search_fn="strong_wolfe")

    def closure():
        optimizer.zero_grad()
        loss = x - x.sqrt()
        loss.backward()
        return loss

    for _ in range(3):
        optimizer.step(closure)
    assert x.item() == pytest.approx(0.25, abs=1e-4)


def test_slips():
    p = Problem(tl, "valley")
    refuses(TypeError, ["step(closure)", "backward"], p.optimizer.step)
    refuses(TypeError, ["return the loss"], lambda: p.optimizer.step(lambda: None))
    refuses(ValueError, ["one group"], lambda: optim.LBFGS([{"params": x} for x in p.params]))
    refuses(
        RuntimeError, ["'strong_wolfe'", "'wolfe'"], lambda: optim.LBFGS(p.params, line_search_fn="wolfe")
    )
    refuses(ValueError, ["lr=-1"], lambda: optim.LBFGS(p.params, -1))
    p.run(1)
    other = optim.LBFGS([make(noise(2), grad=True) for _ in range(3)])
    refuses(ValueError, ["(9,)", "6"], lambda: other.load_state_dict(p.optimizer.state_dict()))
