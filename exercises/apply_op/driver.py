import numpy as np


class Box:
    def __init__(self, data, requires_grad=False):
        self.data, self.requires_grad, self.grad = np.array(data, dtype=float), requires_grad, None
        self.op, self.options, self.parents, self.rule = None, {}, (), None

    @property
    def shape(self):
        return self.data.shape


def run(apply_op, call, values):
    """x and w are leaves, h is the result of an earlier op, and c and d are constants."""
    given = {name: Box([value, 1.0], name in "xwh") for name, value in zip("xwhcd", values)}
    given["h"].parents, given["h"].rule = (given["x"],), print
    before, made = [dict(vars(tensor)) for tensor in given.values()], []

    def mix_op(*arrays, scale=1.0, shift=0.0):
        if not all(isinstance(array, np.ndarray) for array in arrays):
            raise TypeError("An op takes arrays, and was given something else")
        made.append((lambda grad: None, {"scale": scale, "shift": shift}))
        return sum(10**i * array for i, array in enumerate(arrays)) * scale + shift, made[-1][0]

    result = eval(call, {"apply_op": apply_op, "mix_op": mix_op, **given})
    if result is None:
        return None
    if iter(result.parents) is result.parents:
        raise TypeError("`parents` can be read only once. Make it a tuple")
    found = {
        "data": result.data,
        "requires_grad": bool(result.requires_grad),
        "data[0] of each parent": [getattr(parent, "data", parent)[0] for parent in result.parents],
        "parents are the operands themselves": all(
            any(p is t for t in given.values()) for p in result.parents
        ),
        "holds the op's rule": result.rule is made[-1][0],
        "calls of the op": len(made),
        "an operand was changed": any(
            vars(tensor)[field] is not old[field]
            for tensor, old in zip(given.values(), before)
            for field in old
        ),
    }
    is_recorded, options = bool(result.requires_grad), {"scale": 1.0, "shift": 0.0, **result.options}
    found["records the op"] = is_recorded and result.op is mix_op
    found["records the options"] = is_recorded and options == made[-1][1]
    return found
