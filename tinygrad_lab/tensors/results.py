"""The named pair that `max`, `sort`, `median` and their kind return."""

from typing import Any, NamedTuple


class ValuesAndIndices(NamedTuple):
    values: Any
    indices: Any
