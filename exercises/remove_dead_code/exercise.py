import re

from tinygrad_lab.grading.authoring import Mistake, Spec, edit

PROGRAMS = [
    "v0 = exp(x); return v0",
    "v0 = exp(x); return x",
    "v0 = exp(x); v1 = sin(v0); return v1",
    "v0 = exp(x); v1 = sin(v0); return v0",
    "v0 = exp(x); v1 = sin(x); return v1",
    "v0 = exp(x); v1 = sin(x); return v1, v0",
    "v0 = exp(x); v1 = mul(v0, v0); return v1, v1",
    "v0 = exp(x); v1 = sin(v0); v2 = neg(x); return v2",
    "v0 = exp(x); v1 = sin(v0); v2 = neg(v1); return v2",
    "v0 = exp(x); v1 = sin(w); v2 = sub(v1, v0); return v2",
    "v0 = ones(); v1 = ones(); v2 = sin(x); v3 = where(x, w, v1); return v3, w",
    "z = exp(x); y = exp(x); b = sin(z); a = add(y, z); return a, b",
    "v1 = exp(x); v10 = sin(x); return v10",
    "v1 = exp(x); v10 = sin(x); v11 = neg(v10); v2 = neg(v11); return v2",
]


def cases(rng):
    yield from ({"program": program.replace("; ", "\n")} for program in PROGRAMS)
    for size in (5, 8, 13):
        names, lines = ["x", "w"], []
        for k in range(size):
            lines.append(f"v{k} = {rng.choice(['add', 'mul'])}({', '.join(rng.choice(names[-5:], 2))})")
            names.append(f"v{k}")
        yield {"program": "\n".join([*lines, f"return {names[-1]}, {rng.choice(names)}"])}


def oracle(program):
    """Run the program on sets: each value is the set of the names that went into it."""
    *lines, (_, *outputs) = (re.findall(r"\w+", line) for line in program.splitlines())
    made_of = {}
    for name, _, *operands in lines:
        made_of[name] = {name}.union(*(made_of.get(operand, ()) for operand in operands))
    needed = set().union(*(made_of.get(name, ()) for name in outputs))
    return {f"the number of times that {name} is kept": int(name in needed) for name in made_of}


def unread_removed(program, outputs):
    read = {*outputs, *(name for _, _, operands in program for name in operands)}
    return [equation for equation in program if equation[0] in read]


def until_nothing_changes(program, outputs):
    while len(shorter := unread_removed(program, outputs)) < len(program):
        program = shorter
    return shorter


def by_searching(program, outputs):
    operands, waiting, seen = {e[0]: e[2] for e in program}, list(outputs), set()
    while waiting:
        seen.add(name := waiting.pop())
        waiting += [operand for operand in operands.get(name, ()) if operand not in seen]
    return [list(equation) for equation in program if equation[0] in seen]


ONE_ROUND = (
    "It keeps an equation that only dead equations read. An operand is needed only if its reader is: "
    "walk back from the outputs."
)
SPEC = Spec(
    title="Dead code",
    chapter=18,
    order=2,
    returns=[],
    cases=cases,
    domain=lambda program: "pass" not in program,
    oracle=oracle,
    alternatives=[until_nothing_changes, by_searching],
    hints=[
        "Keep a set of the names that are needed. It starts with the outputs.",
        "Walk from the last equation to the first, so that every reader of a name is seen before its maker.",
        "Keep an equation if its name is needed, and then its operands are too. Last, reverse the list.",
    ],
    mistakes=[
        Mistake("read_by_dead_code", ONE_ROUND, rule=unread_removed),
        edit(
            "walks_forward",
            *("reversed(program)", "program", "kept[::-1]", "kept"),
            why="It judges an equation before its readers have asked for it. Start at the last one.",
        ),
        edit(
            "wrong_order",
            "kept[::-1]",
            "kept",
            why="The right equations are kept, last first. A value must be made before it is read.",
        ),
        edit(
            "wrong_order",
            "kept[::-1]",
            "sorted(kept)",
            why="The equations are sorted by name, and v10 sorts before v2. Keep the program's own order.",
        ),
        edit(
            "one_operand_only",
            "(operands)",
            "(operands[:1])",
            why="Every operand is needed, not the first alone.",
        ),
        edit(
            "part_of_a_name",
            *("name in needed", "name in ' '.join(needed)"),
            why="It looks for a name inside a string, and so finds v1 in v10. Keep the names in a set.",
        ),
        edit("one_output_only", "set(outputs)", "{outputs[0]}", why="Every output is needed."),
        edit("one_output_only", "set(outputs)", "{outputs[-1]}", why="Every output is needed."),
        edit(
            "last_result_for_outputs",
            "set(outputs)",
            "{program[-1][0]}",
            why="The output need not be the last result, and there may be several. Start from `outputs`.",
        ),
        edit(
            "changes_input",
            *("set(outputs)", "outputs", "needed.update", "needed.extend"),
            why="It adds to the caller's list of outputs, which the next pass needs. Start from a copy.",
        ),
    ],
)
