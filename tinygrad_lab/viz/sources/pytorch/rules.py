"""Ask PyTorch's own nodes for their gradients, with no effect on the user's graph.

`backward()` frees what a node saved. So a recorded op is run once more on the copies of its operands, which
makes a node of the same kind that belongs to the picture.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode

from ..._errors import NotKnown
from ..untouched import others_at_work, same_random_state
from . import private
from .notes import Call, Note, Seen, among, swapped
from .private import Node

RECORD = "Run the forward pass inside `with viz.record():`."
FREED = f"values that backward() has freed. {RECORD}"
NOT_KEPT = "values that were not kept. Show it before backward(), or give viz.record() more max_bytes."
UNSEEN = "values that record() does not see, such as those inside TorchScript. Show it before backward()."

Grads = list[torch.Tensor | None]
Rule = Callable[[dict[int, torch.Tensor]], Grads]  # from the gradients of some results, one for each edge


def random_state(device: torch.device) -> torch.Tensor:
    return (
        torch.get_rng_state() if device.type == "cpu" else getattr(torch, device.type).get_rng_state(device)
    )


def set_random_state(state: torch.Tensor, device: torch.device) -> None:
    if device.type == "cpu":
        torch.set_rng_state(state)
    else:
        getattr(torch, device.type).set_rng_state(state, device)


class Guard(TorchFunctionMode):
    def __init__(self, is_refused: Callable[[str], bool], reason: str) -> None:
        super().__init__()
        self.is_refused, self.reason = is_refused, reason

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if self.is_refused(getattr(function, "__name__", "")):
            raise NotKnown(self.reason)
        return function(*args, **(kwargs or {}))

    def refuse_training(self, module: torch.nn.Module, args: Any) -> None:
        if module.training and next(module.buffers(recurse=False), None) is not None:
            raise NotKnown(self.reason)


@contextlib.contextmanager
def never_rerun() -> Iterator[None]:
    """Inside a checkpoint, reading a saved tensor runs the layers again, which would update their buffers."""
    guard = Guard(
        lambda name: torch.is_grad_enabled() and "grad_enabled" not in name,
        f"values that a checkpoint dropped. {RECORD}",
    )
    with torch.no_grad(), private.seen_by(guard):
        yield


class Saved(NamedTuple):
    """What a node kept for backward, by the names of the op's arguments and results."""

    things: dict[str, Any]  # tensors and settings
    lost: dict[str, Exception]  # why the others cannot be read


def saved_by(node: Node) -> Saved:
    found = Saved({}, {})
    with never_rerun():
        for name in ["tensors"] if private.function_class(node) else private.saved_names(node.__class__):
            try:
                found.things[name] = private.saved(node, name)
            except (RuntimeError, NotKnown) as error:
                found.lost[name] = error
    return found


def is_freed(error: Exception) -> bool:
    return "a second time" in str(error)


def is_stale(error: Exception) -> bool:
    return "modified by an inplace operation" in str(error)


def why_lost(note: Note | None) -> str:
    return FREED if note is None else NOT_KEPT if note.call else UNSEEN


def node_rule(node: Node, why_freed: str = FREED) -> Rule:
    count = len(private.results(node))

    def rule(grads: dict[int, torch.Tensor]) -> Grads:
        try:
            with never_rerun():
                results = node(*map(grads.get, range(count)))
        except RuntimeError as error:
            if is_freed(error):
                raise NotKnown(why_freed) from None
            if is_stale(error):
                raise NotKnown(f"values that have been changed in place since. {RECORD}") from None
            raise
        return list(results) if isinstance(results, tuple) else [results]

    return rule


def replayed(call: Call, note: Note, like: Node) -> Node | None:
    """A fresh node, if the op gives the same results again by a node of the same kind."""
    seen = [*among([call.arguments, call.base], Seen)]
    if any(each.values is None for each in seen):
        return None
    if call.random_state is not None and others_at_work():  # they would draw from the rewound stream
        return None
    with contextlib.suppress(RuntimeError), contextlib.ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        if call.random_state is not None:
            stack.enter_context(same_random_state())
            set_random_state(call.random_state, seen[0].device)
        results = [result for result in _run(call) if getattr(result, "grad_fn", None) is not None]
        is_same = all(_agree(result, note.results.get(result.output_nr)) for result in results)
        if results and is_same and results[0].grad_fn.name() == like.name():
            return results[0].grad_fn
    return None


def _run(call: Call) -> list[Any]:
    def fresh(seen: Any) -> torch.Tensor:
        # An op may update a constant, as batch norm does its statistics.
        return seen.values.to(seen.device, copy=not seen.needs_grad).detach().requires_grad_(seen.needs_grad)

    arguments = swapped(call.arguments, Seen, fresh)
    first = next(iter(arguments))
    if call.base is not None:
        base = torch.empty_strided(*call.base.place[1:3], dtype=call.base.dtype, device=call.base.device)  # type: ignore[index]
        arguments[first] = base.copy_(fresh(call.base)).as_strided(*call.window)
    elif private.writes_to_first(call.op):
        arguments[first] = arguments[first].clone()
    result = call.op(arguments.pop(first), **arguments)
    return [base] if call.base is not None else [*result] if type(result) in (list, tuple) else [result]


def _agree(result: torch.Tensor, seen: Seen | None) -> bool:
    if seen is None or seen.values is None:
        return True
    new, old = result.detach().cpu().to_dense(), seen.values.to_dense()
    if torch.equal(new, old):
        return True
    room = torch.finfo(old.dtype).eps ** 0.5  # with other strides, a kernel may add in another order
    return torch.allclose(new, old, room, room * float(old.nan_to_num(0, 0, 0).abs().max()), equal_nan=True)
