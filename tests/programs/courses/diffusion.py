"""A denoising diffusion model on a ring of points, with a moving average of its weights."""

import copy
import math

import matplotlib
import torch
from torch import nn

matplotlib.use("Agg")
import matplotlib.pyplot as plt

torch.manual_seed(5)
STEPS = 20
betas = torch.linspace(1e-3, 0.3, STEPS)
kept = torch.cumprod(1.0 - betas, axis=0)
kept_before = nn.functional.pad(kept[:-1], (1, 0), value=1.0)
turns = torch.rand(128) * 2 * torch.pi
ring = torch.column_stack([turns.cos(), turns.sin()])


class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.rates = nn.Buffer(torch.exp(-math.log(100) * torch.arange(4) / 3))
        self.net = nn.Sequential(nn.Linear(10, 32), nn.GroupNorm(4, 32), nn.SiLU(), nn.Linear(32, 2))

    def forward(self, x, t):
        angles = torch.outer(t.float(), self.rates)
        return self.net(torch.concat([x, angles.sin(), angles.cos()], dim=-1))


model = Denoiser()
average = copy.deepcopy(model).eval()
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=40)
losses = []
for _ in range(40):
    t, noise = torch.randint(0, STEPS, (len(ring),)).long(), torch.randn_like(ring)
    share = kept.gather(-1, t).reshape(-1, *((1,) * (ring.ndim - 1)))
    loss = nn.functional.mse_loss(model(share.sqrt() * ring + (1 - share).sqrt() * noise, t), noise)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    schedule.step()
    losses.append(loss.detach())
    with torch.no_grad():
        for slow, fast in zip(average.parameters(), model.parameters()):
            slow.lerp_(fast, 0.3)
print(torch.stack(losses)[::10], list(model.state_dict())[:2])

with torch.no_grad():
    x = torch.randn(64, 2)
    for t in reversed(range(STEPS)):
        x = (x - betas[t] / (1 - kept[t]).sqrt() * average(x, torch.full((64,), t))) / (1 - betas[t]).sqrt()
        x += (betas[t] * (1 - kept_before[t]) / (1 - kept[t])).sqrt() * torch.randn(x.shape)
print(torch.cdist(x, ring).min(1).values.mean(), torch.histc(torch.atan2(x[:, 1], x[:, 0]), 4, -4, 4))

figure, (left, middle, right) = plt.subplots(1, 3)
(line,) = left.plot(losses)
middle.scatter(x[:, 0], x[:, 1], c=x.norm(dim=1))
middle.hist(x.view(-1), bins=5)
right.imshow(model.net[0].weight.detach().abs() > 0.2, cmap="gray")
figure.savefig("diffusion.png", dpi=20)
print(len(line.get_ydata()), f"{middle.get_xlim()[1]:.2f}")
