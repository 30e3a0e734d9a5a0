# Model-written from the stubs alone. Manner: new to NumPy, with loops and counters.
import math
from types import SimpleNamespace
import numpy as np

def central_difference(f, x, h):
    y1 = f(x - h)
    y2 = f(x + h)
    return (y2 - y1) / (2 * h)

def numerical_gradient(f, x, h):
    flat = np.array(x, dtype=float).flatten()
    ans = []
    for i in range(len(flat)):
        a = flat.copy()
        b = flat.copy()
        a[i] = a[i] + h
        b[i] = b[i] - h
        ans.append((f(a.reshape(x.shape)) - f(b.reshape(x.shape))) / (2 * h))
    return np.array(ans).reshape(x.shape)

class Dual:
    def __init__(self, value, slope=0.0):
        self.value, self.slope = value, slope
    def __add__(self, other):
        if type(other) == Dual:
            return Dual(self.value + other.value, self.slope + other.slope)
        else:
            return Dual(self.value + other, self.slope)
    def __mul__(self, other):
        if type(other) == Dual:
            return Dual(self.value * other.value, self.slope * other.value + other.slope * self.value)
        else:
            return Dual(self.value * other, self.slope * other)
    def __pow__(self, n):
        if n == 0:
            return Dual(1, 0)
        return Dual(self.value ** n, self.slope * n * self.value ** (n - 1))
    def exp(self):
        return Dual(math.exp(self.value), self.slope * math.exp(self.value))
    def sin(self):
        return Dual(math.sin(self.value), self.slope * math.cos(self.value))
    def __radd__(self, other):
        return self + other
    def __rmul__(self, other):
        return self * other

def forward_gradient(f, xs):
    ans = []
    for i in range(len(xs)):
        lst = []
        for j in range(len(xs)):
            if i == j:
                lst.append(Dual(xs[j], 1))
            else:
                lst.append(Dual(xs[j], 0))
        ans.append(f(*lst).slope)
    return ans

def mul_backward(grad, a, b):
    return (b * grad, a * grad)

def div_backward(grad, a, b):
    return (grad * (1 / b), grad * (-a / b ** 2))

def exp_backward(grad, x):
    return np.exp(x) * grad

def tanh_backward(grad, out):
    return (1 - out ** 2) * grad

def power_backward(grad, x, n):
    if n == 0:
        return grad * 0
    else:
        return n * x ** (n - 1) * grad

def swish_backward(grad, x):
    s = 1 / (1 + np.exp(-x))
    ds = s * (1 - s)
    return grad * s + grad * x * ds

def record_op(op, *inputs):
    node = SimpleNamespace()
    node.parents = inputs
    node.grad = 0.0
    x = inputs[0].data
    if op == "exp":
        node.data = math.exp(x)
        node.slopes = (math.exp(x),)
        return node
    if op == "tanh":
        node.data = math.tanh(x)
        node.slopes = (1 - math.tanh(x) ** 2,)
        return node
    y = inputs[1].data
    if op == "add":
        node.data = x + y
        node.slopes = (1.0, 1.0)
    if op == "sub":
        node.data = x - y
        node.slopes = (1.0, -1.0)
    if op == "mul":
        node.data = x * y
        node.slopes = (y, x)
    return node

def topological_sort(root):
    count = {root: 0}
    todo = [root]
    while len(todo) > 0:
        n = todo.pop()
        for p in n.parents:
            if p not in count:
                count[p] = 0
                todo.append(p)
            count[p] += 1
    ans = []
    todo = [root]
    while len(todo) > 0:
        n = todo.pop()
        ans.append(n)
        for p in n.parents:
            count[p] -= 1
            if count[p] == 0:
                todo.append(p)
    ans.reverse()
    return ans

def backpropagate(root):
    nodes = topological_sort(root)
    nodes.reverse()
    for n in nodes:
        if len(n.parents) > 0:
            n.grad = 0
    root.grad = root.grad + 1
    for n in nodes:
        for i in range(len(n.parents)):
            n.parents[i].grad += n.grad * n.slopes[i]

class Value:
    def __init__(self, data, parents=(), slopes=()):
        self.data, self.parents, self.slopes, self.grad = data, parents, slopes, 0.0
    def __add__(self, other):
        if type(other) != Value:
            return Value(self.data + other, [self], [1])
        return Value(self.data + other.data, [self, other], [1, 1])
    def __mul__(self, other):
        if type(other) != Value:
            return Value(self.data * other, [self], [other])
        return Value(self.data * other.data, [self, other], [other.data, self.data])
    def __pow__(self, n):
        if n == 0:
            return Value(1.0, [self], [0])
        return Value(self.data ** n, [self], [n * self.data ** (n - 1)])
    def exp(self):
        return Value(math.exp(self.data), [self], [math.exp(self.data)])
    def tanh(self):
        return Value(math.tanh(self.data), [self], [1 - math.tanh(self.data) ** 2])
    def max(self, other):
        if type(other) != Value:
            other = Value(other)
        if other.data > self.data:
            return Value(other.data, [self, other], [0, 1])
        else:
            return Value(self.data, [self, other], [1, 0])
    def relu(self):
        if self.data <= 0:
            return Value(0, [self], [0])
        else:
            return Value(self.data, [self], [1])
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
    x = np.array(x, dtype=float)
    J = []
    for j in range(len(x)):
        a = x.copy()
        b = x.copy()
        a[j] = a[j] + 0.000001
        b[j] = b[j] - 0.000001
        J.append((f(a) - f(b)) / 0.000002)
    return np.array(J).T

def cumsum_backward(grad):
    ans = np.zeros(len(grad))
    total = 0
    for i in range(len(grad) - 1, -1, -1):
        total += grad[i]
        ans[i] = total
    return ans

def chain_backward(steps, x, grad):
    xs = [x]
    for i in range(len(steps)):
        xs.append(steps[i][0](xs[i]))
    g = grad
    for i in range(len(steps) - 1, -1, -1):
        g = steps[i][1](g, xs[i])
    return g

def gradient_error(f, vjp, x, grad):
    x = np.array(x, dtype=float)
    theirs = vjp(grad, x).flatten()
    biggest = 0
    for i in range(x.size):
        a = x.flatten()
        b = x.flatten()
        a[i] += 1e-6
        b[i] -= 1e-6
        fa = (grad * f(a.reshape(x.shape))).sum()
        fb = (grad * f(b.reshape(x.shape))).sum()
        f0 = (grad * f(x)).sum()
        s1 = (fa - f0) / 1e-6
        s2 = (f0 - fb) / 1e-6
        if abs(s1 - s2) < 0.01:
            d = abs((fa - fb) / 2e-6 - theirs[i])
            if d > biggest:
                biggest = d
    return biggest

def has_planted_bug(f, vjp):
    np.random.seed(1)
    for trial in range(30):
        r = np.random.randint(2, 6)
        c = np.random.randint(2, 6)
        x = np.random.randn(r, c) * 2
        g = np.random.randn(*f(x).shape)
        try:
            ans = vjp(g, x)
            if ans.shape != (r, c):
                return True
            if gradient_error(f, vjp, x, g) > 0.001:
                return True
        except:
            return True
    return False

def unbroadcast(grad, shape):
    ans = grad
    for i in range(len(grad.shape) - len(shape)):
        ans = np.sum(ans, axis=0)
    for i in range(len(shape)):
        if shape[i] == 1 and ans.shape[i] != 1:
            ans = np.sum(ans, axis=i, keepdims=True)
    return ans

def broadcast_mul_backward(grad, a, b):
    ga = b * grad
    gb = a * grad
    return (unbroadcast(ga, a.shape), unbroadcast(gb, b.shape))

def sum_backward(grad, shape, axis, keepdims):
    if type(axis) == int:
        axis = [axis]
    s = list(shape)
    for a in axis:
        s[a] = 1
    return np.zeros(shape) + grad.reshape(s)

def mean_backward(grad, shape, axis):
    if type(axis) == int:
        axis = [axis]
    s = list(shape)
    n = 1
    for a in axis:
        n = n * s[a]
        s[a] = 1
    return np.zeros(shape) + grad.reshape(s) / n

def var_backward(grad, x, axis, ddof):
    s = list(x.shape)
    n = s[axis]
    s[axis] = 1
    m = x.mean(axis).reshape(s)
    return 2 / (n - ddof) * (x - m) * grad.reshape(s)

def pad_backward(grad, axis, start, length):
    g = np.swapaxes(grad, 0, axis)
    g = g[start:start + length]
    return np.swapaxes(g, 0, axis)

def narrow_backward(grad, axis, start, full_extent):
    g = np.swapaxes(grad, 0, axis)
    ans = np.zeros((full_extent,) + g.shape[1:])
    for i in range(len(g)):
        ans[start + i] = g[i]
    return np.swapaxes(ans, 0, axis)

def concatenate_backward(grad, axis, length_a):
    g = np.swapaxes(grad, 0, axis)
    return (np.swapaxes(g[:length_a], 0, axis), np.swapaxes(g[length_a:], 0, axis))

def permute_backward(grad, axes):
    fixed = []
    for a in axes:
        if a < 0:
            a = a + len(axes)
        fixed.append(a)
    back = []
    for i in range(len(axes)):
        back.append(fixed.index(i))
    return grad.transpose(back)

def adjoint(f, shape, grad):
    n = int(np.prod(shape))
    ans = np.zeros(n)
    for i in range(n):
        x = np.zeros(n)
        x[i] = 1
        ans[i] = (f(x.reshape(shape)) * grad).sum()
    return ans.reshape(shape)

def gather_backward(grad, index, size):
    ans = np.zeros(size)
    for i in range(len(index)):
        ans[index[i]] += grad[i]
    return ans

def scatter_add_backward(grad, index):
    ans = np.zeros((len(index),) + grad.shape[1:])
    for i in range(len(index)):
        ans[i] = grad[index[i]]
    return ans

def embedding_backward(grad, tokens, size):
    w = grad.shape[-1]
    ans = np.zeros((size, w))
    t = tokens.flatten()
    g = grad.reshape(len(t), w)
    for i in range(len(t)):
        ans[t[i]] += g[i]
    return ans

def matmul_backward(grad, a, b):
    if len(b.shape) == 2:
        return (np.dot(grad, b.T), np.dot(a.T, grad))
    else:
        return (np.dot(grad.reshape(-1, 1), b.reshape(1, -1)), np.dot(a.T, grad))

def batched_matmul_backward(grad, a, b):
    ga = np.matmul(grad, b.swapaxes(-1, -2))
    gb = np.matmul(a.swapaxes(-1, -2), grad)
    ga = unbroadcast(ga, a.shape)
    gb = unbroadcast(gb, b.shape)
    return (ga, gb)

def relu_backward(grad, x):
    ans = grad.copy()
    ans[x <= 0] = 0
    return ans

def clamp_backward(grad, x, low, high):
    ans = grad.copy()
    ans[x < low] = 0
    ans[x > high] = 0
    return ans

def safe_sqrt_backward(grad, x):
    ans = np.zeros(x.size)
    for i in range(x.size):
        if x.flat[i] > 0:
            ans[i] = grad.flat[i] / (2 * math.sqrt(x.flat[i]))
    return ans.reshape(x.shape)

def maximum_backward(grad, left, right, ties):
    gl = np.where(left > right, grad, 0)
    gr = np.where(left < right, grad, 0)
    t = np.where(left == right, grad, 0)
    if ties == "first":
        return (gl + t, gr)
    if ties == "last":
        return (gl, gr + t)
    if ties == "split":
        return (gl + t / 2, gr + t / 2)
    if ties == "all":
        return (gl + t, gr + t)

def amax_backward(grad, x, axis):
    y = np.moveaxis(x, axis, -1)
    ans = np.zeros(y.shape)
    for i in np.ndindex(grad.shape):
        ans[i][np.argmax(y[i])] = grad[i]
    return np.moveaxis(ans, -1, axis)

def stable_softmax(x, axis):
    x = x - np.max(x, axis=axis, keepdims=True)
    return np.exp(x) / np.sum(np.exp(x), axis=axis, keepdims=True)

def stable_logsumexp(x, axis):
    y = x - np.max(x, axis=axis, keepdims=True)
    return np.max(x, axis=axis) + np.log(np.sum(np.exp(y), axis=axis))

def softmax_backward(grad, out, axis):
    a = grad * out
    return a - out * np.sum(a, axis=axis, keepdims=True)

def logsumexp_backward(grad, x, axis):
    s = stable_softmax(x, axis)
    g = np.expand_dims(grad, axis)
    return s * g

def cross_entropy_backward(grad, logits, targets):
    ans = np.zeros(logits.shape)
    for i in range(len(logits)):
        e = np.exp(logits[i] - max(logits[i]))
        ans[i] = e / sum(e)
        ans[i][targets[i]] -= 1
    return ans / len(logits) * grad

def sgd_step(param, grad, velocity, lr, momentum):
    velocity = velocity * momentum + grad
    param = param - velocity * lr
    return (param, velocity)

def adam_step(param, grad, m, v, t, lr):
    m2 = m * 0.9 + grad * 0.1
    v2 = v * 0.999 + grad * grad * 0.001
    a = m2 / (1 - 0.9 ** t)
    b = v2 / (1 - 0.999 ** t)
    step = a / (b ** 0.5 + 1e-8)
    return (param - step * lr, m2, v2)

def clip_gradients(grad_w, grad_b, max_norm):
    total = 0
    for g in grad_w.flatten():
        total += g * g
    for g in grad_b.flatten():
        total += g * g
    length = math.sqrt(total)
    if length > max_norm:
        return (grad_w / length * max_norm, grad_b / length * max_norm)
    else:
        return (grad_w, grad_b)

def train_loop(params, loss_fn, lr, steps):
    ans = []
    for i in range(steps):
        for p in params:
            p.grad = 0
        l = loss_fn()
        ans.append(l.data)
        l.backward()
        for p in params:
            p.data -= p.grad * lr
    return ans

def conv1d_backward(grad, x, w, stride):
    gx = np.zeros(len(x))
    gw = np.zeros(len(w))
    for i in range(len(grad)):
        for j in range(len(w)):
            gx[i * stride + j] += grad[i] * w[j]
            gw[j] += grad[i] * x[i * stride + j]
    return (gx, gw)

def conv2d_backward(grad, x, w, stride):
    gx = np.zeros(x.shape)
    gw = np.zeros(w.shape)
    for i in range(len(grad)):
        for j in range(len(grad[0])):
            for a in range(len(w)):
                for b in range(len(w[0])):
                    gx[i * stride[0] + a][j * stride[1] + b] += grad[i][j] * w[a][b]
                    gw[a][b] += grad[i][j] * x[i * stride[0] + a][j * stride[1] + b]
    return (gx, gw)

def max_pool_backward(grad, x, size, stride):
    ans = np.zeros(x.shape)
    for i in range(len(grad)):
        for j in range(len(grad[0])):
            br = i * stride[0]
            bc = j * stride[1]
            for r in range(i * stride[0], i * stride[0] + size[0]):
                for c in range(j * stride[1], j * stride[1] + size[1]):
                    if x[r][c] > x[br][bc]:
                        br = r
                        bc = c
            ans[br][bc] += grad[i][j]
    return ans

def layer_norm_backward(grad, x, weight, eps):
    gx = np.zeros(x.shape)
    gw = np.zeros(len(weight))
    for i in range(len(x)):
        sd = math.sqrt(np.var(x[i]) + eps)
        z = (x[i] - np.mean(x[i])) / sd
        gw += grad[i] * z
        gz = grad[i] * weight
        gx[i] = (gz - np.mean(gz) - z * np.mean(gz * z)) / sd
    return (gx, gw)

def tanh_double_backward(grad, g, x):
    a = grad * (1 - np.tanh(x) ** 2)
    b = -2 * grad * g * np.tanh(x) * (1 - np.tanh(x) ** 2)
    return (a, b)

def hessian_vector_product(gradient, x, v):
    x = np.array(x, dtype=float)
    g1 = gradient(x + v * 0.00001)
    g2 = gradient(x - v * 0.00001)
    return (g1 - g2) / 0.00002

def checkpointed_backward(f, vjp, x, grad, steps, every):
    saved = []
    for i in range(steps):
        if i % every == 0:
            saved.append(x)
        x = f(x)
    k = len(saved) - 1
    while k >= 0:
        xs = [saved[k]]
        i = k * every + 1
        while i < steps and len(xs) < every:
            xs.append(f(xs[-1]))
            i += 1
        for j in range(len(xs) - 1, -1, -1):
            grad = vjp(grad, xs[j])
        k -= 1
    return grad

def attention_backward(grad, q, k, v):
    r = math.sqrt(len(q[0]))
    s = np.dot(q, k.T) / r
    p = stable_softmax(s, -1)
    gp, gv = matmul_backward(grad, p, v)
    gs = softmax_backward(gp, p, -1)
    gq, gkt = matmul_backward(gs / r, q, k.T)
    return (gq, gkt.T, gv)

def add_op(a, b):
    ans = a + b
    def back(g):
        ga = unbroadcast(g, np.shape(a))
        gb = unbroadcast(g, np.shape(b))
        return (ga, gb)
    return (ans, back)

def sum_op(x, axis=None, keepdims=False):
    ans = np.sum(x, axis=axis, keepdims=keepdims)
    def back(g):
        if axis == None:
            gx = np.ones(x.shape) * g
        else:
            gx = sum_backward(g, x.shape, axis, keepdims)
        return (gx,)
    return (ans, back)

def matmul_op(a, b):
    def back(g):
        if a.ndim == 1 and b.ndim == 1:
            return (g * b, g * a)
        elif a.ndim == 1:
            ga, gb = batched_matmul_backward(g[..., None, :], a[None, :], b)
            return (ga[0], gb)
        elif b.ndim == 1:
            ga, gb = batched_matmul_backward(g[..., None], a, b[:, None])
            return (ga, gb[:, 0])
        else:
            return batched_matmul_backward(g, a, b)
    return (np.matmul(a, b), back)

def cross_entropy_op(logits, targets):
    total = 0
    for i in range(len(logits)):
        total += stable_logsumexp(logits[i], 0) - logits[i][targets[i]]
    def back(g):
        gl = cross_entropy_backward(g, logits, targets)
        return (gl,)
    return (total / len(logits), back)

def apply_op(op, *tensors, **options):
    arrays = []
    count = 0
    for t in tensors:
        arrays.append(t.data)
        if t.requires_grad:
            count += 1
    pair = op(*arrays, **options)
    ans = type(tensors[0])(pair[0])
    if count == 0:
        return ans
    ans.op = op
    ans.options = options
    ans.parents = list(tensors)
    ans.rule = pair[1]
    ans.requires_grad = True
    return ans

def play_tape(root, seed):
    tape = topological_sort(root)
    got = {root: seed}
    for i in range(len(tape) - 1, -1, -1):
        t = tape[i]
        if t.requires_grad == False:
            continue
        if len(t.parents) == 0:
            if t.grad is None:
                t.grad = np.zeros(np.shape(got[t]))
            t.grad += got[t]
        else:
            t.grad = got[t]
            parts = t.rule(t.grad)
            for k in range(len(t.parents)):
                p = t.parents[k]
                if p in got:
                    got[p] = got[p] + parts[k]
                else:
                    got[p] = parts[k]

def times(a, b):
    def back(g):
        return broadcast_mul_backward(g, a, b)
    return (a * b, back)

def positive_part(x):
    def back(g):
        return (relu_backward(g, x),)
    return (np.where(x > 0, x, 0), back)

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
        return self.apply(times, other)
    def __matmul__(self, other):
        return self.apply(matmul_op, other)
    def __getitem__(self, rows):
        def look_up(x):
            def back(g):
                return (embedding_backward(g, rows, len(x)),)
            return (x[rows], back)
        return self.apply(look_up)
    def permute(self, *axes):
        def turn(x):
            def back(g):
                return (permute_backward(g, axes),)
            return (np.transpose(x, axes), back)
        return self.apply(turn)
    def relu(self):
        return self.apply(positive_part)
    def sum(self, axis=None, keepdims=False):
        return self.apply(sum_op, axis=axis, keepdims=keepdims)
    def mean(self, axis=None, keepdims=False):
        if axis == None:
            n = self.data.size
        elif type(axis) == int:
            n = self.shape[axis]
        else:
            n = 1
            for k in axis:
                n = n * self.shape[k]
        return self.sum(axis, keepdims) * (1 / n)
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
        ans = {}
        ids = []
        todo = list(vars(self).items())
        while len(todo) > 0:
            path, thing = todo.pop(0)
            more = []
            if type(thing) == list or type(thing) == tuple:
                for i in range(len(thing)):
                    more.append((path + "." + str(i), thing[i]))
            elif hasattr(thing, "named_parameters"):
                inner = thing.named_parameters()
                for key in inner:
                    more.append((path + "." + key, inner[key]))
            elif getattr(thing, "requires_grad", False) and id(thing) not in ids:
                ids.append(id(thing))
                ans[path] = thing
            todo = more + todo
        return ans
    def state_dict(self):
        ans = self.named_parameters()
        for key in ans:
            ans[key] = np.array(ans[key].data)
        return ans
    def load_state_dict(self, state):
        mine = self.named_parameters()
        for key in state:
            mine[key].data = np.array(state[key])
    def parameters(self):
        return list(self.named_parameters().values())
    def __call__(self, *inputs):
        return self.forward(*inputs)

class Linear(Module):
    def __init__(self, n_in, n_out, rng):
        w = np.zeros((n_out, n_in))
        for i in range(n_out):
            for j in range(n_in):
                w[i][j] = rng.normal(0, math.sqrt(2 / n_in))
        self.weight = Tensor(w, True)
        self.bias = Tensor([0] * n_out, True)
    def forward(self, x):
        y = x @ self.weight.permute(1, 0)
        y = y + self.bias
        return y

class MultilayerPerceptron(Module):
    def __init__(self, sizes, rng):
        self.layers = []
        for i in range(len(sizes) - 1):
            self.layers.append(Linear(sizes[i], sizes[i + 1], rng))
    def forward(self, x):
        for i in range(len(self.layers)):
            x = self.layers[i].forward(x)
            if i != len(self.layers) - 1:
                x = x.relu()
        return x

class Adam:
    def __init__(self, params, lr):
        self.lr = lr
        self.params = params
        self.notes = []
        for p in params:
            self.notes.append({"m": np.zeros(p.data.shape), "v": np.zeros(p.data.shape), "count": 0})
    def step(self):
        for i in range(len(self.params)):
            p = self.params[i]
            note = self.notes[i]
            if p.grad is not None:
                note["count"] = note["count"] + 1
                ans = adam_step(p.data, p.grad, note["m"], note["v"], note["count"], self.lr)
                p.data = ans[0]
                note["m"] = ans[1]
                note["v"] = ans[2]
    def zero_grad(self):
        for i in range(len(self.params)):
            self.params[i].grad = None

class DataLoader:
    def __init__(self, x, y, batch_size, rng=None):
        self.x, self.y, self.batch_size, self.rng = x, y, batch_size, rng
    def __len__(self):
        count = len(self.y) // self.batch_size
        if len(self.y) % self.batch_size != 0:
            count += 1
        return count
    def __iter__(self):
        order = list(range(len(self.y)))
        if self.rng != None:
            self.rng.shuffle(order)
        xs = []
        ys = []
        for i in order:
            xs.append(self.x[i])
            ys.append(self.y[i])
            if len(xs) == self.batch_size:
                yield (np.array(xs), np.array(ys))
                xs = []
                ys = []
        if len(xs) > 0:
            yield (np.array(xs), np.array(ys))

def train_epoch(model, loader, optimizer):
    losses = []
    for batch in loader:
        optimizer.zero_grad()
        out = model(Tensor(batch[0]))
        loss = out.cross_entropy(batch[1])
        for i in range(len(batch[1])):
            losses.append(float(loss.data))
        loss.backward()
        optimizer.step()
    return sum(losses) / len(losses)

def dropout_backward(grad, kept, p, training):
    ans = grad.flatten()
    mask = kept.flatten()
    if training:
        for i in range(len(ans)):
            if mask[i]:
                ans[i] = ans[i] / (1 - p)
            else:
                ans[i] = 0
    return ans.reshape(grad.shape)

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
    found = {}
    found["logits"] = cross_entropy_backward(1.0, logits, targets)
    found["dropped"], found["w2"] = matmul_backward(found["logits"], dropped, w2)
    found["b2"] = unbroadcast(found["logits"], b2.shape)
    found["hidden"] = dropout_backward(found["dropped"], kept, p, True)
    found["scaled"] = relu_backward(found["hidden"], scaled)
    found["beta"] = unbroadcast(found["scaled"], beta.shape)
    found["normal"], found["gamma"] = broadcast_mul_backward(found["scaled"], normal, gamma)
    n, units = z.shape
    for key in ["spread", "variance", "mean"]:
        found[key] = np.zeros(units)
    for key in ["centred", "z"]:
        found[key] = np.zeros((n, units))
    for j in range(units):
        for i in range(n):
            found["spread"][j] -= found["normal"][i][j] * centred[i][j] / (spread[j] * spread[j])
        found["variance"][j] = found["spread"][j] * 0.5 / spread[j]
        for i in range(n):
            c = found["normal"][i][j] / spread[j]
            c += 2 * centred[i][j] / n * found["variance"][j]
            found["centred"][i][j] = c
            found["mean"][j] -= c
        for i in range(n):
            found["z"][i][j] = found["centred"][i][j] + found["mean"][j] / n
    found["w1"] = np.dot(x.T, found["z"])
    return found

def batch_norm_backward(grad, x, gamma, eps):
    gx = np.zeros(x.shape)
    gg = []
    gb = []
    for c in range(len(gamma)):
        sd = math.sqrt(np.var(x[:, c]) + eps)
        z = (x[:, c] - np.mean(x[:, c])) / sd
        gg.append(np.sum(grad[:, c] * z))
        gb.append(np.sum(grad[:, c]))
        gz = grad[:, c] * gamma[c]
        gx[:, c] = (gz - np.mean(gz) - z * np.mean(gz * z)) / sd
    return (gx, np.array(gg), np.array(gb))

def batched_conv2d_backward(grad, x, w, stride, padding):
    gx = np.zeros(x.shape)
    gw = np.zeros(w.shape)
    gb = np.zeros(len(w))
    for n in range(len(x)):
        for f in range(len(w)):
            for i in range(len(grad[n][f])):
                for j in range(len(grad[n][f][i])):
                    g = grad[n][f][i][j]
                    gb[f] += g
                    for c in range(w.shape[1]):
                        for a in range(w.shape[2]):
                            for b in range(w.shape[3]):
                                row = i * stride + a - padding
                                col = j * stride + b - padding
                                if row >= 0 and row < x.shape[2] and col >= 0 and col < x.shape[3]:
                                    gx[n][c][row][col] += g * w[f][c][a][b]
                                    gw[f][c][a][b] += g * x[n][c][row][col]
    return (gx, gw, gb)

def standardize_inputs(x, train):
    ans = np.zeros(x.shape)
    for j in range(x.shape[1]):
        column = train[:, j]
        ans[:, j] = x[:, j] - np.mean(column)
        if max(column) != min(column):
            ans[:, j] = ans[:, j] / np.std(column)
    return ans

def kaiming_weights(noise, slope):
    n = 1
    for i in range(1, len(noise.shape)):
        n = n * noise.shape[i]
    factor = n * (1 + slope * slope) / 2
    return noise / math.sqrt(factor)

def revive_units(z, bias):
    ans = []
    for j in range(len(bias)):
        count = 0
        total = 0
        for i in range(len(z)):
            total += z[i][j]
            if z[i][j] > 0:
                count += 1
        if count == 0:
            ans.append(bias[j] - total / len(z))
        else:
            ans.append(bias[j])
    return np.array(ans)

def sigmoid_cross_entropy(logits, targets):
    total = 0
    g = np.zeros(logits.shape)
    for i in range(len(logits)):
        for j in range(len(logits[i])):
            z = logits[i][j]
            if z > 0:
                total += z + math.log(1 + math.exp(-z))
                p = 1 / (1 + math.exp(-z))
            else:
                total += math.log(1 + math.exp(z))
                p = math.exp(z) / (1 + math.exp(z))
            total -= targets[i][j] * z
            g[i][j] = (p - targets[i][j]) / len(logits)
    return (total / len(logits), g)

def choose_rate(rates, losses):
    best = None
    for i in range(len(rates)):
        m = sum(losses[i]) / len(losses[i])
        if math.isnan(m) or math.isinf(m):
            continue
        if best == None or m < lowest or (m == lowest and rates[i] < best):
            best = rates[i]
            lowest = m
    return best

def accumulated_step(optimizer, loss_fn, pieces):
    count = 0
    for piece in pieces:
        count += len(piece[1])
    ans = 0
    optimizer.zero_grad()
    for piece in pieces:
        loss = loss_fn(piece[0], piece[1])
        ans += loss.item() * len(piece[1])
        part = len(piece[1]) * loss / count
        part.backward()
    optimizer.step()
    return ans / count

def rnn_step_backward(grad, out, h, x, w, u):
    gz = np.zeros(out.shape)
    for i in range(len(out)):
        for j in range(len(out[i])):
            gz[i][j] = grad[i][j] * (1 - out[i][j] * out[i][j])
    gh, gw = matmul_backward(gz, h, w)
    gx, gu = matmul_backward(gz, x, u)
    return (gh, gw, gu)

def rnn_backward(grad, out, h0, x, w, u):
    hs = [h0]
    for t in range(len(out)):
        hs.append(out[t])
    gh = 0
    gw = 0
    gu = 0
    t = len(out) - 1
    while t >= 0:
        ans = rnn_step_backward(gh + grad[t], hs[t + 1], hs[t], x[t], w, u)
        gh = ans[0]
        gw = gw + ans[1]
        gu = gu + ans[2]
        t -= 1
    return (gh, gw, gu)

def gradient_norms(grad, states, w):
    gs = [grad]
    for t in range(len(states) - 1, -1, -1):
        gz = gs[-1] * (1 - states[t] * states[t])
        gs.append(np.dot(gz, w.T))
    ans = []
    for g in gs:
        ans.append(math.sqrt(np.sum(g * g)))
    return ans

def gate(z):
    if z >= 0:
        return 1 / (1 + math.exp(-z))
    else:
        return math.exp(z) / (1 + math.exp(z))

def lstm_step(scores, c):
    n = len(c[0])
    h2 = np.zeros(c.shape)
    c2 = np.zeros(c.shape)
    for b in range(len(c)):
        for j in range(n):
            c2[b][j] = c[b][j] * gate(scores[b][n + j])
            c2[b][j] += math.tanh(scores[b][2 * n + j]) * gate(scores[b][j])
            h2[b][j] = math.tanh(c2[b][j]) * gate(scores[b][3 * n + j])
    return (h2, c2)

def lstm_step_backward(grad, scores, c):
    n = len(c[0])
    c2 = lstm_step(scores, c)[1]
    gs = np.zeros(scores.shape)
    gc = np.zeros(c.shape)
    for b in range(len(c)):
        for j in range(n):
            i = gate(scores[b][j])
            f = gate(scores[b][n + j])
            cand = math.tanh(scores[b][2 * n + j])
            o = gate(scores[b][3 * n + j])
            total = grad[0][b][j] * o * (1 - math.tanh(c2[b][j]) ** 2) + grad[1][b][j]
            gs[b][j] = total * cand * i * (1 - i)
            gs[b][n + j] = total * c[b][j] * f * (1 - f)
            gs[b][2 * n + j] = total * i * (1 - cand * cand)
            gs[b][3 * n + j] = grad[0][b][j] * math.tanh(c2[b][j]) * o * (1 - o)
            gc[b][j] = total * f
    return (gs, gc)

def capture_program(tape, inputs, outputs):
    known = []
    for key in inputs:
        known.append((key, inputs[key]))
    constants = {}
    def find(a):
        for pair in known:
            if pair[1] is a:
                return pair[0]
        key = "c" + str(len(constants))
        constants[key] = a
        known.append((key, a))
        return key
    ans = []
    for k in range(len(tape)):
        args = []
        for a in tape[k][1]:
            args.append(find(a))
        ans.append(("v" + str(k), tape[k][0], tuple(args)))
        known.append(("v" + str(k), tape[k][2]))
    outs = []
    for a in outputs:
        outs.append(find(a))
    return (ans, constants, outs)

def remove_dead_code(program, outputs):
    ans = []
    for i in range(len(program) - 1, -1, -1):
        used = program[i][0] in outputs
        for later in ans:
            if program[i][0] in later[2]:
                used = True
        if used:
            ans.insert(0, program[i])
    return ans

def share_subexpressions(program, outputs):
    ans = []
    same = {}
    for eq in program:
        args = []
        for a in eq[2]:
            if a in same:
                args.append(same[a])
            else:
                args.append(a)
        same[eq[0]] = eq[0]
        for old in ans:
            if old[1] == eq[1] and list(old[2]) == args:
                same[eq[0]] = old[0]
        if same[eq[0]] == eq[0]:
            ans.append((eq[0], eq[1], tuple(args)))
    outs = list(outputs)
    for i in range(len(outs)):
        if outs[i] in same:
            outs[i] = same[outs[i]]
    return (ans, outs)

def liveness(program, outputs):
    ans = []
    for i in range(len(program)):
        ans.append([])
    for i in range(len(program)):
        name = program[i][0]
        if name in outputs:
            continue
        k = i
        for j in range(i + 1, len(program)):
            if name in program[j][2]:
                k = j
        ans[k].append(name)
    return ans

def generate_python(program, inputs, outputs, frees):
    text = "def run(" + ", ".join(inputs) + "):\n"
    for k in range(len(program)):
        eq = program[k]
        text += "    " + eq[0] + " = " + eq[1] + "(" + ", ".join(eq[2]) + ")\n"
        for name in frees[k]:
            text += "    del " + name + "\n"
    text += "    return [" + ", ".join(outputs) + "]\n"
    return text
