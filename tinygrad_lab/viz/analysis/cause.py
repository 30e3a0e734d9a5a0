"""A cause: what it is called, which of two says more, and what to do about it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ..sources.program import Program, Step
from ..sources.replay import Written, as_array

DEAD, MASKED, SATURATED, UNDERFLOW = "dead unit", "masked", "saturated", "underflow"
CANCEL, ROUND_OFF, FLAT, UNUSED = "routes cancel", "round-off", "a slope of 0", "unused"
OVERFLOW, LATE_OVERFLOW = "overflow in the forward pass", "overflow in the backward pass"
POLE, INVALID, STEEP, MASK_NAN = "infinite at zero", "invalid value", "infinite slope", "NaN from a mask"
DETACHED = "detached or unused"

# Where a value has two uses, a cell that one of them passes over is the other's business.
_ASIDE = (UNUSED, "not selected", "cut off", "overwritten")
_OUTDONE = ("branch not taken", "lost a", "bound not reached")

_ADVICE = {
    DEAD: "A ReLU passes nothing back where its input is not positive. About half the cells is normal. For "
    "units that are always off, lower the learning rate, check the biases, or use leaky_relu.",
    MASK_NAN: "A mask's −∞ met 0 or another ∞, as when softmax gets a row that is all masked. Leave a cell "
    "of each row open, or mask with a large finite number.",
    MASKED: "A mask keeps these cells from the loss. That is its job, if they are the cells that you meant.",
    "dropout": "Dropout draws other cells at each pass, and none after model.eval(). Nothing is wrong.",
    "lost a tie": "Equal cells competed, and the tie rule chose another. ties='split' shares the gradient.",
    "lost a": "Only the winner can move the result. A mean or logsumexp would reach every cell.",
    SATURATED: "The op is flat this far out. Make its inputs smaller: scale the weights down, or normalize.",
    UNDERFLOW: "The true number is too small for this dtype. Rescale, work with logs, or use a wider dtype.",
    OVERFLOW: "A value grew too large for its dtype. Shift or scale the op's input, as logsumexp does.",
    LATE_OVERFLOW: "The values are finite, but their gradient is too large. Scale the loss or weights down.",
    POLE: "A log of 0 or a division by 0. Add a small ε, or use a fused op such as log_softmax.",
    INVALID: "The op has no answer there, as with 0 / 0 or the root of a negative number. Clamp its input: "
    "selecting afterwards with where is too late, since 0 × NaN is NaN.",
    STEEP: "The value is finite but the slope is not, as for a square root at 0. Add a small ε inside.",
    "NaN in the": "It was there before the first op. Check the data, and the last update of the weights.",
    "infinity in the": "It was there before the first op. Check the data and the weights.",
    ROUND_OFF: "The terms cancel, so the true gradient is 0 and these digits are noise. The loss does not "
    "depend on these cells, as with a bias before batch norm.",
    CANCEL: "Gradients arrive, but add up to exactly 0: to first order, the loss does not feel these cells.",
    "unused row": "Only the rows that this batch looked up get a gradient. That is normal.",
    "zero weights": "Nothing passes back through a weight of 0. Start the weights at random.",
    "a factor of 0": "Whatever is multiplied by 0 cannot move the loss. Check that coefficient.",
    "zero input": "A weight's gradient is scaled by its input, and this input is 0.",
    "detached": "If it should learn, look for detach(), no_grad(), item() or a missing requires_grad=True.",
}


@dataclass(frozen=True, order=True)
class Cause:
    kind: str  # such as "dead unit"
    place: str = ""  # the op and layer where it began
    via: str = ""  # if a value's 0 made a slope 0: the op and layer whose slope that is
    spoils: bool = False  # does it explain a NaN or an infinity, and not a 0?
    time: int = field(default=0, compare=False)  # of the step where it met the gradient

    @property
    def words(self) -> str:
        op, space, layer = self.place.partition(" ")
        if self.kind == op or self.kind.endswith(f" by {op}"):  # "dropout", "cut off by narrow"
            return self.kind + space + layer
        return " in ".join(filter(None, (self.kind, self.place)))

    @property
    def story(self) -> str:
        """For one cell: the words, and how they lead to a 0."""
        if self.via and self.kind != FLAT:
            return f"{self.words}, which makes {FLAT} in {self.via}"
        return self.words + ". A dead ReLU passes nothing back" * (self.kind == DEAD)

    @property
    def rank(self) -> int:
        return 0 if self.kind.startswith(_ASIDE) else 1 if self.kind.startswith(_OUTDONE) else 2


Cells = dict[Cause, np.ndarray]  # a mask for each cause. None is empty, and no two overlap


class Claims:
    """Cells that need a cause. Each goes to the first cause that claims it."""

    def __init__(self, cells: np.ndarray) -> None:
        self.left, self.cells = np.asarray(cells), Cells()

    def __bool__(self) -> bool:
        return bool(self.left.any())

    def claim(self, cause: Cause, mask: np.ndarray | bool = True) -> None:
        taken = self.left if mask is True else self.left & mask
        if taken.any():
            self.cells[cause] = self.cells[cause] | taken if cause in self.cells else taken
            self.left = self.left ^ taken

    def claim_each(self, masks: Iterable[tuple[Cause, np.ndarray]]) -> None:
        """The masks may be costly to make, so none is asked for once every cell has its cause."""
        for cause, mask in masks if self else ():
            self.claim(cause, mask)
            if not self:
                return

    def claim_by_rank(self, masks: Mapping[Cause, np.ndarray]) -> None:
        """For causes from different uses of a value."""
        causes = sorted(latest_first(masks), key=lambda cause: -cause.rank)
        self.claim_each((cause, np.asarray(masks[cause], bool)) for cause in causes)


def latest_first(causes: Iterable[Cause]) -> list[Cause]:
    """Where routes with different causes meet in one cell, the cause nearest the loss says most.

    A row that the loss masks out gets no gradient, whether or not some of its units are dead as well.
    """
    return sorted(causes, key=lambda cause: (-cause.time, cause))


def place_of(step: Step, program: Program) -> str:
    """The op as its user called it, and its layer: "max_pool2d (pool)"."""
    name, layer = step.op.name, ""
    for scope in reversed(step.scopes):
        if scope.module is not None:
            layer = program.paths.get(scope) or scope.name
            break
        if name == step.op.name:
            name = scope.name
    return f"{name} ({layer})" if layer else name


def blocked(step: Step, i: int, program: Program) -> Cells:
    """What the op itself says of operand i, in plain words. As with `op.blocked`, masks may overlap."""
    *operands, output = (  # an op that only moves cells can tell which it left out from shapes alone
        np.broadcast_to(np.array(np.nan).astype(record.dtype), record.shape)
        if known is None or (step.op.linear and isinstance(known, Written) and not read)
        else as_array(known)
        for record, known, read in zip(step.records, step.known, step.read)
    )
    if not step.complete and not step.op.linear:
        if len(operands) > 1 or not step.op.elementwise or step.known[-1] is None:
            return {}
        operands = [output] if step.known[0] is None else operands  # a kink shows in the result too
    masks, place = step.op.blocked(i, operands, output), place_of(step, program)
    if not masks and not step.op.pure and _acts_like_relu(operands[i], output):
        return {Cause(DEAD, place, time=step.time): output == 0}
    return {
        Cause(_plain(reason, step, np.asarray(mask)), place, time=step.time): mask
        for reason, mask in masks.items()
    }


def _acts_like_relu(operand: np.ndarray, output: np.ndarray) -> bool:
    """A user's own op has no words for its zeros, so it is known by its numbers."""
    return bool(np.array_equal(output, np.maximum(operand, 0)) and (operand < 0).any())


def _plain(reason: str, step: Step, mask: np.ndarray) -> str:
    if reason == "branch not taken" and len(step.wanted) == 1:  # the other branch is a constant
        return MASKED
    if reason == "not selected" and mask.ndim > 1 and not step.inputs[0].maker and not step.op.view:
        rows = mask.reshape(len(mask), -1)
        return "unused row" if (rows == rows[:, :1]).all() else reason
    return DEAD if reason == "dead ReLU" else reason


def advice(words: str) -> str:
    return next((text for start, text in _ADVICE.items() if words.startswith(start)), "")
