"""`viz.watch` in a kernel with no browser: what a reopened notebook has."""

import nbformat
import pytest

LOOP = """
import tinygrad_lab as tl
used, unused = tl.ones(1, requires_grad=True), tl.ones(1, requires_grad=True)
from tinygrad_lab import viz
optimizer = tl.optim.SGD([used, unused], lr=0.1)
with viz.watch([used, unused], optimizer) as run:
    for _ in range(30):
        optimizer.zero_grad()
        (used * used).sum().backward()
        optimizer.step()
"""


@pytest.mark.slow
def test_one_finished_picture_is_left(tmp_path):
    nbclient = pytest.importorskip("nbclient", reason="needs nbclient: install the `test` extra")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(LOOP)])
    nbclient.NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    (output,) = notebook.cells[0].outputs
    assert "30 steps" in output.data["text/plain"] and "Play step 1" in output.data["text/html"]
