import math
import re

from tinygrad_lab.grading.authoring import Spec, edit, numbers

PROGRAMS = [  # the inputs, and the lines
    ("x", "v0 = neg(x); return v0"),
    ("x w", "v0 = sub(x, w); return v0, x"),
    ("w x", "v0 = sub(x, w); return v0, w"),
    ("x w", "v0 = add(x, x); v1 = sin(v0); return v1, v0"),
    ("x", "v0 = sin(x); v1 = neg(v0); del v0; return v1"),
    ("x", "v0 = sin(x); del v0; v1 = neg(x); return v1, v1"),
    ("x", "v0 = ones(); v1 = sub(x, v0); del v0; v2 = sin(v1); del v1; return v2"),
    ("x c0", "v0 = sin(x); v1 = neg(c0); v2 = sub(v1, v0); del v0, v1; v3 = sin(v2); return v3, v2"),
    ("x", "v0 = sin(x); v1 = neg(v0); del v0; v2 = sub(x, v1); v3 = add(v2, v1); del v2, v1; v4 = neg(v3); "
     "return v4"),
]  # fmt: skip
OPS = {"add": float.__add__, "sub": float.__sub__, "sin": math.sin, "neg": float.__neg__, "ones": lambda: 1.0}


def cases(rng):
    for names, program in PROGRAMS:
        inputs = dict(zip(names.split(), numbers(rng, (2,)).tolist()))
        yield {"program": program.replace("; ", "\n"), "inputs": inputs}


def oracle(program, inputs):
    """Interpret the lines, with the values in a dict."""
    *lines, (_, *outputs) = (re.findall(r"\w+", line) for line in program.splitlines())
    values, held = dict(inputs), []
    for first, *rest in lines:
        if first == "del":
            values = {name: value for name, value in values.items() if name not in rest}
        else:
            held.append(len(values) - len(inputs))
            values[first] = OPS[rest[0]](*(values[name] for name in rest[1:]))
    return {"outputs": [values[name] for name in outputs], "results held at each op": held}


def with_nones(program, inputs, outputs, frees):
    text = f"def run(*given):\n\t[{','.join(inputs)}] = given\n"
    for k, (name, op, operands) in enumerate(program):
        text += f"\t{name} = {op}({','.join(operands)})  # equation {k}\n"
        text += "".join(f"\t{dead} = None\n" for dead in frees[k])
    return text + f"\treturn ({','.join(outputs)},)\n"


QUOTES = "A list or tuple of names prints with quotes, which make them strings. Join them with `', '.join`."
SPEC = Spec(
    title="Write the program as Python",
    chapter=18,
    order=5,
    returns=[],
    cases=cases,
    oracle=oracle,
    alternatives=[with_nones],
    hints=[
        "Collect the lines in a list, and join them with newlines. All but the first are indented.",
        "`', '.join(names)` puts commas between names, with no quotes or brackets.",
        "Walk `zip(program, frees)`. Add the equation's line, and then a `del` line if it frees any name.",
    ],
    mistakes=[
        edit("names_in_quotes", '"(" + ", ".join(operands) + ")"', "str(operands)", why=QUOTES),
        edit("names_in_quotes", '"return [" + ", ".join(outputs) + "]"', 'f"return {outputs}"', why=QUOTES),
        edit(
            "empty_del",
            "if dead:",
            "if True:",
            why="`del` needs a name. Leave the line out if there is none.",
        ),
        edit("nothing_freed", "if dead:", "if False:", why="The values are right, but none is deleted."),
        edit(
            "one_name_freed",
            '", ".join(dead)',
            "dead[0]",
            why="An equation may be the last reader of several values. Delete them all.",
        ),
        edit(
            "freed_too_early",
            'lines.append("del "',
            'lines.insert(-1, "del "',
            why="The names in frees[k] are deleted before equation k, which still needs them.",
        ),
        edit(
            "single_output_not_in_a_list",
            '"return [" + ", ".join(outputs) + "]"',
            '"return " + ", ".join(outputs)',
            why="With one output, `return v0` is that value and not a list of it. Add the square brackets.",
        ),
        edit("not_indented", '"\\n    "', '"\\n"', why="The body of a function must be indented."),
        edit(
            "arguments_reordered",
            "join(inputs)",
            "join(sorted(inputs))",
            why="The caller passes the inputs in the order of `inputs`.",
        ),
    ],
)
