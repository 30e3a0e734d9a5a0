"""Dead code: an equation whose result nothing needs."""

from ..program import Program


def dead_code(program: Program) -> Program:
    """Walk back from the results. An equation is needed if its result is, and then so are its inputs."""
    needed, kept, reasons = set(program.results), [], {}
    for equation in reversed(program.equations):
        if equation.has_effect or not needed.isdisjoint(equation.outputs):
            needed.update(equation.inputs)
            kept.append(equation)
        else:
            reasons[equation.number] = "nothing needs it"
    return program.rewritten(kept[::-1], reasons)


def tidied(program: Program) -> Program:
    """For the end of another pass, whose changes may have left equations unused."""
    clean = dead_code(program)
    return clean.rewritten(clean.equations, {**clean.reasons, **program.reasons})
