"""How far to go along a direction: to a point that meets the strong Wolfe conditions.

These ask that the loss has fallen by a share of what the first slope promised, and that the slope has
flattened. The search is algorithms 3.5 and 3.6 of Nocedal and Wright's "Numerical Optimization", with
PyTorch's constants and safeguards, so that it tries the same points.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..tensors.tensor import Tensor

ENOUGH_FALL, FLAT_ENOUGH, NARROWEST = 1e-4, 0.9, 1e-9


class Point(NamedTuple):
    t: Any  # how many times the direction it lies from the start
    loss: float
    grad: Tensor
    slope: Tensor  # of the loss, along the direction


def _lowest_of_cubic(a: Point, b: Point, least: Any, most: Any) -> Any:
    """The minimum of the cubic that has the loss and the slope of both points, kept within bounds."""
    a, b = (a, b) if a.t <= b.t else (b, a)
    bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.t - b.t)
    if not (square := bend**2 - a.slope * b.slope) >= 0:  # it has no minimum
        return (least + most) / 2
    root = square.sqrt()
    return min(
        max(b.t - (b.t - a.t) * ((b.slope + root - bend) / (b.slope - a.slope + 2 * root)), least), most
    )


class Search:
    """`visit(t)` gives the Point there. After its first visit, a search may make `budget` more."""

    def __init__(self, visit: Callable[[Any], Point], start: Point, reach: Tensor, budget: int) -> None:
        self.visit, self.start, self.budget = visit, start, budget
        self.reach = reach  # the direction's largest cell
        self.visits = 0

    def _too_high(self, point: Point) -> bool:
        """So is a NaN: the search then backs away from it."""
        return not point.loss <= self.start.loss + ENOUGH_FALL * point.t * self.start.slope

    def _is_flat(self, point: Point) -> bool:
        return bool(abs(point.slope) <= -FLAT_ENOUGH * self.start.slope)

    def run(self, t: Any) -> Point:
        """Take longer and longer steps, until one is good or a good one must lie behind it."""
        last, point = self.start, self.visit(t)
        while self.visits < self.budget:
            if self._too_high(point) or (self.visits > 1 and point.loss >= last.loss):
                return self._narrow(last, point)
            if self._is_flat(point):
                return point
            if point.slope >= 0:
                return self._narrow(last, point)
            t = _lowest_of_cubic(last, point, point.t + 0.01 * (point.t - last.t), 10 * point.t)
            last, point = point, self.visit(t)
            self.visits += 1
        return point if point.loss < self.start.loss else self.start

    def _narrow(self, a: Point, b: Point) -> Point:
        """Shrink an interval that holds a good point. `low` is its end with the lower loss."""
        low, high = (b, a) if b.loss < a.loss else (a, b)
        crept = False
        while self.visits < self.budget and not abs(high.t - low.t) * self.reach < NARROWEST:
            left, right = sorted([low.t, high.t])
            t, margin = _lowest_of_cubic(low, high, left, right), 0.1 * (right - left)
            # A point very near an end shrinks the interval by little, so two in a row are not allowed.
            near_end = bool(min(right - t, t - left) < margin)
            if near_end and (crept or t >= right or t <= left):
                t, near_end = right - margin if abs(t - right) < abs(t - left) else left + margin, False
            crept, point = near_end, self.visit(t)
            self.visits += 1
            if self._too_high(point) or point.loss >= low.loss:
                low, high = (point, low) if point.loss < low.loss else (low, point)
            elif self._is_flat(point):
                return point
            else:
                low, high = point, low if point.slope * (high.t - low.t) >= 0 else high
        return low
