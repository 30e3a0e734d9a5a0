def apply_op(op, *tensors, **options):
    out, rule = op(*(tensor.data for tensor in tensors), **options)
    result = type(tensors[0])(out)
    if any(tensor.requires_grad for tensor in tensors):
        result.requires_grad = True
        result.parents, result.rule = tensors, rule
        result.op, result.options = op, options
    return result
