"""The engine's tape of one call, as plain data, for the lesson in which a learner compiles it."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from ..arrays.devices import Array
from ..compiler.passes.sharing import key_of
from ..core.op import Op
from ..modes import Listener
from ..ops.random import Draw
from ..ops.shapes import Copy
from ..tensors.tensor import Tensor

Entry = tuple[str, tuple[Array, ...], Array]


class Tape(NamedTuple):
    entries: list[Entry]  # (op, operands, result), for each op that ran
    inputs: dict[str, Array]
    outputs: list[Array]
    functions: dict[str, Op]  # by an entry's op: what to call on arrays, to do the same again


class _Recorder(Listener):
    needs_tensors = compiles = True  # so that the ops inside backward rules are heard too

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.functions: dict[str, Op] = {}
        self._names: dict[Hashable, str] = {}

    def on_op(self, op: Op, operands: Sequence[Any], arrays: Sequence[Array], result: Any) -> None:
        for tensor, array in zip(operands, arrays):
            if array is not tensor.array:  # the engine brought it to the other operands' dtype
                self._note(Copy(array.dtype), [tensor.array], array)
        if not any(result.array is array for array in arrays):  # as from detach, which computes nothing
            self._note(op, arrays, result.array)

    def on_write(self, target: Any) -> None:
        raise RuntimeError(
            "A tape cannot hold a change in place, such as `w -= step` or an optimizer's. Return the new "
            "value instead, as in `w - step`, or use tl.compile."
        )

    def _note(self, op: Op, arrays: Sequence[Array], result: Array) -> None:
        """Sums along different axes are different functions, and get different names: sum, sum_2, ..."""
        key = key_of(vars(op) | {"stream": op.stream()} if isinstance(op, Draw) else op)
        if key not in self._names:
            count = sum(other.name == op.name for other in self.functions.values())
            self._names[key] = f"{op.name}_{count + 1}" if count else op.name
            self.functions[self._names[key]] = op
        self.entries.append((self._names[key], tuple(arrays), result))


def tape(function: Callable[..., Any], /, **inputs: Tensor) -> Tape:
    """Call `function(**inputs)`, and list every op that it runs, those of `autograd.grad` too.

    The inputs are tensors, and it returns a tensor or a sequence of them. It may change none in place.
    """
    if len({id(each.array) for each in inputs.values() if isinstance(each, Tensor)}) < len(inputs):
        raise TypeError("Each input of a tape must be a tensor, and no two may be the same one.")
    with _Recorder() as recorder:
        result = function(**inputs)
    outputs = list(result) if isinstance(result, list | tuple) else [result]
    if not all(isinstance(each, Tensor) for each in outputs):
        raise TypeError(f"A taped function must return a tensor, or a tuple of tensors, not {result!r}.")
    arrays = {name: each.array for name, each in inputs.items()}
    return Tape(recorder.entries, arrays, [each.array for each in outputs], recorder.functions)
