import re


def run(remove_dead_code, program):
    *lines, (_, *outputs) = (re.findall(r"\w+", line) for line in program.splitlines())
    equations = [(name, op, tuple(operands)) for name, op, *operands in lines]
    given = list(equations), list(outputs)
    result = remove_dead_code(*given)
    if result is None:
        return None
    if not isinstance(result, list | tuple):  # an iterator would be empty for its second reader
        raise TypeError(f"it should return a list, and not a {type(result).__name__}")
    kept = [(name, op, tuple(operands)) for name, op, operands in result]
    if strange := [equation for equation in kept if equation not in equations]:
        raise ValueError(f"the result has {strange[0]}, which is not an equation of the program")
    places = [equations.index(equation) for equation in kept]
    written = [f"{name} = {op}({', '.join(operands)})" for name, op, operands in kept]
    return {
        "listing": "\n".join(written) or "no equations",
        **{f"the number of times that {each[0]} is kept": kept.count(each) for each in equations},
        "in order": places == sorted(places),
        "an input was changed": given != (equations, outputs),
    }
