"""The notebook that every other front end is tried with: two players and two labs."""

import nbformat

# By hand: with the ties split, b gets 2 1.5 0 2.5; with a winning them, 2 0 0 0.
SMALL = """import tinygrad_lab as tl
from tinygrad_lab import viz
from tinygrad_lab.viz import labs
a = tl.tensor([1.0, 3, 2, 5], requires_grad=True)
b = tl.tensor([4.0, 3, 0, 5], requires_grad=True)
viz.show(tl.maximum(a, b), gradient=tl.tensor([2.0, 3, 4, 5]))"""
# Each cell of x is its own number. The trace is long enough to be compressed, and holds only some samples.
LARGE = """x = tl.arange(40 * 12 * 20 * 20.0).reshape(40, 12, 20, 20).requires_grad_()
y = tl.nn.functional.max_pool2d(x, 2)
viz.show(y, gradient=y.detach())"""
CELLS = [SMALL, LARGE, "labs.ties()", "labs.playground(lambda z: (z**3).sum(), [1, 2])"]


def notebook():
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    return nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)), metadata=kernel)
