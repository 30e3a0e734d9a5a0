"""What the grad_fn of each result is called."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import distributions, nn


def written(x, key):
    x[key] = 0
    return x


class Double(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2


shapes = {"v": (4,), "m": (4, 4), "c": (2, 4, 4), "i": (2, 2, 4, 4)}
names = {name: torch.rand(shape, requires_grad=True) for name, shape in shapes.items()}
names |= {"t": torch, "F": F, "nn": nn, "D": distributions, "k": torch.tensor([0, 2, 1, 3])}
names |= {"written": written, "Double": Double}
for line in Path(__file__).with_name("expressions.txt").read_text().splitlines():
    for expression in line.split("; "):
        print(expression, type(eval(expression, names).grad_fn).__name__)
