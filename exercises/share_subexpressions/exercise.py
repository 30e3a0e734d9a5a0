import re

from tinygrad_lab.grading.authoring import Spec, edit

PROGRAMS = [
    "v0 = exp(x); return v0",
    "v0 = exp(x); v1 = exp(x); return v1",
    "v0 = exp(x); v1 = sin(x); return v1, x",
    "v0 = exp(x); v1 = exp(w); return v1, v0",
    "v0 = sub(x, w); v1 = sub(w, x); return v0, v1",
    "v0 = sub(x, w); v1 = sub(x, x); return v0, v1",
    "v0 = exp(x); v1 = exp(x); v2 = sub(v0, v1); return v2",
    "v0 = exp(x); v1 = sin(w); v2 = exp(x); return v0, v1, v2",
    "v0 = ones(); v1 = ones(); v2 = ones(); v3 = where(v2, x, v1); return v3",
    "v0 = exp(x); v1 = exp(x); v2 = sin(v0); v3 = sin(v1); return v3",
    "v0 = exp(x); v1 = exp(x); v2 = sin(v1); v3 = sin(v0); v4 = neg(v3); v5 = neg(v2); return v5",
    "v1 = exp(x); v = exp(x); v10 = sin(v); a = sub(v10, v1); return a",
]


def cases(rng):
    yield from ({"program": program.replace("; ", "\n")} for program in PROGRAMS)
    for size in (3, 6):  # two copies of one computation, with other names
        lines = []
        for k in range(size):
            op, places = rng.choice(["sub", "div"]), rng.integers(-2, k, 2)
            for copy in rng.permutation(2):
                operands = [f"v{2 * i + copy}" if i >= 0 else "xw"[i] for i in places]
                lines.append(f"v{2 * k + copy} = {op}({', '.join(operands)})")
        yield {"program": "\n".join([*lines, f"return v{2 * size - 1}, v{2 * size - 2}"])}


def by_formulas(program, outputs):
    """Write each value out in full, down to the inputs. Equal formulas are equal values."""
    formulas = {}
    for name, op, operands in program:
        formulas[name] = f"{op}({', '.join(formulas.get(each, each) for each in operands)})"

    def first(name):
        return next((other for other in formulas if formulas[other] == formulas.get(name)), name)

    kept = [[name, op, [*map(first, operands)]] for name, op, operands in program if first(name) == name]
    return kept, tuple(map(first, outputs))


def oracle(program):
    *lines, (_, *outputs) = (re.findall(r"\w+", line) for line in program.splitlines())
    kept, outputs = by_formulas([(name, op, operands) for name, op, *operands in lines], outputs)
    found = {f"the equation {name} = {op}({', '.join(operands)})": True for name, op, operands in kept}
    return found | {f"{name} as output {k}": True for k, name in enumerate(outputs)}


KEY = "(op, operands)"
ORDER = "sub(x, w) is not sub(w, x). Keep the operands in a tuple, in their order."
SPEC = Spec(
    title="Common subexpressions",
    chapter=18,
    order=3,
    returns=[],
    cases=cases,
    domain=lambda program: "pass" not in program,
    oracle=oracle,
    alternatives=[by_formulas],
    hints=[
        "Walk forward with two dicts: from (op, operands) to the first name for it, and from a dropped name "
        "to the one that stands for it.",
        "Rename an equation's operands before you look it up. `d.get(name, name)` renames only what is in d.",
        "If the pair has been seen, note the new name and drop the equation. Rename the outputs last.",
    ],
    mistakes=[
        edit(
            "looked_up_before_renaming",
            KEY,
            "(op, read)",
            why="A repeated chain is found only at its first link. Rename the operands, and then look.",
        ),
        edit(
            "readers_not_renamed",
            "kept.append((name, op, operands))",
            "kept.append((name, op, read))",
            why="A later equation still reads a name that was dropped.",
        ),
        edit(
            "readers_not_renamed",
            "tuple(same.get(operand, operand) for operand in read)",
            "read",
            why="A later equation still reads a name that was dropped.",
        ),
        edit(
            "outputs_not_renamed",
            "[same.get(name, name) for name in outputs]",
            "outputs",
            why="An output still has a name that was dropped.",
        ),
        edit("operand_order_ignored", KEY, "(op, frozenset(operands))", why=ORDER),
        edit("op_ignored", KEY, "operands", why="exp(x) is not sin(x). The op is part of the key."),
        edit(
            "one_operand_only", KEY, "(op, operands[:1])", why="All operands must agree, not the first alone."
        ),
        edit(
            "name_in_key",
            KEY,
            "(name, op, operands)",
            why="No repeat is found, since names always differ. Compare only the op and the operands.",
        ),
        edit(
            "list_as_key",
            "tuple(same",
            "list(same",
            why="A list cannot be part of a dict's key, since it can change. Make the operands a tuple.",
        ),
        edit(
            "changes_input",
            "    return kept,",
            "    program[:] = kept\n    return kept,",
            why="The caller still needs the old program. Build a new list.",
        ),
    ],
)
