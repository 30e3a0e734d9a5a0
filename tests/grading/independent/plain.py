# Model-written from the stubs alone. Manner: the first idiomatic NumPy that comes to mind.
import math
from types import SimpleNamespace
import numpy as np

def central_difference(f, x, h):
    return (f(x + h) - f(x - h)) / (2 * h)

def numerical_gradient(f, x, h):
    x = np.array(x, dtype=np.float64)
    grad = np.zeros_like(x)
    for idx in np.ndindex(x.shape):
        old = x[idx]
        x[idx] = old + h
        fp = f(x)
        x[idx] = old - h
        fm = f(x)
        x[idx] = old
        grad[idx] = (fp - fm) / (2 * h)
    return grad

class Dual:
    def __init__(self, value, slope=0.0):
        self.value, self.slope = value, slope
    def __add__(self, other):
        other = other if isinstance(other, Dual) else Dual(other)
        return Dual(self.value + other.value, self.slope + other.slope)
    def __mul__(self, other):
        other = other if isinstance(other, Dual) else Dual(other)
        return Dual(self.value * other.value, self.slope * other.value + self.value * other.slope)
    def __pow__(self, n):
        if n == 0:
            return Dual(1.0, 0.0)
        return Dual(self.value ** n, n * self.value ** (n - 1) * self.slope)
    def exp(self):
        e = math.exp(self.value)
        return Dual(e, e * self.slope)
    def sin(self):
        return Dual(math.sin(self.value), math.cos(self.value) * self.slope)
    def __radd__(self, other):
        return self + other
    def __rmul__(self, other):
        return self * other

def forward_gradient(f, xs):
    grads = []
    for i in range(len(xs)):
        duals = [Dual(x, 1.0 if j == i else 0.0) for j, x in enumerate(xs)]
        grads.append(f(*duals).slope)
    return grads

def mul_backward(grad, a, b):
    return grad * b, grad * a

def div_backward(grad, a, b):
    return grad / b, -grad * a / b**2

def exp_backward(grad, x):
    return grad * np.exp(x)

def tanh_backward(grad, out):
    return grad * (1 - out**2)

def power_backward(grad, x, n):
    if n == 0:
        return np.zeros_like(x)
    return grad * n * x ** (n - 1)

def swish_backward(grad, x):
    s = 1 / (1 + np.exp(-x))
    return grad * (s + x * s * (1 - s))

def record_op(op, *inputs):
    if op == "add":
        a, b = inputs
        data, slopes = a.data + b.data, (1.0, 1.0)
    elif op == "sub":
        a, b = inputs
        data, slopes = a.data - b.data, (1.0, -1.0)
    elif op == "mul":
        a, b = inputs
        data, slopes = a.data * b.data, (b.data, a.data)
    elif op == "exp":
        data = math.exp(inputs[0].data)
        slopes = (data,)
    else:
        data = math.tanh(inputs[0].data)
        slopes = (1 - data**2,)
    return SimpleNamespace(data=data, parents=inputs, slopes=slopes, grad=0.0)

def topological_sort(root):
    order, visited = [], set()
    stack = [(root, False)]
    while stack:
        node, done = stack.pop()
        if done:
            order.append(node)
        elif node not in visited:
            visited.add(node)
            stack.append((node, True))
            for p in node.parents:
                stack.append((p, False))
    return order

def backpropagate(root):
    order = topological_sort(root)
    for node in order:
        if node.parents:
            node.grad = 0.0
    root.grad += 1.0
    for node in reversed(order):
        for p, s in zip(node.parents, node.slopes):
            p.grad += s * node.grad

class Value:
    def __init__(self, data, parents=(), slopes=()):
        self.data, self.parents, self.slopes, self.grad = data, parents, slopes, 0.0
    def __add__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        return Value(self.data + other.data, (self, other), (1.0, 1.0))
    def __mul__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        return Value(self.data * other.data, (self, other), (other.data, self.data))
    def __pow__(self, n):
        return Value(self.data**n, (self,), (n * self.data ** (n - 1) if n else 0.0,))
    def exp(self):
        e = math.exp(self.data)
        return Value(e, (self,), (e,))
    def tanh(self):
        t = math.tanh(self.data)
        return Value(t, (self,), (1 - t * t,))
    def max(self, other):
        other = other if isinstance(other, Value) else Value(other)
        if self.data >= other.data:
            return Value(self.data, (self, other), (1.0, 0.0))
        return Value(other.data, (self, other), (0.0, 1.0))
    def relu(self):
        return Value(max(self.data, 0.0), (self,), (1.0 if self.data > 0 else 0.0,))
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
    x = np.array(x, dtype=np.float64)
    h = 1e-6
    cols = []
    for j in range(len(x)):
        e = np.zeros_like(x)
        e[j] = h
        cols.append((f(x + e) - f(x - e)) / (2 * h))
    return np.stack(cols, axis=1)

def cumsum_backward(grad):
    return np.cumsum(grad[::-1])[::-1]

def chain_backward(steps, x, grad):
    inputs = []
    for f, _ in steps:
        inputs.append(x)
        x = f(x)
    for (_, vjp), xi in zip(reversed(steps), reversed(inputs)):
        grad = vjp(grad, xi)
    return grad

def gradient_error(f, vjp, x, grad):
    x = np.array(x, dtype=np.float64)
    h = 1e-6
    analytic = vjp(grad, x)
    base = np.sum(grad * f(x))
    worst = 0.0
    for idx in np.ndindex(x.shape):
        xp, xm = x.copy(), x.copy()
        xp[idx] += h
        xm[idx] -= h
        right = (np.sum(grad * f(xp)) - base) / h
        left = (base - np.sum(grad * f(xm))) / h
        if abs(right - left) > 0.01:
            continue
        worst = max(worst, abs((left + right) / 2 - analytic[idx]))
    return worst

def has_planted_bug(f, vjp):
    rng = np.random.default_rng(0)
    for shape in [(2, 2), (3, 3), (2, 3), (4, 2), (3, 5)] * 3:
        x = rng.normal(size=shape) * 2
        grad = rng.normal(size=np.shape(f(x)))
        expected = numerical_gradient(lambda z: np.sum(grad * f(z)), x, 1e-6)
        try:
            got = vjp(grad, x.copy())
        except Exception:
            return True
        if np.shape(got) != x.shape or not np.allclose(got, expected, atol=1e-5, rtol=1e-4):
            return True
    return False

def unbroadcast(grad, shape):
    while grad.ndim > len(shape):
        grad = grad.sum(axis=0)
    for i, n in enumerate(shape):
        if n == 1:
            grad = grad.sum(axis=i, keepdims=True)
    return grad

def broadcast_mul_backward(grad, a, b):
    return unbroadcast(grad * b, a.shape), unbroadcast(grad * a, b.shape)

def sum_backward(grad, shape, axis, keepdims):
    if not keepdims:
        grad = np.expand_dims(grad, axis)
    return np.broadcast_to(grad, shape).copy()

def mean_backward(grad, shape, axis):
    count = np.prod(shape) / grad.size
    return np.broadcast_to(np.expand_dims(grad, axis), shape) / count

def var_backward(grad, x, axis, ddof):
    n = x.shape[axis]
    mean = x.mean(axis=axis, keepdims=True)
    return np.expand_dims(grad, axis) * 2 * (x - mean) / (n - ddof)

def pad_backward(grad, axis, start, length):
    sl = [slice(None)] * grad.ndim
    sl[axis] = slice(start, start + length)
    return grad[tuple(sl)]

def narrow_backward(grad, axis, start, full_extent):
    shape = list(grad.shape)
    shape[axis] = full_extent
    out = np.zeros(shape)
    sl = [slice(None)] * grad.ndim
    sl[axis] = slice(start, start + grad.shape[axis])
    out[tuple(sl)] = grad
    return out

def concatenate_backward(grad, axis, length_a):
    a, b = np.split(grad, [length_a], axis=axis)
    return a, b

def permute_backward(grad, axes):
    axes = [a % grad.ndim for a in axes]
    return grad.transpose(np.argsort(axes))

def adjoint(f, shape, grad):
    out = np.zeros(shape)
    for idx in np.ndindex(shape):
        e = np.zeros(shape)
        e[idx] = 1
        out[idx] = np.sum(grad * f(e))
    return out

def gather_backward(grad, index, size):
    out = np.zeros(size)
    np.add.at(out, index, grad)
    return out

def scatter_add_backward(grad, index):
    return grad[index]

def embedding_backward(grad, tokens, size):
    out = np.zeros((size, grad.shape[-1]))
    np.add.at(out, tokens, grad)
    return out

def matmul_backward(grad, a, b):
    if b.ndim == 1:
        return np.outer(grad, b), a.T @ grad
    return grad @ b.T, a.T @ grad

def batched_matmul_backward(grad, a, b):
    ga = grad @ np.swapaxes(b, -1, -2)
    gb = np.swapaxes(a, -1, -2) @ grad
    return unbroadcast(ga, a.shape), unbroadcast(gb, b.shape)

def relu_backward(grad, x):
    return grad * (x > 0)

def clamp_backward(grad, x, low, high):
    return grad * ((x > low) & (x < high))

def safe_sqrt_backward(grad, x):
    safe = np.where(x > 0, x, 1.0)
    return np.where(x > 0, grad / (2 * np.sqrt(safe)), 0.0)

def maximum_backward(grad, left, right, ties):
    wl, wr = {"first": (1, 0), "last": (0, 1), "split": (0.5, 0.5), "all": (1, 1)}[ties]
    eq = left == right
    return grad * ((left > right) + wl * eq), grad * ((right > left) + wr * eq)

def amax_backward(grad, x, axis):
    mask = x == x.max(axis=axis, keepdims=True)
    return np.expand_dims(grad, axis) * mask / mask.sum(axis=axis, keepdims=True)

def stable_softmax(x, axis):
    e = np.exp(x - x.max(axis=axis, keepdims=True))
    return e / e.sum(axis=axis, keepdims=True)

def stable_logsumexp(x, axis):
    m = x.max(axis=axis, keepdims=True)
    return np.log(np.exp(x - m).sum(axis=axis)) + np.squeeze(m, axis)

def softmax_backward(grad, out, axis):
    return out * (grad - (grad * out).sum(axis=axis, keepdims=True))

def logsumexp_backward(grad, x, axis):
    return np.expand_dims(grad, axis) * stable_softmax(x, axis)

def cross_entropy_backward(grad, logits, targets):
    p = stable_softmax(logits, 1)
    n = len(targets)
    p[np.arange(n), targets] -= 1
    return grad * p / n

def sgd_step(param, grad, velocity, lr, momentum):
    v = momentum * velocity + grad
    return param - lr * v, v

def adam_step(param, grad, m, v, t, lr):
    m = 0.9 * m + 0.1 * grad
    v = 0.999 * v + 0.001 * grad**2
    m_hat = m / (1 - 0.9**t)
    v_hat = v / (1 - 0.999**t)
    return param - lr * m_hat / (np.sqrt(v_hat) + 1e-8), m, v

def clip_gradients(grad_w, grad_b, max_norm):
    norm = np.sqrt(np.sum(grad_w**2) + np.sum(grad_b**2))
    if norm > max_norm:
        scale = max_norm / norm
        return grad_w * scale, grad_b * scale
    return grad_w, grad_b

def train_loop(params, loss_fn, lr, steps):
    losses = []
    for _ in range(steps):
        for p in params:
            p.grad = 0.0
        loss = loss_fn()
        loss.backward()
        losses.append(loss.data)
        for p in params:
            p.data -= lr * p.grad
    return losses

def conv1d_backward(grad, x, w, stride):
    gx, gw = np.zeros_like(x), np.zeros_like(w)
    k = len(w)
    for i, g in enumerate(grad):
        s = i * stride
        gx[s:s + k] += g * w
        gw += g * x[s:s + k]
    return gx, gw

def conv2d_backward(grad, x, w, stride):
    gx, gw = np.zeros_like(x), np.zeros_like(w)
    kh, kw = w.shape
    for i in range(grad.shape[0]):
        for j in range(grad.shape[1]):
            r, c = i * stride[0], j * stride[1]
            gx[r:r + kh, c:c + kw] += grad[i, j] * w
            gw += grad[i, j] * x[r:r + kh, c:c + kw]
    return gx, gw

def max_pool_backward(grad, x, size, stride):
    gx = np.zeros_like(x)
    for i in range(grad.shape[0]):
        for j in range(grad.shape[1]):
            r, c = i * stride[0], j * stride[1]
            window = x[r:r + size[0], c:c + size[1]]
            a, b = np.unravel_index(np.argmax(window), window.shape)
            gx[r + a, c + b] += grad[i, j]
    return gx

def layer_norm_backward(grad, x, weight, eps):
    mean = x.mean(axis=1, keepdims=True)
    std = np.sqrt(x.var(axis=1, keepdims=True) + eps)
    normal = (x - mean) / std
    g = grad * weight
    gx = (g - g.mean(axis=1, keepdims=True) - normal * (g * normal).mean(axis=1, keepdims=True)) / std
    return gx, (grad * normal).sum(axis=0)

def tanh_double_backward(grad, g, x):
    t = np.tanh(x)
    return grad * (1 - t**2), grad * g * -2 * t * (1 - t**2)

def hessian_vector_product(gradient, x, v):
    x = np.asarray(x, dtype=np.float64)
    h = 1e-5
    return (gradient(x + h * v) - gradient(x - h * v)) / (2 * h)

def checkpointed_backward(f, vjp, x, grad, steps, every):
    checkpoints = []
    for i in range(steps):
        if i % every == 0:
            checkpoints.append((i, x))
        x = f(x)
    for start, x in reversed(checkpoints):
        inputs = [x]
        for _ in range(min(every, steps - start) - 1):
            inputs.append(f(inputs[-1]))
        for xi in reversed(inputs):
            grad = vjp(grad, xi)
    return grad

def attention_backward(grad, q, k, v):
    scale = np.sqrt(q.shape[1])
    p = stable_softmax(q @ k.T / scale, 1)
    gv = p.T @ grad
    gp = grad @ v.T
    gs = softmax_backward(gp, p, 1) / scale
    return gs @ k, gs.T @ q, gv
