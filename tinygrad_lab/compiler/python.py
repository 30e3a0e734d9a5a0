"""The default back end: write a program as a Python function over NumPy or CuPy.

A simple op becomes the expression that a person would write. Any other becomes a call of its kernel or of its
own `forward`, so every op is covered.
"""

import functools
import itertools
import keyword
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays.devices import Array, xp
from ..core.op import KERNELS, Op
from ..kernels.cells import select
from ..kernels.memory import keep_freed_memory
from ..kernels.registry import in_place
from ..ops.shapes import Reshape
from ..ops.updates import Update
from ..ops.writes import Write
from .expressions import expression, in_place_form, library_of
from .kept import Keeping
from .passes.liveness import liveness
from .passes.sharing import key_of
from .program import Check, Equation, Gradient, Program, Var


def can_take(equation: Equation) -> list[tuple[Var, Var]]:
    op = equation.op
    if isinstance(op, Update):
        return [*zip(equation.outputs, equation.inputs)] if in_place(op) else []
    if isinstance(op, Write):
        return [(equation.output, equation.inputs[0])] if equation.output.shape else []
    return [(equation.output, x) for x in equation.inputs if in_place_form(equation, x, str) is not None]


class Python:
    """`run(*arrays)` returns the outputs, each in memory of its own, and does the writes."""

    def __init__(self, program: Program, title: str) -> None:
        self.program, self.plan = program, liveness(program, can_take)
        self._globals: dict[str, Any] = {"np": np, "cp": sys.modules.get("cupy"), "select": select}
        self._legend: list[str] = []
        self._names: dict[Var, str] = {}
        self._taken = {*self._globals, *keyword.kwlist, "step"}
        self._helpers: dict[Any, str] = {}
        self._makers = {var: equation for equation in program.equations for var in equation.outputs}
        self._reads = Counter(var for equation in program.equations for var in equation.inputs)
        self._results = set(program.results)
        self.source = self._write(title)
        exec(compile(self.source, f"<compiled {title}>", "exec"), self._globals)
        self.run: Callable[..., tuple[Array, ...]] = self._globals.pop("step")
        if any(var.nbytes > 200_000 for var in self._makers):
            keep_freed_memory()

    def _write(self, title: str) -> str:
        program, body, phase = self.program, [], ""
        head = ", ".join(map(self.name, program.inputs))
        dying = self._dying()
        numbers = [
            x for x in program.inputs if _is_number(x) and x not in program.writes and self._is_read(x)
        ]
        body += [f"{self.name(x)} = {self.name(x)}[()]" for x in numbers]  # a NumPy number is quicker
        for place, equation in enumerate(program.equations):
            body += [f"# {equation.phase}"] * (equation.phase != phase)
            phase = equation.phase
            body += [] if self._is_inline(equation) else self._statements(equation)
            gone = [self.name(var) for var in dying[place] if not self._lives_on(var, equation)]
            body += [f"del {', '.join(gone)}"] if gone else []
        body += self._ending()
        if any(line.startswith("select(") for line in body):
            self._legend.append("# select is where(mask, x, 0)")
        signature = textwrap.fill(f"def step({head}):", 110, subsequent_indent=" " * 9)
        return "\n".join(
            [f"# {title}, compiled.", *self._legend, signature, *(f"    {line}" for line in body), ""]
        )

    def _is_inline(self, equation: Equation) -> bool:
        """A view that is read once is written where it is read, as in `g.T @ x`."""
        is_view = getattr(equation.op, "view", False) and self._reads[equation.output] == 1
        return bool(is_view and equation.output not in self._results and expression(equation, str))

    def _dying(self) -> dict[int, list[Var]]:
        """The large values that each equation is the last to name."""
        last, dying = dict(self.plan.last_read), defaultdict[int, list[Var]](list)
        for view in filter(self._is_inline, reversed(self.program.equations)):
            last[view.inputs[0]] = max(last[view.inputs[0]], last.pop(view.output))
        for var, place in last.items():
            is_large = self.plan.buffers[var].values[0].nbytes >= 1024 or var.dtype == object
            dying[place] += [var] * (is_large and var in self._makers)
        return dying

    def _is_read(self, var: Var) -> bool:
        return var in self.plan.last_read

    def _lives_on(self, var: Var, equation: Equation) -> bool:
        return any(self.plan.reused.get(result) is var for result in equation.outputs)

    def _fresh(self, stem: str) -> str:
        stem = "".join(c if c.isascii() and c.isalnum() else "_" for c in stem)
        stem = stem if stem[:1].isalpha() else f"x{stem}"
        name = next(
            n
            for n in itertools.chain([stem], (f"{stem}_{k}" for k in itertools.count(2)))
            if n not in self._taken
        )
        self._taken.add(name)
        return name

    def name(self, var: Var) -> str:
        """A value that takes over another's memory takes over its name, as `x` does in `x += 1`."""
        if var in self._makers and self._is_inline(self._makers[var]):
            return str(expression(self._makers[var], self.name))
        if var not in self._names:
            old = self.plan.reused.get(var)
            self._names[var] = self.name(old) if old else self._fresh(var.name)
            if var.constant is not None:
                self._globals[self._names[var]] = var.constant[()] if _is_number(var) else var.constant
                self._legend.append(f"# {self._names[var]} is a constant {var.dtype}{list(var.shape)}")
        return self._names[var]

    def _helper(self, key: Any, stem: str, function: Any, words: str) -> str:
        if key not in self._helpers:
            name = self._helpers[key] = self._fresh(f"do_{stem}")
            self._globals[name] = function
            self._legend.append(f"# {name} {words}")
        return self._helpers[key]

    def _array(self, var: Var) -> str:
        return f"np.asarray({self.name(var)})" if _is_number(var) else self.name(var)

    def _statements(self, equation: Equation) -> list[str]:
        op, results = equation.op, ", ".join(map(self.name, equation.outputs))
        if isinstance(op, Update | Write) and can_take(equation):
            return self._in_place(equation)
        if equation.outputs and (old := self.plan.reused.get(equation.output)):
            return [str(in_place_form(equation, old, self.name))]
        if (text := expression(equation, self.name)) is not None:
            return [f"{results} = {text}"]
        function = self._helper(key_of(op), op.name, _function(op), _about(op))
        call = f"{function}({', '.join(map(self._array, equation.inputs))})"
        if isinstance(op, Check):
            return [call]
        is_list = not isinstance(op, Op) or isinstance(op, Update)
        return [f"{results}{',' * (is_list and len(equation.outputs) == 1)} = {call}"]

    def _in_place(self, equation: Equation) -> list[str]:
        """An update or a write changes its first operands, or else copies of them."""
        op, changed = equation.op, len(equation.outputs)
        copies = [
            f"{self.name(new)} = {self._array(old)}.copy()"
            for new, old in zip(equation.outputs, equation.inputs)
            if new not in self.plan.reused
        ]
        kernel = op.write if isinstance(op, Write) else functools.partial(in_place(op), op)  # type: ignore[arg-type, misc]
        first = "argument" if changed == 1 else f"{changed} arguments"
        function = self._helper(key_of(op), op.name, kernel, f"changes its first {first} in place")
        others = [self.name(var) for var in equation.inputs[changed:]]
        return [*copies, f"{function}({', '.join([*map(self.name, equation.outputs), *others])})"]

    def _ending(self) -> list[str]:
        """Results are copied before any input is written to, in case one is an input's old value."""
        lines, names, claimed = [], [], set()
        for var in self.program.outputs:
            buffer = self.plan.buffers[var]
            is_own = buffer.start >= 0 and buffer not in claimed and self._is_whole(var)
            claimed.add(buffer)
            if is_own and len(var.shape) == 1:
                names.append(self.name(var))
                continue
            names.append(self._fresh(f"{var.name}_out"))
            convert = "asarray" if is_own else "array"
            lines.append(f"{names[-1]} = {library_of(var)}.{convert}({self.name(var)}, order='C')")
        writes = {
            old: new for old, new in self.program.writes.items() if self.plan.reused.get(new) is not old
        }
        values = {old: self.name(new) for old, new in writes.items()}
        for old, new in writes.items():
            if self.plan.buffers[new].values[0] in writes:
                values[old] = self._fresh(f"new_{old.name}")
                lines.append(f"{values[old]} = {self.name(new)}.copy()")
        lines += [f"{self.name(old)}[...] = {value}" for old, value in values.items()]
        returned = f"return ({''.join(f'{name}, ' for name in names).rstrip()})"
        return ["# results", *lines, *textwrap.wrap(returned, 106, subsequent_indent=" " * 8)]

    def _is_whole(self, var: Var) -> bool:
        """Is it all of its buffer, and no part or repeat of it?"""
        while (maker := self._makers.get(var)) and type(maker.op) is Reshape:
            var = maker.inputs[0]
        return var in self.plan.buffers[var].values


def _is_number(var: Var) -> bool:
    return not var.shape and var.device == "cpu"


def _function(op: Any) -> Callable[..., Any]:
    if isinstance(op, Check):
        return op.test
    if isinstance(op, Update):
        return lambda *arrays: [xp(arrays[0]).asarray(new, arrays[0].dtype) for new in op.update(*arrays)]
    if kernel := KERNELS.get(type(op)):
        return lambda *arrays: kernel(op, *arrays)[0]
    return op.forward if isinstance(op, Op) else op


def _about(op: Any) -> str:
    if isinstance(op, Op):
        return f"is {' '.join(op.fill(op.formula).split())}"
    if isinstance(op, Check):
        return "raises if its test fails"
    if isinstance(op, Keeping):
        return f"is the kernel of {op.name}, which also returns what it keeps for its gradient"
    return "is that op's rule" if isinstance(op, Gradient) else "is that kernel's rule"
