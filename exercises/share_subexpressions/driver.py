import re


def run(share_subexpressions, program):
    *lines, (_, *outputs) = (re.findall(r"\w+", line) for line in program.splitlines())
    equations = [(name, op, tuple(operands)) for name, op, *operands in lines]
    given = list(equations), list(outputs)
    result = share_subexpressions(*given)
    if result is None:
        return None
    if len(result) != 2 or not all(isinstance(name, str) for name in result[1]) or isinstance(result[1], str):
        raise TypeError("it should return a pair: the list of equations, and the list of the outputs' names")
    kept, new_outputs = result
    names = [name for name, _, _ in kept]
    written = [f"{name} = {op}({', '.join(operands)})" for name, op, operands in kept]
    return {
        "listing": "\n".join([*written, f"return {', '.join(new_outputs)}"]),
        **{f"the number of times that {name} is kept": names.count(name) for name, _, _ in equations},
        "the number of equations": len(kept),
        **{f"the equation {line}": True for line in written},
        "in order": names == [name for name, _, _ in equations if name in names],
        "the number of outputs": len(new_outputs),
        **{f"{name} as output {k}": True for k, name in enumerate(new_outputs)},
        "an input was changed": given != (equations, outputs),
    }
