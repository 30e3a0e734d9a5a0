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
