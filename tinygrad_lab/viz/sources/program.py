"""The graph behind a tensor, copied out as a plain list of steps and the values between them."""

from __future__ import annotations

import functools
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...arrays.devices import Shape
from ...arrays.placeholder import Placeholder
from ...core.op import Op
from ...modes import Scope
from .._errors import TooLargeError
from .replay import Known, as_array

MAX_OPS = 50_000


def too_many_ops(limit: int) -> TooLargeError:
    return TooLargeError(
        f"This graph has more than {limit:,} ops, which is the visualizer's limit. Run fewer steps or "
        "layers, or detach() a tensor partway so that the picture starts there."
    )


def no_graph(shape: Shape) -> ValueError:
    return ValueError(
        f"This tensor (shape {shape}) has no graph: nothing that it was computed from needs a gradient. "
        "Make an input with requires_grad=True, and check for no_grad() and detach()."
    )


class Record(Placeholder):
    """An operand or a result with no numbers: what a rule gets for one that it does not read."""

    stands_for: tuple[str, float] | None = None  # a dtype that NumPy lacks, and its ε

    def __init__(self, shape: Shape, dtype: np.dtype, block: Hashable = None) -> None:
        self.shape, self.dtype = shape, dtype
        self.block = block  # equal for records that share memory

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def type_name(self) -> str:
        return self.stands_for[0] if self.stands_for else self.dtype.name

    @property
    def eps(self) -> float:
        return self.stands_for[1] if self.stands_for else float(np.finfo(self.dtype).eps)


class Kept(NamedTuple):
    """What `record` saw of one op. An array is None where the graph itself has it."""

    operands: list[np.ndarray | None]
    output: np.ndarray | None
    names: list[str | None]
    lines: list[tuple[str, str]]  # the user's calls that led here, outermost first: their code, and where


@dataclass(eq=False)
class Value:
    """A tensor in the picture."""

    record: Record
    known: Known
    needs_grad: bool = False
    tensor: Callable[[], Any] = lambda: None  # the user's tensor, while it lives
    device: str = "cpu"
    hooks: Sequence[Callable[[Any], Any]] = ()
    name: str = ""
    maker: Step | None = None
    uses: list[Step] = field(default_factory=list)
    original: Value | None = None  # of a constant: the value that it was detached from
    is_detached: bool = False  # of a constant: it was made from something that needs a gradient
    role: str = ""  # where the name is from: "variable", "parameter", "number", or "" if made up
    changed: bool = False  # of a leaf: it was updated between two of its uses

    @property
    def shape(self) -> Shape:
        return self.record.shape

    @property
    def dtype(self) -> np.dtype:
        return self.record.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_known(self) -> bool:
        return self.known is not None

    @property
    def array(self) -> Any:
        return as_array(self.known)


@dataclass(eq=False)
class Step:
    """One op as it ran. Its `time` is its place in the forward pass."""

    time: int
    op: Op
    inputs: list[Value]
    output: Value
    # These three list the operands as this op saw them, and then its result.
    records: list[Record]
    known: list[Known]
    read: list[bool]  # does the rule read it?
    scope: Scope | None = None
    kept: Kept | None = None
    extra_bytes: int = 0  # what its kernel keeps for backward, beside operands and the result
    span: int = 1  # how many ops it stands for

    @property
    def arrays(self) -> list[Any]:
        return [as_array(known) for known in self.known]

    @property
    def residuals(self) -> list[np.ndarray | None]:
        """The `arrays` that the rule reads, and None for the others."""
        return [as_array(known) if read else None for read, known in zip(self.read, self.known)]

    @property
    def operands_for_rule(self) -> list[Any]:
        return [saved if array is None else array for saved, array in zip(self.records[:-1], self.residuals)]

    @property
    def wanted(self) -> list[int]:
        return [i for i, value in enumerate(self.inputs) if value.needs_grad]

    @property
    def scopes(self) -> list[Scope]:
        """The modules and composites that it ran inside, outermost first."""
        chain, scope = [], self.scope
        while scope is not None:
            chain.append(scope)
            scope = scope.parent
        return chain[::-1]

    @property
    def complete(self) -> bool:
        return all(array is not None for array in self.known)

    def fill(self, text: str, names: list[str] | None = None) -> str:
        """A name that has its own brackets needs no more as an argument: exp(a + b)."""
        filled = self.op.fill(text, names or [value.name for value in self.inputs], self.output.name)
        return re.sub(r"\((\([^(),]*\))\)", r"\1", filled)


class Program(ABC):
    """All that the visualizer asks of a tensor library. `Source(loss)` copies out the graph behind a loss."""

    steps: list[Step]
    values: list[Value]  # operands come before results
    root: Value
    was_freed: bool  # has the library's own backward pass run through it?
    paths: dict[Scope, str]  # of each call of a module, which may not outlive it. `name_values` fills it
    notes: Sequence[str] = ()  # what the reader should know of this source
    leaks: Sequence[str] = ()  # warnings: where a value left the graph, and came back as a constant
    seed: np.ndarray | None = None  # where its own backward pass started, if the graph remembers
    is_on_trial = False  # may its rules and sums be wrong? Then the picture looks for the first that is
    hook_name = "a hook"  # what the `hooks` of its values stand for

    @abstractmethod
    def __init__(self, loss: Any, nearby: Iterable[Any] = ()) -> None:
        """`nearby` has the user's variables, for a graph that does not know its own tensors."""

    @functools.cached_property
    def eps(self) -> float:
        """The rounding of the coarsest dtype that a gradient passes through."""
        return max(value.record.eps for value in self.values if value.needs_grad)

    @staticmethod
    @abstractmethod
    def is_tensor(thing: object) -> bool: ...

    @staticmethod
    @abstractmethod
    def to_numpy(tensor: Any) -> np.ndarray:
        """A copy of its numbers."""

    def refuse_other(self, tensor: Any) -> None:
        """Both libraries call theirs Tensor, so a mix-up is easy, and must not pass for a detached one."""
        if not self.is_tensor(tensor):
            raise TypeError(
                "This tensor and the loss are of different libraries: one is PyTorch's, and the other "
                "tinygrad_lab's. No gradient passes between them."
            )

    @abstractmethod
    def find(self, tensor: Any) -> Value | None:
        """The value that a tensor now is in this graph, if it is in it."""

    @abstractmethod
    def stored_grad(self, value: Value) -> np.ndarray | None:
        """A copy of a leaf's `.grad`."""

    @abstractmethod
    def refuse_stale(self, step: Step, written: Collection[Hashable]) -> None:
        """Raise what the library's backward pass would, if a residual or a `written` block was changed."""

    @abstractmethod
    def undoing_hooks(self) -> AbstractContextManager[None]:
        """A block after which whatever hooks did to the graph's tensors is undone."""
