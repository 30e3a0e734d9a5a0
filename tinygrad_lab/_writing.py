"""The one way in which the package replaces a file, and text that any console can take."""

import contextlib
import os
import shutil
import sys
import time
from pathlib import Path

_PAUSES = (0, 0.05, 0.1, 0.25, 0.6)  # seconds before each try


def printable(text: str) -> str:
    """On Windows, output that goes to a pipe or a file has an encoding that lacks most signs."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "replace").decode(encoding)


def write_whole(path: Path, content: bytes) -> None:
    """Write beside the target, then rename: a crash leaves the old file or the new, never half of one."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path}: there is no folder {path.parent}.")
    if path.is_dir():
        raise IsADirectoryError(f"Cannot save {path}: a folder has that name. Choose another.")
    path = path.resolve()  # through a link, not over it
    draft = path.with_name(f".{os.urandom(8).hex()}.draft")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        _rename(draft, path)
    finally:
        if draft.exists():
            draft.chmod(0o600)  # Windows deletes no read-only file
            draft.unlink()


def _rename(draft: Path, path: Path) -> None:
    """Windows replaces no file that is open. A virus scanner soon lets go of one; a spreadsheet does not."""
    for pause in _PAUSES:
        time.sleep(pause)
        with contextlib.suppress(PermissionError):
            draft.replace(path)
            return
    raise PermissionError(
        f"Cannot replace {path}: it is open in another program, or read-only. Close it, and try again."
    )
