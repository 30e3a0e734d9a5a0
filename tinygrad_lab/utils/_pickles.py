"""Read a pickle as a description of values. Nothing that it names is imported or called.

A pickle is a program for a stack machine, and one of its instructions calls any function. This machine
only writes such a call down, as a `Recipe`. The caller decides which recipes it knows how to follow.
"""

import pickletools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO, Any

from ..errors import UnsupportedError

MOST_INSTRUCTIONS = 5_000_000


@dataclass(frozen=True)
class Name:
    """A class, function or constant, as in "collections.OrderedDict"."""

    path: str


@dataclass(eq=False)
class Recipe:
    """Call `maker` with the arguments, add the items (for a dict, keys and values in turn), set the state."""

    maker: str
    arguments: tuple[Any, ...] = ()
    items: list[Any] = field(default_factory=list)
    state: Any = None


_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_EMPTY = {"EMPTY_LIST": "builtins.list", "EMPTY_DICT": "builtins.dict", "EMPTY_SET": "builtins.set"}
_LITERALS = {
    "INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT", "UNICODE",
    "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8", "BINSTRING", "SHORT_BINSTRING", "BINBYTES",
    "SHORT_BINBYTES", "BINBYTES8", "BYTEARRAY8",
}  # fmt: skip


def _name(module: str, name: str) -> Name:
    return Name(f"{'builtins' if module == '__builtin__' else module}.{name}")  # Python 2's word for it


class _Machine:
    def __init__(self, outside: Callable[[Any], Any]) -> None:
        self.outside = outside
        self.stack: list[Any] = []
        self.marks: list[int] = []  # where each unfinished run of items starts
        self.memo: dict[int, Any] = {}  # the values that appear more than once

    def take(self, count: int | None = None) -> list[Any]:
        """Remove the last values: so many, or all since the last mark."""
        start = self.marks.pop() if count is None else len(self.stack) - count
        if not 0 <= start <= len(self.stack):
            raise ValueError("its pickle uses a value that is not there")
        taken, self.stack[start:] = self.stack[start:], []
        return taken

    def step(self, code: str, argument: Any) -> None:
        match code:
            case "PROTO" | "FRAME" | "STOP":
                pass
            case "MARK":
                self.marks.append(len(self.stack))
            case "POP" | "POP_MARK":
                self.take(1 if code == "POP" else None)
            case "PUT" | "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                self.memo[len(self.memo) if argument is None else argument] = self.stack[-1]
            case "APPEND" | "SETITEM" | "APPENDS" | "SETITEMS" | "ADDITEMS":
                items = self.take({"APPEND": 1, "SETITEM": 2}.get(code))
                self.stack[-1].items.extend(items)
            case "BUILD":
                (state,) = self.take(1)
                self.stack[-1].state = state
            case _:
                self.stack.append(self.value(code, argument))

    def value(self, code: str, argument: Any) -> Any:
        """What an instruction puts on the stack."""
        match code:
            case _ if code in _LITERALS:
                return argument
            case _ if code in _CONSTANTS:
                return _CONSTANTS[code]
            case _ if code in _EMPTY:
                return Recipe(_EMPTY[code])
            case "GET" | "BINGET" | "LONG_BINGET":
                return self.memo[argument]
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                return tuple(self.take(None if code == "TUPLE" else int(code[-1])))
            case "FROZENSET":
                return Recipe("builtins.frozenset", (tuple(self.take()),))
            case "GLOBAL" | "STACK_GLOBAL":
                return _name(*(argument.split(" ", 1) if argument else map(str.strip, self.take(2))))
            case "REDUCE" | "NEWOBJ" | "NEWOBJ_EX":
                maker, arguments = self.take(3 if code == "NEWOBJ_EX" else 2)[:2]
                return Recipe(maker.maker if isinstance(maker, Recipe) else maker.path, arguments)
            case "BINPERSID":
                return self.outside(*self.take(1))
        raise ValueError(f"its pickle has the instruction {code}, which torch.save does not write")


def read_pickle(stream: IO[bytes], outside: Callable[[Any], Any] = lambda key: key) -> Any:
    """The next pickle in the stream, as numbers, strings, tuples, Names and Recipes.

    `outside` is given the key of each value that the pickle says is stored elsewhere.
    """
    machine = _Machine(outside)
    for count, (instruction, argument, _) in enumerate(pickletools.genops(stream)):
        if count > MOST_INSTRUCTIONS:
            raise UnsupportedError(
                f"This file's pickle has over {MOST_INSTRUCTIONS:,} instructions, which is the most that "
                "load reads. In PyTorch, turn long lists of numbers into tensors before saving."
            )
        machine.step(instruction.name, argument)
    if len(machine.stack) != 1 or machine.marks:
        raise ValueError("its pickle does not describe one value")
    return machine.stack[0]
