import numpy as np
from tinygrad_lab.grading.authoring import Spec, edit, numbers

OPERANDS = [
    "x", "c", "h", "x, w", "x, c", "c, x", "c, d", "x, x", "c, h", "c, d, w", "x, scale={a}",
    "c, scale={a}", "w, c, scale={a}, shift={b}",
]  # fmt: skip


def cases(rng):
    for operands in OPERANDS:
        a, b, *values = numbers(rng, (7,)).tolist()
        yield {"call": f"apply_op(mix_op, {operands.format(a=a, b=b)})", "values": values}


def oracle(call, values):
    def expected(_, *names, scale=1.0, shift=0.0):
        rows = np.array([[values["xwhcd".index(name)], 1] for name in names])
        is_recorded = not set(names) <= set("cd")
        return {
            "data": 10.0 ** np.arange(len(names)) @ rows * scale + shift,
            "requires_grad": np.float64(is_recorded),
            "data[0] of each parent": rows[:, 0] if is_recorded else [],
        }

    return eval(call, {"apply_op": expected, "mix_op": None, **{name: name for name in "xwhcd"}})


def with_an_early_return(op, first, *others, **options):
    parents = [first, *others]
    out, rule = op(*[parent.data for parent in parents], **options)
    if True not in [parent.requires_grad for parent in parents]:
        return first.__class__(out)
    result = first.__class__(out, requires_grad=True)
    vars(result).update(parents=parents, rule=rule, op=op, options=dict(options))
    return result


LINK, TEST = "result.rule = tensors, rule", "any(tensor.requires_grad for tensor in tensors)"
ONE_IS_ENOUGH = "The result depends on each operand, so it requires a gradient if any one of them does."
SPEC = Spec(
    title="Record a tensor op",
    chapter=13,
    order=5,
    returns=[],
    cases=cases,
    oracle=oracle,
    alternatives=[with_an_early_return],
    hints=[
        "Three steps: take the arrays out of the tensors, call the op, and wrap its result.",
        "`op(*arrays, **options)` spreads a list into arguments, and a dict into keyword arguments.",
        "`any(...)` over the operands' `requires_grad` decides whether to fill in the five fields.",
    ],
    mistakes=[
        edit("drops_the_graph", LINK, "result.rule = (), rule"),
        edit("drops_the_graph", LINK, "result.rule = [tensor.data for tensor in tensors], rule"),
        edit("drops_the_options", ", **options)\n    result", ")\n    result"),
        edit("drops_the_options", "= op, options", "= op, {}"),
        edit("needs_every_operand", "any(", "all(", why=ONE_IS_ENOUGH),
        edit("needs_the_first_operand", TEST, "tensors[0].requires_grad", why=ONE_IS_ENOUGH),
        edit(
            "records_constants",
            TEST,
            "True",
            why="A result of constants alone needs no gradient, and a record would keep its operands alive.",
        ),
        edit(
            "records_constants",
            TEST,
            "True",
            "requires_grad = True",
            f"requires_grad = {TEST}",
            why="A result of constants alone gets no parents and no rule: they keep its operands alive.",
        ),
        edit(
            "constants_left_out",
            LINK,
            "result.rule = [tensor for tensor in tensors if tensor.requires_grad], rule",
            why="The rule returns a gradient for every operand. Without the constants, the two lists do not "
            "line up.",
        ),
        edit(
            "requires_grad_not_passed_on",
            "result.requires_grad = True",
            "pass",
            why="The result must require a gradient too, or the next op will take it for a constant.",
        ),
        edit(
            "tensors_given_to_the_op",
            "tensor.data for",
            "tensor for",
            why="An op knows only arrays. Give it each tensor's `data`.",
        ),
        edit(
            "parents_can_be_read_once",
            LINK,
            "result.rule = (tensor for tensor in tensors), rule",
            why="`(... for ...)` is a generator, and not a tuple. The sort uses it up, and the backward pass "
            "then finds no parents.",
        ),
        edit(
            "names_the_class",
            "type(tensors[0])",
            "Tensor",
            why="Your Tensor comes later, and is built on this function. Take the class from an operand.",
        ),
    ],
)
