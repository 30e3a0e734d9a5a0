"""Tensors of every kind, and the other things that programs print."""

import copy
import pickle

import numpy as np
import torch
from torch import nn

rng = np.random.default_rng(0)
SHAPES = [
    (),
    (0,),
    (2, 0),
    (1,),
    (7,),
    (40,),
    (3, 4),
    (2, 19),
    (2, 2, 3),
    (1, 2, 1, 2),
    (1001,),
    (40, 30),
    (8, 2, 70),
]
KINDS = ["float32", "float64", "float16", "int64", "int32", "uint8", "bool"]
OPTIONS = [
    {}, {"precision": 2}, {"sci_mode": False}, {"sci_mode": True}, {"linewidth": 40}, {"profile": "short"},
    {"threshold": 5, "edgeitems": 1}, {"threshold": 5, "edgeitems": 0}, {"precision": 0},
]  # fmt: skip

for trial in range(900):
    torch.set_printoptions(profile="default")
    torch.set_printoptions(**OPTIONS[trial % len(OPTIONS)] if trial % 2 else {})
    shape, kind = SHAPES[trial % len(SHAPES)], KINDS[min(rng.integers(12) % 9 % 7, 6)]
    values = np.array(rng.normal(size=shape) * 10.0 ** rng.choice([-6, -2, 0, 0, 0, 1, 3, 9]))
    if trial % 5 == 0:
        values = np.array(values.round())
    if trial % 7 < 2 and kind[0] == "f":
        values[rng.random(shape) < 0.3] = rng.choice([0.0, -0.0, np.nan, np.inf, -np.inf])
    with np.errstate(all="ignore"):
        x = torch.tensor(values.astype(kind) if kind[0] == "f" else values.astype("int64").astype(kind))
    x.requires_grad_(kind[0] == "f" and trial % 4 < 2)
    print(x.clone() if trial % 4 == 0 else x)
torch.set_printoptions(profile="default")

x = torch.tensor([[1.0, 5.0], [4.0, 2.5]], requires_grad=True)
print(
    x.shape,
    x.size(),
    x.shape[1:],
    f"{x.shape}",
    [x.dtype, x.long().dtype],
    torch.bool,
    x.device,
    torch.Size([]),
)
print(type(x), type(x.shape), type(x.dtype), type(nn.Parameter(x)), nn.Parameter(x), [x.sum(), x > 2])
print(
    f"{x.sum()} {x.mean():.2f} {x} {x[0, 0].long():3d}", str(x[0]), x.sum().grad_fn.name(), x.grad, x.grad_fn
)
print(repr((x + 1).grad_fn).partition(" at ")[0], repr(x.device))
print(x.max(1), torch.min(x, 0), x.sort(), torch.topk(x.detach(), 1), x.detach().slogdet(), sep="\n")
print(pickle.loads(pickle.dumps([x, nn.Parameter(x), x.shape, x.dtype])), copy.deepcopy(x), copy.copy(x))
print(
    torch.distributions.Normal(0, 1), torch.distributions.Categorical(x), torch.distributions.Bernoulli(0.3)
)
print(torch.optim.SGD([{"params": x}, {"params": [torch.ones(1)], "lr": 1}], 0.1), torch.optim.AdamW([x]))
print(
    nn.ModuleList([nn.ReLU(), *(nn.Sequential(nn.Linear(2, 2)) for _ in range(3)), nn.ReLU()]),
    nn.ModuleList(),
)
with torch.random.fork_rng():
    print(torch.manual_seed(1.0).clone_state().initial_seed(), nn.init.xavier_uniform(torch.empty(2, 2)))
torch.set_default_dtype(torch.float64)
print(torch.ones(2), torch.ones(2).float())
