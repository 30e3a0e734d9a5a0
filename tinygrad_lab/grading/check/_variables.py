"""An answer that reads a notebook's variable, such as `g`, where it means its argument `grad`."""

from collections.abc import Callable, Collection, Mapping, Sequence

from tinygrad_lab.grading.check._diagnosis import named
from tinygrad_lab.grading.check.result import Result

_MOST_TRIES = 6


def explain(
    result: Result,
    variables: Mapping[str, str],
    parameters: Sequence[str],
    used: Collection[str],
    passes_with: Callable[[str, int], bool],
) -> None:
    """Name the `variables` that a failed answer reads, each with where it is set.

    `passes_with(variable, position)` tries the answer with an argument in the variable's place. Only if
    that mends it is the variable called the mistake. An argument that is not `used` is the likeliest.
    """
    suspects = {name: place for name, place in variables.items() if not name.isupper()}  # EPS is meant
    positions = sorted(range(len(parameters)), key=lambda i: parameters[i] in used)
    for variable, i in [(name, i) for i in positions for name in suspects][:_MOST_TRIES]:
        if passes_with(variable, i):
            result.diagnosis, result._why, _ = named("variable_for_argument")
            cause, cure = (
                reads(variable, suspects[variable]),
                f"With `{parameters[i]}` in its place, it passes.",
            )
            result.pattern = f"{cause} {cure}"
            if result._evidence is None:
                result.notes.append(cure if cause in result.summary else result.pattern)
            return
    result.notes += [
        reads(name, place) for name, place in suspects.items() if f"`{name}`" not in result.summary
    ]


def reads(variable: str, place: str) -> str:
    return f"It reads `{variable}`, which is not one of its arguments, but a variable set {place}."


def made_by_a_library(variable: str, place: str) -> str:
    return f"{reads(variable, place)} Answers cannot use it, since it is made with more than NumPy."
