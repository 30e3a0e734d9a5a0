"""Which line of the user's program is running."""

import inspect
import linecache
import re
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
        """IPython compiles each cell under a made-up file name, and knows the cell's number."""
        shell = (ipython := sys.modules.get("IPython")) and ipython.get_ipython()
        label = shell and shell.compile.format_code_name(self.file)
        number = label and re.search(r"\d+", label[1])
        return f"cell {number[0]}" if number else None


def calling_line() -> SourceLine | None:
    """The innermost line on the stack that is outside this package."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame = frame.f_back
    return None if frame is None else SourceLine(frame.f_code.co_filename, frame.f_lineno)
