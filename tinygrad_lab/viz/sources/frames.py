"""Where in the user's code an op ran: its lines, and the variables there."""

import linecache
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from ...source import SourceLine

PACKAGE = str(Path(__file__).parents[2]) + os.sep


def users_frames(*libraries: ModuleType) -> list[FrameType]:
    """The frames outside this package and these libraries, from the running cell or script inwards."""
    folders = (PACKAGE, *(library.__path__[0] + os.sep for library in libraries))
    frames: list[FrameType] = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not (frames and frames[-1].f_code.co_name == "<module>"):
        if not frame.f_code.co_filename.startswith(folders) or frame.f_back is None:
            frames.append(frame)
        frame = frame.f_back
    return frames[::-1]


def local_names(variables: Iterable[tuple[str, Any]]) -> dict[int, str]:
    return {id(value): name for name, value in variables if not name.startswith("_")}


class Lines:
    """The code that frames are at, and where it is. Each line is read once."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, int], tuple[str, str]] = {}

    def of(self, frames: list[FrameType]) -> list[tuple[str, str]]:
        return [self._line(frame) for frame in frames]

    def _line(self, frame: FrameType) -> tuple[str, str]:
        file, number = frame.f_code.co_filename, frame.f_lineno
        if (file, number) not in self._known:
            code = linecache.getline(file, number, frame.f_globals).strip()
            place = SourceLine(file, number).notebook_cell or os.path.basename(file)
            self._known[file, number] = code, f"{place}, line {number}"
        return self._known[file, number]
