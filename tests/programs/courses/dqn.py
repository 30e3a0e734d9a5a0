"""Deep Q-learning in a corridor, with a replay memory and a target network."""

import copy
import random
from collections import deque, namedtuple

import numpy as np
import torch
import torch.nn as nn
import torch.optim as optim

device = torch.device(
    "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
)
random.seed(0)
torch.manual_seed(0)
Transition = namedtuple("Transition", ("state", "action", "next_state", "reward"))
memory = deque(maxlen=200)
policy = nn.Sequential(nn.Linear(5, 16), nn.ReLU(), nn.Linear(16, 2)).to(device)
target = copy.deepcopy(policy).requires_grad_(False)
optimizer = optim.AdamW(policy.parameters(), lr=1e-2, amsgrad=True)


def observe(place):
    return torch.tensor(np.eye(5)[place], dtype=torch.float32, device=device).unsqueeze(0)


def learn():
    batch = Transition(*zip(*random.sample(memory, 8)))
    goes_on = torch.tensor(tuple(s is not None for s in batch.next_state), device=device, dtype=torch.bool)
    values = policy(torch.cat(batch.state)).gather(1, torch.cat(batch.action))
    later = torch.zeros(8, device=device)
    with torch.no_grad():
        later[goes_on] = target(torch.cat([s for s in batch.next_state if s is not None])).max(1).values
    loss = nn.SmoothL1Loss()(values, (later * 0.9 + torch.cat(batch.reward)).unsqueeze(1))
    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_value_(policy.parameters(), 100)
    optimizer.step()
    for slow, fast in zip(target.parameters(), policy.parameters()):
        slow.data.copy_(0.1 * fast.data + 0.9 * slow.data)


lengths = []
for episode in range(10):
    place = 0
    for step in range(1, 15):
        state = observe(place)
        if random.random() > 0.5:
            with torch.no_grad():
                action = policy(state).max(1)[1].view(1, 1)
        else:
            action = torch.LongTensor([[random.randrange(2)]]).to(device)
        place = max(place + 2 * int(action) - 1, 0)
        done = place == 4
        memory.append(
            Transition(state, action, None if done else observe(place), torch.tensor([float(done)]))
        )
        if len(memory) >= 8:
            learn()
        if done:
            break
    lengths.append(step)
    if episode % 3 == 0:
        target.load_state_dict(policy.state_dict())

lengths = torch.tensor(lengths, dtype=torch.float)
print(torch.cat((torch.zeros(2), lengths.unfold(0, 3, 1).mean(1).view(-1))).numpy())
print(lengths.median(), lengths.quantile(0.9), np.mean(lengths.tolist()), np.sqrt(lengths))
print(policy(torch.eye(5)).detach())
