"""Where a graph comes from: a source copies one out as a Program. This package is internal."""

from .engine import EngineProgram
from .program import Program

SOURCES: list[type[Program]] = [EngineProgram]


def source_of(thing: object) -> type[Program] | None:
    """The source that knows this tensor, or None if it is no tensor."""
    return next((source for source in SOURCES if source.is_tensor(thing)), None)
