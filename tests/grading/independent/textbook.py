# Model-written from the stubs alone. Manner: has followed other courses, and writes dx, dout and nditer.
import math
from types import SimpleNamespace
import numpy as np

def central_difference(f, x, h):
    return (f(x + h) - f(x - h)) / (2.0 * h)

def numerical_gradient(f, x, h):
    x = x.astype(np.float64)
    dx = np.zeros_like(x)
    it = np.nditer(x, flags=["multi_index"])
    while not it.finished:
        ix = it.multi_index
        oldval = x[ix]
        x[ix] = oldval + h
        pos = float(f(x))
        x[ix] = oldval - h
        neg = float(f(x))
        x[ix] = oldval
        dx[ix] = (pos - neg) / (2 * h)
        it.iternext()
    return dx

class Dual:
    def __init__(self, value, slope=0.0):
        self.value, self.slope = value, slope
    def __add__(self, other):
        other = other if isinstance(other, Dual) else Dual(other, 0.0)
        return Dual(self.value + other.value, self.slope + other.slope)
    def __mul__(self, other):
        other = other if isinstance(other, Dual) else Dual(other, 0.0)
        return Dual(self.value * other.value, self.value * other.slope + self.slope * other.value)
    def __pow__(self, n):
        assert isinstance(n, (int, float))
        d = n * self.value ** (n - 1) if n != 0 else 0.0
        return Dual(self.value**n, d * self.slope)
    def exp(self):
        out = math.exp(self.value)
        return Dual(out, out * self.slope)
    def sin(self):
        return Dual(math.sin(self.value), math.cos(self.value) * self.slope)
    def __radd__(self, other):
        return self + other
    def __rmul__(self, other):
        return self * other

def forward_gradient(f, xs):
    n = len(xs)
    out = [0.0] * n
    for i in range(n):
        seeds = [Dual(xs[j], 1.0 if i == j else 0.0) for j in range(n)]
        out[i] = f(*seeds).slope
    return out

def mul_backward(grad, a, b):
    da = b * grad
    db = a * grad
    return da, db

def div_backward(grad, a, b):
    da = grad / b
    db = -a / b**2 * grad
    return da, db

def exp_backward(grad, x):
    dx = np.exp(x) * grad
    return dx

def tanh_backward(grad, out):
    return (1.0 - out**2) * grad

def power_backward(grad, x, n):
    if n == 0:
        return np.zeros_like(grad)
    return (n * np.power(x, n - 1)) * grad

def swish_backward(grad, x):
    sig = 1.0 / (1.0 + np.exp(-x))
    dx = sig * grad
    dsig = x * grad
    dx += sig * (1 - sig) * dsig
    return dx

def record_op(op, *inputs):
    def node(data, *slopes):
        return SimpleNamespace(data=data, parents=tuple(inputs), slopes=slopes, grad=0.0)
    if len(inputs) == 2:
        a, b = inputs[0].data, inputs[1].data
        if op == "add":
            return node(a + b, 1.0, 1.0)
        if op == "sub":
            return node(a - b, 1.0, -1.0)
        return node(a * b, b, a)
    x = inputs[0].data
    if op == "exp":
        return node(math.exp(x), math.exp(x))
    t = math.tanh(x)
    return node(t, 1 - t**2)

def topological_sort(root):
    topo = []
    visited = {root}
    stack = [(root, iter(root.parents))]
    while stack:
        v, children = stack[-1]
        for child in children:
            if child not in visited:
                visited.add(child)
                stack.append((child, iter(child.parents)))
                break
        else:
            topo.append(v)
            stack.pop()
    return topo

def backpropagate(root):
    topo = topological_sort(root)
    grads = {root: 1.0}
    for v in reversed(topo):
        g = grads.pop(v)
        if v.parents:
            for child, local in zip(v.parents, v.slopes):
                grads[child] = grads.get(child, 0.0) + local * g
        else:
            v.grad += g

class Value:
    def __init__(self, data, parents=(), slopes=()):
        self.data, self.parents, self.slopes, self.grad = data, parents, slopes, 0.0
    def __add__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        out = Value(self.data + other.data, (self, other), (1, 1))
        return out
    def __mul__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        out = Value(self.data * other.data, (self, other), (other.data, self.data))
        return out
    def __pow__(self, n):
        assert isinstance(n, (int, float))
        out = Value(self.data**n, (self,), (0 if n == 0 else n * self.data ** (n - 1),))
        return out
    def exp(self):
        x = self.data
        out = Value(math.exp(x), (self,), (math.exp(x),))
        return out
    def tanh(self):
        t = math.tanh(self.data)
        out = Value(t, (self,), (1 - t**2,))
        return out
    def max(self, other):
        other = other if isinstance(other, Value) else Value(other)
        wins = float(self.data >= other.data)
        out = Value(max(self.data, other.data), (self, other), (wins, 1 - wins))
        return out
    def relu(self):
        out = Value(0 if self.data < 0 else self.data, (self,), (float(self.data > 0),))
        return out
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
    eps = 1e-6
    x = x.astype(np.float64)
    J = np.zeros((f(x).size, x.size))
    I = np.eye(x.size)
    for j in range(x.size):
        J[:, j] = (f(x + eps * I[j]) - f(x - eps * I[j])) / (2 * eps)
    return J

def cumsum_backward(grad):
    dx = np.cumsum(grad[::-1])[::-1]
    return dx

def chain_backward(steps, x, grad):
    cache = []
    for forward, backward in steps:
        cache.append(x)
        x = forward(x)
    dout = grad
    for forward, backward in steps[::-1]:
        dout = backward(dout, cache.pop())
    return dout

def gradient_error(f, vjp, x, grad):
    eps = 1e-6
    x = x.astype(np.float64)
    dx = vjp(grad, x.copy())
    f0 = np.sum(f(x) * grad)
    err = np.zeros_like(x)
    it = np.nditer(x, flags=["multi_index"])
    while not it.finished:
        ix = it.multi_index
        oldval = x[ix]
        x[ix] = oldval + eps
        pos = np.sum(f(x) * grad)
        x[ix] = oldval - eps
        neg = np.sum(f(x) * grad)
        x[ix] = oldval
        if abs(pos - 2 * f0 + neg) / eps <= 0.01:
            err[ix] = abs((pos - neg) / (2 * eps) - dx[ix])
        it.iternext()
    return float(np.max(err))

def has_planted_bug(f, vjp):
    rs = np.random.RandomState(231)
    shapes = [(2, 3), (3, 2), (4, 4), (5, 3)]
    for N, D in shapes:
        for scale in [0.5, 1.0, 4.0]:
            x = scale * rs.randn(N, D)
            dout = rs.standard_normal(np.shape(f(x)))
            dx_num = numerical_gradient(lambda x: np.sum(f(x) * dout), x, 1e-6)
            try:
                dx = vjp(dout, x)
                assert dx.shape == dx_num.shape
                np.testing.assert_allclose(dx, dx_num, rtol=1e-4, atol=1e-4)
            except Exception:
                return True
    return False

def unbroadcast(grad, shape):
    ndims_added = grad.ndim - len(shape)
    for _ in range(ndims_added):
        grad = grad.sum(axis=0)
    for i, dim in enumerate(shape):
        if dim == 1:
            grad = grad.sum(axis=i, keepdims=True)
    return grad

def broadcast_mul_backward(grad, a, b):
    da, db = mul_backward(grad, a, b)
    return unbroadcast(da, a.shape), unbroadcast(db, b.shape)

def sum_backward(grad, shape, axis, keepdims):
    dout = grad if keepdims else np.expand_dims(grad, axis=axis)
    return dout * np.ones(shape)

def mean_backward(grad, shape, axis):
    N = np.prod([shape[a] for a in np.atleast_1d(axis)])
    dout = np.expand_dims(grad, axis=axis)
    return 1.0 / N * np.ones(shape) * dout

def var_backward(grad, x, axis, ddof):
    N = x.shape[axis]
    xmu = x - np.mean(x, axis=axis, keepdims=True)
    dsq = np.expand_dims(grad, axis=axis) / (N - ddof)
    return 2 * xmu * dsq

def pad_backward(grad, axis, start, length):
    idx = [slice(None) for _ in range(grad.ndim)]
    idx[axis] = slice(start, start + length)
    dx = grad[tuple(idx)]
    return dx

def narrow_backward(grad, axis, start, full_extent):
    pad_width = [(0, 0) for _ in range(grad.ndim)]
    pad_width[axis] = (start, full_extent - start - grad.shape[axis])
    return np.pad(grad, pad_width, mode="constant")

def concatenate_backward(grad, axis, length_a):
    da = np.take(grad, np.arange(length_a), axis=axis)
    db = np.take(grad, np.arange(length_a, grad.shape[axis]), axis=axis)
    return da, db

def permute_backward(grad, axes):
    inv = np.argsort(np.array(axes) % len(axes))
    return np.transpose(grad, inv)

def adjoint(f, shape, grad):
    D = int(np.prod(shape))
    A = np.stack([np.ravel(f(e.reshape(shape))) for e in np.eye(D)], axis=1)
    return A.T.dot(np.ravel(grad)).reshape(shape)

def gather_backward(grad, index, size):
    dx = np.zeros(size, dtype=grad.dtype)
    np.add.at(dx, index, grad)
    return dx

def scatter_add_backward(grad, index):
    return np.take(grad, index, axis=0)

def embedding_backward(grad, tokens, size):
    D = grad.shape[-1]
    dW = np.zeros((size, D))
    np.add.at(dW, tokens, grad)
    return dW

def matmul_backward(grad, a, b):
    da = np.outer(grad, b) if b.ndim == 1 else grad.dot(b.T)
    db = a.T.dot(grad)
    return da, db

def batched_matmul_backward(grad, a, b):
    da = np.einsum("...ik,...jk->...ij", grad, b)
    db = np.einsum("...ij,...ik->...jk", a, grad)
    return unbroadcast(da, a.shape), unbroadcast(db, b.shape)

def relu_backward(grad, x):
    dx = (x > 0) * grad
    return dx

def clamp_backward(grad, x, low, high):
    mask = np.logical_and(x > low, x < high)
    return mask * grad

def safe_sqrt_backward(grad, x):
    mask = x > 0
    root = np.sqrt(np.where(mask, x, 1))
    return mask * 0.5 / root * grad

def maximum_backward(grad, left, right, ties):
    if ties == "first":
        ml, mr = left >= right, left < right
    elif ties == "last":
        ml, mr = left > right, left <= right
    elif ties == "all":
        ml, mr = left >= right, left <= right
    else:
        ml = (left > right) + 0.5 * (left == right)
        mr = 1 - ml
    return ml * grad, mr * grad

def amax_backward(grad, x, axis):
    mask = (x == np.max(x, axis=axis, keepdims=True)).astype(float)
    mask /= np.sum(mask, axis=axis, keepdims=True)
    return mask * np.expand_dims(grad, axis=axis)

def stable_softmax(x, axis):
    shifted_logits = x - np.max(x, axis=axis, keepdims=True)
    probs = np.exp(shifted_logits)
    probs /= np.sum(probs, axis=axis, keepdims=True)
    return probs

def stable_logsumexp(x, axis):
    c = np.max(x, axis=axis, keepdims=True)
    Z = np.sum(np.exp(x - c), axis=axis)
    return c.squeeze(axis) + np.log(Z)

def softmax_backward(grad, out, axis):
    dot = np.sum(out * grad, axis=axis, keepdims=True)
    dx = (grad - dot) * out
    return dx

def logsumexp_backward(grad, x, axis):
    lse = np.expand_dims(stable_logsumexp(x, axis), axis)
    return np.exp(x - lse) * np.expand_dims(grad, axis)

def cross_entropy_backward(grad, logits, targets):
    N = logits.shape[0]
    probs = np.exp(logits - np.max(logits, axis=1, keepdims=True))
    probs /= np.sum(probs, axis=1, keepdims=True)
    dx = probs.copy()
    dx[np.arange(N), targets] -= 1
    dx /= N
    return dx * grad

def sgd_step(param, grad, velocity, lr, momentum):
    next_v = momentum * velocity + grad
    next_w = param - lr * next_v
    return next_w, next_v

def adam_step(param, grad, m, v, t, lr):
    beta1, beta2, eps = 0.9, 0.999, 1e-8
    m = beta1 * m + (1 - beta1) * grad
    v = beta2 * v + (1 - beta2) * (grad**2)
    mt = m / (1 - beta1**t)
    vt = v / (1 - beta2**t)
    next_w = param - lr * mt / (np.sqrt(vt) + eps)
    return next_w, m, v

def clip_gradients(grad_w, grad_b, max_norm):
    total_norm = math.sqrt(sum(np.sum(g**2) for g in (grad_w, grad_b)))
    coef = max_norm / total_norm if total_norm > max_norm else 1.0
    return grad_w * coef, grad_b * coef

def train_loop(params, loss_fn, lr, steps):
    lossi = []
    for k in range(steps):
        loss = loss_fn()
        for p in params:
            p.grad = 0.0
        loss.backward()
        lossi.append(loss.data)
        for p in params:
            p.data += -lr * p.grad
    return lossi

def conv1d_backward(grad, x, w, stride):
    K = w.shape[0]
    dx = np.zeros_like(x)
    dw = np.zeros_like(w)
    for i in range(grad.shape[0]):
        dw += x[i * stride : i * stride + K] * grad[i]
        dx[i * stride : i * stride + K] += w * grad[i]
    return dx, dw

def conv2d_backward(grad, x, w, stride):
    HH, WW = w.shape
    H_out, W_out = grad.shape
    sh, sw = stride
    dx = np.zeros_like(x)
    dw = np.zeros_like(w)
    for i in range(H_out):
        for j in range(W_out):
            dw += x[i * sh : i * sh + HH, j * sw : j * sw + WW] * grad[i, j]
            dx[i * sh : i * sh + HH, j * sw : j * sw + WW] += w * grad[i, j]
    return dx, dw

def max_pool_backward(grad, x, size, stride):
    ph, pw = size
    sh, sw = stride
    H_out, W_out = grad.shape
    dx = np.zeros_like(x)
    for i in range(H_out):
        for j in range(W_out):
            patch = x[i * sh : i * sh + ph, j * sw : j * sw + pw]
            mask = np.zeros(ph * pw)
            mask[np.argmax(patch)] = 1
            dx[i * sh : i * sh + ph, j * sw : j * sw + pw] += mask.reshape(ph, pw) * grad[i, j]
    return dx

def layer_norm_backward(grad, x, weight, eps):
    N, D = x.shape
    mu = np.mean(x, axis=1, keepdims=True)
    ivar = 1.0 / np.sqrt(np.var(x, axis=1, keepdims=True) + eps)
    xhat = (x - mu) * ivar
    dgamma = np.sum(grad * xhat, axis=0)
    dxhat = grad * weight
    dx = ivar / D * (D * dxhat - np.sum(dxhat, axis=1, keepdims=True) - xhat * np.sum(dxhat * xhat, axis=1, keepdims=True))
    return dx, dgamma

def tanh_double_backward(grad, g, x):
    y = np.tanh(x)
    dg = (1 - y**2) * grad
    dy = -2 * y * g * grad
    dx = (1 - y**2) * dy
    return dg, dx

def hessian_vector_product(gradient, x, v):
    eps = 1e-5
    x, v = x.astype(np.float64), v.astype(np.float64)
    return (gradient(x + eps * v) - gradient(x - eps * v)) / (2 * eps)

def checkpointed_backward(f, vjp, x, grad, steps, every):
    lengths = [min(every, steps - s) for s in range(0, steps, every)]
    ckpts = []
    for n in lengths:
        ckpts.append(x)
        for _ in range(n):
            x = f(x)
    dout = grad
    for n in reversed(lengths):
        cache = [ckpts.pop()]
        while len(cache) < n:
            cache.append(f(cache[-1]))
        for h in reversed(cache):
            dout = vjp(dout, h)
    return dout

def attention_backward(grad, q, k, v):
    scale = 1.0 / math.sqrt(k.shape[-1])
    att = q.dot(k.T) * scale
    att = np.exp(att - np.max(att, axis=-1, keepdims=True))
    att /= np.sum(att, axis=-1, keepdims=True)
    dv = att.T.dot(grad)
    datt = grad.dot(v.T)
    dpre = att * (datt - np.sum(datt * att, axis=-1, keepdims=True))
    dq = dpre.dot(k) * scale
    dk = dpre.T.dot(q) * scale
    return dq, dk, dv
