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

def add_op(a, b):
    return a + b, lambda g: tuple(unbroadcast(g, t.shape) for t in (a, b))

def sum_op(x, axis=None, keepdims=False):
    S = x.sum(axis, keepdims=True)
    return S if keepdims else S.squeeze(axis), lambda g: (np.reshape(g, S.shape) + np.zeros_like(x),)

def matmul_op(a, b):
    A, B = np.atleast_2d(a), b if b.ndim > 1 else b[:, None]
    S = (A @ B).shape
    return a @ b, lambda g: tuple(map(np.reshape, batched_matmul_backward(np.reshape(g, S), A, B), (a.shape, b.shape)))

def cross_entropy_op(logits, targets):
    L, Y = logits - np.logaddexp.reduce(logits, 1, keepdims=True), np.eye(logits.shape[1])[targets]
    return -np.vdot(L, Y) / len(Y), lambda g: (g * (np.exp(L) - Y) / len(Y),)

def apply_op(op, *tensors, **options):
    y, rule = op(*(t.data for t in tensors), **options)
    y = type(tensors[0])(y)
    if any(t.requires_grad for t in tensors):
        vars(y).update(requires_grad=True, parents=tensors, rule=rule, op=op, options=options)
    return y

def play_tape(root, seed):
    G = defaultdict(list, {root: [seed]})
    for t in filter(lambda t: t.requires_grad, topological_sort(root)[::-1]):
        t.grad = sum(G.pop(t), 0 if t.parents or t.grad is None else t.grad)
        for p, g in zip(t.parents, t.parents and t.rule(t.grad)):
            G[p].append(g)

class Tensor:
    __array_ufunc__ = None
    def __init__(self, data, requires_grad=False):
        self.data, self.requires_grad, self.grad = np.array(data, dtype=float), requires_grad, None
        self.op, self.options, self.parents, self.rule = None, {}, (), None
    def apply(self, op, *others, **options):
        others = [other if hasattr(other, "parents") else type(self)(other) for other in others]
        return apply_op(op, self, *others, **options)
    def _unary(self, f, back):
        return self.apply(lambda x: (f(x), lambda g: (back(g),)))
    def __add__(self, other):
        return self.apply(add_op, other)
    def __mul__(self, other):
        return self.apply(lambda a, b: (a * b, lambda g: broadcast_mul_backward(g, a, b)), other)
    def __matmul__(self, other):
        return self.apply(matmul_op, other)
    def __getitem__(self, rows):
        return self._unary(lambda x: x[rows], lambda g: embedding_backward(g, rows, self.shape[0]))
    def permute(self, *axes):
        return self._unary(lambda x: x.transpose(axes), lambda g: permute_backward(g, axes))
    def relu(self):
        return self * (self.data > 0)
    def sum(self, axis=None, keepdims=False):
        return self.apply(sum_op, axis=axis, keepdims=keepdims)
    def mean(self, axis=None, keepdims=False):
        return (self * (self.data.sum(axis).size / self.data.size)).sum(axis, keepdims)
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
        def walk(items, *path):
            for k, v in items:
                if getattr(v, "requires_grad", 0):
                    yield ".".join(map(str, (*path, k))), v
                else:
                    yield from walk(enumerate(v) if isinstance(v, list | tuple) else getattr(v, "named_parameters", dict)().items(), *path, k)
        first = {}
        return {k: v for k, v in walk(vars(self).items()) if first.setdefault(id(v), k) == k}
    def state_dict(self):
        return {k: +v.data for k, v in self.named_parameters().items()}
    def load_state_dict(self, state):
        for k, v in self.named_parameters().items():
            v.data = +state[k]
    def parameters(self):
        return list(self.named_parameters().values())
    def __call__(self, *inputs):
        return self.forward(*inputs)

class Linear(Module):
    def __init__(self, n_in, n_out, rng):
        self.weight, self.bias = (Tensor(a, True) for a in (rng.normal(0, (2 / n_in) ** 0.5, (n_out, n_in)), np.zeros(n_out)))
    def forward(self, x):
        return self.bias + (self.weight @ x.T).T

class MultilayerPerceptron(Module):
    def __init__(self, sizes, rng):
        self.layers = [Linear(*s, rng) for s in zip(sizes, sizes[1:])]
    def forward(self, x):
        return [x := f(x.relu() if i else x) for i, f in enumerate(self.layers)][-1]

class Adam:
    def __init__(self, params, lr):
        self.S, self.lr = [[p, 0 * p.data, 0 * p.data, 1] for p in params], lr
    def step(self):
        for s in self.S:
            if (p := s[0]).grad is not None:
                p.data, *s[1:] = *adam_step(p.data, p.grad, *s[1:], self.lr), s[3] + 1
    def zero_grad(self):
        for p, *_ in self.S:
            p.grad = None

class DataLoader:
    def __init__(self, x, y, batch_size, rng=None):
        self.x, self.y, self.batch_size, self.rng = x, y, batch_size, rng
    def __len__(self):
        return -(-len(self.x) // self.batch_size)
    def __iter__(self):
        I = (self.rng.permutation if self.rng else np.arange)(len(self.x))
        return ((self.x[i], self.y[i]) for i in np.split(I, self.batch_size * np.arange(1, len(self))))

def train_epoch(model, loader, optimizer):
    def step(x, y):
        optimizer.zero_grad()
        (L := model(Tensor(x)).cross_entropy(y)).backward()
        optimizer.step()
        return L.data, len(y)
    L, n = zip(*(step(*b) for b in loader))
    return np.average(L, weights=n).item()

def dropout_backward(grad, kept, p, training):
    return grad * (kept / (1 - p)) ** training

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
    l = (stable_softmax(logits, -1) - np.eye(len(b2))[targets]) / (n := len(x))
    s = (scaled > 0) * (h := (d := l @ w2.T) * kept / (1 - p))
    v = (r := -np.einsum("ij,ij->j", u := s * gamma, normal) / spread) / spread / 2
    Z = (c := u / spread + r * normal / n) - c.mean(0)
    return dict(logits=l, w2=dropped.T @ l, b2=sum(l), dropped=d, hidden=h, scaled=s, gamma=sum(s * normal), beta=sum(s), normal=u, spread=r, variance=v, centred=c, mean=-sum(c), z=Z, w1=x.T @ Z)

def batch_norm_backward(grad, x, gamma, eps):
    G, X = (a.swapaxes(1, -1) for a in (grad, x))
    mu, n = lambda a: a.reshape(-1, len(gamma)).mean(0), x.size / len(gamma)
    z = (X - mu(X)) * (r := (mu((X - mu(X)) ** 2) + eps) ** -0.5)
    return (gamma * r * (G - mu(G) - z * mu(G * z))).swapaxes(1, -1), n * mu(G * z), n * mu(G)

def batched_conv2d_backward(grad, x, w, stride, padding):
    P, Q = (np.arange(n) + padding == stride * np.arange(m)[:, None, None] + np.arange(k)[:, None] for n, m, k in zip(x.shape[2:], grad.shape[2:], w.shape[2:]))
    G = np.einsum("nfij,iar,jbq->nfabrq", grad, 1.0 * P, 1.0 * Q, optimize=True)
    return np.einsum("nfabrq,fcab->ncrq", G, w), np.einsum("nfabrq,ncrq->fcab", G, x), np.einsum("nfij->f", grad)

def standardize_inputs(x, train):
    return (x - train.mean(0)) / np.where(np.ptp(train, axis=0), train.std(0), 1)

def kaiming_weights(noise, slope):
    return noise / np.hypot(1, slope) * (2 / noise[0].size) ** 0.5

def revive_units(z, bias):
    return bias - (z.max(0) <= 0) * z.mean(0)

def sigmoid_cross_entropy(logits, targets):
    return np.mean(sum((np.logaddexp(0, logits) - logits * targets).T)), (0.5 + np.tanh(logits / 2) / 2 - targets) / len(logits)

def choose_rate(rates, losses):
    return min((L.mean(), r) for r, L in zip(rates, losses) if np.isfinite(L).all())[1]

def accumulated_step(optimizer, loss_fn, pieces):
    N, _ = sum(len(y) for _, y in pieces), optimizer.zero_grad()
    L = sum((l := loss_fn(x, y) / (N / len(y))).backward() or l.item() for x, y in pieces)
    optimizer.step()
    return L

def rnn_step_backward(grad, out, h, x, w, u):
    return (d := grad - grad * out * out) @ w.T, *(a.T @ d for a in (h, x))

def rnn_backward(grad, out, h0, x, w, u):
    D, g = 1 - out * out, 0
    for d, e in zip(D[::-1], grad[::-1]):
        d *= g + e
        g = d @ w.T
    return g, *(np.einsum("tbi,tbj->ij", a, D) for a in ([h0, *out[:-1]], x))

def gradient_norms(grad, states, w):
    G = [grad] + [grad := grad * (1 - s * s) @ w.T for s in states[::-1]]
    return np.linalg.norm(G, axis=(1, 2))

def gates(scores):
    return [np.tanh(s) if k == 2 else (1 + np.tanh(s / 2)) / 2 for k, s in enumerate(np.hsplit(scores, 4))]

def lstm_step(scores, c):
    i, f, g, o = gates(scores)
    return o * np.tanh(c := f * c + i * g), c

def lstm_step_backward(grad, scores, c):
    (i, f, g, o), (dh, dc) = gates(scores), grad
    d = dc + dh * o * (1 - (t := np.tanh(f * c + i * g)) ** 2)
    return np.hstack([d * g, d * c, d * i, dh * t]) * np.hstack([i - i * i, f - f * f, 1 - g * g, o - o * o]), d * f

def capture_program(tape, inputs, outputs):
    N = {id(a): k for k, a in [*inputs.items(), *((f"v{k}", e[2]) for k, e in enumerate(tape))]}
    C = {f"c{k}": a for k, a in enumerate({id(a): a for e in tape for a in e[1] if id(a) not in N}.values())}
    N |= {id(a): k for k, a in C.items()}
    name = lambda A: [N[id(a)] for a in A]
    return [(N[id(r)], op, (*name(A),)) for op, A, r in tape], C, name(outputs)

def remove_dead_code(program, outputs):
    live = {*outputs}
    return [e for e in program[::-1] if e[0] in live and not live.update(e[2])][::-1]

def share_subexpressions(program, outputs):
    E, R = {}, {}
    for n, op, A in program:
        R[n] = E.setdefault((op, (*map(R.get, A, A),)), n)
    return [(n, *e) for e, n in E.items()], [*map(R.get, outputs, outputs)]

def liveness(program, outputs):
    end = {a: k for k, (n, _, A) in enumerate(program) for a in (n, *A)}
    return [{n for n, *_ in program if end[n] == k} - {*outputs} for k in range(len(program))]

def generate_python(program, inputs, outputs, frees):
    J = ", ".join
    body = "".join(f"    {n} = {op}({J(A)})\n" + bool(F) * f"    del {J(F)}\n" for (n, op, A), F in zip(program, frees))
    return f"def run({J(inputs)}):\n{body}    return [{J(outputs)}]"
