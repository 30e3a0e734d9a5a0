"""What `viz.show(step)` returns: a compiled program that displays itself, pass by pass, and saves."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..._writing import write_whole
from ...compiler.compiled import Compiled, backend_of, latest_of
from ...compiler.program import Equation, Program
from .._notebook import settle
from .._numbers import Json
from ..render import html
from ..render.brush import escaped
from . import words
from .memory import Usage
from .passes import Line, changes, changes_first, fitting, row_of
from .source import excerpt, lines_of, renamings

ROOM = 900_000  # characters, for all the listings together
_SOURCE_TITLES = {"numpy": "The Python that runs", "xla": "As Python (XLA runs its own code)"}
_UNCOUNTED = (
    "Not counted: inputs, constants, and what a kernel keeps or uses inside itself. The source frees only "
    "large arrays early. The XLA back end fuses and plans for itself."
)


def compiled_behind(function: Any) -> Compiled | None:
    """A compiled method is bound to its object, as any other method is."""
    function = function if isinstance(function, Compiled) else getattr(function, "__func__", None)
    return function if isinstance(function, Compiled) else None


class CompiledView:
    """The program of a compiled function's latest call, pass by pass. `viz.show(step)` makes one."""

    def __init__(self, compiled: Compiled, title: str | None = None) -> None:
        entry = latest_of(compiled)
        programs, python = entry.stages, entry.python
        lines, source = lines_of(python), excerpt(python.source)
        by_number, room = {equation.number: k for equation, k in lines.items()}, ROOM // len(programs)
        triples = zip(programs, [None, *programs.values()], programs.values())
        steps = [_listing(name, before, after, by_number, room) for name, before, after in triples]
        steps.append(_chart(Usage(python.program, python.plan), lines))
        renamed = renamings(python, lines)
        missing = len(python.source.splitlines()) - len(source)
        self._name = f"{entry.title}, compiled" if title is None else str(title)
        self._film: Json = {
            "title": None if title is None else self._name,
            "steps": steps,
            "source": source,
            "source_title": _SOURCE_TITLES[backend_of(compiled)],
            "renamings": {k: renamed[k] for k, _ in source if k in renamed},
            "notes": [f"The source leaves out {missing:,} lines: step.source() has them."] if missing else [],
        }

    @property
    def steps(self) -> list[str]:
        """The title of each step: the captured program, each pass, and the buffers."""
        return [step["name"] for step in self._film["steps"]]

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the player as one .html file, which plays offline."""
        settle(self)
        path = Path(path).expanduser()
        if path.suffix.lower() != ".html":
            raise ValueError(
                f"A compiled program is saved as a page, so end the name {path.name!r} in .html."
            )
        write_whole(path, html.page(self._repr_html_(), path.stem).encode())
        return path

    def __repr__(self) -> str:
        settle(self)
        return "\n".join([self._name, *(f"  {s['name']}: {s['outcome']}" for s in self._film["steps"])])

    def _repr_html_(self) -> str:
        """The text is what a page without scripts shows."""
        code = html.bundle("compiled.js", ("player.css", "compiled.css"))
        tag = f"tinygrad-compiled-{hashlib.sha256(code.encode()).hexdigest()[:8]}"
        return (
            f'<{tag} style="display:block"><pre style="white-space:pre-wrap">{escaped(repr(self))}</pre>'
            f'<script type="application/json">{html.dumps(self._film)}</script></{tag}>'
            f'<script type="module">{code}defineCompiled("{tag}", STYLE);</script>'
        )


def _listing(
    name: str, before: Program | None, program: Program, source: Mapping[int, int], room: int
) -> Json:
    lines = changes(before, program) if before else [Line(e, "stayed") for e in program.equations]
    rows = fitting(
        changes_first(lines), lambda k: row_of(lines[k], k, source.get(lines[k].equation.number)), room
    )
    notes = []
    if missing := len(lines) - len(rows):
        changed = sum(line.fate != "stayed" for line in lines) - sum(row["fate"] != "stayed" for row in rows)
        among = f", {changed:,} of them changed" if changed else ""
        notes.append(f"This listing leaves out {missing:,} of {len(lines):,} lines{among}.")
    return {
        "name": name,
        "idea": words.IDEAS.get(name, ""),
        "outcome": words.improved(before, program) if before else words.captured(program),
        "terms": words.patterns(program.reasons),
        "equations": len(program.equations),
        "length": len(lines),
        "rows": rows,
        "notes": notes,
    }


def _chart(usage: Usage, lines: Mapping[Equation, int]) -> Json:
    drawn, equations, notes = usage.drawn(), usage.program.equations, [_UNCOUNTED]
    if len(drawn) < len(usage.buffers):
        notes.insert(0, f"The bars are the largest {len(drawn)} of {len(usage.buffers):,} buffers.")
    if len(points := usage.points()) < usage.length:
        notes.insert(0, f"The curves sample {len(points)} of {usage.length:,} equations, with the peak.")
    return {
        "name": "buffers",
        "idea": words.IDEAS["buffers"],
        "outcome": words.planned(usage),
        "terms": [],
        "equations": usage.length,
        "length": usage.length,
        "rows": [
            {"planned": usage.planned[k], "unplanned": usage.unplanned[k]}
            | row_of(Line(equations[k], "stayed"), k, lines.get(equations[k]))
            for k in points
        ],
        "buffers": [usage.bar(buffer, lines) for buffer in drawn],
        "peak": usage.peak,
        "peak_without": usage.peak_without,
        "notes": notes,
    }
