from types import SimpleNamespace

import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, numbers

OPS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "exp": np.exp, "tanh": np.tanh}


def cases(rng):
    def case(op, operands, a, b):
        return {"op": op, "operands": operands, "a": float(a), "b": float(b)}

    for op, function in OPS.items():
        both = "a, b" if function.nin == 2 else "a"
        a, b = numbers(rng, (2,))  # one of each sign
        for operands in ("a, b", "b, a", "a, a") if function.nin == 2 else ("a", "b"):
            yield case(op, operands, a, b)
        yield from (case(op, both, 0, b), case(op, both, -1000 + a, b * 1e-9))
        if function.nin == 2:
            yield from (case(op, both, a, 0), case(op, both, a, a), case(op, both, a * 1e-9, b * 1000))
    yield from (case("exp", "a", 80 + a, b), case("tanh", "a", 1000 + a, b), case("tanh", "a", 4 + a / 4, b))


def oracle(op, operands, a, b):
    node = by_complex_step(op, *(SimpleNamespace(data={"a": a, "b": b}[n]) for n in operands.split(", ")))
    return {"data": node.data, "slopes": node.slopes}


def by_complex_step(op, *inputs):
    values = np.array([node.data for node in inputs])
    local = [OPS[op](*(values + 1e-20j * row)).imag * 1e20 for row in np.eye(len(values))]
    return SimpleNamespace(data=OPS[op](*values), parents=list(inputs), slopes=local, grad=0)


OVERFLOWS = (
    "A tanh that is built from exponentials overflows on a large input. Use math.tanh, and 1 - out ** 2."
)
LINK = "parents=inputs"
SPEC = Spec(
    title="Record an operation",
    chapter=3,
    order=1,
    returns=[],
    cases=cases,
    oracle=oracle,
    alternatives=[by_complex_step],
    hints=[
        "Each op needs its value and one local slope for each input: the rules of chapter 2, without grad.",
        "`parents` holds the input nodes themselves, not their numbers and not copies.",
        "Return `SimpleNamespace(data=..., parents=inputs, slopes=(...), grad=0.0)`.",
    ],
    mistakes=[
        edit("drops_the_graph", LINK, "parents=()"),
        edit("drops_the_graph", LINK, "parents=[node.data for node in inputs]"),
        edit("drops_the_graph", LINK, "parents=[SimpleNamespace(**vars(node)) for node in inputs]"),
        edit(
            "repeat_listed_once",
            LINK,
            "parents={id(n): n for n in inputs}.values()",
            why="a * a uses a twice.",
        ),
        edit("wrong_operand", "(b, a)", "(a, b)"),
        edit("wrong_sign", "-1.0", "1.0"),
        edit("input_for_output", "(data,)", "(a,)"),
        edit("input_for_output", "data**2", "a**2"),
        edit(
            "unstable_exponentials",
            "math.tanh(a)",
            "(math.exp(2 * a) - 1) / (math.exp(2 * a) + 1)",
            why=OVERFLOWS,
        ),
        edit("unstable_exponentials", "math.tanh(a)", "math.sinh(a) / math.cosh(a)", why=OVERFLOWS),
    ],
)
