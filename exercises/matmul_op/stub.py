import numpy as np
from tinygrad_lab.grading import answer

batched_matmul_backward = answer("batched_matmul_backward")  # yours once it passes; until then the reference


def matmul_op(a, b):
    """Compute a @ b. Return (out, rule), where `rule(grad)` gives (grad_a, grad_b) in the operands' shapes.

    Each operand is a vector, a matrix, or a stack of matrices whose batch axes broadcast. As in NumPy, a
    vector acts as one row on the left and as one column on the right, and `out` lacks that axis of size 1.

    >>> out, rule = matmul_op(np.array([1.0, 2.0]), np.array([[3.0], [4.0]]))
    >>> out, rule(np.array([10.0]))[0]
    (array([11.]), array([30., 40.]))
    """
    raise NotImplementedError
