def capture_program(tape, inputs, outputs):
    names = {id(array): name for name, array in inputs.items()}
    program, constants = [], {}
    for k, (op, operands, result) in enumerate(tape):
        for array in operands:
            if id(array) not in names:
                name = "c" + str(len(constants))
                names[id(array)], constants[name] = name, array
        names[id(result)] = "v" + str(k)
        program.append((names[id(result)], op, tuple(names[id(array)] for array in operands)))
    return program, constants, [names[id(array)] for array in outputs]
