"""A convolutional variational autoencoder on pictures of bars."""

import argparse

import numpy as np
import torch
import torch.utils.data
from torch import nn, optim
from torch.distributions import Normal, kl_divergence
from torch.nn import functional as F

parser = argparse.ArgumentParser()
parser.add_argument("--epochs", type=int, default=3)
args = parser.parse_args()
torch.manual_seed(1)
use_accelerator = torch.accelerator.is_available()
device = torch.accelerator.current_accelerator() if use_accelerator else torch.device("cpu")
print(f"Using device: {device}")

rows = np.random.default_rng(0).random((48, 1, 8, 1)) < 0.3
pictures = torch.from_numpy(rows).float().repeat(1, 1, 1, 8)
options = {"num_workers": 1, "pin_memory": True} if use_accelerator else {}
loader = torch.utils.data.DataLoader(pictures, batch_size=16, shuffle=True, **options)


class VAE(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Conv2d(1, 4, 3, stride=2, padding=1), nn.ReLU(True), nn.Flatten())
        self.code = nn.Linear(64, 6)
        self.decoder = nn.Sequential(
            nn.Linear(3, 64),
            nn.Unflatten(1, (4, 4, 4)),
            nn.LeakyReLU(0.2, inplace=True),
            nn.ConvTranspose2d(4, 1, 3, stride=2, padding=1, output_padding=1),
            nn.Sigmoid(),
        )

    def forward(self, x):
        mean, log_var = self.code(self.encoder(x)).chunk(2, dim=-1)
        spread = log_var.mul(0.5).exp_()
        return self.decoder(torch.randn_like(spread).mul(spread).add_(mean)), mean, log_var


model = VAE().to(device)
print(model)
optimizer = optim.Adam(model.parameters(), lr=1e-2)
for epoch in range(1, args.epochs + 1):
    total = 0
    for x in loader:
        optimizer.zero_grad()
        rebuilt, mean, log_var = model(x.to(device))
        kl = -0.5 * torch.sum(1 + log_var - mean.pow(2) - log_var.exp())
        loss = F.binary_cross_entropy(rebuilt, x, reduction="sum") + kl
        loss.backward()
        total += loss.item()
        optimizer.step()
    print(f"====> Epoch {epoch}: average loss {total / len(loader.dataset):.4f}")

posterior = Normal(mean, (0.5 * log_var).exp())
torch.testing.assert_close(kl_divergence(posterior, Normal(0.0, 1.0)).sum(), kl, rtol=1e-4, atol=1e-4)
print(torch.distributions.Independent(posterior, 1).log_prob(posterior.rsample())[:3])
with torch.inference_mode():
    path = torch.lerp(mean[0], mean[1], torch.linspace(0, 1, 3)[:, None])
    print(model.decoder(path).mean(dim=(1, 2, 3)).cpu().numpy().round(3))
    print(torch.linalg.svdvals(mean - mean.mean(0)), torch.cov(mean.T).diag())
