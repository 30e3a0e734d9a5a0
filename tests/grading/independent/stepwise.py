# Model-written from the stubs alone. Manner: one named step a line, as a careful student writes.
import math
from types import SimpleNamespace
import numpy as np

def central_difference(f, x, h):
    rise = f(x + h) - f(x - h)
    run = 2 * h
    return rise / run

def numerical_gradient(f, x, h):
    x64 = x.astype(np.float64)
    result = np.zeros(x64.shape)
    for index in np.ndindex(*x64.shape):
        x_plus = x64.copy()
        x_plus[index] += h
        x_minus = x64.copy()
        x_minus[index] -= h
        result[index] = (f(x_plus) - f(x_minus)) / (2 * h)
    return result

class Dual:
    def __init__(self, value, slope=0.0):
        self.value, self.slope = value, slope
    def __add__(self, other):
        if not isinstance(other, Dual):
            other = Dual(other, 0.0)
        value = self.value + other.value
        slope = self.slope + other.slope
        return Dual(value, slope)
    def __mul__(self, other):
        if not isinstance(other, Dual):
            other = Dual(other, 0.0)
        value = self.value * other.value
        slope = self.value * other.slope + other.value * self.slope
        return Dual(value, slope)
    def __pow__(self, n):
        value = self.value ** n
        slope = 0.0 if n == 0 else n * self.value ** (n - 1) * self.slope
        return Dual(value, slope)
    def exp(self):
        value = math.exp(self.value)
        return Dual(value, value * self.slope)
    def sin(self):
        value = math.sin(self.value)
        slope = math.cos(self.value) * self.slope
        return Dual(value, slope)
    def __radd__(self, other):
        return self + other
    def __rmul__(self, other):
        return self * other

def forward_gradient(f, xs):
    gradient = []
    for i in range(len(xs)):
        args = [Dual(x) for x in xs]
        args[i] = Dual(xs[i], 1.0)
        output = f(*args)
        gradient.append(output.slope)
    return gradient

def mul_backward(grad, a, b):
    grad_a = grad * b
    grad_b = grad * a
    return grad_a, grad_b

def div_backward(grad, a, b):
    grad_a = grad / b
    grad_b = -grad * a / (b * b)
    return grad_a, grad_b

def exp_backward(grad, x):
    out = np.exp(x)
    return grad * out

def tanh_backward(grad, out):
    local = 1 - out * out
    return grad * local

def power_backward(grad, x, n):
    if n == 0:
        return np.zeros(x.shape)
    local = n * x ** (n - 1)
    return grad * local

def swish_backward(grad, x):
    s = 1 / (1 + np.exp(-x))
    direct = grad * s
    grad_s = grad * x
    through_sigmoid = grad_s * s * (1 - s)
    return direct + through_sigmoid

def record_op(op, *inputs):
    values = [node.data for node in inputs]
    if op == "add":
        data = values[0] + values[1]
        slopes = (1.0, 1.0)
    elif op == "sub":
        data = values[0] - values[1]
        slopes = (1.0, -1.0)
    elif op == "mul":
        data = values[0] * values[1]
        slopes = (values[1], values[0])
    elif op == "exp":
        data = math.exp(values[0])
        slopes = (data,)
    elif op == "tanh":
        data = math.tanh(values[0])
        slopes = (1 - data * data,)
    else:
        raise ValueError(op)
    return SimpleNamespace(data=data, parents=tuple(inputs), slopes=slopes, grad=0.0)

def topological_sort(root):
    order = []
    finished = set()
    stack = [root]
    while stack:
        node = stack[-1]
        if node in finished:
            stack.pop()
            continue
        waiting = [parent for parent in node.parents if parent not in finished]
        if waiting:
            stack.extend(waiting)
        else:
            finished.add(node)
            order.append(node)
            stack.pop()
    return order

def backpropagate(root):
    order = topological_sort(root)
    grads = {node: 0.0 for node in order}
    grads[root] = 1.0
    for node in reversed(order):
        if not node.parents:
            node.grad += grads[node]
        for parent, slope in zip(node.parents, node.slopes):
            grads[parent] += grads[node] * slope

class Value:
    def __init__(self, data, parents=(), slopes=()):
        self.data, self.parents, self.slopes, self.grad = data, parents, slopes, 0.0
    def __add__(self, other):
        if not isinstance(other, Value):
            other = Value(other)
        data = self.data + other.data
        return Value(data, (self, other), (1.0, 1.0))
    def __mul__(self, other):
        if not isinstance(other, Value):
            other = Value(other)
        data = self.data * other.data
        return Value(data, (self, other), (other.data, self.data))
    def __pow__(self, n):
        data = self.data ** n
        slope = n * self.data ** (n - 1) if n != 0 else 0.0
        return Value(data, (self,), (slope,))
    def exp(self):
        data = math.exp(self.data)
        return Value(data, (self,), (data,))
    def tanh(self):
        data = math.tanh(self.data)
        slope = 1 - data ** 2
        return Value(data, (self,), (slope,))
    def max(self, other):
        if not isinstance(other, Value):
            other = Value(other)
        if self.data >= other.data:
            data, slopes = self.data, (1.0, 0.0)
        else:
            data, slopes = other.data, (0.0, 1.0)
        return Value(data, (self, other), slopes)
    def relu(self):
        if self.data > 0:
            return Value(self.data, (self,), (1.0,))
        return Value(0.0, (self,), (0.0,))
    def backward(self):
        backpropagate(self)
    def __radd__(self, other):
        return self + other
    def __rmul__(self, other):
        return self * other
    def __neg__(self):
        return self * -1
    def __sub__(self, other):
        return self + -other
    def __rsub__(self, other):
        return -self + other
    def __truediv__(self, other):
        return self * other**-1
    def __repr__(self):
        return f"Value({self.data:g}, grad={self.grad:g})"

def numerical_jacobian(f, x):
    x = x.astype(np.float64)
    step = 1e-6
    n = len(x)
    m = len(f(x))
    jacobian = np.zeros((m, n))
    for j in range(n):
        x_plus = x.copy()
        x_plus[j] += step
        x_minus = x.copy()
        x_minus[j] -= step
        jacobian[:, j] = (f(x_plus) - f(x_minus)) / (2 * step)
    return jacobian

def cumsum_backward(grad):
    flipped = np.flip(grad)
    sums = np.cumsum(flipped)
    return np.flip(sums)

def chain_backward(steps, x, grad):
    saved = []
    current = x
    for f, vjp in steps:
        saved.append((vjp, current))
        current = f(current)
    for vjp, step_input in reversed(saved):
        grad = vjp(grad, step_input)
    return grad

def gradient_error(f, vjp, x, grad):
    step = 1e-6
    x = x.astype(np.float64)
    claimed = vjp(grad, x.copy())
    def loss(point):
        return np.sum(grad * f(point))
    centre = loss(x)
    errors = [0.0]
    for index in np.ndindex(*x.shape):
        nudge = np.zeros(x.shape)
        nudge[index] = step
        above = loss(x + nudge)
        below = loss(x - nudge)
        right_slope = (above - centre) / step
        left_slope = (centre - below) / step
        if abs(right_slope - left_slope) <= 0.01:
            estimate = (above - below) / (2 * step)
            errors.append(abs(estimate - claimed[index]))
    return max(errors)

def has_planted_bug(f, vjp):
    rng = np.random.default_rng(42)
    for rows in (2, 3, 4):
        for columns in (2, 3, 5):
            x = rng.uniform(-3, 3, (rows, columns))
            grad = rng.uniform(-2, 2, np.shape(f(x)))
            try:
                if vjp(grad, x).shape != x.shape:
                    return True
                error = gradient_error(f, vjp, x, grad)
            except Exception:
                return True
            if error > 1e-4:
                return True
    return False

def unbroadcast(grad, shape):
    extra = grad.ndim - len(shape)
    grad = grad.sum(axis=tuple(range(extra)))
    stretched = tuple(i for i, size in enumerate(shape) if size == 1)
    grad = grad.sum(axis=stretched, keepdims=True)
    return grad

def broadcast_mul_backward(grad, a, b):
    grad_a = unbroadcast(grad * b, a.shape)
    grad_b = unbroadcast(grad * a, b.shape)
    return grad_a, grad_b

def sum_backward(grad, shape, axis, keepdims):
    if not keepdims:
        grad = np.expand_dims(grad, axis)
    grad_x = np.ones(shape) * grad
    return grad_x

def mean_backward(grad, shape, axis):
    axes = (axis,) if isinstance(axis, int) else axis
    count = 1
    for a in axes:
        count *= shape[a]
    grad = np.expand_dims(grad, axes)
    return np.ones(shape) * grad / count

def var_backward(grad, x, axis, ddof):
    n = x.shape[axis]
    centred = x - np.mean(x, axis=axis, keepdims=True)
    local = 2 * centred / (n - ddof)
    grad = np.expand_dims(grad, axis)
    return grad * local

def pad_backward(grad, axis, start, length):
    positions = np.arange(start, start + length)
    return np.take(grad, positions, axis=axis)

def narrow_backward(grad, axis, start, full_extent):
    length = grad.shape[axis]
    after = full_extent - start - length
    widths = [(0, 0)] * grad.ndim
    widths[axis] = (start, after)
    return np.pad(grad, widths)

def concatenate_backward(grad, axis, length_a):
    grad_a, grad_b = np.split(grad, [length_a], axis)
    return grad_a, grad_b

def permute_backward(grad, axes):
    inverse = [0] * len(axes)
    for position, axis in enumerate(axes):
        inverse[axis] = position
    return np.transpose(grad, inverse)

def adjoint(f, shape, grad):
    grad_x = np.zeros(shape)
    for index in np.ndindex(*shape):
        basis = np.zeros(shape)
        basis[index] = 1.0
        column = f(basis)
        grad_x[index] = np.sum(column * grad)
    return grad_x

def gather_backward(grad, index, size):
    grad_x = np.zeros(size)
    np.add.at(grad_x, index, grad)
    return grad_x

def scatter_add_backward(grad, index):
    grad_x = grad[index]
    return grad_x

def embedding_backward(grad, tokens, size):
    width = grad.shape[-1]
    grad_table = np.zeros((size, width))
    flat_tokens = tokens.reshape(-1)
    flat_grad = grad.reshape(-1, width)
    np.add.at(grad_table, flat_tokens, flat_grad)
    return grad_table

def matmul_backward(grad, a, b):
    if b.ndim == 1:
        grad_a = np.outer(grad, b)
    else:
        grad_a = grad @ b.T
    grad_b = a.T @ grad
    return grad_a, grad_b

def batched_matmul_backward(grad, a, b):
    a_t = np.swapaxes(a, -2, -1)
    b_t = np.swapaxes(b, -2, -1)
    grad_a = unbroadcast(grad @ b_t, a.shape)
    grad_b = unbroadcast(a_t @ grad, b.shape)
    return grad_a, grad_b

def relu_backward(grad, x):
    mask = x > 0
    return grad * mask

def clamp_backward(grad, x, low, high):
    inside = (x >= low) & (x <= high)
    return grad * inside

def safe_sqrt_backward(grad, x):
    grad_x = np.zeros(x.shape)
    positive = x > 0
    grad_x[positive] = grad[positive] * 0.5 / np.sqrt(x[positive])
    return grad_x

def maximum_backward(grad, left, right, ties):
    if ties == "first":
        left_share, right_share = 1.0, 0.0
    elif ties == "last":
        left_share, right_share = 0.0, 1.0
    elif ties == "split":
        left_share, right_share = 0.5, 0.5
    else:
        left_share, right_share = 1.0, 1.0
    tied = left == right
    grad_left = grad * np.where(tied, left_share, left > right)
    grad_right = grad * np.where(tied, right_share, right > left)
    return grad_left, grad_right

def amax_backward(grad, x, axis):
    largest = np.max(x, axis=axis, keepdims=True)
    winners = x == largest
    count = np.sum(winners, axis=axis, keepdims=True)
    grad = np.expand_dims(grad, axis)
    return winners * grad / count

def stable_softmax(x, axis):
    shifted = x - np.max(x, axis=axis, keepdims=True)
    exps = np.exp(shifted)
    total = np.sum(exps, axis=axis, keepdims=True)
    return exps / total

def stable_logsumexp(x, axis):
    largest = np.max(x, axis=axis, keepdims=True)
    total = np.sum(np.exp(x - largest), axis=axis, keepdims=True)
    result = largest + np.log(total)
    return np.squeeze(result, axis=axis)

def softmax_backward(grad, out, axis):
    weighted = np.sum(grad * out, axis=axis, keepdims=True)
    return out * (grad - weighted)

def logsumexp_backward(grad, x, axis):
    shifted = x - np.max(x, axis=axis, keepdims=True)
    exps = np.exp(shifted)
    softmax = exps / np.sum(exps, axis=axis, keepdims=True)
    return softmax * np.expand_dims(grad, axis)

def cross_entropy_backward(grad, logits, targets):
    batch, classes = logits.shape
    probabilities = stable_softmax(logits, axis=1)
    one_hot = np.zeros((batch, classes))
    one_hot[np.arange(batch), targets] = 1
    return grad * (probabilities - one_hot) / batch

def sgd_step(param, grad, velocity, lr, momentum):
    new_velocity = velocity * momentum + grad
    new_param = param - lr * new_velocity
    return new_param, new_velocity

def adam_step(param, grad, m, v, t, lr):
    new_m = 0.9 * m + 0.1 * grad
    new_v = 0.999 * v + 0.001 * grad ** 2
    m_hat = new_m / (1 - 0.9 ** t)
    v_hat = new_v / (1 - 0.999 ** t)
    new_param = param - lr * m_hat / (np.sqrt(v_hat) + 1e-8)
    return new_param, new_m, new_v

def clip_gradients(grad_w, grad_b, max_norm):
    squares = np.sum(grad_w ** 2) + np.sum(grad_b ** 2)
    norm = np.sqrt(squares)
    if norm <= max_norm:
        return grad_w, grad_b
    factor = max_norm / norm
    return grad_w * factor, grad_b * factor

def train_loop(params, loss_fn, lr, steps):
    history = []
    for step in range(steps):
        loss = loss_fn()
        history.append(float(loss.data))
        for param in params:
            param.grad = 0.0
        loss.backward()
        for param in params:
            param.data = param.data - lr * param.grad
    return history

def conv1d_backward(grad, x, w, stride):
    grad_x = np.zeros(x.shape)
    grad_w = np.zeros(w.shape)
    for i in range(len(grad)):
        start = i * stride
        end = start + len(w)
        grad_x[start:end] += grad[i] * w
        grad_w += grad[i] * x[start:end]
    return grad_x, grad_w

def conv2d_backward(grad, x, w, stride):
    down, across = stride
    height, width = w.shape
    grad_x = np.zeros(x.shape)
    grad_w = np.zeros(w.shape)
    for i in range(grad.shape[0]):
        for j in range(grad.shape[1]):
            rows = slice(i * down, i * down + height)
            columns = slice(j * across, j * across + width)
            grad_x[rows, columns] += grad[i, j] * w
            grad_w += grad[i, j] * x[rows, columns]
    return grad_x, grad_w

def max_pool_backward(grad, x, size, stride):
    height, width = size
    down, across = stride
    grad_x = np.zeros(x.shape)
    for i in range(grad.shape[0]):
        for j in range(grad.shape[1]):
            top = i * down
            left = j * across
            window = x[top:top + height, left:left + width]
            best = np.argmax(window)
            row = best // width
            column = best % width
            grad_x[top + row, left + column] += grad[i, j]
    return grad_x

def layer_norm_backward(grad, x, weight, eps):
    n = x.shape[1]
    centred = x - np.mean(x, axis=1, keepdims=True)
    variance = np.mean(centred ** 2, axis=1, keepdims=True)
    inv_std = 1 / np.sqrt(variance + eps)
    normal = centred * inv_std
    grad_weight = np.sum(grad * normal, axis=0)
    grad_normal = grad * weight
    grad_variance = np.sum(grad_normal * centred, axis=1, keepdims=True) * -0.5 * inv_std ** 3
    grad_centred = grad_normal * inv_std + grad_variance * 2 * centred / n
    grad_x = grad_centred - np.mean(grad_centred, axis=1, keepdims=True)
    return grad_x, grad_weight

def tanh_double_backward(grad, g, x):
    t = np.tanh(x)
    slope = 1 - t ** 2
    grad_g = grad * slope
    grad_x = grad * g * (-2 * t * slope)
    return grad_g, grad_x

def hessian_vector_product(gradient, x, v):
    step = 1e-5
    x = x.astype(np.float64)
    v = v.astype(np.float64)
    ahead = gradient(x + step * v)
    behind = gradient(x - step * v)
    return (ahead - behind) / (2 * step)

def checkpointed_backward(f, vjp, x, grad, steps, every):
    saved = {}
    current = x
    for step in range(steps):
        if step % every == 0:
            saved[step] = current
        current = f(current)
    for start in sorted(saved, reverse=True):
        end = min(start + every, steps)
        segment = []
        current = saved[start]
        for step in range(start, end):
            segment.append(current)
            current = f(current)
        while segment:
            grad = vjp(grad, segment.pop())
    return grad

def attention_backward(grad, q, k, v):
    d = q.shape[1]
    scores = q @ k.T / np.sqrt(d)
    p = stable_softmax(scores, axis=1)
    grad_p = grad @ v.T
    grad_v = p.T @ grad
    grad_scores = softmax_backward(grad_p, p, axis=1)
    grad_q = grad_scores @ k / np.sqrt(d)
    grad_k = grad_scores.T @ q / np.sqrt(d)
    return grad_q, grad_k, grad_v
