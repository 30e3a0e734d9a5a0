# Model-written from the stubs alone. Manner: fluent in NumPy, and as short as can be.
import math
from collections import defaultdict
from graphlib import TopologicalSorter
from types import SimpleNamespace
import numpy as np

def central_difference(f, x, h):
    return (f(x + h) - f(x - h)) / h / 2

def numerical_gradient(f, x, h):
    x = np.asarray(x, float)
    E = h * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([f(x + e) - f(x - e) for e in E], x.shape) / (2 * h)

def lift(x, cls):
    return x if isinstance(x, cls) else cls(x)

class Dual:
    def __init__(self, value, slope=0.0):
        self.value, self.slope = value, slope
    def _chain(self, y, dy):
        return Dual(y, dy * self.slope)
    def __add__(self, other):
        o = lift(other, Dual)
        return Dual(self.value + o.value, self.slope + o.slope)
    def __mul__(self, other):
        o = lift(other, Dual)
        return Dual(self.value * o.value, self.value * o.slope + self.slope * o.value)
    def __pow__(self, n):
        return self._chain(self.value**n, n and n * self.value ** (n - 1))
    def exp(self):
        return self._chain(y := math.exp(self.value), y)
    def sin(self):
        return self._chain(math.sin(self.value), math.cos(self.value))
    def __radd__(self, other):
        return self + other
    def __rmul__(self, other):
        return self * other

def forward_gradient(f, xs):
    return [f(*(Dual(x, float(i == j)) for j, x in enumerate(xs))).slope for i in range(len(xs))]

def mul_backward(grad, a, b):
    return grad * b, grad * a

def div_backward(grad, a, b):
    return (ga := grad / b), -ga * a / b

def exp_backward(grad, x):
    return grad * np.exp(x)

def tanh_backward(grad, out):
    return grad * (1 - out * out)

def power_backward(grad, x, n):
    return grad * n * x ** (n - 1) if n else 0 * grad

def swish_backward(grad, x):
    s = 1 / (1 + np.exp(-x))
    return grad * s * (1 + x * (1 - s))

OPS = {
    "add": lambda a, b: (a + b, (1.0, 1.0)),
    "sub": lambda a, b: (a - b, (1.0, -1.0)),
    "mul": lambda a, b: (a * b, (b, a)),
    "exp": lambda a: (math.exp(a), (math.exp(a),)),
    "tanh": lambda a: (math.tanh(a), (1 - math.tanh(a) ** 2,)),
}

def record_op(op, *inputs):
    y, dy = OPS[op](*(n.data for n in inputs))
    return SimpleNamespace(data=y, parents=inputs, slopes=dy, grad=0.0)

def topological_sort(root):
    G, todo = {}, [root]
    for n in todo:
        if n not in G:
            G[n] = n.parents
            todo += n.parents
    return list(TopologicalSorter(G).static_order())

def backpropagate(root):
    g = defaultdict(float, {root: 1.0})
    for n in topological_sort(root)[::-1]:
        for p, s in zip(n.parents, n.slopes):
            g[p] += s * g[n]
        if not n.parents:
            n.grad += g[n]

class Value:
    def __init__(self, data, parents=(), slopes=()):
        self.data, self.parents, self.slopes, self.grad = data, parents, slopes, 0.0
    def __add__(self, other):
        o = lift(other, Value)
        return Value(self.data + o.data, (self, o), (1, 1))
    def __mul__(self, other):
        o = lift(other, Value)
        return Value(self.data * o.data, (self, o), (o.data, self.data))
    def __pow__(self, n):
        return Value(self.data**n, (self,), (n and n * self.data ** (n - 1),))
    def exp(self):
        return Value(y := math.exp(self.data), (self,), (y,))
    def tanh(self):
        return Value(y := math.tanh(self.data), (self,), (1 - y * y,))
    def max(self, other):
        w = max(self, lift(other, Value), key=lambda v: v.data)
        return Value(w.data, (w,), (1,))
    def relu(self):
        return Value(0.0).max(self)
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
    x = np.asarray(x, float)
    return np.column_stack([f(x + e) - f(x - e) for e in 1e-6 * np.eye(len(x))]) / 2e-6

def cumsum_backward(grad):
    return grad[::-1].cumsum()[::-1]

def chain_backward(steps, x, grad):
    if not steps:
        return grad
    (f, vjp), *rest = steps
    return vjp(chain_backward(rest, f(x), grad), x)

def gradient_error(f, vjp, x, grad):
    x, h = np.asarray(x, float), 1e-6
    L = lambda z: (grad * f(z)).sum()
    E = h * np.eye(x.size).reshape(-1, *x.shape)
    r, l = (np.array([s * (L(x + s * e) - L(x)) / h for e in E]) for s in (1, -1))
    return np.abs((r + l) / 2 - np.ravel(vjp(grad, x)))[abs(r - l) <= 0.01].max(initial=0)

def has_planted_bug(f, vjp):
    R = np.random.default_rng(7)
    def ok(x):
        g = R.standard_normal(np.shape(f(x)))
        return np.shape(vjp(g, x)) == x.shape and gradient_error(f, vjp, x, g) < 1e-4
    try:
        return not all(ok(s * R.standard_normal((m, n))) for m in (2, 3, 5) for n in (2, 3, 4) for s in (1, 3))
    except Exception:
        return True

def unbroadcast(grad, shape):
    full = (1,) * (grad.ndim - len(shape)) + tuple(shape)
    return grad.sum(tuple(i for i, n in enumerate(full) if n == 1)).reshape(shape)

def broadcast_mul_backward(grad, a, b):
    return unbroadcast(grad * b, a.shape), unbroadcast(grad * a, b.shape)

def sum_backward(grad, shape, axis, keepdims):
    return np.broadcast_to(grad if keepdims else np.expand_dims(grad, axis), shape)

def mean_backward(grad, shape, axis):
    return sum_backward(grad, shape, axis, False) / np.take(shape, axis).prod()

def var_backward(grad, x, axis, ddof):
    return 2 * np.expand_dims(grad, axis) * (x - x.mean(axis, keepdims=True)) / (x.shape[axis] - ddof)

def pad_backward(grad, axis, start, length):
    return grad.take(range(start, start + length), axis)

def narrow_backward(grad, axis, start, full_extent):
    return np.pad(grad, [(start, full_extent - start - n) if i == axis % grad.ndim else (0, 0) for i, n in enumerate(grad.shape)])

def concatenate_backward(grad, axis, length_a):
    return tuple(np.split(grad, [length_a], axis))

def permute_backward(grad, axes):
    return np.moveaxis(grad, range(grad.ndim), axes)

def adjoint(f, shape, grad):
    return np.reshape([np.vdot(grad, f(e.reshape(shape))) for e in np.eye(math.prod(shape))], shape)

def gather_backward(grad, index, size):
    return np.bincount(index, grad, size).astype(float)

def scatter_add_backward(grad, index):
    return grad[index]

def embedding_backward(grad, tokens, size):
    np.add.at(T := np.zeros((size, grad.shape[-1])), tokens, grad)
    return T

def matmul_backward(grad, a, b):
    return grad.reshape(len(a), -1) @ b.reshape(len(b), -1).T, a.T @ grad

def batched_matmul_backward(grad, a, b):
    return unbroadcast(grad @ b.mT, a.shape), unbroadcast(a.mT @ grad, b.shape)

def relu_backward(grad, x):
    return np.where(x > 0, grad, 0.0)

def clamp_backward(grad, x, low, high):
    return grad * (x.clip(low, high) == x)

def safe_sqrt_backward(grad, x):
    return grad / 2 / np.sqrt(np.where(x > 0, x, np.inf))

def maximum_backward(grad, left, right, ties):
    l, r = dict(first=(1, 0), last=(0, 1), split=(0.5, 0.5), all=(1, 1))[ties]
    return grad * np.heaviside(left - right, l), grad * np.heaviside(right - left, r)

def amax_backward(grad, x, axis):
    gx = np.zeros_like(x)
    np.put_along_axis(gx, x.argmax(axis, keepdims=True), np.expand_dims(grad, axis), axis)
    return gx

def stable_softmax(x, axis):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)

def stable_logsumexp(x, axis):
    return x.max(axis) + np.log(np.exp(x - x.max(axis, keepdims=True)).sum(axis))

def softmax_backward(grad, out, axis):
    return out * (grad - (grad * out).sum(axis, keepdims=True))

def logsumexp_backward(grad, x, axis):
    return stable_softmax(x, axis) * np.expand_dims(grad, axis)

def cross_entropy_backward(grad, logits, targets):
    return grad * (stable_softmax(logits, -1) - np.eye(logits.shape[1])[targets]) / len(logits)

def sgd_step(param, grad, velocity, lr, momentum):
    v = momentum * velocity + grad
    return param - lr * v, v

def adam_step(param, grad, m, v, t, lr):
    m, v = 0.9 * m + 0.1 * grad, 0.999 * v + 0.001 * grad**2
    return param - lr * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8), m, v

def clip_gradients(grad_w, grad_b, max_norm):
    c = max_norm / max(max_norm, np.linalg.norm(np.r_[grad_w.ravel(), grad_b.ravel()]))
    return c * grad_w, c * grad_b

def train_loop(params, loss_fn, lr, steps):
    def step():
        for p in params:
            p.grad = 0.0
        (L := loss_fn()).backward()
        y = L.data
        for p in params:
            p.data -= lr * p.grad
        return y
    return [step() for _ in range(steps)]

def conv1d_backward(grad, x, w, stride):
    I = stride * np.arange(len(grad))[:, None] + np.arange(len(w))
    return np.bincount(I.ravel(), np.outer(grad, w).ravel(), len(x)), grad @ x[I]

def conv2d_backward(grad, x, w, stride):
    (m, n), (s, t), gx, gw = grad.shape, stride, np.zeros_like(x), np.zeros_like(w)
    for i, j in np.ndindex(w.shape):
        S = np.s_[i : i + s * m : s, j : j + t * n : t]
        gx[S] += w[i, j] * grad
        gw[i, j] = np.vdot(grad, x[S])
    return gx, gw

def max_pool_backward(grad, x, size, stride):
    gx = np.zeros_like(x)
    for ij, g in np.ndenumerate(grad):
        S = tuple(slice(i * s, i * s + k) for i, s, k in zip(ij, stride, size))
        gx[S][divmod(x[S].argmax(), size[1])] += g
    return gx

def layer_norm_backward(grad, x, weight, eps):
    mu = lambda a: a.mean(-1, keepdims=True)
    r = (mu((x - mu(x)) ** 2) + eps) ** -0.5
    z, g = r * (x - mu(x)), grad * weight
    return r * (g - mu(g) - z * mu(g * z)), np.einsum("ij,ij->j", grad, z)

def tanh_double_backward(grad, g, x):
    t = np.tanh(x)
    return (gg := grad * (1 - t * t)), -2 * t * g * gg

def hessian_vector_product(gradient, x, v):
    d = 1e-5 * np.asarray(v, float)
    return (gradient(x + d) - gradient(x - d)) / 2e-5

def checkpointed_backward(f, vjp, x, grad, steps, every):
    def run(x, n):
        for i in range(n):
            yield (x := f(x) if i else x)
    C = [(i, z) for i, z in enumerate(run(x, steps)) if i % every == 0]
    for i, c in C[::-1]:
        for z in [*run(c, min(every, steps - i))][::-1]:
            grad = vjp(grad, z)
    return grad

def attention_backward(grad, q, k, v):
    c = q.shape[-1] ** -0.5
    P = stable_softmax(c * q @ k.T, -1)
    dS = c * softmax_backward(grad @ v.T, P, -1)
    return dS @ k, dS.T @ q, P.T @ grad
