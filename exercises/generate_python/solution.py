def generate_python(program, inputs, outputs, frees):
    lines = ["def run(" + ", ".join(inputs) + "):"]
    for (name, op, operands), dead in zip(program, frees):
        lines.append(name + " = " + op + "(" + ", ".join(operands) + ")")
        if dead:
            lines.append("del " + ", ".join(dead))
    lines.append("return [" + ", ".join(outputs) + "]")
    return "\n    ".join(lines)
