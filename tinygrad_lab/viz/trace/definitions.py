"""A fused op opens into its definition: the same function in plainer ops, as a graph of its own."""

from collections.abc import Sequence

from ...modes import Setting, enable_grad
from ...tensors.data import tensor
from ..analysis.names import name_values
from ..sources.engine import EngineProgram
from ..sources.program import Program, Step, Value

SMALL, WORTH_OPENING = 3, 24  # how many of each a trace holds. A live kernel opens the others
MOST_BYTES = 20_000_000  # that a held one may have in an operand, or keep inside


def can_open(step: Step) -> bool:
    return step.op.definition is not None and step.complete


def held(steps: Sequence[tuple[Step, bool]]) -> list[Step]:
    """Of these steps, each with whether it is small: those whose definitions go into the trace."""
    fitting = [step for step, _ in steps if max(step.extra_bytes, step.records[0].nbytes) <= MOST_BYTES]
    chosen = [step for step in fitting if step.op.look.opens][:WORTH_OPENING]
    return chosen + [step for step, is_small in steps if is_small and step not in chosen][:SMALL]


def run(step: Step) -> tuple[Program, dict[Value, Value]] | None:
    """Run the definition on the step's numbers. Gives its graph, and which of its values are the step's."""
    assert step.op.definition is not None
    with enable_grad(), Setting("listeners", []), Setting("scope", None):
        operands = [
            tensor(array, requires_grad=value.needs_grad, name=value.name)
            for value, array in zip(step.inputs, step.arrays)
        ]
        result = step.op.definition(*operands)
    if result.grad_fn is None or type(result.grad_fn.op) is type(step.op):
        return None
    result.name = step.output.name
    program = EngineProgram(result)
    _unboxed(program)
    name_values(program, {})
    pairs = zip(map(program.find, [*operands, result]), [*step.inputs, step.output])
    return program, {inner: outer for inner, outer in pairs if inner}


def _unboxed(program: Program) -> None:
    """A definition that is one composite would open onto one closed box."""
    chains = [step.scopes for step in program.steps]
    if all(chain and chain[0] is chains[0][0] for chain in chains):
        for step, (_, *inner) in zip(program.steps, chains):
            if inner:
                inner[0].parent = None
            else:
                step.scope = None
