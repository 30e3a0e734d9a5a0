"""Routes, found by asking the real rule: give it one output cell's gradient at a time and see where it goes.

Three probes tell three things. A 1 gives the slopes. The cell's own gradient gives the amounts, which
differ from slope × gradient only if the rule is not linear in g. A NaN, which even 0 cannot cancel,
finds the routes whose slope happens to be 0.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...core.op import Op
from .._errors import TooLargeError
from ..sources.program import Step
from ..sources.rules import Arrays, call_rule, fitted, float_operands
from .chain import Chain, zeroed

MAX_SOURCES = 2048  # routes into one cell of a large tensor


class Link(NamedTuple):
    """A route, with its cells numbered in reading order."""

    operand: int
    source: int
    target: int
    slope: float
    amount: float
    reason: str | None


class Probe:
    def __init__(self, step: Step, op: Op, grad: np.ndarray) -> None:
        self.step, self.op, self.grad = step, op, grad
        self.operands = step.wanted
        self._arrays: Arrays | None = None
        self._reached: dict[int, np.ndarray] = {}
        self._include_constants()
        self.at_zero = self._send(np.zeros_like(grad))
        self._poisoned = any(np.isnan(sent).any() for sent in self.at_zero.values())
        self._shared: tuple[int, dict[int, np.ndarray]] = (-1, {})
        self.masks = {i: self._blocked(i) for i in self.operands}

    def _include_constants(self) -> None:
        """A constant gets no gradient, but its routes show where its value went on the way forward."""
        step = self.step
        if float_operands(step) != step.wanted:
            self.operands, self._arrays = float_operands(step), step.arrays
            try:
                self._send(self.grad)
            except Exception:  # a user's rule need not handle the operands that it was never asked about
                self.operands, self._arrays = step.wanted, None

    def _send(
        self, grad: np.ndarray, op: Op | None = None, arrays: Arrays | None = None
    ) -> dict[int, np.ndarray]:
        results = call_rule(self.step, op or self.op, self.operands, grad, arrays or self._arrays)
        return {i: fitted(self.step, i, result).reshape(-1) for i, result in zip(self.operands, results)}

    def _only(self, cells: Any, amount: float) -> np.ndarray:
        grad = np.zeros(self.grad.size, self.grad.dtype)
        grad[cells] = amount
        return grad.reshape(self.grad.shape)

    def _blocked(self, i: int) -> dict[str, np.ndarray]:
        if not self.step.complete:
            return {}
        shape = self.grad.shape if self.op.elementwise else self.step.inputs[i].shape
        *operands, output = self.step.arrays
        with np.errstate(all="ignore"):
            masks = self.op.blocked(i, operands, output)
        return {reason: np.broadcast_to(mask, shape).reshape(-1) for reason, mask in masks.items()}

    def reason(self, i: int, source: int | None, target: int) -> str | None:
        cell = source if self.op.elementwise else target
        return next(
            (reason for reason, mask in self.masks[i].items() if cell is not None and mask[cell]), None
        )

    def silence(self, i: int, target: int) -> str:
        """Why no route at all reaches a cell."""
        return self.reason(i, None, target) or f"not used by {self.op.name}"

    def _same_cell(self, i: int) -> np.ndarray:
        """For an elementwise op: the cell of operand i that each output cell was computed from."""
        if i not in self._reached:
            value = self.step.inputs[i]
            self._reached[i] = np.broadcast_to(
                np.arange(value.size).reshape(value.shape), self.grad.shape
            ).reshape(-1)
        return self._reached[i]

    def _reach(self, cells: Any) -> dict[int, np.ndarray]:
        """The operands' cells that these output cells have routes to, open or blocked."""
        op = self.op
        arrays: Arrays | None = None
        if isinstance(op, Chain):
            op = op.levelled()
        elif op.ties:  # among equal operands that all share, every contestant shows up
            op, arrays = op.with_ties("all"), zeroed(self.step.arrays)
        elif self._poisoned:
            arrays = self._finite(2.0)
        return {i: np.isnan(sent) for i, sent in self._send(self._only(cells, np.nan), op, arrays).items()}

    def _finite(self, stand_in: float, zero: float = 0) -> Arrays:
        return [
            np.where(np.isfinite(a), np.where(a == 0, zero, a), stand_in).astype(a.dtype)
            if a is not None and a.dtype.kind == "f"
            else a
            for a in self.step.arrays
        ]

    def links(self, sources: Iterable[int], wanted: Mapping[int, Any] | None = None) -> Iterator[Link]:
        """The routes from some output cells: all, or those into each operand's `wanted` cells."""
        cells = (
            {i: np.arange(self.step.inputs[i].size) for i in self.operands}
            if wanted is None
            else {i: np.fromiter(targets, int) for i, targets in wanted.items()}
        )
        for source in sources:
            g = float(self.grad.flat[source])
            slopes = self._send(self._only(source, 1))
            amounts = slopes if g == 1 else self._send(self._only(source, g))
            reach = None if self.op.elementwise else self._reach(source)
            for i, targets in cells.items():
                slope, amount, zero = slopes[i][targets], amounts[i][targets], self.at_zero[i][targets]
                clean = ~np.isnan(zero)
                found = clean & ((slope != zero) | (amount != zero))
                if reach is None:
                    found |= targets == self._same_cell(i)[source]
                    if not clean.all() and (own := self._before_adding(i, source)):
                        slope, amount = np.where(clean, slope, own[0]), np.where(clean, amount, own[1])
                else:
                    found |= reach[i][targets]
                    if zero.any():
                        slope, amount = self._mended(i, source, targets, slope, amount)
                for target, its_slope, its_amount in zip(
                    *(a[found].tolist() for a in (targets, slope, amount))
                ):
                    reason = self._reason_of(i, source, target, its_slope)
                    yield Link(i, source, target, its_slope, its_amount, reason)

    def _before_adding(self, i: int, source: int) -> list[float]:
        """An elementwise route's slope and amount, before a broadcast's sum mixes in another's 0 · inf."""
        results = [
            call_rule(self.step, self.op, self.operands, grad, self._arrays)[self.operands.index(i)]
            for grad in (np.ones_like(self.grad), self.grad)
        ]
        whole = all(isinstance(result, np.ndarray) and result.shape == self.grad.shape for result in results)
        return [float(result.flat[source]) for result in results] if whole else []

    def links_among(self, sources: Iterable[int], wanted: Mapping[int, Any], most: int) -> list[Link] | None:
        """The same as a list, or None if there are more than `most`."""
        links = list(itertools.islice(self.links(sources, wanted), most + 1))
        return links if len(links) <= most else None

    def _reason_of(self, i: int, source: int, target: int, slope: float) -> str | None:
        """In a contest, a cell can lose one window and win the next, so each route is judged by itself:
        one that would open under the rule "all" was lost in a tie."""
        if not self.op.look.windows or not self.op.ties or not self.step.complete:
            return self.reason(i, source, target)
        if slope != 0:
            return None
        if self._shared[0] != source:
            self._shared = source, self._send(self._only(source, 1), self.op.with_ties("all"))
        return "lost a tie" if self._shared[1][i][target] else "lost a maximum"

    def _mended(
        self, i: int, source: int, targets: np.ndarray, slope: np.ndarray, amount: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take out what the rule sends even when g is 0, which is no part of this route.

        Where another route meets 0 · inf, that is NaN and cannot be subtracted. But a slope that stays
        the same whatever stands in for the infinities does not depend on them, and is the true one.
        That must hold with ones for the zeros too, or a slope that really is 0 · inf would pass for 0.
        """
        zero = self.at_zero[i][targets]
        spoilt = np.isnan(zero)
        with np.errstate(all="ignore"):
            slope, amount = (np.where(spoilt, a, a - zero) for a in (slope, amount))
            if not spoilt.any():
                return slope, amount
            one, other, third, fourth = (
                self._send(self._only(source, 1), None, self._finite(x, zero))[i][targets]
                for zero, x in itertools.product((0, 1), (2.0, 3.0))
            )
            sound = spoilt & (one == other) & (third == fourth) & np.isfinite(one)
            return np.where(sound, one, slope), np.where(sound, one * self.grad.flat[source], amount)

    def pull(self, sources: list[int], chief: int) -> dict[int, np.ndarray]:
        """How much each operand cell matters to these output cells: 0 where no route leads to it."""
        slopes = self._send(self._only(chief, 1))
        if self.op.elementwise:
            reach = {i: np.isin(np.arange(len(slopes[i])), self._same_cell(i)[sources]) for i in slopes}
        else:
            reach = self._reach(sources)
        return {i: reach[i] * (1e-30 + np.abs(np.nan_to_num(slopes[i].astype(float)))) for i in slopes}

    def one_source(self, i: int, target: int) -> int | None:
        """An output cell with a route into one cell, found by halving. Those with most gradient go first."""
        cells = np.argsort(-np.abs(np.nan_to_num(self.grad, nan=np.inf)).reshape(-1), kind="stable")
        if self.op.elementwise:
            cells = cells[self._same_cell(i)[cells] == target][:1]
        elif not self._reach(cells)[i][target]:
            return None
        while len(cells) > 1:
            first, rest = np.array_split(cells, 2)
            cells = first if self._reach(first)[i][target] else rest
        return int(cells[0]) if len(cells) else None

    def sources_of(self, i: int, target: int) -> list[int]:
        """The output cells with a route into one cell, found by halving a large result."""
        if self.op.elementwise:
            found = np.flatnonzero(self._same_cell(i) == target).tolist()
        else:
            found, spans = [], [(0, self.grad.size)] if self.grad.size else []
            while spans and len(found) <= MAX_SOURCES:
                start, stop = spans.pop()
                if not self._reach(slice(start, stop))[i][target]:
                    continue
                middle = (start + stop) // 2
                found += [start] if stop - start == 1 else []
                spans += [(middle, stop), (start, middle)] if stop - start > 1 else []
        if len(found) > MAX_SOURCES:
            raise TooLargeError(
                f"More than {MAX_SOURCES:,} routes lead from {self.op.name} into this one cell of "
                f"{self.step.inputs[i].name}. Use a smaller batch to see them one by one."
            )
        return list(found)


def is_linear(step: Step, links: list[Link], grad: np.ndarray, sent: dict[int, np.ndarray]) -> bool:
    """Does each route carry slope × g, and do the routes into each cell add up to what the rule sent it?"""
    if 0 < np.abs(grad).max(initial=0) < 100 * np.finfo(grad.dtype).tiny:  # too few digits are left to tell
        return True
    tolerance = max(
        1e-4, *(30 * value.record.eps for value in (step.output, *(step.inputs[i] for i in sent)))
    )
    for i, whole in sent.items():
        mine = [link for link in links if link.operand == i and math.isfinite(link.amount)]
        targets = np.array([link.target for link in mine], int)
        amounts = np.array([link.amount for link in mine])
        with np.errstate(all="ignore"):
            expected = (
                np.array([link.slope for link in mine]) * grad.reshape(-1)[[link.source for link in mine]]
            )
            # Rounding is relative to the largest numbers that the rule handled, not to one small result.
            room = tolerance * max(
                np.abs(amounts).max(initial=0), np.abs(np.nan_to_num(grad, posinf=0, neginf=0)).max(initial=0)
            )
            totals = np.bincount(targets, amounts, whole.size)
            apart = np.abs(totals - whole.reshape(-1))[np.isfinite(whole.reshape(-1))]
            if (np.abs(expected - amounts) > room).any() or (apart > room * max(1, len(mine)) ** 0.5).any():
                return False
    return True
