import operator
import re

import numpy as np
from tinygrad_lab.grading.authoring import Mistake, Spec, edit, numbers

STEPS = [
    "a = neg(x); return a",
    "a = sub(w, x); return a",
    "a = mul(x, x); return a",
    "a = sub(k, x); return a",
    "a = sub(m, k); return a",
    "a = mul(k, k); b = add(a, m); return b",
    "a = abs(x); b = sub(x, a); return b, a",
    "a = neg(x); b = neg(x); c = sub(a, b); return a, x, c, a",
    "a = mul(x, k); b = neg(w); c = add(b, m); d = sub(k, a); return c",
]


def cases(rng):
    def case(step, values):
        x, w, k, m = values.tolist()
        return {
            "step": step.replace("; ", "\n"),
            "inputs": {"x": x, "w": w},
            "other_arrays": {"k": k, "m": m},
        }

    names, lines = ["x", "w", "k", "m"], []
    for name in "abcdefghijln":  # v10 sorts before v2
        lines.append(f"{name} = {rng.choice(['add', 'sub'])}({', '.join(rng.choice(names, 2))})")
        names.append(name)
    yield from (case(step, numbers(rng, (4,))) for step in [*STEPS, "; ".join([*lines, "return n, c"])])
    yield from (case(step, numbers(rng, (1,)).repeat(4)) for step in STEPS[1:5])  # equal, and not the same


def domain(step):
    return all(re.fullmatch(r"\w = \w+\(.+\)|return .+", line) for line in step.splitlines())


def oracle(step, inputs, other_arrays):
    """Rename the text itself."""
    *lines, last = step.splitlines()
    others = list(dict.fromkeys(name for name in re.findall(r"\b\w\b", step) if name in other_arrays))
    new = {line[0]: f"v{k}" for k, line in enumerate(lines)} | {n: f"c{k}" for k, n in enumerate(others)}
    *lines, last = re.sub(r"\b\w\b", lambda name: new.get(name[0], name[0]), step).splitlines()
    return {
        **{f"the equation {line}": True for line in lines},
        **{f"the constant {new[name]}": [other_arrays[name]] * 2 for name in others},
        **{f"{name} as output {k}": True for k, name in enumerate(re.findall(r"\w+", last)[1:])},
    }


def searched(tape, inputs, outputs, same):
    known, constants = [*inputs.items(), *((f"v{k}", entry[2]) for k, entry in enumerate(tape))], {}

    def name_of(array):
        for name, other in [*known, *constants.items()]:
            if same(other, array):
                return name
        constants[f"c{len(constants)}"] = array
        return name_of(array)

    program = [[f"v{k}", op, list(map(name_of, operands))] for k, (op, operands, _) in enumerate(tape)]
    return program, constants, tuple(map(name_of, outputs))


def by_searching(tape, inputs, outputs):
    return searched(tape, inputs, outputs, operator.is_)


def first_that_is_equal(tape, inputs, outputs):
    return searched(tape, inputs, outputs, np.array_equal)


def a_constant_for_each_use(tape, inputs, outputs):
    made = {id(array) for array in [*inputs.values(), *(result for _, _, result in tape)]}
    copied = [(op, [a if id(a) in made else a.copy() for a in arrays], result) for op, arrays, result in tape]
    return by_searching(copied, inputs, outputs)


FROZEN = "The inputs became constants, so every replay would use this run's numbers. Name the inputs first."
BY_VALUE = (
    "It knows an array by its numbers. Two arrays that are equal in this run may differ in the next: "
    "use `id(array)`, or `is`."
)
SPEC = Spec(
    title="Capture a program",
    chapter=18,
    order=1,
    returns=[],
    cases=cases,
    domain=domain,
    oracle=oracle,
    alternatives=[by_searching],
    hints=[
        "Keep a dict from `id(array)` to that array's name. It starts with the inputs.",
        "For each entry, first look at the operands. One that has no name yet is the next constant.",
        "Then name the result, and append the equation. At the end, look the outputs up in the same dict.",
    ],
    mistakes=[
        edit("known_by_value", "id(", "bytes(", why=BY_VALUE),
        Mistake("known_by_value", BY_VALUE, rule=first_that_is_equal),
        edit(
            "array_as_key",
            "id(array)",
            "array",
            why="An array cannot be a key of a dict, since it can change. `id(array)` can.",
        ),
        edit(
            "inputs_become_constants",
            "{id(array): name for name, array in inputs.items()}",
            "{id(array): name for name, array in inputs.items() if any(array is a for a in outputs)}",
            why=FROZEN,
        ),
        edit(
            "inputs_become_constants",
            "{id(array): name for name, array in inputs.items()}",
            "{}",
            why=FROZEN,
        ),
        Mistake(
            "constant_named_twice",
            "A constant gets a new name at each use. Remember its name, as you do a result's.",
            rule=a_constant_for_each_use,
        ),
        edit(
            "wrong_count",
            "str(len(constants))",
            "str(k)",
            why="Constants have a count of their own, which is not the equation's.",
        ),
        edit("off_by_one", "enumerate(tape)", "enumerate(tape, 1)", why="The first result is v0."),
        edit(
            "repeat_listed_once",
            "tuple(names[id(array)] for array in operands)",
            "tuple(dict.fromkeys(names[id(array)] for array in operands))",
            why="mul(x, x) has two operands.",
        ),
        edit(
            "last_result_for_outputs",
            "[names[id(array)] for array in outputs]",
            "[program[-1][0]]",
            why="The output need not be the last result, and there may be several. Look each one up.",
        ),
        edit(
            "changes_input",
            "name, array\n",
            "name, array\n                inputs[name] = array\n",
            why="The caller still needs its `inputs`. Keep the names in a dict of your own.",
        ),
    ],
)
