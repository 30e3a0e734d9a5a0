def remove_dead_code(program, outputs):
    """Return a new list of the equations that the outputs need, in their old order.

    `program` is a list of equations (name, op, operand_names), and `outputs` is a list of names. Each name
    is made once, before it is read. A name that no equation makes is an input or a constant.

    >>> program = [("v0", "exp", ("x",)), ("v1", "sin", ("v0",)), ("v2", "neg", ("x",))]
    >>> remove_dead_code(program, ["v2"])
    [('v2', 'neg', ('x',))]
    """
    raise NotImplementedError
