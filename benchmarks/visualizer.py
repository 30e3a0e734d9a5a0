"""How long the visualizer takes from recording to a saved HTML player, and how large that file is.

    python benchmarks/visualizer.py

The peer is the same program's forward and backward pass with no visualizer. Each model also runs at ten
times its size, which should cost about ten times as much, or less. The lens is timed in Python, at random
cells of every large op.
"""

import json
import statistics
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

import tinygrad_lab as tl
from tinygrad_lab import nn, viz
from tinygrad_lab.viz._live import answer
from tinygrad_lab.viz.trace import layout


class Block(nn.Module):
    def __init__(self, width=64, heads=4):
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x):
        parts = self.qkv(self.norm1(x)).split(x.shape[2], dim=2)
        q, k, v = (part.view(*x.shape[:2], self.heads, -1).transpose(1, 2) for part in parts)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.proj(mixed.transpose(1, 2).reshape(x.shape))
        return x + self.mlp(self.norm2(x))


def transformer(blocks):
    model, x = nn.Sequential(*[Block() for _ in range(blocks)]), tl.randn(8, 32, 64)
    return lambda: (model(x) ** 2).mean()


def rnn(steps):
    w, u = ((tl.randn(rows, 16) / 4).requires_grad_() for rows in (16, 8))
    b, xs = tl.zeros(16, requires_grad=True), tl.randn(steps, 4, 8)

    def run():
        h = tl.zeros(4, 16)
        for x in xs:
            h = tl.tanh(h @ w + x @ u + b)
        return (h**2).mean()

    return run


def cnn(batch):
    stages = [(nn.Conv2d(a, b, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)) for a, b in ((1, 16), (16, 32))]
    model = nn.Sequential(*stages[0], *stages[1], nn.Flatten(), nn.Linear(32 * 7 * 7, 10))
    x, labels = tl.rand(batch, 1, 28, 28), tl.randint(10, (batch,))
    return lambda: nn.functional.cross_entropy(model(x), labels)


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def picture(forward, path):
    layout._known.clear()  # a first picture has no remembered layouts
    with viz.record():
        loss = forward()
    view = viz.show(loss)
    view.save(path)
    return view


def lens_times(view):
    rng, values = np.random.default_rng(0), view._builder.drawn.values
    for k, item in enumerate(view._trace["items"]):
        for key in (*item["inputs"], *item["outputs"]) if "lenses" in item else ():
            cell = int(rng.integers(values[key].size))
            request = {"kind": "lens", "path": [], "item": k, "tensor": key, "cell": cell, "sample": 0}
            start = time.perf_counter()
            assert "error" not in json.loads(answer(view._builder, request))
            yield time.perf_counter() - start


def measure(forward, path, rounds=5):
    turns = [
        (timed(lambda: picture(forward, path)), timed(lambda: forward().backward())) for _ in range(rounds)
    ]
    ours, ratio = [mine for mine, _ in turns], statistics.median(mine / plain for mine, plain in turns)
    tracemalloc.start()
    view = picture(forward, path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    lenses = list(lens_times(view))
    lens = f"{1e3 * statistics.median(lenses):.0f}, {1e3 * max(lenses):.0f}" if lenses else "–"
    seconds = f"{statistics.median(ours):.2f} ({min(ours):.2f} to {max(ours):.2f})"
    return f"{seconds} | {ratio:.0f}× | {peak / 1e6:.0f} | {path.stat().st_size / 1e3:.0f} | {lens}"


def main():
    tl.manual_seed(0)
    print("| Model | Seconds | Times a plain pass | Peak MB | File, kB | Lens, ms: median, worst |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for build, unit, size in ((transformer, "blocks", 2), (cnn, "images", 64), (rnn, "steps", 300)):
            for length in (size, 10 * size):
                figures = measure(build(length), Path(folder, "graph.html"))
                print(f"| {build.__name__}, {length:,} {unit} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
