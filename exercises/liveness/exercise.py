import re

from tinygrad_lab.grading.authoring import Mistake, Spec, edit

PROGRAMS = [
    "v0 = exp(x); return v0",
    "v0 = exp(x); v1 = sin(v0); return v1",
    "v0 = exp(x); v1 = sin(x); return v1",
    "v0 = exp(x); v1 = sin(v0); return v0",
    "v0 = exp(x); v1 = sin(v0); return v1, v0",
    "v0 = exp(x); v1 = mul(v0, v0); return v1, x",
    "v0 = exp(x); v1 = sin(v0); v2 = neg(v1); return v2",
    "v0 = exp(x); v1 = sin(v0); v2 = mul(v0, v1); return v2",
    "v0 = ones(); v1 = sin(v0); v2 = where(w, v1, v0); v3 = neg(v2); return v3",
    "z = exp(x); c0 = sin(z); a = mul(c0, v0); return a",
    "v1 = exp(x); v10 = sin(v1); v11 = neg(v10); return v11",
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
    """A value is freed after the last line that has its name, unless that is the `return`."""
    lines, found = [re.findall(r"\w+", line) for line in program.splitlines()], {}
    for name, *_ in lines[:-1]:
        end = max(k for k, words in enumerate(lines) if name in words)
        found[f"the number of times that {name} is freed"] = int(end < len(lines) - 1)
        found |= {f"the equation after which {name} is freed": end} if end < len(lines) - 1 else {}
    return found


def from_the_end(program, outputs):
    made, live, frees = {equation[0] for equation in program}, set(outputs), []
    for name, _, operands in reversed(program):
        frees.insert(0, ({name, *operands} - live) & made)
        live |= set(operands)
    return frees


def once_for_each_operand(program, outputs):
    pairs = zip(from_the_end(program, outputs), program)
    return [[each for each in (name, *operands) if each in names] for names, (name, _, operands) in pairs]


def only_what_is_read(program, outputs):
    return [names - {equation[0]} for names, equation in zip(from_the_end(program, outputs), program)]


def at_the_first_read(program, outputs):
    waiting, frees = {equation[0] for equation in program} - set(outputs), []
    for (name, _, operands), right in zip(program, from_the_end(program, outputs)):
        frees.append(waiting & {*operands, *(right & {name})})
        waiting -= frees[-1]
    return frees


def by_text(program, outputs):
    last = {name: max(k for k, each in enumerate(program) if name in str(each)) for name, _, _ in program}
    return [[name for name in last if last[name] == k and name not in outputs] for k in range(len(program))]


SPEC = Spec(
    title="Liveness",
    chapter=18,
    order=4,
    returns=[],
    cases=cases,
    domain=lambda program: "pass" not in program,
    oracle=oracle,
    alternatives=[from_the_end],
    hints=[
        "For each name that an equation makes, find the place of the last equation that mentions it.",
        "Walk forward with a dict from name to place. A later mention overwrites an earlier one.",
        "Start from `[[] for _ in program]`, and add each name at its place, unless it is an output.",
    ],
    mistakes=[
        Mistake(
            "freed_at_first_read",
            "A value is freed after its first reader, and a later equation still needs it.",
            rule=at_the_first_read,
        ),
        Mistake(
            "freed_twice",
            "mul(v0, v0) reads v0 twice, and a value can be freed only once.",
            rule=once_for_each_operand,
        ),
        Mistake(
            "unread_never_freed",
            "A result that nothing reads stays in memory. Free it after its own equation.",
            rule=only_what_is_read,
        ),
        edit(
            "frees_outputs",
            "name not in outputs",
            "True",
            why="An output is freed, and the caller still has to get it.",
        ),
        edit(
            "frees_outputs",
            "name not in outputs",
            "name != program[-1][0]",
            why="Only the last result is spared. The outputs may be any values: spare those in `outputs`.",
        ),
        Mistake(
            "part_of_a_name",
            "It looks for a name inside a string, and so finds v1 in v10. Look in the tuple of operands.",
            rule=by_text,
        ),
        edit(
            "frees_inputs",
            "operand in last",
            "True",
            why="Inputs and constants belong to the caller. Free only what an equation made.",
        ),
        edit(
            "one_operand_only",
            "operand in operands:",
            "operand in operands[:1]:",
            why="Every operand is read, not the first alone.",
        ),
        edit(
            "one_list_for_all",
            "[[] for _ in program]",
            "[[]] * len(program)",
            why="`[[]] * n` holds one list n times, so every equation frees everything. Make n lists.",
        ),
    ],
)
