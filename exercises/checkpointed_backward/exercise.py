import numpy as np
from tinygrad_lab.grading.authoring import (
    Code,
    Mistake,
    Spec,
    edit,
    extremes,
    ignores_grad,
    numbers,
    slopes,
    uneven,
)

SMOOTH = Code("lambda x: x + np.sin(x) / 8"), Code("lambda g, x: g * (1 + np.cos(x) / 8)")


MIXING = Code("lambda x: np.sin(x[::-1]) + x / 2"), Code("lambda g, x: g[::-1] * np.cos(x) + g / 2")


def cases(rng):
    def case(steps, every, shape, rules=SMOOTH):
        arrays = {"x": numbers(rng, shape), "grad": uneven(rng, shape)}
        return {"f": rules[0], "vjp": rules[1], **arrays, "steps": steps, "every": every}

    for steps, every in ((1, 1), (2, 1), (2, 2), (3, 2), (4, 2), (2, 5), (25, 5), (34, 6)):
        yield case(steps, every, (1,) if steps < 4 else (2,))
    # With cells that mix, the order of the steps matters.
    yield from (case(2, 2, (2,), MIXING), case(2, 1, (2,), MIXING), case(7, 3, (2, 2), MIXING))
    yield from (case(3, 2, shape) for shape in ((2, 3), (2, 1, 2), (1, 5, 1, 2)))
    yield from extremes(case(2, 2, (2,)), "x", "grad")


def repeat(f, x, times):
    for _ in range(times):
        x = f(x)
    return x


def recursive(f, vjp, x, grad, steps, every):
    if steps > every:
        grad = recursive(f, vjp, repeat(f, x, every), grad, steps - every, every)
    if min(steps, every) > 1:
        grad = recursive(f, vjp, f(x), grad, min(steps, every) - 1, every)
    return vjp(grad, x)


def from_the_start(f, vjp, x, grad, steps, every):
    for step in reversed(range(steps)):
        grad = vjp(grad, repeat(f, x, step))
    return grad


SPEC = Spec(
    title="Checkpointing",
    chapter=12,
    order=3,
    returns=["grad_x", "too_many_calls", "too_many_kept"],
    cases=cases,
    domain=lambda x, steps: x.ndim > 0 and steps >= 1,
    oracle=lambda f, x, grad, steps: (slopes(lambda x: np.sum(repeat(f, x, steps) * grad), x), False, False),
    alternatives=[recursive],
    hints=[
        "Run forward once, and save x whenever step % every == 0.",
        "For each checkpoint, last first, rebuild the list of its segment's inputs. The last may be shorter.",
        "Go back through that list with vjp, then let it go before you build the next.",
    ],
    mistakes=[
        ignores_grad(),
        edit(
            "saves_everything",
            "checkpoints = []",
            "checkpoints, every = [], 1",
            why="The gradient is right, but every input is kept.",
        ),
        Mistake("recomputes_from_start", "Start each recomputation at its checkpoint.", rule=from_the_start),
        edit(
            "last_segment_too_long",
            "min(every, steps - step)",
            "every",
            why="The last segment may be shorter.",
        ),
        edit(
            "input_for_output",
            "for its_input in reversed(inputs)",
            "for its_input in [x, *inputs[:0:-1]]",
            "(grad, its_input)",
            "(grad, its_input); x = start",
        ),
        edit(
            "inputs_not_saved",
            "f(inputs[-1])",
            "start",
            why="Each step needs its own input, not the checkpoint.",
        ),
        edit(
            "arguments_swapped",
            "vjp(grad, its_input)",
            "vjp(its_input, grad)",
            why="`vjp` takes the gradient first, and then the step's input.",
        ),
        edit("wrong_order", "reversed(checkpoints)", "checkpoints"),
        edit("wrong_order", "reversed(inputs)", "inputs"),
    ],
)
