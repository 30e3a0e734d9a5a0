from types import SimpleNamespace


def run(record_op, op, operands, a, b):
    # An input may come from earlier work, so it has a parent and a gradient of its own.
    earlier = SimpleNamespace(data=0.0, parents=(), slopes=(), grad=0.0)
    given = {
        n: SimpleNamespace(data=x, parents=(earlier,), slopes=(1.0,), grad=7.0) for n, x in zip("ab", (a, b))
    }
    before = [dict(vars(node)) for node in given.values()]
    node = record_op(op, *(given[name] for name in operands.split(", ")))
    return node and {
        "data": node.data,
        "slopes": list(node.slopes),
        "times a and b are parents": [sum(p is one for p in node.parents) for one in given.values()],
        "data of parents": [getattr(parent, "data", parent) for parent in node.parents],
        "grad": node.grad,
        "an input was changed": [vars(one) for one in given.values()] != before,
    }
