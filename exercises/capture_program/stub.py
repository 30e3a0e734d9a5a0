def capture_program(tape, inputs, outputs):
    """Turn a tape of arrays into a program of names. Return (program, constants, output_names).

    `tape` lists (op, operands, result) for each op that ran: a string, a tuple of arrays, and a new array.
    `inputs` is a dict from names to arrays. `outputs` lists arrays, each of them an input or a result.

    The program has an equation (name, op, operand_names) for each entry: the k-th is named f"v{k}", from 0.
    An operand that is neither an input nor an earlier result is a constant. Name those "c0", "c1", ... in
    order of first use, and keep them in the dict `constants`, from name to array.
    Arrays with equal numbers may still be different arrays, and one array has one name.
    Feedback shows the lines of the step that made the tape.

    >>> x, two, y = np.array([2.0]), np.array([2.0]), np.array([4.0])
    >>> capture_program([("mul", (x, two), y)], {"x": x}, [y])
    ([('v0', 'mul', ('x', 'c0'))], {'c0': array([2.])}, ['v0'])
    """
    raise NotImplementedError
