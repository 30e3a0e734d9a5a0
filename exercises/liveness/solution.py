def liveness(program, outputs):
    last = {}
    for k, (name, _, operands) in enumerate(program):
        last[name] = k
        for operand in operands:
            if operand in last:
                last[operand] = k
    frees = [[] for _ in program]
    for name, k in last.items():
        if name not in outputs:
            frees[k].append(name)
    return frees
