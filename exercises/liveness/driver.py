import re
from collections.abc import Collection


def run(liveness, program):
    *lines, (_, *outputs) = (re.findall(r"\w+", line) for line in program.splitlines())
    equations = [(name, op, tuple(operands)) for name, op, *operands in lines]
    given = list(equations), list(outputs)
    frees = liveness(*given)
    if frees is None:
        return None
    is_list = isinstance(frees, list | tuple) and len(frees) == len(equations)
    if not is_list or not all(isinstance(names, Collection) and type(names) is not str for names in frees):
        raise TypeError("it should return a list that has a list of names for each equation")
    places = {name: [] for made, _, operands in equations for name in (*operands, made)}
    for k, names in enumerate(frees):
        for name in names:
            if name not in places:
                raise ValueError(f"it frees {name!r}, which is not a name in the program")
            places[name].append(k)
    freed = [", ".join(sorted(names)) or "nothing" for names in frees]
    return {
        "listing": "\n".join(f"after {made}, free {names}" for (made, _, _), names in zip(equations, freed)),
        **{f"the number of times that {name} is freed": len(ks) for name, ks in places.items()},
        **{f"the equation after which {name} is freed": ks[0] for name, ks in places.items() if ks},
        "an input was changed": given != (equations, outputs),
    }
