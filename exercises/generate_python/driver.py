import re
import weakref

import numpy as np

OPS = {"add": np.add, "sub": np.subtract, "sin": np.sin, "neg": np.negative, "ones": lambda: np.ones(1)}


def function_in(source, ops):
    if not isinstance(source, str):
        raise TypeError(f"it should return the source as one string, and not a {type(source).__name__}")
    try:
        exec(source, ops)
    except SyntaxError as error:
        line = source.splitlines()[: error.lineno][-1]  # error.text may be None
        raise ValueError(f"{error.msg}, at this line of the source: {line!r}") from None
    if "run" not in ops:
        raise ValueError("the source should define a function named `run`")
    return ops["run"]


def run(generate_python, program, inputs):
    *lines, (_, *outputs) = (re.findall(r"\w+", line) for line in program.splitlines())
    equations, frees = [], []
    for first, *rest in lines:
        if first == "del":
            frees[-1] += rest
        else:
            equations.append((first, rest[0], tuple(rest[1:])))
            frees.append([])
    source = generate_python(equations, list(inputs), outputs, frees)
    if source is None:
        return None
    results, held = [], []

    def watched(op):
        def call(*operands):
            held.append(sum(result() is not None for result in results))
            results.append(weakref.ref(result := op(*operands)))
            return result

        return call

    function = function_in(source, {name: watched(op) for name, op in OPS.items()})
    values = function(*(np.array([number]) for number in inputs.values()))
    if not isinstance(values, list | tuple):
        raise TypeError(f"`run` should return a list, and it gave {values!r}")
    if any(isinstance(value, str) for value in values):
        raise TypeError(f"`run` should return values, and it gave their names: {values!r}")
    return {"listing": source, "outputs": [value[0] for value in values], "results held at each op": held}
