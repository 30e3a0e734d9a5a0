def generate_python(program, inputs, outputs, frees):
    """Write a program as Python. Return the source of a function `run`, as one string.

    `run` takes the names in `inputs` as its arguments, in that order. It has a line for each equation
    (name, op, operand_names), which calls the function whose name is `op`. After equation k it deletes the
    names in frees[k], if there are any. It returns a list of the outputs, even if there is only one.

    >>> program = [("v0", "exp", ("x",)), ("v1", "mul", ("v0", "w"))]
    >>> print(generate_python(program, ["x", "w"], ["v1"], [[], ["v0"]]))
    def run(x, w):
        v0 = exp(x)
        v1 = mul(v0, w)
        del v0
        return [v1]
    """
    raise NotImplementedError
