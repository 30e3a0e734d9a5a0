"""Which line of the user's program is running."""

import inspect
import linecache
import sys
from typing import NamedTuple

_LIBRARIES = (__name__.partition(".")[0], "numpy")


class SourceLine(NamedTuple):
    file: str
    number: int

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.number).strip()

    @property
    def notebook_cell(self) -> str | None:
        """IPython compiles each cell under a made-up file name, so the cell is found by its text."""
        shell = (ipython := sys.modules.get("IPython")) and ipython.get_ipython()
        if not shell or not (text := "".join(linecache.getlines(self.file)).strip()):
            return None
        cells = enumerate(shell.history_manager.input_hist_parsed)
        number = max((number for number, cell in cells if cell.strip() == text), default=0)
        return f"cell {number}" if number else None


def calling_line() -> SourceLine | None:
    """The innermost line on the stack that is outside this package."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame = frame.f_back
    return None if frame is None else SourceLine(frame.f_code.co_filename, frame.f_lineno)
