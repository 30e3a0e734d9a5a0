"""Reversing sequences: with a GRU and additive attention, and then with a Transformer."""

import math

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch import Tensor, optim
from torch.utils.data import DataLoader, RandomSampler, TensorDataset

torch.manual_seed(3)
PAD, START, WORDS, WIDTH, LENGTH = 0, 1, 9, 12, 5
rng = np.random.default_rng(0)
sources, targets = np.zeros((2, 24, LENGTH), dtype=np.int32)
for source, target in zip(sources, targets):
    words = rng.integers(2, WORDS, rng.integers(3, LENGTH + 1))
    source[: len(words)], target[: len(words)] = words, words[::-1]
data = TensorDataset(torch.LongTensor(sources), torch.LongTensor(targets))
loader = DataLoader(data, sampler=RandomSampler(data), batch_size=8)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Sequential(nn.Embedding(WORDS, WIDTH, padding_idx=PAD), nn.Dropout(0.1))
        self.encoder = nn.GRU(WIDTH, WIDTH, batch_first=True)
        self.decoder = nn.GRU(2 * WIDTH, WIDTH, batch_first=True)
        self.query, self.key, self.score = (
            nn.Linear(WIDTH, WIDTH),
            nn.Linear(WIDTH, WIDTH),
            nn.Linear(WIDTH, 1),
        )
        self.out = nn.Linear(WIDTH, WORDS)

    def forward(self, source: Tensor, target: Tensor | None = None) -> Tensor:
        keys, hidden = self.encoder(self.embed(source))
        word, outputs = torch.empty(len(source), 1, dtype=torch.long).fill_(START), []
        for k in range(LENGTH):
            scores = self.score(torch.tanh(self.query(hidden.permute(1, 0, 2)) + self.key(keys))).squeeze(2)
            scores.data.masked_fill_(source.eq(PAD), -float("inf"))
            context = torch.bmm(F.softmax(scores, dim=-1).unsqueeze(1), keys)
            output, hidden = self.decoder(torch.cat((self.embed(word), context), dim=2), hidden)
            outputs.append(self.out(output))
            word = (
                target[:, k].unsqueeze(1)
                if target is not None
                else outputs[-1].topk(1)[1].squeeze(-1).detach()
            )
        return F.log_softmax(torch.cat(outputs, dim=1), dim=-1)


class Attentive(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.out = nn.Embedding(WORDS, WIDTH), nn.Linear(WIDTH, WORDS)
        self.transformer = nn.Transformer(WIDTH, 2, 1, 1, dim_feedforward=16, dropout=0.1)
        angles = torch.arange(LENGTH).unsqueeze(1) * torch.exp(
            torch.arange(0, WIDTH, 2) * -math.log(100) / WIDTH
        )
        places = torch.zeros(LENGTH, 1, WIDTH)
        places[:, 0, 0::2], places[:, 0, 1::2] = torch.sin(angles), torch.cos(angles)
        self.register_buffer("places", places, persistent=False)
        for p in self.parameters():
            if p.dim() > 1:
                nn.init.xavier_uniform_(p)

    def forward(self, source, target):
        shifted = F.pad(target[:, :-1], (1, 0), value=START)
        mask = (torch.triu(torch.ones(LENGTH, LENGTH)) == 1).transpose(0, 1)
        mask = mask.float().masked_fill(mask == 0, float("-inf")).masked_fill(mask == 1, 0.0)
        inputs = [self.embed(ids.t()) * math.sqrt(WIDTH) + self.places for ids in (source, shifted)]
        output = self.transformer(*inputs, tgt_mask=mask, src_key_padding_mask=source == PAD)
        return self.out(output).log_softmax(-1).transpose(0, 1)


for model in (Recurrent(), Attentive()):
    optimizer = optim.Adam(model.parameters(), lr=0.01)
    scheduler = optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(1, (step + 1) / 3))
    for epoch in range(3):
        for source, target in loader:
            optimizer.zero_grad()
            loss = nn.NLLLoss(ignore_index=PAD)(model(source, target).reshape(-1, WORDS), target.view(-1))
            loss.backward()
            optimizer.step()
            scheduler.step()
        print(f"{type(model).__name__} {epoch}: {loss.item():.4f} at {scheduler.get_last_lr()[0]}")
    with torch.no_grad():
        guess = model.eval()(source, None if isinstance(model, Recurrent) else target).argmax(-1)
        print(guess[0], guess.eq(target).masked_select(target != PAD).float().mean())
