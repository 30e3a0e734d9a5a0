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


if __name__ == "__main__":
    _null_as_none()
    del _null_as_none
