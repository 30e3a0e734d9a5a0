def remove_dead_code(program, outputs):
    needed, kept = set(outputs), []
    for name, op, operands in reversed(program):
        if name in needed:
            needed.update(operands)
            kept.append((name, op, operands))
    return kept[::-1]
