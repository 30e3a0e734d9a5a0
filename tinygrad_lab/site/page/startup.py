"""IPython runs this as a kernel starts in the page, in the learner's own namespace."""


def _null_as_none() -> None:
    """Pyodide reads JavaScript's null as `jsnull`, where widgets and the player expect None."""
    from comm import get_comm_manager
    from pyodide.ffi import jsnull

    def plain(value: object) -> object:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list):
            return [plain(item) for item in value]
        return None if value is jsnull else value

    manager = get_comm_manager()
    for name in ("comm_open", "comm_msg"):
        handle = getattr(manager, name)
        setattr(manager, name, lambda *parts, handle=handle: handle(*map(plain, parts)))


def _stop_endless_operators() -> None:
    """Raise RecursionError where, say, `__add__` calls itself, before it overflows the browser's stack.

    Python reaches a special method through C. A hundred of those, one inside another, can end the kernel.
    """
    import itertools
    import sys
    import traceback
    from types import CodeType

    monitoring = sys.monitoring  # type: ignore[attr-defined]
    tool, most, calls = 4, 48, itertools.count()

    def on_start(code: CodeType, _: int) -> object:
        if code.co_filename.startswith(("/lib/", "<frozen")):
            return monitoring.DISABLE  # so only the learner's own functions pay
        if next(calls) % 16 == 0:
            names = [frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe())]
            if sum(name.startswith("__") for name in names) > most:
                raise RecursionError("maximum recursion depth exceeded")
        return None

    monitoring.use_tool_id(tool, "tinygrad_lab")
    monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
    monitoring.set_events(tool, monitoring.events.PY_START)


if __name__ == "__main__":
    _null_as_none()
    _stop_endless_operators()
    del _null_as_none, _stop_endless_operators
