"""What each step says: how its pass works, and then what it did to this program."""

from collections import Counter
from collections.abc import Mapping

from ...compiler.passes.fusion import PATTERNS
from ...compiler.program import Program
from .._numbers import counted, in_bytes, listed
from .memory import Usage

IDEAS = {
    "captured": "One call ran as usual, and each op was written down as an equation.",
    "dead code": "Walking back from the results finds every equation that they need. The rest can go.",
    "constants": "What depends on no input is worked out once, now. An op that changes nothing, such as "
    "x · 1, is dropped.",
    "common subexpressions": "The same op on the same values gives the same result, so once is enough.",
    "fusion": "Patterns find a few equations that a kernel does better together.",
    "buffers": "A buffer is free once its value has been read for the last time. That last reader may even "
    "put its own result there.",
}
# How a reason begins, and what that says of one equation and of several.
_KINDS = {
    "a constant": ("became a constant", "became constants"),
    "it is just": ("changed nothing", "changed nothing"),
    "the same as": ("repeated an earlier one", "repeated earlier ones"),
    "fused": ("matched a pattern", "matched a pattern"),
    "nothing needs it": ("was not needed", "were not needed"),
    "": ("was rewritten", "were rewritten"),
}


def captured(program: Program) -> str:
    phases = Counter(equation.phase for equation in program.equations)
    parts = listed(f"{count:,} {phase}" for phase, count in phases.items())
    made = counted(len(program.equations), "equation") + (f" ({parts})" if len(phases) > 1 else "")
    return f"That made {made} on {counted(len(program.inputs), 'input')}."


def improved(before: Program, after: Program) -> str:
    old, new = len(before.equations), len(after.equations)
    if not after.reasons:
        return f"It found nothing to do in this program's {counted(old, 'equation')}."
    kinds = Counter(next(k for k in _KINDS if reason.startswith(k)) for reason in after.reasons.values())
    parts = listed((f"{kinds[k]:,} {said[kinds[k] > 1]}" for k, said in _KINDS.items() if kinds[k]), 6)
    came = new - (old - len(after.reasons))
    instead = f", and {came:,} took their place" if came else ""
    return f"Of {counted(old, 'equation')}, {parts}{instead}. That leaves {new:,}."


def patterns(reasons: Mapping[int, str]) -> list[tuple[str, str]]:
    """Each fusion pattern that matched, with its own account of itself."""
    counts = Counter(reasons.values())
    names = {pattern.__name__.replace("_", " "): pattern.__doc__ or "" for pattern in PATTERNS}
    return [
        (
            f"{name} ({counted(counts[f'fused: {name}'], 'equation')}):",
            " ".join(about.partition("\n\n")[0].split()),
        )
        for name, about in names.items()
        if counts[f"fused: {name}"]
    ]


def planned(usage: Usage) -> str:
    if not usage.values:
        return "This program makes no new array, so there is nothing to plan."
    borrowed = len(usage.buffers) - len(usage.own)
    homes = counted(len(usage.own), "new buffer")
    homes += f" and the memory of {counted(borrowed, 'input')}" if borrowed else ""
    return (
        f"Here {counted(len(usage.values), 'value')} {'is' if len(usage.values) == 1 else 'are'} held in "
        f"{homes}. The peak is {in_bytes(usage.peak)}, against {in_bytes(usage.peak_without)} if nothing "
        "were freed or reused."
    )
