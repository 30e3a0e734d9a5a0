"""A picture beside the rest of a program: the cell's other pictures, and other threads."""

import random
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.viz.programs import leaf
from tinygrad_lab import viz
from tinygrad_lab.viz import _notebook

pytestmark = pytest.mark.usefixtures("rough_layout")


def draws_beside_a_picture(draw):
    """What another thread draws while a hook that also draws is being probed, and then afterwards."""
    go, done, drawn = threading.Event(), threading.Event(), []

    def train():
        go.wait()
        drawn.extend(draw() for _ in range(3))
        done.set()

    def hook(grad):
        draw(), go.set(), done.wait()

    thread, x = threading.Thread(target=train), leaf([1, 2])
    x.register_hook(hook)
    thread.start()
    viz.show(x.sum())
    thread.join()
    return drawn + [draw() for _ in range(5)]


@pytest.mark.parametrize("own", [False, True])
def test_another_thread_draws_from_our_streams_as_if_no_picture_were_made(own):
    def draw():
        return tl.rand(1, generator=generator).item()

    generator = tl.Generator().manual_seed(0) if own else tl.manual_seed(0)
    expected = [draw() for _ in range(8)]
    generator.manual_seed(0)
    assert draws_beside_a_picture(draw) == expected


@pytest.mark.parametrize("draw", [np.random.rand, random.random], ids=["numpy", "python"])
def test_no_other_stream_repeats_itself(draw):
    assert len(set(draws_beside_a_picture(draw))) == 8


@pytest.mark.slow
def test_pytorchs_stream_does_not_repeat_itself(torch):
    assert len(set(draws_beside_a_picture(lambda: torch.rand(1).item()))) == 8


def test_a_hook_that_seeds_is_undone_and_its_new_generator_lasts():
    made, x = [], leaf([1, 2])
    x.register_hook(lambda grad: made.extend([tl.manual_seed(7), tl.Generator()]))
    viz.show(x.sum())
    assert tl.initial_seed() == 0 and tl.rand(2, generator=made[1]).shape == (2,)


@pytest.mark.parametrize(
    ("count", "saved", "said"),
    [(8, 0, ""), (9, 0, "1 earlier picture."), (12, 0, "4 earlier pictures."), (12, 3, "1 earlier picture.")],
)
def test_a_cell_says_how_many_pictures_it_left_out(count, saved, said, monkeypatch, capsys):
    shown, events = [], SimpleNamespace(callbacks={"post_run_cell": [_notebook._flush]})
    monkeypatch.setattr(_notebook, "shell", lambda: SimpleNamespace(events=events))
    monkeypatch.setattr("IPython.display.display", shown.append)
    cell = {"__name__": "__main__", "viz": viz, "x": leaf(1)}
    exec(f"views = [viz.show(x * k) for k in range({count})]\nfor v in views[:{saved}]: v.svg(0)", cell)
    _notebook._flush(None)
    assert shown == cell["views"][-8:]
    assert capsys.readouterr().out.partition(" A cell")[0] == (said and f"Not shown: {said}")
