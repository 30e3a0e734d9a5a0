"""`view = viz.show(loss)` shows its picture too: as with a matplotlib figure, when the cell ends."""

import sys
import weakref
from typing import Any

from ._numbers import counted

_MOST = 8  # pictures that one cell shows unasked
_waiting: list[Any] = []
_passed_over: list[weakref.ref[Any]] = []  # weak, so that a loop over thousands does not keep them all


def shell() -> Any:
    """The running IPython, or None."""
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def show_later(view: Any) -> None:
    running = shell()
    if running is not None:
        if _flush not in running.events.callbacks["post_run_cell"]:
            running.events.register("post_run_cell", _flush)
            running.events.register("pre_run_cell", _forget)
        _waiting.append(view)
        if len(_waiting) > _MOST:
            _passed_over.append(weakref.ref(_waiting.pop(0)))


def settle(view: Any) -> None:
    """The caller has displayed, saved or wrapped this view, so it need not show itself."""
    _waiting[:] = [other for other in _waiting if other is not view]
    _passed_over[:] = [other for other in _passed_over if other() is not view]


def _forget(info: Any) -> None:
    """A view made between cells, in a widget's callback, belongs to no cell."""
    _waiting.clear()
    _passed_over.clear()


def _flush(result: Any) -> None:
    from IPython.display import display

    due, count = list(_waiting), len(_passed_over)
    _forget(None)
    if count:
        print(
            f"Not shown: {counted(count, 'earlier picture')}. A cell shows only its last {_MOST} unasked. "
            "To see every one, write display(viz.show(...))."
        )
    for view in due:
        display(view)
