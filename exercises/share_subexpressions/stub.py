def share_subexpressions(program, outputs):
    """Compute each value once. Return (new_program, new_outputs), and leave the old ones as they are.

    An equation (name, op, operand_names) is a repeat if an earlier one has the same op, on the same values
    in the same order. Drop it, and put the earlier one's name wherever its own was read, in the outputs
    too. That may turn later equations into repeats. Keep all others, needed or not, in their order.

    >>> program = [("v0", "exp", ("x",)), ("v1", "exp", ("x",)), ("v2", "add", ("v0", "v1"))]
    >>> share_subexpressions(program, ["v2", "v1"])
    ([('v0', 'exp', ('x',)), ('v2', 'add', ('v0', 'v0'))], ['v2', 'v0'])
    """
    raise NotImplementedError
