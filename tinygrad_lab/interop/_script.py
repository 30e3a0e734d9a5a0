"""Run a file as `python FILE` does."""

import builtins
import os
import sys
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType

from ._switch import as_torch


def run_script(script: str, arguments: Sequence[str] = ()) -> None:
    """Make the file this process's main program, under `as_torch`.

    Whatever it raises is left to reach Python, which then exits just as it would have.
    """
    path, main = os.path.abspath(script), ModuleType("__main__")
    loader = SourceFileLoader("__main__", path)
    vars(main).update(__file__=path, __loader__=loader, __builtins__=builtins, __cached__=None)
    as_torch()
    sys.modules["__main__"], sys.argv = main, [script, *arguments]
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    report = sys.excepthook

    def from_the_script(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        while trace is not None and trace.tb_frame.f_globals is not vars(main):
            trace = trace.tb_next
        report(kind, error.with_traceback(trace), trace)

    sys.excepthook = from_the_script
    exec(loader.source_to_code(loader.get_data(path), path), vars(main))
