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

def add_op(a, b):
    def _backward(dout):
        da = unbroadcast(dout, np.shape(a))
        db = unbroadcast(dout, np.shape(b))
        return da, db
    return a + b, _backward

def sum_op(x, axis=None, keepdims=False):
    def _backward(dout):
        if axis is not None and not keepdims:
            dout = np.expand_dims(dout, axis)
        dx = np.ones_like(x) * dout
        return (dx,)
    return x.sum(axis=axis, keepdims=keepdims), _backward

def matmul_op(a, b):
    A = a.reshape(1, -1) if a.ndim == 1 else a
    B = b.reshape(-1, 1) if b.ndim == 1 else b
    out_shape = np.matmul(A, B).shape
    def _backward(dout):
        dA, dB = batched_matmul_backward(np.reshape(dout, out_shape), A, B)
        return dA.reshape(a.shape), dB.reshape(b.shape)
    return np.matmul(a, b), _backward

def cross_entropy_op(logits, targets):
    N = logits.shape[0]
    shifted_logits = logits - np.max(logits, axis=1, keepdims=True)
    log_probs = shifted_logits - np.log(np.sum(np.exp(shifted_logits), axis=1, keepdims=True))
    loss = -np.sum(log_probs[np.arange(N), targets]) / N
    def _backward(dout):
        dx = np.exp(log_probs)
        dx[np.arange(N), targets] -= 1
        return (dx / N * dout,)
    return loss, _backward

def apply_op(op, *tensors, **options):
    data, _backward = op(*(t.data for t in tensors), **options)
    out = tensors[0].__class__(data)
    out.requires_grad = any(t.requires_grad for t in tensors)
    if out.requires_grad:
        out.parents = tuple(tensors)
        out.op, out.options = op, options
        out.rule = _backward
    return out

def play_tape(root, seed):
    topo = [v for v in topological_sort(root) if v.requires_grad]
    for v in topo:
        if v.parents:
            v.grad = None
    def accumulate(v, g):
        v.grad = np.copy(g) if v.grad is None else v.grad + g
    accumulate(root, seed)
    for v in reversed(topo):
        if v.parents:
            for child, g in zip(v.parents, v.rule(v.grad)):
                if child.requires_grad:
                    accumulate(child, g)

class Tensor:
    __array_ufunc__ = None
    def __init__(self, data, requires_grad=False):
        self.data, self.requires_grad, self.grad = np.array(data, dtype=float), requires_grad, None
        self.op, self.options, self.parents, self.rule = None, {}, (), None
    def apply(self, op, *others, **options):
        others = [other if hasattr(other, "parents") else type(self)(other) for other in others]
        return apply_op(op, self, *others, **options)
    def __add__(self, other):
        out = self.apply(add_op, other)
        return out
    def __mul__(self, other):
        def mul(x, y):
            return x * y, lambda dout: broadcast_mul_backward(dout, x, y)
        out = self.apply(mul, other)
        return out
    def __matmul__(self, other):
        out = self.apply(matmul_op, other)
        return out
    def __getitem__(self, rows):
        def embedding(W):
            V, D = W.shape
            return W[rows], lambda dout: (embedding_backward(dout, rows, V),)
        out = self.apply(embedding)
        return out
    def permute(self, *axes):
        def transpose(x):
            return x.transpose(*axes), lambda dout: (permute_backward(dout, axes),)
        out = self.apply(transpose)
        return out
    def relu(self):
        def relu(x):
            return np.maximum(0, x), lambda dout: (relu_backward(dout, x),)
        out = self.apply(relu)
        return out
    def sum(self, axis=None, keepdims=False):
        out = self.apply(sum_op, axis=axis, keepdims=keepdims)
        return out
    def mean(self, axis=None, keepdims=False):
        out = self.sum(axis=axis, keepdims=keepdims)
        return out * (math.prod(out.shape) / math.prod(self.shape))
    def cross_entropy(self, targets):
        out = self.apply(cross_entropy_op, targets=targets)
        return out
    def backward(self, seed=None):
        if not self.requires_grad:
            raise ValueError("Nothing that this tensor was computed from requires a gradient.")
        if seed is None and self.data.size != 1:
            raise ValueError(f"backward() needs one number, not shape {self.shape}. Sum it, or give a seed.")
        play_tape(self, np.full(self.shape, 1.0 if seed is None else seed, dtype=float))
    @property
    def shape(self):
        return self.data.shape
    @property
    def T(self):
        return self.permute(*reversed(range(self.data.ndim)))
    def __radd__(self, other):
        return self + other
    def __rmul__(self, other):
        return self * other
    def __rmatmul__(self, other):
        return type(self)(other) @ self
    def __neg__(self):
        return self * -1
    def __sub__(self, other):
        return self + -other
    def __rsub__(self, other):
        return -self + other
    def __repr__(self):
        return f"Tensor({self.data}, requires_grad={self.requires_grad})"

class Module:
    def named_parameters(self):
        def _unpack(prefix, value):
            if isinstance(value, (list, tuple)):
                for i, v in enumerate(value):
                    yield from _unpack(f"{prefix}.{i}", v)
            elif hasattr(value, "named_parameters"):
                for k, v in value.named_parameters().items():
                    yield f"{prefix}.{k}", v
            elif getattr(value, "requires_grad", False):
                yield prefix, value
        memo, params = set(), {}
        for key, value in self.__dict__.items():
            for k, p in _unpack(key, value):
                if id(p) in memo:
                    continue
                memo.add(id(p))
                params[k] = p
        return params
    def state_dict(self):
        return {k: np.copy(p.data) for k, p in self.named_parameters().items()}
    def load_state_dict(self, state):
        params = self.named_parameters()
        for k, v in state.items():
            params[k].data = np.copy(v)
    def parameters(self):
        return list(self.named_parameters().values())
    def __call__(self, *inputs):
        return self.forward(*inputs)

class Linear(Module):
    def __init__(self, n_in, n_out, rng):
        super().__init__()
        W = rng.standard_normal((n_out, n_in)) * np.sqrt(2.0 / n_in)
        self.weight = Tensor(W, requires_grad=True)
        self.bias = Tensor(np.zeros((n_out,)), requires_grad=True)
    def forward(self, x):
        out = x @ self.weight.T + self.bias
        return out

class MultilayerPerceptron(Module):
    def __init__(self, sizes, rng):
        super().__init__()
        self.layers = [Linear(sizes[i], sizes[i + 1], rng) for i in range(len(sizes) - 1)]
    def forward(self, x):
        for i, layer in enumerate(self.layers):
            x = layer(x)
            if i != len(self.layers) - 1:
                x = x.relu()
        return x

class Adam:
    def __init__(self, params, lr):
        self.params, self.lr = list(params), lr
        self.m, self.v, self.t = {}, {}, {}
    def step(self):
        for i, p in enumerate(self.params):
            if p.grad is None:
                continue
            self.m.setdefault(i, np.zeros_like(p.data))
            self.v.setdefault(i, np.zeros_like(p.data))
            self.t[i] = self.t.get(i, 0) + 1
            p.data, self.m[i], self.v[i] = adam_step(p.data, p.grad, self.m[i], self.v[i], self.t[i], self.lr)
    def zero_grad(self):
        for p in self.params:
            p.grad = None

class DataLoader:
    def __init__(self, x, y, batch_size, rng=None):
        self.x, self.y, self.batch_size, self.rng = x, y, batch_size, rng
    def __len__(self):
        return (self.x.shape[0] + self.batch_size - 1) // self.batch_size
    def __iter__(self):
        N, B = self.x.shape[0], self.batch_size
        idxs = np.arange(N)
        if self.rng is not None:
            self.rng.shuffle(idxs)
        return iter((self.x[idxs[i : i + B]], self.y[idxs[i : i + B]]) for i in range(0, N, B))

def train_epoch(model, loader, optimizer):
    lossi, sizes = [], []
    for Xb, Yb in loader:
        loss = model(Tensor(Xb)).cross_entropy(Yb)
        lossi.append(loss.data.item())
        sizes.append(Xb.shape[0])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return float(np.average(lossi, weights=sizes))

def dropout_backward(grad, kept, p, training):
    mask = kept / (1.0 - p)
    dx = grad * mask if training else grad
    return dx

def network_backward(x, targets, kept, p, w1, gamma, beta, w2, b2):
    z = x @ w1
    mean = z.mean(axis=0)
    centred = z - mean
    variance = (centred**2).mean(axis=0)
    spread = np.sqrt(variance + 1e-5)
    normal = centred / spread
    scaled = normal * gamma + beta
    hidden = np.maximum(scaled, 0)
    dropped = hidden * kept / (1 - p)
    logits = dropped @ w2 + b2
    N = len(x)
    probs = np.exp(logits - logits.max(1, keepdims=True))
    dlogits = probs / probs.sum(1, keepdims=True)
    dlogits[range(N), targets] -= 1
    dlogits /= N
    ddropped = dlogits.dot(w2.T)
    dhidden = ddropped * (kept / (1 - p))
    dscaled = dhidden.copy()
    dscaled[scaled <= 0] = 0
    dnormal = gamma * dscaled
    dspread = -1.0 / spread**2 * (centred * dnormal).sum(0)
    dvar = 0.5 * (variance + 1e-5) ** -0.5 * dspread
    dcentred = dnormal / spread
    dcentred += (2.0 / N) * centred * dvar
    dmu = (-dcentred).sum(0)
    dz = dcentred + 1.0 / N * np.ones_like(z) * dmu
    return dict(
        logits=dlogits, w2=dropped.T.dot(dlogits), b2=dlogits.sum(0), dropped=ddropped, hidden=dhidden,
        scaled=dscaled, gamma=(normal * dscaled).sum(0), beta=dscaled.sum(0), normal=dnormal, spread=dspread,
        variance=dvar, centred=dcentred, mean=dmu, z=dz, w1=x.T.dot(dz),
    )

def batch_norm_backward(grad, x, gamma, eps):
    if x.ndim == 4:
        N, C, H, W = x.shape
        dout_flat = grad.transpose(0, 2, 3, 1).reshape(-1, C)
        x_flat = x.transpose(0, 2, 3, 1).reshape(-1, C)
        dx, dgamma, dbeta = batch_norm_backward(dout_flat, x_flat, gamma, eps)
        return dx.reshape(N, H, W, C).transpose(0, 3, 1, 2), dgamma, dbeta
    N, D = x.shape
    ivar = 1.0 / np.sqrt(np.var(x, axis=0) + eps)
    xhat = (x - np.mean(x, axis=0)) * ivar
    dbeta = np.sum(grad, axis=0)
    dgamma = np.sum(xhat * grad, axis=0)
    dx = gamma * ivar / N * (N * grad - dbeta - xhat * dgamma)
    return dx, dgamma, dbeta

def batched_conv2d_backward(grad, x, w, stride, padding):
    N, C, H, W = x.shape
    F, _, HH, WW = w.shape
    _, _, H_out, W_out = grad.shape
    x_pad = np.pad(x, ((0, 0), (0, 0), (padding, padding), (padding, padding)), mode="constant")
    dx_pad, dw = np.zeros_like(x_pad), np.zeros_like(w)
    db = grad.sum(axis=(0, 2, 3))
    for i in range(H_out):
        for j in range(W_out):
            hs, ws = i * stride, j * stride
            dout = grad[:, :, i, j]
            cols = x_pad[:, :, hs : hs + HH, ws : ws + WW].reshape(N, -1)
            dw += dout.T.dot(cols).reshape(w.shape)
            dx_pad[:, :, hs : hs + HH, ws : ws + WW] += dout.dot(w.reshape(F, -1)).reshape(N, C, HH, WW)
    dx = dx_pad[:, :, padding : padding + H, padding : padding + W]
    return dx, dw, db

def standardize_inputs(x, train):
    mu, sigma = train.mean(axis=0), train.std(axis=0)
    sigma[sigma < 1e-12] = 1.0
    return (x - mu) / sigma

def kaiming_weights(noise, slope):
    fan_in = np.prod(noise.shape[1:])
    gain = math.sqrt(2.0 / (1 + slope**2))
    std = gain / math.sqrt(fan_in)
    return std * noise

def revive_units(z, bias):
    b = bias.copy()
    dead = np.max(z, axis=0) <= 0
    b[dead] -= z[:, dead].mean(axis=0)
    return b

def sigmoid_cross_entropy(logits, targets):
    N = logits.shape[0]
    loss = np.sum(np.maximum(logits, 0) - logits * targets + np.log1p(np.exp(-np.abs(logits)))) / N
    probs = 1.0 / (1.0 + np.exp(-logits))
    dx = (probs - targets) / N
    return loss, dx

def choose_rate(rates, losses):
    best_lr, best_val = None, float("inf")
    for i in np.argsort(rates):
        val_loss = np.mean(losses[i])
        if np.isfinite(val_loss) and val_loss < best_val:
            best_lr, best_val = rates[i], val_loss
    return best_lr

def accumulated_step(optimizer, loss_fn, pieces):
    N = sum(y.shape[0] for _, y in pieces)
    running_loss = 0.0
    optimizer.zero_grad()
    for X, y in pieces:
        loss = loss_fn(X, y)
        running_loss += loss.item() * y.shape[0]
        (loss * y.shape[0] / N).backward()
    optimizer.step()
    return running_loss / N

def rnn_step_backward(grad, out, h, x, w, u):
    dhraw = (1 - out**2) * grad
    dprev_h = dhraw.dot(w.T)
    dWh = h.T.dot(dhraw)
    dWx = x.T.dot(dhraw)
    return dprev_h, dWh, dWx

def rnn_backward(grad, out, h0, x, w, u):
    T, N, H = out.shape
    hs = {t: out[t] for t in range(T)}
    hs[-1] = h0
    dWh, dWx = np.zeros_like(w), np.zeros_like(u)
    dhnext = np.zeros((N, H))
    for t in reversed(range(T)):
        dh = grad[t] + dhnext
        dhraw = (1 - hs[t] * hs[t]) * dh
        dWx += np.dot(x[t].T, dhraw)
        dWh += np.dot(hs[t - 1].T, dhraw)
        dhnext = np.dot(dhraw, w.T)
    return dhnext, dWh, dWx

def gradient_norms(grad, states, w):
    T = states.shape[0]
    norms = np.zeros(T + 1)
    dh = grad
    norms[0] = np.linalg.norm(dh)
    for k in range(1, T + 1):
        dh = ((1 - states[T - k] ** 2) * dh).dot(w.T)
        norms[k] = np.linalg.norm(dh)
    return norms

def lstm_step(scores, c):
    def sigmoid(x):
        z = np.exp(-np.abs(x))
        return np.where(x >= 0, 1.0, z) / (1 + z)
    N, H = c.shape
    i = sigmoid(scores[:, :H])
    f = sigmoid(scores[:, H : 2 * H])
    g = np.tanh(scores[:, 2 * H : 3 * H])
    o = sigmoid(scores[:, 3 * H :])
    next_c = f * c + i * g
    next_h = o * np.tanh(next_c)
    return next_h, next_c

def lstm_step_backward(grad, scores, c):
    N, H = c.shape
    dnext_h, dnext_c = grad
    ifgo = 0.5 * (1.0 + np.tanh(0.5 * scores))
    ifgo[:, 2 * H : 3 * H] = np.tanh(scores[:, 2 * H : 3 * H])
    i, f, g, o = (ifgo[:, k * H : (k + 1) * H] for k in range(4))
    tanh_c = np.tanh(f * c + i * g)
    dc = dnext_c + (1 - tanh_c**2) * o * dnext_h
    da = np.zeros_like(scores)
    da[:, :H] = i * (1 - i) * g * dc
    da[:, H : 2 * H] = f * (1 - f) * c * dc
    da[:, 2 * H : 3 * H] = (1 - g**2) * i * dc
    da[:, 3 * H :] = o * (1 - o) * tanh_c * dnext_h
    dprev_c = f * dc
    return da, dprev_c

def capture_program(tape, inputs, outputs):
    env = {id(val): var for var, val in inputs.items()}
    eqns, consts = [], {}
    def getvar(val):
        var = env.get(id(val))
        if var is None:
            var = env[id(val)] = "c%d" % len(consts)
            consts[var] = val
        return var
    for i, (prim, args, out) in enumerate(tape):
        invars = tuple(map(getvar, args))
        env[id(out)] = "v%d" % i
        eqns.append((env[id(out)], prim, invars))
    return eqns, consts, list(map(getvar, outputs))

def remove_dead_code(program, outputs):
    defs = {dest: args for dest, _, args in program}
    marked, worklist = set(), list(outputs)
    while worklist:
        v = worklist.pop()
        if v in defs and v not in marked:
            marked.add(v)
            worklist.extend(defs[v])
    return [instr for instr in program if instr[0] in marked]

def share_subexpressions(program, outputs):
    table, canonical, instrs = {}, {}, []
    def lookup(v):
        return canonical[v] if v in canonical else v
    for dest, op, args in program:
        value = (op, *map(lookup, args))
        canonical[dest] = table.setdefault(value, dest)
        if canonical[dest] == dest:
            instrs.append((dest, op, value[1:]))
    return instrs, list(map(lookup, outputs))

def liveness(program, outputs):
    defined = {dest for dest, _, _ in program}
    live_out = set(outputs)
    kill = [None] * len(program)
    for i in reversed(range(len(program))):
        dest, _, args = program[i]
        kill[i] = ({dest, *args} & defined) - live_out
        live_out = (live_out - {dest}) | set(args)
    return kill

def generate_python(program, inputs, outputs, frees):
    body = []
    emit = body.append
    for (dest, op, args), dead in zip(program, frees):
        emit("{} = {}({})".format(dest, op, ", ".join(args)))
        if len(dead) > 0:
            emit("del {}".format(", ".join(sorted(dead))))
    emit("return [{}]".format(", ".join(outputs)))
    return "\n    ".join(["def run({}):".format(", ".join(inputs))] + body)
