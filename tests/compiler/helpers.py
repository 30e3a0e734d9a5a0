"""Run one program twice, plainly and compiled, and compare all that it gives."""

import numpy as np
import pytest

import tinygrad_lab as tl

BACKENDS = ["numpy", pytest.param("xla", marks=pytest.mark.slow)]


def numbers(thing):
    if isinstance(thing, tl.Tensor):
        return [thing.detach().cpu().numpy().copy()]
    if isinstance(thing, dict | list | tuple):
        return [x for item in (thing.values() if isinstance(thing, dict) else thing) for x in numbers(item)]
    return [np.array(np.nan if thing is None else thing)]


def assert_same(ours, truth, about=""):
    assert len(ours) == len(truth) > 0, about
    for k, (a, b) in enumerate(zip(ours, truth)):
        assert (a.shape, a.dtype) == (b.shape, b.dtype), f"{about}, result {k}"
        tolerance = {2: 2e-2, 4: 3e-4}.get(a.itemsize, 1e-8)
        np.testing.assert_allclose(a, b, tolerance, tolerance / 10, err_msg=f"{about}, result {k}")


def both_ways(program, backend, fullgraph=True, replays=1):
    """`program(wrap)` wraps its steps with `wrap`, and yields whatever should be compared."""
    if backend == "xla":
        pytest.importorskip("jaxlib", reason="needs the `xla` extra")
    made = []

    def compiled(function):
        made.append(tl.compile(function, backend=backend, fullgraph=fullgraph))
        return made[-1]

    found = []
    for wrap in (compiled, lambda function: function):
        tl.manual_seed(0)
        found.append([x for thing in program(wrap) for x in numbers(thing)] + numbers(tl.rand(1)))
    assert_same(*found)
    assert sum(step._state.replays for step in made) >= replays
    return made
