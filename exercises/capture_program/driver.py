import re

import numpy as np

OPS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "neg": np.negative, "abs": np.abs}


def run(capture_program, step, inputs, other_arrays):
    """Run the lines of `step` on arrays of two equal cells, and hand their tape to the answer."""
    arrays = {name: np.full(2, number) for name, number in (inputs | other_arrays).items()}
    *lines, (_, *outputs) = (re.findall(r"\w+", line) for line in step.splitlines())
    tape = []
    for name, op, *operands in lines:
        operands = tuple(arrays[operand] for operand in operands)
        arrays[name] = OPS[op](*operands)
        tape.append((op, operands, arrays[name]))
    given = list(tape), {name: arrays[name] for name in inputs}, [arrays[name] for name in outputs]
    result = capture_program(*given)
    if result is None:
        return None
    program, constants, output_names = result
    if any(not isinstance(name, str) for _, _, operands in program for name in operands):
        raise TypeError("an equation should hold the names of its operands, which are strings")
    if any(not isinstance(name, str) for name in output_names):
        raise TypeError("the outputs should be given by their names, which are strings")
    written = [f"{name} = {op}({', '.join(operands)})" for name, op, operands in program]
    kept = [f"{name} is {array}" for name, array in constants.items()]
    return {
        "listing": "\n".join([*kept, *written, f"return {', '.join(output_names)}"]),
        **{f"the equation {line}": True for line in written},
        "the number of equations": len(program),
        "in order": [name for name, _, _ in program] == [f"v{k}" for k in range(len(program))],
        "the number of constants": len(constants),
        **{f"the constant {name}": array for name, array in constants.items()},
        "the number of outputs": len(output_names),
        **{f"{name} as output {k}": True for k, name in enumerate(output_names)},
        "an input was changed": [*map(len, given)] != [len(tape), len(inputs), len(outputs)],
    }
