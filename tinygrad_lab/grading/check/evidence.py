"""The case that feedback shows, and how its values are written as text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tinygrad_lab._writing import printable
from tinygrad_lab.grading.check._child.calls import Arrays, Outcome

MARKS = {"passed": "✓", "failed": "✗", "todo": "·"}


@dataclass
class Evidence:
    """The smallest case that went wrong."""

    inputs: dict[str, Any]
    case: dict[str, Any]
    got: Arrays
    want: Arrays
    wrong: dict[str, np.ndarray | None]  # a mask of the wrong cells in each wrong output; None: its shape
    outcome: Outcome
    listing: str = ""  # the right result as text, if the driver writes one

    def results(self) -> Iterator[tuple[str, Any, Any]]:
        """What to set side by side: a label, the answer's value or else None, and the right value."""
        if self.listing:
            yield "result", self.outcome.listing or None, self.listing
            return
        for label, want in self.want.items():
            if label in self.wrong or not self.got:
                yield label, self.got.get(label), want

    def first_wrong(self) -> tuple[str, tuple[int, ...] | None]:
        label, mask = next(iter(self.wrong.items()))
        return label, None if mask is None else tuple(int(i) for i in np.argwhere(mask)[0])

    def difference(self) -> str:
        label, cell = self.first_wrong()
        if label not in self.got:
            return f"{label} is missing."
        got, want = self.got[label], self.want[label]
        if cell is None:
            return f"{label} has shape {got.shape}, and should have shape {want.shape}."
        place = f"{label}[{', '.join(map(str, cell))}]" if cell else label
        digits = 6 if number(got[cell]) != number(want[cell]) else 12
        return f"{place} is {number(got[cell], digits)}, and should be {number(want[cell], digits)}."


def for_console(text: str) -> str:
    """A console that cannot show ✓ gets marks that it can, and that still differ."""
    if printable("✓") == "✓":
        return text
    return printable(text.translate(str.maketrans({"✓": "[ok]", "✗": "[x]", "·": "[ ]"})))


def number(value: Any, digits: int = 6) -> str:
    return str(value) if isinstance(value, bool | np.bool_) else f"{value + 0:.{digits}g}"


def as_text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        text = np.array2string(value, separator=", ", threshold=64, formatter={"all": number})
        return text + (f" ({value.dtype})" if value.dtype == np.float32 else "")
    if isinstance(value, list) and len(value) > 24:
        return f"[{', '.join(map(as_text, value[:4]))}, ... {len(value)} in all]"
    if isinstance(value, list):
        return f"[{', '.join(map(as_text, value))}]"
    return str(value) if isinstance(value, str) and not value.isalpha() else repr(value)


def labelled(label: str, value: Any) -> str:
    return label + as_text(value).replace("\n\n", "\n").replace("\n", "\n" + " " * len(label))
