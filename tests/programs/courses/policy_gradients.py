"""An actor-critic in a corridor, and then clipped policy updates for a continuous action."""

from collections import deque, namedtuple

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.distributions import Categorical, MultivariateNormal
from torch.distributions.normal import Normal

torch.manual_seed(543)
torch.backends.cudnn.deterministic = True
Taken = namedtuple("Taken", ["log_prob", "value"])
eps = np.finfo(np.float32).eps.item()


def layer(fan_in, fan_out, gain=np.sqrt(2)):
    made = nn.Linear(fan_in, fan_out)
    torch.nn.init.orthogonal_(made.weight, gain)
    torch.nn.init.constant_(made.bias, 0.0)
    return made


net = nn.Sequential(layer(np.array([2]).prod(), 16), nn.Tanh(), layer(16, np.int64(3), 0.1))
optimizer = torch.optim.Adam(net.parameters(), lr=3e-2, eps=1e-5)
for episode in range(8):
    place, taken, rewards = 0, [], []
    while place < 3 and len(rewards) < 12:
        out = net(torch.from_numpy(np.array([place / 3, len(rewards) / 12])).float().unsqueeze(0))
        policy = Categorical(F.softmax(out[:, :2], dim=-1))
        action = policy.sample()
        taken.append(Taken(policy.log_prob(action), out[0, 2:]))
        place = max(place + 2 * action.item() - 1, 0)
        rewards.append(1.0 if place == 3 else -0.1)
    returns, future = deque(), 0
    for reward in rewards[::-1]:
        future = reward + 0.9 * future
        returns.appendleft(future)
    returns = torch.tensor(returns)
    returns = (returns - returns.mean()) / (returns.std() + eps)
    actor = [-log_prob * (total - value.item()) for (log_prob, value), total in zip(taken, returns)]
    critic = [F.smooth_l1_loss(value, torch.tensor([total])) for (_, value), total in zip(taken, returns)]
    loss = torch.cat(actor).sum() + torch.stack(critic).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"Episode {episode}\tlength {len(rewards)}\tloss {loss.item():.3f}")

mean, log_std = layer(3, 2, 0.01), nn.Parameter(torch.zeros(1, 2))
optimizer = torch.optim.Adam([*mean.parameters(), log_std], lr=1e-2)
states = torch.Tensor(np.random.default_rng(0).normal(size=(32, 3)))
with torch.no_grad():
    policy = MultivariateNormal(mean(states), torch.diag(torch.full((2,), 1.0)))
    actions = policy.sample()
    old = policy.log_prob(actions)
advantages = -(actions - states[:, :2]).square().sum(-1)
advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
for indices in np.random.default_rng(1).permutation(32).reshape(4, 8):
    policy = Normal(mean(states[indices]), torch.exp(log_std.expand_as(actions[indices])))
    ratio = (policy.log_prob(actions[indices]).sum(1) - old[indices]).exp()
    gain = torch.min(ratio * advantages[indices], torch.clamp(ratio, 0.98, 1.02) * advantages[indices])
    optimizer.zero_grad()
    (-gain.mean() - 0.01 * policy.entropy().sum(1).mean()).backward()
    optimizer.step()
    print(f"gain {gain.mean():.4f}, clipped {((ratio - 1.0).abs() > 0.02).float().mean().item():.3f}")
