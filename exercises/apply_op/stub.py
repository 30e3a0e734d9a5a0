def apply_op(op, *tensors, **options):
    """Run an op on the `data` of some tensors, with these options, and record it. Return the new tensor.

    `type(tensors[0])(out)` makes a constant from an array: its `requires_grad` is False, and its `parents`
    are (). If no operand requires a gradient, that is all. Otherwise the result requires one too, and gets
        parents      all the operands, constants too, in order
        rule         the rule that the op returned, not yet called
        op, options  as they were given, so that the player can run the op again

    >>> class Box:
    ...     def __init__(self, data, requires_grad=False):
    ...         self.data, self.requires_grad, self.parents, self.rule = data, requires_grad, (), None
    >>> def scale_op(x, by):
    ...     return x * by, lambda grad: (grad * by,)
    >>> x = Box(2.0, requires_grad=True)
    >>> y = apply_op(scale_op, x, by=3.0)
    >>> y.data, y.requires_grad, y.parents[0] is x, y.rule(10.0), y.options
    (6.0, True, True, (30.0,), {'by': 3.0})
    """
    raise NotImplementedError
