import numpy as np


def _variables(Tensor, program):
    names = {"Tensor": Tensor, "np": np}
    exec(program, names)
    return names


def graph(Tensor, program):
    """The player judges one pass."""
    return _variables(Tensor, program) if program.count("backward") == 1 else None


def run(Tensor, program):
    names = _variables(Tensor, program)
    found = {"loss.data": names["loss"].data}
    for name in (name for name in "xwbc" if name in names):
        found[f"{name}.grad is None"] = names[name].grad is None
        if names[name].grad is not None:
            found[f"{name}.grad"] = names[name].grad
    return found
