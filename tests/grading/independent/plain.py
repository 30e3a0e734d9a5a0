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

def add_op(a, b):
    def rule(grad):
        return unbroadcast(grad, a.shape), unbroadcast(grad, b.shape)
    return a + b, rule

def sum_op(x, axis=None, keepdims=False):
    if axis is None:
        axis = tuple(range(x.ndim))
    def rule(grad):
        return (sum_backward(grad, x.shape, axis, keepdims),)
    return x.sum(axis, keepdims=keepdims), rule

def matmul_op(a, b):
    a2 = a[None, :] if a.ndim == 1 else a
    b2 = b[:, None] if b.ndim == 1 else b
    def rule(grad):
        if b.ndim == 1:
            grad = np.expand_dims(grad, -1)
        if a.ndim == 1:
            grad = np.expand_dims(grad, -2)
        ga, gb = batched_matmul_backward(grad, a2, b2)
        return ga.reshape(a.shape), gb.reshape(b.shape)
    return a @ b, rule

def cross_entropy_op(logits, targets):
    n = logits.shape[0]
    loss = np.mean(stable_logsumexp(logits, 1) - logits[np.arange(n), targets])
    def rule(grad):
        return (cross_entropy_backward(grad, logits, targets),)
    return loss, rule

def apply_op(op, *tensors, **options):
    out, rule = op(*[t.data for t in tensors], **options)
    result = type(tensors[0])(out)
    if any(t.requires_grad for t in tensors):
        result.requires_grad = True
        result.parents = tensors
        result.rule = rule
        result.op = op
        result.options = options
    return result

def play_tape(root, seed):
    order = topological_sort(root)
    for node in order:
        if node.parents:
            node.grad = None
    def accumulate(node, g):
        node.grad = np.array(g) if node.grad is None else node.grad + g
    accumulate(root, seed)
    for node in reversed(order):
        if node.parents:
            for parent, g in zip(node.parents, node.rule(node.grad)):
                if parent.requires_grad:
                    accumulate(parent, g)

class Tensor:
    __array_ufunc__ = None
    def __init__(self, data, requires_grad=False):
        self.data, self.requires_grad, self.grad = np.array(data, dtype=float), requires_grad, None
        self.op, self.options, self.parents, self.rule = None, {}, (), None
    def apply(self, op, *others, **options):
        others = [other if hasattr(other, "parents") else type(self)(other) for other in others]
        return apply_op(op, self, *others, **options)
    def __add__(self, other):
        return self.apply(add_op, other)
    def __mul__(self, other):
        def mul_op(a, b):
            return a * b, lambda grad: broadcast_mul_backward(grad, a, b)
        return self.apply(mul_op, other)
    def __matmul__(self, other):
        return self.apply(matmul_op, other)
    def __getitem__(self, rows):
        def getitem_op(x, rows):
            return x[rows], lambda grad: (embedding_backward(grad, rows, x.shape[0]),)
        return self.apply(getitem_op, rows=rows)
    def permute(self, *axes):
        def permute_op(x, axes):
            return x.transpose(axes), lambda grad: (permute_backward(grad, axes),)
        return self.apply(permute_op, axes=axes)
    def relu(self):
        def relu_op(x):
            return np.maximum(x, 0), lambda grad: (relu_backward(grad, x),)
        return self.apply(relu_op)
    def sum(self, axis=None, keepdims=False):
        return self.apply(sum_op, axis=axis, keepdims=keepdims)
    def mean(self, axis=None, keepdims=False):
        total = self.sum(axis, keepdims)
        return total * (total.data.size / self.data.size)
    def cross_entropy(self, targets):
        return self.apply(cross_entropy_op, targets=targets)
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
        params, seen = {}, set()
        def visit(path, value):
            if getattr(value, "requires_grad", False):
                if id(value) not in seen:
                    seen.add(id(value))
                    params[path] = value
            elif hasattr(value, "named_parameters"):
                for name, p in value.named_parameters().items():
                    visit(f"{path}.{name}", p)
            elif isinstance(value, (list, tuple)):
                for i, item in enumerate(value):
                    visit(f"{path}.{i}", item)
        for name, value in vars(self).items():
            visit(name, value)
        return params
    def state_dict(self):
        return {name: p.data.copy() for name, p in self.named_parameters().items()}
    def load_state_dict(self, state):
        for name, p in self.named_parameters().items():
            p.data = state[name].copy()
    def parameters(self):
        return list(self.named_parameters().values())
    def __call__(self, *inputs):
        return self.forward(*inputs)

class Linear(Module):
    def __init__(self, n_in, n_out, rng):
        self.weight = Tensor(rng.normal(size=(n_out, n_in)) * np.sqrt(2 / n_in), requires_grad=True)
        self.bias = Tensor(np.zeros(n_out), requires_grad=True)
    def forward(self, x):
        return x @ self.weight.T + self.bias

class MultilayerPerceptron(Module):
    def __init__(self, sizes, rng):
        self.layers = [Linear(n_in, n_out, rng) for n_in, n_out in zip(sizes[:-1], sizes[1:])]
    def forward(self, x):
        for layer in self.layers[:-1]:
            x = layer(x).relu()
        return self.layers[-1](x)

class Adam:
    def __init__(self, params, lr):
        self.params = list(params)
        self.lr = lr
        self.m = [np.zeros_like(p.data) for p in self.params]
        self.v = [np.zeros_like(p.data) for p in self.params]
        self.t = [0] * len(self.params)
    def step(self):
        for i, p in enumerate(self.params):
            if p.grad is None:
                continue
            self.t[i] += 1
            p.data, self.m[i], self.v[i] = adam_step(p.data, p.grad, self.m[i], self.v[i], self.t[i], self.lr)
    def zero_grad(self):
        for p in self.params:
            p.grad = None

class DataLoader:
    def __init__(self, x, y, batch_size, rng=None):
        self.x, self.y, self.batch_size, self.rng = x, y, batch_size, rng
    def __len__(self):
        return math.ceil(len(self.x) / self.batch_size)
    def __iter__(self):
        n = len(self.x)
        order = np.arange(n) if self.rng is None else self.rng.permutation(n)
        for start in range(0, n, self.batch_size):
            idx = order[start:start + self.batch_size]
            yield self.x[idx], self.y[idx]

def train_epoch(model, loader, optimizer):
    total, count = 0.0, 0
    for x, y in loader:
        optimizer.zero_grad()
        loss = model(Tensor(x)).cross_entropy(y)
        loss.backward()
        optimizer.step()
        total += float(loss.data) * len(y)
        count += len(y)
    return total / count

def dropout_backward(grad, kept, p, training):
    if not training:
        return grad.copy()
    return grad * kept / (1 - p)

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
    n = len(x)
    g = {}
    probs = stable_softmax(logits, 1)
    probs[np.arange(n), targets] -= 1
    g["logits"] = probs / n
    g["w2"] = dropped.T @ g["logits"]
    g["b2"] = g["logits"].sum(axis=0)
    g["dropped"] = g["logits"] @ w2.T
    g["hidden"] = g["dropped"] * kept / (1 - p)
    g["scaled"] = g["hidden"] * (scaled > 0)
    g["gamma"] = (g["scaled"] * normal).sum(axis=0)
    g["beta"] = g["scaled"].sum(axis=0)
    g["normal"] = g["scaled"] * gamma
    g["spread"] = -(g["normal"] * centred / spread**2).sum(axis=0)
    g["variance"] = g["spread"] / (2 * spread)
    g["centred"] = g["normal"] / spread + g["variance"] * 2 * centred / n
    g["mean"] = -g["centred"].sum(axis=0)
    g["z"] = g["centred"] + g["mean"] / n
    g["w1"] = x.T @ g["z"]
    return g

def batch_norm_backward(grad, x, gamma, eps):
    axes = (0,) if x.ndim == 2 else (0, 2, 3)
    mean = x.mean(axis=axes, keepdims=True)
    std = np.sqrt(x.var(axis=axes, keepdims=True) + eps)
    normal = (x - mean) / std
    g = grad * gamma.reshape(mean.shape)
    gx = (g - g.mean(axis=axes, keepdims=True) - normal * (g * normal).mean(axis=axes, keepdims=True)) / std
    return gx, (grad * normal).sum(axis=axes), grad.sum(axis=axes)

def batched_conv2d_backward(grad, x, w, stride, padding):
    xp = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    gx, gw = np.zeros_like(xp), np.zeros_like(w)
    kh, kw = w.shape[2:]
    for i in range(grad.shape[2]):
        for j in range(grad.shape[3]):
            r, c = i * stride, j * stride
            g = grad[:, :, i, j]
            gx[:, :, r:r + kh, c:c + kw] += np.einsum("nf,fcab->ncab", g, w)
            gw += np.einsum("nf,ncab->fcab", g, xp[:, :, r:r + kh, c:c + kw])
    return gx[:, :, padding:padding + x.shape[2], padding:padding + x.shape[3]], gw, grad.sum(axis=(0, 2, 3))

def standardize_inputs(x, train):
    mean = train.mean(axis=0)
    std = train.std(axis=0)
    std[std == 0] = 1
    return (x - mean) / std

def kaiming_weights(noise, slope):
    fan_in = np.prod(noise.shape[1:])
    return noise * np.sqrt(2 / (fan_in * (1 + slope**2)))

def revive_units(z, bias):
    dead = (z <= 0).all(axis=0)
    return np.where(dead, bias - z.mean(axis=0), bias)

def sigmoid_cross_entropy(logits, targets):
    n = logits.shape[0]
    loss = (np.logaddexp(0, logits) - targets * logits).sum() / n
    p = np.exp(-np.logaddexp(0, -logits))
    return loss, (p - targets) / n

def choose_rate(rates, losses):
    ok = np.isfinite(losses).all(axis=1)
    means = losses[ok].mean(axis=1)
    return rates[ok][means == means.min()].min()

def accumulated_step(optimizer, loss_fn, pieces):
    n = sum(len(x) for x, _ in pieces)
    optimizer.zero_grad()
    total = 0.0
    for x, y in pieces:
        loss = loss_fn(x, y) * (len(x) / n)
        loss.backward()
        total += loss.item()
    optimizer.step()
    return total

def rnn_step_backward(grad, out, h, x, w, u):
    g = grad * (1 - out**2)
    return g @ w.T, h.T @ g, x.T @ g

def rnn_backward(grad, out, h0, x, w, u):
    gh, gw, gu = np.zeros_like(h0), np.zeros_like(w), np.zeros_like(u)
    for t in reversed(range(len(x))):
        h = out[t - 1] if t > 0 else h0
        gh, dw, du = rnn_step_backward(grad[t] + gh, out[t], h, x[t], w, u)
        gw += dw
        gu += du
    return gh, gw, gu

def gradient_norms(grad, states, w):
    norms = [np.linalg.norm(grad)]
    for state in states[::-1]:
        grad = (grad * (1 - state**2)) @ w.T
        norms.append(np.linalg.norm(grad))
    return np.array(norms)

def sigmoid(x):
    return 1 / (1 + np.exp(-np.clip(x, -500, 500)))

def lstm_step(scores, c):
    i, f, g, o = np.split(scores, 4, axis=1)
    new_c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
    return sigmoid(o) * np.tanh(new_c), new_c

def lstm_step_backward(grad, scores, c):
    i, f, g, o = np.split(scores, 4, axis=1)
    i, f, g, o = sigmoid(i), sigmoid(f), np.tanh(g), sigmoid(o)
    t = np.tanh(f * c + i * g)
    gc = grad[1] + grad[0] * o * (1 - t**2)
    gi = gc * g * i * (1 - i)
    gf = gc * c * f * (1 - f)
    gg = gc * i * (1 - g**2)
    go = grad[0] * t * o * (1 - o)
    return np.concatenate([gi, gf, gg, go], axis=1), gc * f

def capture_program(tape, inputs, outputs):
    names = {id(array): name for name, array in inputs.items()}
    program, constants = [], {}
    for k, (op, operands, result) in enumerate(tape):
        for operand in operands:
            if id(operand) not in names:
                name = f"c{len(constants)}"
                names[id(operand)] = name
                constants[name] = operand
        names[id(result)] = f"v{k}"
        program.append((f"v{k}", op, tuple(names[id(a)] for a in operands)))
    return program, constants, [names[id(a)] for a in outputs]

def remove_dead_code(program, outputs):
    needed = set(outputs)
    kept = []
    for name, op, operands in reversed(program):
        if name in needed:
            kept.append((name, op, operands))
            needed.update(operands)
    return kept[::-1]

def share_subexpressions(program, outputs):
    seen, alias, new_program = {}, {}, []
    for name, op, operands in program:
        operands = tuple(alias.get(a, a) for a in operands)
        key = (op, operands)
        if key in seen:
            alias[name] = seen[key]
        else:
            seen[key] = name
            new_program.append((name, op, operands))
    return new_program, [alias.get(name, name) for name in outputs]

def liveness(program, outputs):
    last = {}
    for k, (name, op, operands) in enumerate(program):
        last[name] = k
        for a in operands:
            if a in last:
                last[a] = k
    frees = [[] for _ in program]
    for name, k in last.items():
        if name not in outputs:
            frees[k].append(name)
    return frees

def generate_python(program, inputs, outputs, frees):
    lines = [f"def run({', '.join(inputs)}):"]
    for (name, op, operands), free in zip(program, frees):
        lines.append(f"    {name} = {op}({', '.join(operands)})")
        if free:
            lines.append(f"    del {', '.join(free)}")
    lines.append(f"    return [{', '.join(outputs)}]")
    return "\n".join(lines)
