"""Short recipes: keep a whole model, look under a tensor, prune, average weights, and use hooks."""

import argparse
import dataclasses
import warnings

import torch
import torch.nn.functional as F
from torch import nn
from torch.cuda.amp import GradScaler, autocast
from torch.nn.utils import prune
from torch.optim import swa_utils

warnings.simplefilter("ignore")
torch.manual_seed(7)


@dataclasses.dataclass
class Config:
    width: int = 4
    dtype: torch.dtype = torch.float32


def doubled(module, inputs, output):
    return output * 2


class Net(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.config, self.squash, self.bend = config, torch.tanh, F.gelu
        self.embed = nn.Embedding(6, config.width)
        self.rnn = nn.GRU(4, 4, batch_first=True)
        self.block = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
        self.mix = nn.Sequential(nn.utils.spectral_norm(nn.Linear(4, 4)), nn.BatchNorm1d(3), nn.ReLU())
        self.head = nn.Linear(4, 6)
        self.head.weight = self.embed.weight
        self.head.register_forward_hook(doubled)
        self.register_buffer("shift", torch.rand(4), persistent=False)

    def forward(self, x):
        x = self.block(self.rnn(self.embed(x) + self.shift)[0])
        return self.head(self.bend(self.squash(self.mix(x))))


def train(model, optimizer):
    scaler = GradScaler()  # with no GPU it turns itself off
    with autocast(dtype={"short": torch.bfloat16, "half": torch.float16}["half"]):
        loss = F.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    optimizer.zero_grad()
    print(f"{loss.item():.4f}", scaler.get_scale())


tokens = torch.randint(6, (5, 3))
model = Net(Config())
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
train(model, optimizer)
print(optimizer.state_dict()["param_groups"], torch.optim.Adam(model.parameters()).state_dict())
notes = {"args": argparse.Namespace(lr=0.1), "shape": tokens.shape, "seen": {3}}
torch.save({"model": model, "optimizer": optimizer, "notes": notes}, "whole.pt")
saved = torch.load("whole.pt", weights_only=False)
model, optimizer = saved["model"], saved["optimizer"]
print(saved["notes"], model.config, model.head.weight is model.embed.weight, list(model.state_dict()))

average = swa_utils.AveragedModel(model.head)
for _ in range(3):
    train(model, optimizer)
    average.update_parameters(model.head)
print(average.module.bias, average.n_averaged)

grid = torch.arange(6.0).reshape(2, 3)
grid.t()[1].storage()[0] = 9.0
print(grid, grid[1].storage(), len(grid.expand(50, 2, 3).storage()), grid[:, ::2].storage().tolist())
print(grid[1].untyped_storage().data_ptr() == grid.data_ptr(), grid[0].untyped_storage().nbytes())

layer = nn.Linear(4, 3)
for amount in (0.3, 0, 2):
    print(prune.random_unstructured(layer, "weight", amount).weight)
