"""The six training steps that the engine's speed is judged on.

Each builder takes a PyTorch-shaped module (`torch` or `tinygrad_lab`) and returns a
function that runs one full step and returns its loss. Data and weights come from NumPy,
so both engines do the same arithmetic and their losses can be compared.
Each step also lists its `parts`, from which `peers.py` builds the same work for other libraries.
"""

import numpy as np


def _data(tl, rng, *shape, device="cpu"):
    return tl.tensor(rng.standard_normal(shape).astype(np.float32), device=device)


def _seed_weights(tl, model, rng):
    with tl.no_grad():
        for _, p in sorted(model.named_parameters(), key=lambda item: item[0]):
            if p.ndim > 1:
                p.copy_(_data(tl, rng, *p.shape) / float(np.prod(p.shape[1:])) ** 0.5)
            else:
                p.copy_(_data(tl, rng, *p.shape) * 0.1 + 0.2)


def _finished(on_tensors, parts):
    """Reading the loss waits for a GPU. A compiler gets the step without that, as `on_tensors`."""

    def step():
        return on_tensors().item()

    step.on_tensors, step.parts = on_tensors, parts
    return step


def _trainer(tl, rng, model, optimizer, x, y, device):
    _seed_weights(tl, model, rng)
    model, x, y = model.to(device), x.to(device), y.to(device)

    def step():
        optimizer.zero_grad()
        loss = tl.nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return _finished(step, (model, optimizer, x, y))


def scalars(tl, device="cpu"):
    """A first lesson: 1,200 operations on 0-d tensors, forward and backward."""
    weights = [tl.tensor(0.3 + i / 1000, requires_grad=True, device=device) for i in range(300)]

    def step():
        h = tl.tensor(0.5, device=device)
        for w in weights:
            w.grad = None
            h = (h * w + w).tanh() * 0.9
        h.backward()
        return h.detach()

    return _finished(step, weights)


def moons(tl, device="cpu"):
    """A 2-16-16-2 classifier on 100 points with SGD: bound by per-op overhead."""
    nn, rng = tl.nn, np.random.default_rng(0)
    model = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 2))
    x, y = _data(tl, rng, 100, 2), tl.tensor(rng.integers(0, 2, 100))
    return _trainer(tl, rng, model, tl.optim.SGD(model.parameters(), lr=0.05, momentum=0.9), x, y, device)


def mlp(tl, device="cpu"):
    """A 784-256-128-10 classifier, batch 128, with Adam: bound by matmul and the optimizer."""
    nn, rng = tl.nn, np.random.default_rng(0)
    model = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10))
    x, y = _data(tl, rng, 128, 784), tl.tensor(rng.integers(0, 10, 128))
    return _trainer(tl, rng, model, tl.optim.Adam(model.parameters(), lr=1e-5), x, y, device)


def cnn(tl, device="cpu"):
    """Two conv and pool stages on 28x28 images, batch 64: bound by memory traffic."""
    nn, rng = tl.nn, np.random.default_rng(0)
    model = nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(32 * 7 * 7, 10),
    )  # fmt: skip
    x, y = _data(tl, rng, 64, 1, 28, 28), tl.tensor(rng.integers(0, 10, 64))
    return _trainer(tl, rng, model, tl.optim.SGD(model.parameters(), lr=1e-3), x, y, device)


def gpt(tl, device="cpu"):
    """Two causal transformer blocks, width 64, 16 sequences of 64 tokens, with AdamW."""
    nn, F, rng = tl.nn, tl.nn.functional, np.random.default_rng(0)
    batch, tokens, width, heads, vocab = 16, 64, 64, 4, 65

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
            self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
            self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

        def forward(self, x):
            parts = self.qkv(self.norm1(x)).split(width, dim=2)
            q, k, v = (p.view(batch, tokens, heads, -1).transpose(1, 2) for p in parts)
            mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
            x = x + self.proj(mixed.transpose(1, 2).reshape(batch, tokens, width))
            return x + self.mlp(self.norm2(x))

    model = nn.Sequential(
        nn.Embedding(vocab, width),
        Block(),
        Block(),
        nn.LayerNorm(width),
        nn.Linear(width, vocab),
        nn.Flatten(0, 1),
    )
    x, y = (
        tl.tensor(rng.integers(0, vocab, (batch, tokens))),
        tl.tensor(rng.integers(0, vocab, batch * tokens)),
    )
    return _trainer(tl, rng, model, tl.optim.AdamW(model.parameters(), lr=1e-5), x, y, device)


def hvp(tl, device="cpu"):
    """A Hessian-vector product through a 32-32-1 tanh network: gradients of gradients."""
    rng = np.random.default_rng(0)
    x, v, out = (_data(tl, rng, *shape, device=device) for shape in ((64, 32), (32, 32), (32, 1)))
    w = (_data(tl, rng, 32, 32, device=device) * 0.2).requires_grad_()

    def step():
        loss = (((x @ w).tanh() @ out) ** 2).mean()
        (slope,) = tl.autograd.grad(loss, w, create_graph=True)
        (product,) = tl.autograd.grad((slope * v).sum(), w)
        return product.abs().sum()

    return _finished(step, (x, v, out, w))


WORKLOADS = {f.__name__: f for f in (scalars, moons, mlp, cnn, gpt, hvp)}
