"""The workloads for HIPS autograd, MyGrad and JAX, which have no layers or optimizers.

MyGrad has no second derivatives (`hvp`) and no erf (`gpt`). HIPS autograd has no pooling (`cnn`).
"""

import itertools
import math
from types import SimpleNamespace

import numpy as np

import tinygrad_lab as tl
from benchmarks.workloads import WORKLOADS


def hips_autograd():
    import autograd
    import autograd.numpy as anp
    from autograd.scipy.special import erf

    return SimpleNamespace(
        np=anp, erf=erf, value_and_grad=autograd.value_and_grad, grad=autograd.grad, lacks={"cnn"}
    )


def mygrad():
    import mygrad as mg
    from mygrad.nnet import layers

    def value_and_grad(function):
        def run(arrays):
            tensors = {name: mg.tensor(array, copy=False) for name, array in arrays.items()}
            loss = function(tensors)
            loss.backward()
            return loss.item(), {name: tensor.grad for name, tensor in tensors.items()}

        return run

    return SimpleNamespace(np=mg, layers=layers, value_and_grad=value_and_grad, lacks={"hvp", "gpt"})


def jax_jit(name):
    """A workload written by hand for `jax.jit`, with its update inside."""
    import jax
    import jax.numpy as jnp

    layers = SimpleNamespace(
        conv_nd=lambda x, w, stride, padding: jax.lax.conv(x, w, (stride,) * 2, "SAME"),
        max_pool=lambda x, size, stride: x.reshape(*x.shape[:2], -1, 2, x.shape[3] // 2, 2).max((3, 5)),
    )
    lib, parts = SimpleNamespace(np=jnp, erf=jax.scipy.special.erf, layers=layers), WORKLOADS[name](tl).parts
    if name == "scalars":
        weights = jnp.array([w.item() for w in parts])  # as a scan: unrolled, it takes a minute to compile
        chain = jax.jit(jax.value_and_grad(lambda ws: jax.lax.scan(_link(jnp), jnp.float32(0.5), ws)[0]))
        return lambda: float(chain(weights)[0])
    if name == "hvp":
        x, v, out, w = (jnp.array(part.detach().numpy()) for part in parts)

        @jax.jit
        def product(x, v, out, w):
            slope = jax.grad(lambda w: jnp.mean((jnp.tanh(x @ w) @ out) ** 2))
            return abs(jax.grad(lambda w: jnp.sum(slope(w) * v))(w)).sum()

        return lambda: float(product(x, v, out, w))
    return _jax_trainer(jax, lib, *parts)


def _link(jnp):
    return lambda h, w: (jnp.tanh(h * w + w) * 0.9, None)


def _jax_trainer(jax, lib, model, optimizer, x, y):
    group, data = optimizer.param_groups[0], (lib.np.array(x.numpy()), lib.np.array(y.numpy()))

    def loss(weights, x, y):
        return -lib.np.mean(_log_softmax(lib, _forward(lib, model, "", weights, x))[np.arange(len(y)), y])

    def update(p, g, mean, square, count):
        if "betas" not in group:
            mean = group["momentum"] * mean + g
            return p - group["lr"] * mean, mean, square
        (a, b), p = group["betas"], p * (1 - group["lr"] * group["weight_decay"])
        mean, square = a * mean + (1 - a) * g, b * square + (1 - b) * g * g
        spread = lib.np.sqrt(square / (1 - b**count)) + group["eps"]
        return p - group["lr"] * mean / (1 - a**count) / spread, mean, square

    def train(state, count, x, y):
        value, grads = jax.value_and_grad(loss)({name: own[0] for name, own in state.items()}, x, y)
        return value, {name: update(p, grads[name], *rest, count) for name, (p, *rest) in state.items()}

    arrays = {name: p.detach().numpy() for name, p in model.named_parameters()}
    state = {name: tuple(map(lib.np.array, (p, 0 * p, 0 * p))) for name, p in arrays.items()}
    train, counts = jax.jit(train, donate_argnums=0), itertools.count(1.0)

    def step():
        nonlocal state
        value, state = train(state, next(counts), *data)
        return float(value)

    return step


def _log_softmax(lib, x):
    x = x - lib.np.max(x, axis=-1, keepdims=True)
    return x - lib.np.log(lib.np.sum(lib.np.exp(x), axis=-1, keepdims=True))


def _forward(lib, module, path, weights, x):
    """What one of our modules computes, in the peer's own functions."""
    xp, w, b = lib.np, weights.get(f"{path}weight"), weights.get(f"{path}bias")

    def child(name, x):
        return _forward(lib, module._modules[name], f"{path}{name}.", weights, x)

    match type(module).__name__:
        case "Sequential":
            for name in module._modules:
                x = child(name, x)
            return x
        case "Linear":
            return xp.matmul(x, w.T) + b
        case "Tanh":
            return xp.tanh(x)
        case "ReLU":
            return xp.maximum(x, 0)
        case "GELU":
            return 0.5 * x * (1 + lib.erf(x * math.sqrt(0.5)))
        case "Flatten":
            return x.reshape(-1, x.shape[-1]) if module.start_dim == 0 else x.reshape(len(x), -1)
        case "Embedding":
            return w[x]
        case "Conv2d":
            return lib.layers.conv_nd(x, w, stride=1, padding=1) + b.reshape(-1, 1, 1)
        case "MaxPool2d":
            return lib.layers.max_pool(x, (2, 2), 2)
        case "LayerNorm":
            x = x - xp.mean(x, axis=-1, keepdims=True)
            return x / xp.sqrt(xp.mean(x * x, axis=-1, keepdims=True) + module.eps) * w + b
    batch, tokens, width = x.shape  # a transformer block, with four heads
    q, k, v = xp.transpose(child("qkv", child("norm1", x)).reshape(batch, tokens, 3, 4, -1), (2, 0, 3, 1, 4))
    mask = np.triu(np.full((tokens, tokens), -1e9, "float32"), 1)
    scores = xp.matmul(q, xp.swapaxes(k, 2, 3)) * q.shape[-1] ** -0.5 + mask
    mixed = xp.swapaxes(xp.matmul(xp.exp(_log_softmax(lib, scores)), v), 1, 2)
    x = x + child("proj", mixed.reshape(batch, tokens, width))
    return x + child("mlp", child("norm2", x))


def _trainer(lib, model, optimizer, x, y):
    x, y, parameters = x.numpy(), y.numpy(), dict(model.named_parameters())

    def loss(weights):
        return -lib.np.mean(_log_softmax(lib, _forward(lib, model, "", weights, x))[np.arange(len(y)), y])

    def step():  # the update itself is plain NumPy, so the peer borrows our optimizer
        value, grads = lib.value_and_grad(loss)({name: p.detach().numpy() for name, p in parameters.items()})
        for name, p in parameters.items():
            p.grad = tl.as_tensor(grads[name], tl.float32)
        optimizer.step()
        return float(value)

    return step


def build(lib, name):
    """The peer's form of a workload's step."""
    parts = WORKLOADS[name](tl).parts
    if name == "scalars":
        arrays = {k: w.detach().numpy() for k, w in enumerate(parts)}

        def chain(weights):
            h = np.float32(0.5)
            for k in arrays:
                h = lib.np.tanh(h * (w := weights[k]) + w) * 0.9
            return h

        return lambda: float(lib.value_and_grad(chain)(arrays)[0])
    if name == "hvp":
        x, v, out, w = (part.detach().numpy() for part in parts)
        slope = lib.grad(lambda w: lib.np.mean((lib.np.tanh(x @ w) @ out) ** 2))
        return lambda: float(abs(lib.grad(lambda w: lib.np.sum(slope(w) * v))(w)).sum())
    return _trainer(lib, *parts)
