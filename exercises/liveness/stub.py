def liveness(program, outputs):
    """Say when each value can be freed. Return a list with, for each equation, the names to free after it.

    A value that an equation (name, op, operand_names) makes is freed once, as early as can be: after the
    last equation that reads it, or after its own if none does. The outputs are never freed. Nor are inputs
    and constants, which no equation makes. Each entry is a list or a set, in any order.

    >>> program = [("v0", "exp", ("x",)), ("v1", "sin", ("v0",)), ("v2", "mul", ("v0", "v1"))]
    >>> [sorted(names) for names in liveness(program, ["v2"])]
    [[], [], ['v0', 'v1']]
    """
    raise NotImplementedError
