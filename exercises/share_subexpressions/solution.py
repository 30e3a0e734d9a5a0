def share_subexpressions(program, outputs):
    first, same, kept = {}, {}, []
    for name, op, read in program:
        operands = tuple(same.get(operand, operand) for operand in read)
        key = (op, operands)
        if key in first:
            same[name] = first[key]
        else:
            first[key] = name
            kept.append((name, op, operands))
    return kept, [same.get(name, name) for name in outputs]
