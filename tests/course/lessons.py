"""Read the lessons, type answers into them, and run them as a learner's kernel would."""

import importlib
import os
import re

import nbformat

from tinygrad_lab import grading
from tinygrad_lab._paths import data_dir

PATHS = {int(path.name[:2]): path for path in sorted(data_dir("notebooks").glob("[01]*.ipynb"))}
del PATHS[0]  # the primer and the tour have tests of their own
DIGITS = {10: "mlp_accuracy", 11: "cnn_accuracy"}


def read(chapter):
    return nbformat.read(PATHS[chapter], 4)


def claims(chapter):
    return importlib.import_module(f"tests.course.claims.lesson_{chapter:02}")


def texts(notebook, kind):
    return [cell.source for cell in notebook.cells if cell.cell_type == kind]


def definition(source):
    """A stub or a solution, less its imports."""
    return source[re.search(r"^(def|class|[A-Z]+ =) ", source, re.M).start() :].strip()


def solve(notebook, chapter):
    for exercise in grading.exercises(chapter):
        for cell in notebook.cells:
            cell.source = cell.source.replace(definition(exercise.stub), definition(exercise.solution))
    return notebook


def reseeded(chapter, seeds, then):
    """The lesson's cell that trains on digits, if any, once for each seed. `then` is given its accuracy."""
    if chapter not in DIGITS:
        return []
    (cell,) = [text for text in texts(read(chapter), "code") if f"{DIGITS[chapter]} = " in text]
    assert "manual_seed(0)" in cell
    return [f"{cell.replace('seed(0)', f'seed({seed})')}\n{then.format(DIGITS[chapter])}" for seed in seeds]


def run(notebook, workspace, *checks):
    """Run a notebook in place, and then `checks`, with no PyTorch. Return the executed checks."""
    from nbclient import NotebookClient

    blocked = workspace.parent / "blocked"
    blocked.mkdir(exist_ok=True)
    (blocked / "torch.py").write_text("raise ModuleNotFoundError('the lessons must not need PyTorch')")
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(blocked), *filter(None, [os.environ.get("PYTHONPATH")])]),
        "IPYTHONDIR": str(workspace.parent / "ipython"),
        "OPENBLAS_NUM_THREADS": "1",
    }
    environment.pop("MPLBACKEND", None)
    own = len(notebook.cells)
    notebook.cells += [nbformat.v4.new_code_cell(check) for check in checks]
    folder = {"metadata": {"path": str(workspace / "notebooks")}}
    NotebookClient(notebook, timeout=600, resources=folder).execute(env=environment)
    notebook.cells, added = notebook.cells[:own], notebook.cells[own:]
    return nbformat.v4.new_notebook(cells=added)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def shown(notebook):
    """Everything that the notebook printed or displayed, as text."""
    return "\n".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs(notebook))
