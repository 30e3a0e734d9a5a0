import re


def run(remove_dead_code, program):
    *lines, (_, *outputs) = (re.findall(r"\w+", line) for line in program.splitlines())
    equations = [(name, op, tuple(operands)) for name, op, *operands in lines]
    given = list(equations), list(outputs)
    result = remove_dead_code(*given)
    if result is None:
        return None
    kept = [(name, op, tuple(operands)) for name, op, operands in result]
    if strange := [equation for equation in kept if equation not in equations]:
        raise ValueError(f"the result has {strange[0]}, which is not an equation of the program")
    places = [equations.index(equation) for equation in kept]
    return {
        **{f"the number of times that {each[0]} is kept": kept.count(each) for each in equations},
        "in order": places == sorted(places),
        "an input was changed": given != (equations, outputs),
    }
