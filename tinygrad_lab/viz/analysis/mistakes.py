"""How a gradient that was worked out by hand differs from the true one.

Each known mistake is made on purpose, with the true numbers. It is named only if it gives the user's answer.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from ...core.sweep import unbroadcast
from .._numbers import Index, cell_name, listed, precise, unravel
from ..sources.program import Step, Value
from .backward import Backward
from .rounding import Rounding
from .walk import Budget, pushed

SAMPLES = 3  # of the rounding error
_ROOM = 32  # times that error is still the same answer
_MOST_USES = 64  # that are tried one by one

Guesses = Iterator[tuple[str, np.ndarray]]


class Answer:
    """A user's gradient for one value, beside the true one."""

    def __init__(self, backward: Backward, samples: list[Rounding], value: Value, given: np.ndarray) -> None:
        self.backward, self.value, self.given = backward, value, given.astype(np.float64)
        true = backward.gradient(value)
        self.true = np.zeros(value.shape) if true is None else np.asarray(true, np.float64)
        dtypes = (value.dtype, backward.seed.dtype, given.dtype)
        self.eps = max(float(np.finfo(dtype).eps) for dtype in dtypes if dtype.kind == "f")
        self.eps = max(self.eps, value.record.eps)
        terms = np.max([_size(sample.at(value)) for sample in samples], axis=0)
        # A rule can cancel inside itself too, as in 1 − tanh². That error is relative to the largest cell.
        self._floor = 4 * self.eps * _size(self.true).max(initial=0)
        self.slack = self.eps * min(_ROOM, 0.004 / self.eps) * terms + self._floor
        self.slack += float(np.finfo(value.dtype).smallest_subnormal) * 4

    @staticmethod
    def samples(backward: Backward) -> list[Rounding]:
        return [Rounding(backward, Budget(), sample) for sample in range(SAMPLES)]

    def differs(self, given: np.ndarray, expected: np.ndarray) -> np.ndarray:
        near = np.abs(given - expected) <= self.slack + self.eps**0.5 / 2 * _size(expected)
        return np.asarray(~(near | (given == expected) | (np.isnan(given) & np.isnan(expected))))

    def is_true(self, given: np.ndarray) -> bool:
        return given.shape == self.true.shape and not self.differs(given, self.true).any()

    def unchecked(self) -> int:
        """How many cells pass only because they are so small beside the largest, though they are far off."""
        apart, rounding = np.abs(self.given - self.true), self.slack - self._floor
        return int(np.count_nonzero((apart > 0.5 * _size(self.true)) & (apart > rounding) & (self.true != 0)))

    def worst_cell(self) -> Index | None:
        if self.given.shape != self.true.shape:
            return None
        apart = np.nan_to_num(np.abs(self.given - self.true), nan=np.inf)
        apart = np.where(self.differs(self.given, self.true), apart, -1)
        return unravel(int(np.argmax(apart)), self.true.shape)

    def mistake(self) -> str:
        """In words, for an answer that is not true."""
        if self.given.shape != self.true.shape:
            shapes = f"it has shape {self.given.shape}, and should have {self.true.shape}"
            repair = next((words for words, array in self._repairs() if self.is_true(array)), None)
            return f"{repair}: {shapes}." if repair else f"the wrong shape: {shapes}."
        wrong, cell = self.differs(self.given, self.true), self.worst_cell() or ()
        right, yours = _told_apart(float(self.true[cell]), float(self.given[cell]))
        example = f"{cell_name(self.value.name, cell)} should get {right}, not {yours}"
        count = f"{int(wrong.sum()):,} of {wrong.size:,} cells"
        if not np.isfinite(self.given[wrong]).any():
            return f"NaN or infinity in {count}. {example}. Look for 0 / 0, 0 × ∞ or an overflow."
        for words, guess in itertools.chain(self._slips(), self._whole()):
            if not self.differs(self.given, guess).any():
                return f"{words}. {example}."
        cells = listed(str(list(map(int, index))) for index in np.argwhere(wrong)[:4])
        where = f", at {cells}" if wrong.sum() <= 4 and wrong.ndim else ""
        return f"it differs in {count}{where}. {example}."

    def _repairs(self) -> Guesses:
        """Ways to bring an answer to the right shape."""
        given, shape = self.given, self.true.shape
        if given.squeeze().shape == self.true.squeeze().shape:
            yield "the right numbers in the wrong shape", given.reshape(shape)
        for axes in itertools.permutations(range(given.ndim)) if given.ndim <= 5 else ():
            yield "it is transposed", given.transpose(axes)
        if given.size == self.true.size:
            yield "the right numbers in the wrong shape", given.reshape(shape)
        for count in range(1, min(given.ndim, 6) + 1):
            for axes in itertools.combinations(range(given.ndim), count):
                if given.size > self.true.size == (total := given.sum(axes)).size:
                    which = f"{'axis' if count == 1 else 'axes'} {listed(map(str, axes))}"
                    yield f"a missing sum over {which}, since every use of a cell adds", total.reshape(shape)
        if given.ndim <= len(shape) and all(a in (1, b) for a, b in zip(given.shape[::-1], shape[::-1])):
            yield "the right numbers, but not broadcast to every cell", np.broadcast_to(given, shape)

    def _paths(self) -> list[tuple[Step, int, np.ndarray]]:
        steps = [step for step in self.value.uses if step in self.backward.sent][-_MOST_USES:]
        amounts = ((step, *pair) for step in steps for pair in self.backward.amounts(step).items())
        return [(step, i, amount) for step, i, amount in amounts if step.inputs[i] is self.value]

    def _slips(self) -> Guesses:
        """Mistakes with no number to fit, which are therefore the surest."""
        true, paths = self.true, self._paths()
        yield "the wrong sign", -true
        if true.ndim > 1 and true.shape[-1] == true.shape[-2]:
            yield "it is transposed", true.swapaxes(-1, -2)
        for step, _, amount in paths if len(paths) > 1 else ():
            words = f"a missing path: nothing is added for its use in {_use(step)}"
            if sum(np.array_equal(amount, other) for *_, other in paths) > 1:
                words += f", so the answer is off by a factor of {precise(_fit(true - amount, true))}"
            yield words, true - amount
        for step, _, amount in paths if len(paths) > 2 else ():
            yield f"missing paths: of its {len(paths)} uses, only {_use(step)}, is counted", amount
        yield "it is 0 everywhere", np.zeros_like(true)
        for step, i, amount in paths:
            yield from ((words, true - amount + wrong) for words, wrong in self._wrong_rules(step, i))

    def _wrong_rules(self, step: Step, i: int) -> Guesses:
        """What one use would send, if its rule were misremembered."""
        grad, shape, name = self.backward.gradient(step.output), self.value.shape, step.op.name
        if step.op.elementwise and not step.op.linear:
            slopes = pushed(self.backward, step, i, np.ones_like(grad))
            what = "mask" if np.isin(slopes, (0, 1)).all() else "local slope"
            words = f"a missing {what}: the gradient of {step.output.name} went through {name} unchanged"
            yield words, unbroadcast(name, grad, shape)
        if step.op.elementwise and grad.size > self.value.size:
            for end in (0, -1):
                one = np.zeros_like(grad)
                padded = (1,) * (grad.ndim - len(shape)) + shape
                one[tuple(end if size == 1 else slice(None) for size in padded)] = 1
                words = f"a missing sum: {name} uses each cell many times, and only one use is counted"
                yield words, pushed(self.backward, step, i, grad * one)
        for k, array in enumerate(step.residuals[:-1]):
            if array is None or k == i:
                continue
            if array.dtype.kind == "f" and array.ndim > 1 and array.shape[-1] == array.shape[-2]:
                arrays = [*step.residuals[:k], array.swapaxes(-1, -2), *step.residuals[k + 1 :]]
                words = f"a transpose: in the rule of {name}, {step.inputs[k].name} is the wrong way round"
                yield words, pushed(self.backward, step, i, grad, arrays)
        if step.op.linear and step.op.pure and i == 0 and len(step.inputs) > 1 and len(step.wanted) == 1:
            yield from self._overwritten(step, grad)

    def _overwritten(self, step: Step, grad: np.ndarray) -> Guesses:
        indices = step.residuals[1:-1]
        if all(index is not None and index.dtype.kind in "iu" for index in indices):
            sources = step.op(np.arange(self.value.size).reshape(self.value.shape), *indices)
            if sources.shape == grad.shape and sources.max(initial=0) < self.value.size:
                last = np.zeros(self.value.shape)
                last.flat[sources.reshape(-1)] = grad.reshape(-1)
                yield "a missing sum: a repeated index is overwritten, where its gradients must add", last

    def _whole(self) -> Guesses:
        """Mistakes with a number to fit. One cell fits any number, so a path's factor needs several."""
        true, given, paths = self.true, self.given, self._paths()
        factor = _fit(given, true)
        if np.count_nonzero(_size(true) > self.slack):
            yield f"off by a factor of {precise(factor)}{self._meaning(factor)}", factor * true
        for step, _, amount in paths if len(paths) > 1 else ():
            factor = _fit(given - true + amount, amount)
            how = (
                "has the wrong sign" if abs(factor + 1) < 1e-3 else f"is off by a factor of {precise(factor)}"
            )
            if np.count_nonzero(amount) > 2:
                yield f"the path through {_use(step)}, {how}", true + (factor - 1) * amount
        if np.count_nonzero(self.differs(given, true)) > 1 and true.any():
            yield "a missing mask: it is wrong only where the gradient is 0", np.where(true == 0, given, true)

    def _meaning(self, factor: float) -> str:
        """A factor that is one of the program's sizes is seldom a coincidence."""
        values = self.backward.program.values
        for n in sorted({n for value in values for n in (*value.shape, value.size) if n > 2}):
            hints = {n: "is a 1 / n missing", 1 / n: "is there a 1 / n too many"}
            hints |= dict.fromkeys((n / (n - 1), (n - 1) / n), "are n and n − 1 mixed up")
            for number, hint in hints.items():
                if abs(factor / number - 1) < 1e-3 / n + 10 * self.eps:
                    return f" ({hint}, with n = {n}?)"
        return ""


def _told_apart(a: float, b: float) -> tuple[str, str]:
    """Two different numbers, with as many digits as it takes to show that."""
    if precise(a) != precise(b):
        return precise(a), precise(b)
    digits = next((n for n in range(5, 17) if f"{a:.{n}g}" != f"{b:.{n}g}"), 17)
    return f"{a:.{digits}g}".replace("-", "−"), f"{b:.{digits}g}".replace("-", "−")


def _size(array: np.ndarray) -> np.ndarray:
    return np.nan_to_num(np.abs(array), nan=0, posinf=0).astype(np.float64)


def _fit(given: np.ndarray, true: np.ndarray) -> float:
    """The c for which c · true is nearest to `given`."""
    both = np.isfinite(given) & np.isfinite(true)
    unit = true[both] / _size(true).max(initial=0)  # the squares of tiny numbers would underflow
    return float(np.sum(given[both] * unit) / np.sum(true[both] * unit))


def _use(step: Step) -> str:
    op, result = step.op.name, step.output.name
    return op if op == result else f"{op}, which makes {result}"
