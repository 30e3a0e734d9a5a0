"""A one-cycle schedule moves the momentum along with the learning rate, so there it is an input too."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays.devices import Array
from ..kernels.registry import in_place, in_place_kernel
from ..ops.updates import AdamStep, SgdStep, Update


def moving_settings(op: Any) -> list[tuple[Any, ...]]:
    """The way from an update's parameter group to each number that such a schedule sets."""
    if type(op) not in (AdamStep, SgdStep) or "max_momentum" not in op.settings:
        return []
    return [("betas", 0), ("betas", 1)] if type(op) is AdamStep else [("momentum",)] * (op.changed > 1)


class Scheduled(Update):
    """An update whose last operands are its momentum, or its two betas."""

    def __init__(self, of: Any) -> None:
        self.of, self.name, self.formula, self.changed = of, of.name, of.formula, of.changed
        self.reads = (None,) * (of.arity + len(moving_settings(of)))

    def given(self, numbers: Sequence[Any]) -> Update:
        op, numbers = (
            copy.copy(self.of),
            [float(x) if isinstance(x, np.ndarray | np.generic) else x for x in numbers],
        )
        op.settings = op.settings | ({"betas": numbers} if len(numbers) == 2 else {"momentum": numbers[0]})
        return op

    def update(self, *operands: Any) -> list[Array]:
        return self.given(operands[self.of.arity :]).update(*operands[: self.of.arity])


@in_place_kernel(Scheduled)
def _in_place(scheduled: Scheduled, *operands: Array) -> None:
    op = scheduled.given(operands[scheduled.of.arity :])
    in_place(op)(op, *operands[: op.arity])  # type: ignore[misc]
