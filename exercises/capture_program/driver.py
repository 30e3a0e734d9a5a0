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
    return {
        **{f"the equation {name} = {op}({', '.join(operands)})": True for name, op, operands in program},
        "the number of equations": len(program),
        "in order": [name for name, _, _ in program] == [f"v{k}" for k in range(len(program))],
        "the number of constants": len(constants),
        **{f"the constant {name}": array for name, array in constants.items()},
        "the number of outputs": len(output_names),
        **{f"{name} as output {k}": True for k, name in enumerate(output_names)},
        "an input was changed": [*map(len, given)] != [len(tape), len(inputs), len(outputs)],
    }
