"""Dropout draws its mask in the order of memory, so each result must lie there as PyTorch's does."""

import itertools

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(1)


def show(label, x):
    print(label, "".join(str(int(kept)) for kept in (F.dropout(x.abs() + 1) != 0).flatten().tolist()))


def lying(shape, order):
    return torch.rand([shape[k] for k in order]).permute([order.index(k) for k in range(len(order))])


orders = list(itertools.permutations(range(3)))
for first, second in itertools.product(orders, orders):
    for shapes in [
        ((2, 3, 4), (2, 3, 4)),
        ((2, 3, 4), (1, 3, 4)),
        ((2, 1, 4), (2, 3, 4)),
        ((2, 3, 1), (1, 3, 4)),
    ]:
        a, b = lying(shapes[0], first), lying(shapes[1], second)
        show((first, second, shapes), a + b)
        show("and more", (b * a - 1) / a)
for order in orders:
    x = lying((2, 3, 4), order)
    for name in ("zeros_like", "ones_like", "rand_like", "tanh", "relu", "clone"):
        show((order, name), getattr(torch, name)(x))
    for layer in (
        nn.Linear(4, 4),
        nn.LayerNorm(4),
        nn.BatchNorm1d(3),
        nn.Conv1d(3, 2, 1),
        nn.GELU(),
        nn.Softmax(-1),
    ):
        show((order, type(layer).__name__), layer(x))
    for kind in (nn.RNN, nn.GRU, nn.LSTM):
        show((order, kind.__name__), kind(4, 3, 2, batch_first=True, dropout=0.5, bidirectional=True)(x)[0])

patches = nn.Conv2d(1, 4, 2, 2)(torch.rand(2, 1, 4, 6)).flatten(2).transpose(1, 2)
show("patches with positions", patches + torch.rand(1, 6, 4))
