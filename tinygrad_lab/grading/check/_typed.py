"""An answer as it was typed into the running notebook, so that it is checked just as a saved one is."""

import inspect
from typing import Any

from tinygrad_lab.grading.check._answers import Answer, File
from tinygrad_lab.grading.check._live import functions_of
from tinygrad_lab.grading.check.catalog import Exercise
from tinygrad_lab.grading.check.sources import as_read

_NO_SOURCE = ("<string>", "<timed exec>")  # methods that a dataclass writes, and cells under %%time


def find(shell: Any, exercise: Exercise, fn: Any) -> tuple[File, Answer] | None:
    """The cells that have run, as a file, and `fn` in them. None if it came from somewhere else."""
    names = [name for name, value in shell.user_ns.items() if value is fn and not name.startswith("_")]
    if not names or getattr(getattr(fn, "func", fn), "__module__", "") != "__main__":  # `func`: of a partial
        return None
    alias = "" if exercise.name in names else f"{exercise.name} = {names[0]}\n"
    cells = [*cells_run(shell), ("this cell", f"{alias}check({exercise.name})")]
    file = File("notebook", cells, exercise._catalog)
    answer = file.answer(exercise)
    return (file, answer) if answer and _is_source_of(answer, fn) else None


def cells_run(shell: Any) -> list[tuple[str, str]]:
    history = enumerate(shell.history_manager.input_hist_raw)
    return [(f"cell [{number}]", text) for number, text in history if _ran(shell, text)]


def _ran(shell: Any, text: str) -> bool:
    """A cell with a syntax error defines nothing."""
    try:
        shell.compile.ast_parse(shell.input_transformer_manager.transform_cell(text))
    except (SyntaxError, ValueError):
        return False
    return True


def _is_source_of(answer: Answer, fn: Any) -> bool:
    """A later definition may be in a cell that stopped before reaching it, or not in the history at all."""
    texts = ["".join(statement.source.split()) for statement in answer.statements]
    typed = [f for f in functions_of(fn) if f.__code__.co_filename not in _NO_SOURCE]
    try:
        sources = ["".join(as_read(inspect.getsource(f)).split()) for f in typed]
    except (OSError, SyntaxError):
        return False
    return all(any(source in text for text in texts) for source in sources)
