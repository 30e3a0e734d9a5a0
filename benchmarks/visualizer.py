"""How long the visualizer takes from recording to a saved HTML player, and how large that file is.

    python benchmarks/visualizer.py

The peer is the same program's forward and backward pass with no visualizer. Each model also runs at
ten times its length, which should cost about ten times as much, or less.
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import tinygrad_lab as tl
from tinygrad_lab import nn, viz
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


def seconds(action, rounds=3):
    """Median seconds on the clock, and of processor time (Graphviz's too), which a busy machine spares."""
    times = []
    for _ in range(rounds):
        clock, processor = time.perf_counter(), sum(os.times()[:4])
        action()
        times.append((time.perf_counter() - clock, sum(os.times()[:4]) - processor))
    return [statistics.median(column) for column in zip(*times)]


def measure(forward, path):
    """Clock and processor seconds to a saved player, and processor seconds for a plain pass."""

    def picture():
        layout._known.clear()  # a first picture has no remembered layouts
        with viz.record():
            loss = forward()
        viz.show(loss).save(path)

    return *seconds(picture), seconds(lambda: [forward().backward() for _ in range(3)])[1] / 3


def main():
    tl.manual_seed(0)
    print("| Model | Clock | Processor | Times a plain pass | Growth | File |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.html")
        for build, unit, size in ((transformer, "blocks", 6), (rnn, "steps", 300)):
            first = None
            for length in (size, 10 * size):
                clock, ours, plain = measure(build(length), path)
                growth, first = f"{ours / first:.1f}×" if first else "", first or ours
                print(
                    f"| {build.__name__}, {length} {unit} | {clock:.2f} s | {ours:.2f} s "
                    f"| {ours / plain:.0f}× | {growth} | {path.stat().st_size / 1e3:.0f} kB |"
                )


if __name__ == "__main__":
    main()
