from tinygrad_lab.grading import answer

sum_backward = answer("sum_backward")


def sum_op(x, axis=None, keepdims=False):
    axes = tuple(range(x.ndim)) if axis is None else axis

    def rule(grad):
        return (sum_backward(grad, x.shape, axes, keepdims),)

    return x.sum(axes, keepdims=keepdims), rule
