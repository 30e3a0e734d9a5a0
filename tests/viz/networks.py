"""Networks of a real size, which the tests of large pictures share."""

from types import SimpleNamespace

import numpy as np

import tinygrad_lab as tl
from benchmarks.visualizer import Block
from tinygrad_lab import nn, viz

F = nn.functional
WORDS = ["the", "cat", "sat", "on", "the", "warm", "mat", "and", "then", "it", "fell", "asleep"]


def blobs(count=8, side=28):
    """Smooth images on a background of zeros, as digits are."""
    rng, (rows, columns) = np.random.default_rng(0), np.indices((side, side))
    centres = rng.uniform(0.3 * side, 0.7 * side, (2, count, 1, 1, 1))
    distance = np.hypot(rows - centres[0], columns - centres[1])
    return tl.tensor(np.maximum(1 - np.abs(distance - side / 5) / 3, 0), tl.float32)


def shown(net, x, y, **options):
    with viz.record():
        out = net(x)
        loss = F.cross_entropy(out.flatten(0, -2), y)
    return SimpleNamespace(net=net, x=x, out=out, loss=loss, view=viz.show(loss, **options))


def cnn(batch=8, **options):
    layers = [nn.Conv2d(1, 12, 3, padding=1), nn.BatchNorm2d(12), nn.ReLU(), nn.MaxPool2d(2)]
    layers += [nn.Conv2d(12, 16, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(576, 10)]
    return shown(nn.Sequential(*layers), blobs(batch), tl.arange(batch) % 10, **options)


def transformer(words=WORDS):
    net = nn.Sequential(nn.Embedding(50, 64), Block(), Block(), nn.LayerNorm(64), nn.Linear(64, 50))
    ids = tl.randint(30, (2, len(words)))
    return shown(net, ids, ids.flatten(), labels={ids: {1: words}})


def rnn():
    w, u = (tl.randn(48, 48) / 7).requires_grad_(), (tl.randn(20, 48) / 4).requires_grad_()

    def net(xs):
        h = tl.zeros(16, 48)
        for x in xs:
            h = tl.tanh(h @ w + x @ u)
        return h

    return shown(net, tl.randn(30, 16, 20), tl.arange(16))


def entry(view, name):
    return next(tensor for tensor in view._trace["tensors"] if tensor["name"] == name)
