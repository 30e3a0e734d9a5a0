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

def add_op(a, b):
    out = a + b
    def rule(grad):
        grad_a = unbroadcast(grad, a.shape)
        grad_b = unbroadcast(grad, b.shape)
        return grad_a, grad_b
    return out, rule

def sum_op(x, axis=None, keepdims=False):
    out = np.sum(x, axis=axis, keepdims=keepdims)
    if axis is None:
        axes = tuple(range(x.ndim))
    else:
        axes = axis
    def rule(grad):
        grad_x = sum_backward(grad, x.shape, axes, keepdims)
        return (grad_x,)
    return out, rule

def matmul_op(a, b):
    out = a @ b
    a_is_vector = a.ndim == 1
    b_is_vector = b.ndim == 1
    def rule(grad):
        left = a
        right = b
        if b_is_vector:
            right = b[:, None]
            grad = grad[..., None]
        if a_is_vector:
            left = a[None, :]
            grad = grad[..., None, :]
        grad_left, grad_right = batched_matmul_backward(grad, left, right)
        grad_a = grad_left.reshape(a.shape)
        grad_b = grad_right.reshape(b.shape)
        return grad_a, grad_b
    return out, rule

def cross_entropy_op(logits, targets):
    rows = np.arange(len(targets))
    normalizers = stable_logsumexp(logits, axis=1)
    true_logits = logits[rows, targets]
    losses = normalizers - true_logits
    out = np.mean(losses)
    def rule(grad):
        grad_logits = cross_entropy_backward(grad, logits, targets)
        return (grad_logits,)
    return out, rule

def apply_op(op, *tensors, **options):
    arrays = [tensor.data for tensor in tensors]
    out, rule = op(*arrays, **options)
    tensor_class = type(tensors[0])
    result = tensor_class(out)
    flags = [tensor.requires_grad for tensor in tensors]
    if True in flags:
        result.requires_grad = True
        result.parents = tensors
        result.rule = rule
        result.op = op
        result.options = options
    return result

def play_tape(root, seed):
    order = topological_sort(root)
    totals = {}
    totals[root] = seed
    for tensor in reversed(order):
        if not tensor.requires_grad:
            continue
        total = totals[tensor]
        is_leaf = len(tensor.parents) == 0
        if is_leaf:
            if tensor.grad is None:
                tensor.grad = np.array(total)
            else:
                tensor.grad = tensor.grad + total
            continue
        tensor.grad = total
        parts = tensor.rule(total)
        for parent, part in zip(tensor.parents, parts):
            if parent in totals:
                totals[parent] = totals[parent] + part
            else:
                totals[parent] = part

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
            out = a * b
            def rule(grad):
                return broadcast_mul_backward(grad, a, b)
            return out, rule
        return self.apply(mul_op, other)
    def __matmul__(self, other):
        return self.apply(matmul_op, other)
    def __getitem__(self, rows):
        def lookup_op(table, rows):
            out = table[rows]
            size = table.shape[0]
            def rule(grad):
                grad_table = embedding_backward(grad, rows, size)
                return (grad_table,)
            return out, rule
        return self.apply(lookup_op, rows=rows)
    def permute(self, *axes):
        def permute_op(x, axes):
            out = np.transpose(x, axes)
            def rule(grad):
                grad_x = permute_backward(grad, axes)
                return (grad_x,)
            return out, rule
        return self.apply(permute_op, axes=axes)
    def relu(self):
        def relu_op(x):
            out = np.maximum(x, 0)
            def rule(grad):
                grad_x = relu_backward(grad, x)
                return (grad_x,)
            return out, rule
        return self.apply(relu_op)
    def sum(self, axis=None, keepdims=False):
        return self.apply(sum_op, axis=axis, keepdims=keepdims)
    def mean(self, axis=None, keepdims=False):
        total = self.sum(axis, keepdims)
        count = self.data.size // total.data.size
        factor = 1 / count
        return total * factor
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
        candidates = []
        def visit(path, thing):
            if getattr(thing, "requires_grad", False):
                candidates.append((path, thing))
            elif hasattr(thing, "named_parameters"):
                inner = thing.named_parameters()
                for name in inner:
                    candidates.append((path + "." + name, inner[name]))
            elif isinstance(thing, (list, tuple)):
                for position in range(len(thing)):
                    visit(path + "." + str(position), thing[position])
        attributes = vars(self)
        for name in attributes:
            visit(name, attributes[name])
        result = {}
        seen_ids = []
        for path, parameter in candidates:
            if id(parameter) not in seen_ids:
                seen_ids.append(id(parameter))
                result[path] = parameter
        return result
    def state_dict(self):
        state = {}
        for path, parameter in self.named_parameters().items():
            state[path] = parameter.data.copy()
        return state
    def load_state_dict(self, state):
        for path, parameter in self.named_parameters().items():
            saved = state[path]
            parameter.data = saved.copy()
    def parameters(self):
        return list(self.named_parameters().values())
    def __call__(self, *inputs):
        return self.forward(*inputs)

class Linear(Module):
    def __init__(self, n_in, n_out, rng):
        variance = 2 / n_in
        sigma = math.sqrt(variance)
        noise = rng.normal(size=(n_out, n_in))
        self.weight = Tensor(sigma * noise, requires_grad=True)
        zeros = np.zeros(n_out)
        self.bias = Tensor(zeros, requires_grad=True)
    def forward(self, x):
        product = x @ self.weight.T
        return product + self.bias

class MultilayerPerceptron(Module):
    def __init__(self, sizes, rng):
        self.layers = []
        for i in range(len(sizes) - 1):
            n_in = sizes[i]
            n_out = sizes[i + 1]
            layer = Linear(n_in, n_out, rng)
            self.layers.append(layer)
    def forward(self, x):
        hidden_layers = self.layers[:-1]
        last_layer = self.layers[-1]
        h = x
        for layer in hidden_layers:
            z = layer(h)
            h = z.relu()
        logits = last_layer(h)
        return logits

class Adam:
    def __init__(self, params, lr):
        self.params = list(params)
        self.lr = lr
        self.states = []
        for param in self.params:
            m = np.zeros(param.data.shape)
            v = np.zeros(param.data.shape)
            self.states.append({"m": m, "v": v, "t": 0})
    def step(self):
        for param, state in zip(self.params, self.states):
            if param.grad is not None:
                t = state["t"] + 1
                new_data, new_m, new_v = adam_step(param.data, param.grad, state["m"], state["v"], t, self.lr)
                param.data = new_data
                state["m"] = new_m
                state["v"] = new_v
                state["t"] = t
    def zero_grad(self):
        for param in self.params:
            param.grad = None

class DataLoader:
    def __init__(self, x, y, batch_size, rng=None):
        self.x, self.y, self.batch_size, self.rng = x, y, batch_size, rng
    def __len__(self):
        examples = len(self.x)
        return math.ceil(examples / self.batch_size)
    def __iter__(self):
        examples = len(self.x)
        if self.rng is None:
            order = np.arange(examples)
        else:
            order = self.rng.permutation(examples)
        for batch in range(len(self)):
            start = batch * self.batch_size
            end = start + self.batch_size
            rows = order[start:end]
            x_batch = self.x[rows]
            y_batch = self.y[rows]
            yield x_batch, y_batch

def train_epoch(model, loader, optimizer):
    total_loss = 0.0
    total_examples = 0
    for x_batch, y_batch in loader:
        optimizer.zero_grad()
        inputs = Tensor(x_batch)
        logits = model(inputs)
        loss = logits.cross_entropy(y_batch)
        loss.backward()
        optimizer.step()
        size = len(y_batch)
        batch_loss = float(loss.data)
        total_loss += size * batch_loss
        total_examples += size
    return total_loss / total_examples

def dropout_backward(grad, kept, p, training):
    if training:
        masked = grad * kept
        keep_chance = 1 - p
        return masked / keep_chance
    return grad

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
    n = x.shape[0]
    found = {}
    found["logits"] = cross_entropy_backward(1.0, logits, targets)
    found["w2"] = dropped.T @ found["logits"]
    found["b2"] = np.sum(found["logits"], axis=0)
    found["dropped"] = found["logits"] @ w2.T
    found["hidden"] = dropout_backward(found["dropped"], kept, p, True)
    found["scaled"] = relu_backward(found["hidden"], scaled)
    found["gamma"] = np.sum(found["scaled"] * normal, axis=0)
    found["beta"] = np.sum(found["scaled"], axis=0)
    found["normal"] = found["scaled"] * gamma
    slope_in_spread = -centred / spread ** 2
    found["spread"] = np.sum(found["normal"] * slope_in_spread, axis=0)
    found["variance"] = found["spread"] / (2 * spread)
    from_normal = found["normal"] / spread
    from_variance = found["variance"] * 2 * centred / n
    found["centred"] = from_normal + from_variance
    found["mean"] = -np.sum(found["centred"], axis=0)
    from_mean = found["mean"] / n
    found["z"] = found["centred"] + from_mean
    found["w1"] = x.T @ found["z"]
    return found

def batch_norm_backward(grad, x, gamma, eps):
    if x.ndim == 2:
        axes = (0,)
        scale = gamma
    else:
        axes = (0, 2, 3)
        scale = gamma[:, None, None]
    mean = np.mean(x, axis=axes, keepdims=True)
    centred = x - mean
    variance = np.mean(centred ** 2, axis=axes, keepdims=True)
    spread = np.sqrt(variance + eps)
    normal = centred / spread
    grad_beta = np.sum(grad, axis=axes)
    grad_gamma = np.sum(grad * normal, axis=axes)
    grad_normal = grad * scale
    first_mean = np.mean(grad_normal, axis=axes, keepdims=True)
    second_mean = np.mean(grad_normal * normal, axis=axes, keepdims=True)
    numerator = grad_normal - first_mean - normal * second_mean
    grad_x = numerator / spread
    return grad_x, grad_gamma, grad_beta

def batched_conv2d_backward(grad, x, w, stride, padding):
    height = x.shape[2]
    width = x.shape[3]
    kernel_height = w.shape[2]
    kernel_width = w.shape[3]
    sides = (padding, padding)
    padded = np.pad(x, [(0, 0), (0, 0), sides, sides])
    grad_padded = np.zeros(padded.shape)
    grad_w = np.zeros(w.shape)
    for n, f, i, j in np.ndindex(*grad.shape):
        top = i * stride
        left = j * stride
        rows = slice(top, top + kernel_height)
        columns = slice(left, left + kernel_width)
        window = padded[n, :, rows, columns]
        incoming = grad[n, f, i, j]
        grad_w[f] += incoming * window
        grad_padded[n, :, rows, columns] += incoming * w[f]
    grad_x = grad_padded[:, :, padding:padding + height, padding:padding + width]
    grad_bias = np.sum(grad, axis=(0, 2, 3))
    return grad_x, grad_w, grad_bias

def standardize_inputs(x, train):
    mean = np.mean(train, axis=0)
    deviation = np.std(train, axis=0)
    is_constant = deviation == 0
    divisor = np.where(is_constant, 1.0, deviation)
    shifted = x - mean
    return shifted / divisor

def kaiming_weights(noise, slope):
    outputs = noise.shape[0]
    fan_in = noise.size // outputs
    share_kept = (1 + slope ** 2) / 2
    variance = 1 / (fan_in * share_kept)
    return noise * math.sqrt(variance)

def revive_units(z, bias):
    fires = z > 0
    alive = fires.any(axis=0)
    mean = np.mean(z, axis=0)
    moved = bias - mean
    return np.where(alive, bias, moved)

def sigmoid_cross_entropy(logits, targets):
    examples = logits.shape[0]
    largest = np.maximum(logits, 0)
    total = np.exp(-largest) + np.exp(logits - largest)
    softplus = largest + np.log(total)
    costs = softplus - targets * logits
    loss = np.sum(costs) / examples
    p = np.exp(logits - softplus)
    grad_logits = (p - targets) / examples
    return loss, grad_logits

def choose_rate(rates, losses):
    finite = np.isfinite(losses)
    sound = finite.all(axis=1)
    sound_rates = rates[sound]
    means = np.mean(losses[sound], axis=1)
    lowest = np.min(means)
    winners = sound_rates[means == lowest]
    return np.min(winners)

def accumulated_step(optimizer, loss_fn, pieces):
    sizes = [len(inputs) for inputs, targets in pieces]
    examples = sum(sizes)
    optimizer.zero_grad()
    batch_loss = 0.0
    for size, (inputs, targets) in zip(sizes, pieces):
        share = size / examples
        piece_loss = loss_fn(inputs, targets)
        weighted = piece_loss * share
        weighted.backward()
        batch_loss += weighted.item()
    optimizer.step()
    return batch_loss

def rnn_step_backward(grad, out, h, x, w, u):
    slope = 1 - out * out
    grad_a = grad * slope
    grad_h = grad_a @ w.T
    grad_w = h.T @ grad_a
    grad_u = x.T @ grad_a
    return grad_h, grad_w, grad_u

def rnn_backward(grad, out, h0, x, w, u):
    steps = x.shape[0]
    from_next = np.zeros(h0.shape)
    grad_w = np.zeros(w.shape)
    grad_u = np.zeros(u.shape)
    for t in range(steps - 1, -1, -1):
        if t == 0:
            old_state = h0
        else:
            old_state = out[t - 1]
        grad_state = grad[t] + from_next
        from_next, step_w, step_u = rnn_step_backward(grad_state, out[t], old_state, x[t], w, u)
        grad_w = grad_w + step_w
        grad_u = grad_u + step_u
    return from_next, grad_w, grad_u

def gradient_norms(grad, states, w):
    gradients = [grad]
    for state in states[::-1]:
        slope = 1 - state * state
        grad_a = gradients[-1] * slope
        gradients.append(grad_a @ w.T)
    norms = []
    for gradient in gradients:
        squares = gradient ** 2
        norms.append(math.sqrt(np.sum(squares)))
    return norms

def lstm_step(scores, c):
    s_i, s_f, s_z, s_o = np.split(scores, 4, axis=1)
    input_gate = 1 / (1 + np.exp(-s_i))
    forget_gate = 1 / (1 + np.exp(-s_f))
    candidate = np.tanh(s_z)
    output_gate = 1 / (1 + np.exp(-s_o))
    kept = forget_gate * c
    written = input_gate * candidate
    new_c = kept + written
    new_h = output_gate * np.tanh(new_c)
    return new_h, new_c

def lstm_step_backward(grad, scores, c):
    grad_h = grad[0]
    from_next = grad[1]
    s_i, s_f, s_z, s_o = np.split(scores, 4, axis=1)
    i = 1 / (1 + np.exp(-s_i))
    f = 1 / (1 + np.exp(-s_f))
    z = np.tanh(s_z)
    o = 1 / (1 + np.exp(-s_o))
    new_c = f * c + i * z
    shown = np.tanh(new_c)
    through_h = grad_h * o * (1 - shown * shown)
    grad_new_c = from_next + through_h
    grad_i = grad_new_c * z
    grad_f = grad_new_c * c
    grad_z = grad_new_c * i
    grad_o = grad_h * shown
    grad_s_i = grad_i * i * (1 - i)
    grad_s_f = grad_f * f * (1 - f)
    grad_s_z = grad_z * (1 - z * z)
    grad_s_o = grad_o * o * (1 - o)
    grad_scores = np.hstack([grad_s_i, grad_s_f, grad_s_z, grad_s_o])
    grad_c = grad_new_c * f
    return grad_scores, grad_c

def capture_program(tape, inputs, outputs):
    name_of = {}
    for name in inputs:
        key = id(inputs[name])
        name_of[key] = name
    program = []
    constants = {}
    for op, operands, result in tape:
        operand_names = []
        for operand in operands:
            key = id(operand)
            if key not in name_of:
                constant_name = "c" + str(len(constants))
                constants[constant_name] = operand
                name_of[key] = constant_name
            operand_names.append(name_of[key])
        result_name = "v" + str(len(program))
        name_of[id(result)] = result_name
        equation = (result_name, op, tuple(operand_names))
        program.append(equation)
    output_names = [name_of[id(array)] for array in outputs]
    return program, constants, output_names

def remove_dead_code(program, outputs):
    needed = set(outputs)
    kept = []
    for equation in reversed(program):
        name = equation[0]
        operand_names = equation[2]
        if name in needed:
            kept.append(equation)
            needed = needed | set(operand_names)
    kept.reverse()
    return kept

def share_subexpressions(program, outputs):
    replacement = {}
    first_maker = {}
    new_program = []
    for name, op, operand_names in program:
        renamed = [replacement.get(operand, operand) for operand in operand_names]
        new_operands = tuple(renamed)
        key = (op, new_operands)
        is_repeat = key in first_maker
        if is_repeat:
            replacement[name] = first_maker[key]
        else:
            first_maker[key] = name
            equation = (name, op, new_operands)
            new_program.append(equation)
    new_outputs = [replacement.get(name, name) for name in outputs]
    return new_program, new_outputs

def liveness(program, outputs):
    last = {}
    for k, equation in enumerate(program):
        name, op, operand_names = equation
        last[name] = k
        for operand in operand_names:
            was_made = operand in last
            if was_made:
                last[operand] = k
    frees = []
    for k in range(len(program)):
        ending = [name for name in last if last[name] == k]
        to_free = [name for name in ending if name not in outputs]
        frees.append(to_free)
    return frees

def generate_python(program, inputs, outputs, frees):
    arguments = ", ".join(inputs)
    source = "def run(" + arguments + "):\n"
    for k, equation in enumerate(program):
        name, op, operand_names = equation
        operands = ", ".join(operand_names)
        call = op + "(" + operands + ")"
        source += "    " + name + " = " + call + "\n"
        for freed in frees[k]:
            source += "    del " + freed + "\n"
    results = ", ".join(outputs)
    source += "    return [" + results + "]\n"
    return source
