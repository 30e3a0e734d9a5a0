"""A program as the text of a StableHLO module.

Two things stay on the host. A draw is made there, from the engine's own stream, and enters as one more
input. A check raises there, so the values that it tests leave as more outputs.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...ops.convolution import MaxPool
from ...ops.fused import CrossEntropy
from ...ops.logic import Nonzero, Search
from ...ops.random import Draw
from ...ops.softmax import AlongRow
from ...ops.ties import Amax
from ..program import Check, Equation, Gradient, NotCapturedError, Program, Var
from . import hlo, images, lowering  # noqa: F401
from .rules import results_of
from .symbol import Symbol

LEFT_OUT = (Nonzero,)  # its shape depends on data


def unsupported(program: Program) -> list[str]:
    """The names of the ops in a program that have no StableHLO: those left out, and any of your own."""
    ops = (e.op.of if isinstance(e.op, Gradient) else e.op for e in program.equations)
    is_ours = lambda op: type(op).__module__.startswith("tinygrad_lab.")  # noqa: E731
    return list(dict.fromkeys(op.name for op in ops if isinstance(op, LEFT_OUT) or not is_ours(op)))


@dataclass
class Module:
    inputs: Sequence[Symbol]
    outputs: Sequence[Symbol]  # the program's, then what it writes, and then what is tested
    before: Sequence[Equation] = ()  # for the host: the draws, and the checks of what it has already
    after: Sequence[tuple[Callable[..., None], Sequence[int]]] = ()  # the other checks, and their outputs

    @property
    def text(self) -> str:
        names = _Names()
        head = ",".join(f"\n    {names.new(x)}: {hlo.types_of([x])}" for x in self.inputs)
        body = [line for x in needed(self.outputs) if x not in names.of for line in names.define(x)]
        results, types = ", ".join(names.of[x] for x in self.outputs), hlo.types_of(self.outputs)
        body.append(f"return {results} : {types}" if results else "return")
        lines = [f"  func.func @main({head}\n  ) -> ({types}) {{", *(f"    {line}" for line in body), "  }"]
        return "\n".join(["module @step {", *lines, "}", ""])


def given_to(program: Program) -> list[Var]:
    """What the host gives the module: the program's inputs, and then its draws."""
    return [*program.inputs, *(e.output for e in program.equations if isinstance(e.op, Draw))]


def module_of(program: Program, given: Sequence[Symbol] = ()) -> Module:
    """`given` has the symbols to start from, if they are not to be plain arguments."""
    if names := unsupported(program):
        raise NotCapturedError(f"XLA has no instructions for {', '.join(names)}.")
    inputs = dict(zip(given_to(program), given or [Symbol(x.shape, x.dtype) for x in given_to(program)]))
    symbols, before, contested = dict(inputs), [], _contested(program)
    checks: list[tuple[Callable[..., None], Sequence[Symbol]]] = []
    with np.errstate(all="ignore"):
        symbols.update({var: hlo.constant(var.constant) for var in program.constants()})
        for equation in program.equations:
            operands = [symbols[var] for var in equation.inputs]
            if not equation.has_effect:
                for var, x in zip(equation.outputs, _lowered(equation, operands)):
                    symbols[var] = hlo.settled(x) if var in contested else x
            elif all(var in inputs for var in equation.inputs):
                before.append(equation)
            elif isinstance(equation.op, Check):
                checks.append((equation.op.test, operands))
    for var, symbol in symbols.items():
        symbol.name = symbol.name or var.name
    outputs = [symbols[var] for var in program.results]
    tested = [x for _, operands in checks for x in operands]
    checks += [check for x in needed([*outputs, *tested]) for check in x.tests]
    after = []
    for test, values in checks:
        after.append((test, range(len(outputs), len(outputs) + len(values))))
        outputs += values
    return Module([*inputs.values()], outputs, before, after)


def _contested(program: Program) -> set[Var]:
    """The values whose maximum is taken. Computed twice, they could round two ways, and no cell equal it."""
    found = set()
    for equation in reversed(program.equations):
        if isinstance(equation.op, Amax | Search | AlongRow | CrossEntropy | MaxPool):
            found.add(equation.inputs[0])
        elif getattr(equation.op, "view", False) and equation.output in found:
            found.remove(equation.output)
            found.add(equation.inputs[0])
    return {var for var in found if var.dtype.kind == "f"}


def _lowered(equation: Equation, operands: Sequence[Symbol]) -> list[Symbol]:
    outputs: Sequence[Var] = equation.outputs
    if not any(var.size for var in outputs):
        return [hlo.constant(np.zeros(var.shape, var.dtype)) for var in outputs]
    try:
        results = [hlo.constant(x, var.dtype) for x, var in zip(results_of(equation.op, operands), outputs)]
    except (TypeError, AttributeError) as error:  # it asked a symbol for what only an array has
        raise NotCapturedError(f"XLA has no instructions for {equation.op.name}.") from error
    assert [x.shape for x in results] == [var.shape for var in outputs], equation
    return results


def needed(results: Sequence[Symbol]) -> list[Symbol]:
    """These symbols and all that they are made from, oldest first."""
    found, pending = set(), list(results)
    while pending:
        if (x := pending.pop()) not in found:
            found.add(x)
            pending += x.operands
    return sorted(found, key=lambda x: x.birth)


class _Names:
    """A program's value keeps its name. The steps towards it are named after their instructions."""

    def __init__(self) -> None:
        self.of: dict[Symbol, str] = {}
        self._uses: Counter[str] = Counter()
        self._written: dict[str, str] = {}

    def new(self, x: Symbol) -> str:
        instruction: Any = re.search(r"hlo\.(\w+)", x.text)
        stem = re.sub(r"\W|^(?=\d)", "_", x.name or (instruction[1] if instruction else "x"), flags=re.ASCII)
        self._uses[stem] += not x.name or stem in self._uses
        self.of[x] = f"%{stem}.{self._uses[stem]}".removesuffix(".0")
        return self.of[x]

    def define(self, x: Symbol) -> list[str]:
        """The lines that make x: none, if the same instruction has been written before."""
        operands = iter([self.of[operand] for operand in x.operands])
        if x.text.startswith("#"):
            self.of[x] = next(operands) + x.text
            return []
        text = re.sub(r"\$", lambda _: next(operands), x.text)
        if text in self._written:
            self.of[x] = self._written[text]
            return []
        self._written[text] = self.new(x)
        return f"{self.of[x]}{f':{x.results}' * (x.results > 1)} = {text}".split("\n")
