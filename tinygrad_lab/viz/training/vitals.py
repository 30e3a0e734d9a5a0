"""What is normal for this run. The same number can be healthy in one run and a fault in another."""

import math
import statistics
from collections import deque

import numpy as np

from .._numbers import precise
from .readings import SMALL_BATCH, Flat, Step

SETTLING = 10  # steps before the starting loss is known
SMALL_STEP = 3e-5  # of the weights' size
_FORGETTING = 1.03  # how fast a band closes in, at each step
DEAD_ROWS = 32  # a unit is dead when it has been flat on so many examples in a row


class Silence:
    """For each unit of a layer: how many examples have passed since it last fired."""

    def __init__(self, units: int) -> None:
        self.rows = np.zeros(units, int)

    def add(self, flat: Flat) -> None:
        self.rows = np.where(flat.units, self.rows + flat.rows, 0)

    @property
    def share(self) -> float:
        return np.count_nonzero(self.rows >= DEAD_ROWS) / len(self.rows)


class Vitals:
    """Running summaries of the steps before the one that is being judged."""

    def __init__(self) -> None:
        self.first_losses: list[float] = []
        self.recent: deque[float] = deque(maxlen=SETTLING)
        self.start = self.smooth = self.best = math.nan  # of the loss: at first, lately, and at its lowest
        self.is_signed = self.is_noisy = self.was_skipped = False
        self.has_doubled = False  # has the loss ever been twice what it was at first?
        self.has_jumped = False  # has an update been far larger than the weights that it moved?
        self.is_far = False  # did it begin far above what outputs of that size can change?
        self.first_gradient = self.gradient = math.nan  # the largest layer's norm: at first, and lately
        self.began_at_zero = False  # a last layer of zeros starves the others, until it has grown
        self.first_data = math.nan
        self.output = 1.0  # the size of the last layer's activations
        self.missing: set[str] = set()  # layers that had no gradient in the last step
        self.bands: dict[str, tuple[float, float]] = {}  # the least and greatest norm of each layer, lately
        self.rate = self.top_rate = math.nan
        self.rate_change: tuple[int, float, float] | None = None  # its last leap: when, from and to
        self.rate_rose = 0  # the last step at which it rose at all
        self.silences: dict[str, Silence] = {}
        self.shares: dict[tuple[str, str], float] = {}  # dead or saturated, by layer, at the last close look
        self.weights: dict[str, float] = {}
        self.has_moved: set[str] = set()  # layers that have taken a step of a useful size

    def notice(self, step: Step) -> None:
        """Take in what judging this very step needs."""
        rate = max(step.rates.values(), default=math.nan)
        if rate > self.rate:
            self.rate_rose = step.number
        is_leap = rate >= 3 * self.rate and rate > self.top_rate and step.number > 3
        if is_leap or (rate <= self.rate / 50 and self.rate >= self.top_rate / 10 > 0):
            self.rate_change = step.number, self.rate, rate
        self.rate, self.top_rate = rate, rate if not self.top_rate > rate else self.top_rate
        self.has_doubled |= (step.loss or 0) > 2 * abs(self.start)
        if step.number == 1:
            self.is_noisy = 0 < step.batch < SMALL_BATCH
            self.began_at_zero = 0 in step.norms.values()
            self.first_data = step.data
        elif step.number == 2 and math.isclose(step.data, self.first_data, rel_tol=1e-6):
            self.is_noisy = False  # the same few examples each time, in any order
        self.output = next(reversed(step.activations.values()), self.output)
        if step.number == 1:
            self.is_far = (step.loss or 0) > 10 * max(1, self.output**2)
        for layer, flat in step.dead.items():
            if layer not in self.silences or len(self.silences[layer].rows) != len(flat.units):
                self.silences[layer] = Silence(len(flat.units))
            self.silences[layer].add(flat)

    def add(self, step: Step) -> None:
        self.has_jumped |= any(move > 10 * max(step.weights[k], 0.1) for k, move in step.moves.items())
        if step.loss is not None and math.isfinite(step.loss):
            self._add_loss(step.loss)
        largest = max(step.norms.values(), default=math.nan)
        if math.isfinite(largest):
            self.first_gradient = largest if math.isnan(self.first_gradient) else self.first_gradient
            self.gradient = _blend(self.gradient, min(largest, 10 * self.gradient or largest), 0.1)
        self.missing = {layer for layer, norm in step.gradients.items() if not norm}
        for layer, norm in step.norms.items():
            low, high = self.bands.get(layer, (norm, norm))
            self.bands[layer] = min(norm, low * _FORGETTING or norm), max(norm, high / _FORGETTING)
        self.was_skipped = step.skipped
        if step.is_close:
            self.shares |= {("dead", layer): float(flat.units.mean()) for layer, flat in step.dead.items()}
            self.shares |= {("saturated", layer): flat.cells for layer, flat in step.saturated.items()}
            self.weights |= step.weights
            self.has_moved |= {layer for layer, ratio in step.ratios.items() if ratio >= SMALL_STEP}

    def _add_loss(self, loss: float) -> None:
        self.recent.append(loss)
        self.is_signed |= loss < 0
        if len(self.first_losses) < SETTLING:
            self.first_losses.append(loss)
            self.start, self.smooth = self.first_losses[0], statistics.fmean(self.first_losses)
            if len(self.first_losses) == SETTLING:  # the first loss may have been a lucky batch
                typical = self.smooth if self.is_noisy else sorted(self.first_losses)[2]
                typical = self.start if self.has_jumped else typical  # then the others are no fair start
                self.start = self.best = max(self.start, min(typical, 1e3 * abs(self.start) + 10))
        else:
            self.smooth = _blend(self.smooth, loss, 0.02 if self.is_noisy else 0.1)
            self.best = min(self.best, self.smooth)

    @property
    def is_thriving(self) -> bool:
        """Is the loss well below where it began? Then flat units and small gradients are signs of success."""
        return bool(self.recent) and statistics.median(self.recent) < self.start - 0.4 * abs(self.start)

    @property
    def is_falling(self) -> bool:
        return bool(self.recent) and statistics.median(self.recent) < self.start - 0.1 * abs(self.start)

    def is_surprising(self, step: Step) -> bool:
        """Is something new happening? This uses only what is known of every step, before its update."""
        loss, norms = step.loss or 0, step.norms.values()
        rate = max(step.rates.values(), default=math.nan)
        return (
            (loss > 3 * abs(self.smooth) and loss > max(self.recent))
            or max(norms, default=0) > 10 * self.gradient
            or rate < self.rate / 50
            or rate > 2 * self.rate
            or self.missing != {layer for layer, norm in step.gradients.items() if not norm}
        )

    def has_shifted(self, step: Step) -> bool:
        """A fainter sign: has a layer's gradient left its band? Units that go flat move it only so much."""
        return step.number > SETTLING and any(
            not low / 1.7 <= step.norms.get(layer, low) <= 1.7 * high
            for layer, (low, high) in self.bands.items()
        )

    def cause(self, since: int) -> str:
        """A change of learning rate that came shortly before a fault."""
        if self.rate_change is None or not -5 <= since - self.rate_change[0] <= 60:
            return ""
        when, old, new = self.rate_change
        verb = "rose" if new > old else "fell"
        return f"The learning rate {verb} from {precise(old)} to {precise(new)} at step {when:,}."


def _blend(average: float, new: float, weight: float) -> float:
    return new if math.isnan(average) else average + weight * (new - average)
