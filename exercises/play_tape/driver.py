import numpy as np


def add_op(a, b):
    return a + b, lambda grad: (grad, grad)  # the very same array, twice


def mul_op(a, b):
    return a * b, lambda grad: (grad * b, grad * a)


def sum_op(x):
    return x.sum(), lambda grad: (np.broadcast_to(grad, x.shape),)  # a view, which cannot be written to


class Box:
    """Operands have one shape, so nothing is broadcast."""

    def __init__(self, data, requires_grad=True):
        self.data, self.requires_grad, self.grad = np.array(data, dtype=float), requires_grad, None
        self.op, self.options, self.parents, self.rule = None, {}, (), None

    @property
    def shape(self):
        return self.data.shape

    def then(self, op, *others):
        out, rule = op(self.data, *(other.data for other in others))
        result = Box(out)
        result.op, result.parents, result.rule = op, (self, *others), _Counted(rule)
        return result

    def __add__(self, other):
        return self.then(add_op, other)

    def __mul__(self, other):
        return self.then(mul_op, other)

    def sum(self):
        return self.then(sum_op)


class _Counted:
    def __init__(self, rule):
        self.__wrapped__, self.calls = rule, 0

    def __call__(self, grad):
        self.calls += 1
        return self.__wrapped__(grad)


def _variables(play_tape, program):
    seeds = []

    def played(root, seed):
        seeds.append((np.array(seed, dtype=float), seed))
        play_tape(root, seeds[-1][0])

    names = {"leaf": Box, "constant": lambda data: Box(data, False), "play_tape": played}
    exec(program, names)
    return names, seeds


def graph(play_tape, program):
    """The player judges one pass."""
    names, seeds = _variables(play_tape, program)
    return names if len(seeds) == 1 and ".grad" not in program else None


def run(play_tape, program):
    names, seeds = _variables(play_tape, program)
    tensors = {name: names[name] for name in ("loss", "v", "u", "h", "x", "w", "c") if name in names}
    found = {}
    for name, tensor in tensors.items():
        found[f"{name}.grad is None"] = tensor.grad is None
        if tensor.grad is not None:
            found[f"{name}.grad"] = tensor.grad
    found["seed_was_changed"] = not all(np.array_equal(*pair) for pair in seeds)
    found["rule_ran_twice"] = any(t.rule and t.rule.calls > len(seeds) for t in tensors.values())
    return found
