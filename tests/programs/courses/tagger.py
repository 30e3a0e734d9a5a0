"""Tagging words: word vectors from their neighbours, an LSTM on padded batches, and a CRF on top."""

import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.optim as optim
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

torch.manual_seed(1)
tagged = [
    ("the cat saw a bird", "DNVDN"),
    ("birds sing", "NV"),
    ("a bird ate the seed", "DNVDN"),
    ("the cat sleeps", "DNV"),
]
vocabulary = {word: k for k, word in enumerate(sorted({w for text, _ in tagged for w in text.split()}), 1)}
sentences = [torch.tensor([vocabulary[w] for w in text.split()], dtype=torch.long) for text, _ in tagged]
tags = [torch.tensor(["DNV".index(tag) for tag in row]) for _, row in tagged]

vectors = nn.Embedding(len(vocabulary) + 1, 6)
vectors.weight.data.uniform_(-0.5, 0.5)
optimizer = optim.SGD(vectors.parameters(), lr=0.5)
for sentence in sentences * 2:
    centre, near = vectors(sentence[:-1]), vectors(sentence[1:])
    far = vectors(torch.multinomial(torch.ones(len(vocabulary) + 1), len(centre), replacement=True)).neg()
    loss = -(F.logsigmoid((centre * near).sum(1)) + F.logsigmoid((centre * far).sum(1))).mean()
    vectors.zero_grad()
    loss.backward()
    optimizer.step()
print(torch.cosine_similarity(vectors.weight[1:2], vectors.weight).topk(3))


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding.from_pretrained(vectors.weight.detach().clone(), freeze=False)
        self.lstm = nn.LSTM(6, 4, num_layers=2, bidirectional=True, batch_first=True, dropout=0.2)
        self.out = nn.Linear(8, 3)
        self.moves = nn.Parameter(torch.randn(3, 3))
        self.moves.data[0, 0] = -10000

    def forward(self, batch, lengths):
        weight = next(self.parameters()).data
        start = (weight.new(4, len(batch), 4).zero_(), weight.new_zeros(4, len(batch), 4))
        packed = pack_padded_sequence(
            self.embed(batch), lengths.cpu(), batch_first=True, enforce_sorted=False
        )
        self.lstm.flatten_parameters()
        return self.out(pad_packed_sequence(self.lstm(packed, start)[0], batch_first=True)[0])

    def surprise(self, scores, truth):
        paths, gold = scores[0], scores[0, truth[0]]
        for k in range(1, len(truth)):
            paths = torch.logsumexp(paths.view(-1, 1) + self.moves, dim=0) + scores[k]
            gold = gold + self.moves[truth[k - 1], truth[k]] + scores[k, truth[k]]
        return paths.logsumexp(0) - gold


model = Tagger()
optimizer = optim.SGD(model.parameters(), lr=0.1, momentum=0.9, weight_decay=1e-4)
batch, lengths = pad_sequence(sentences, batch_first=True), torch.as_tensor([len(s) for s in sentences])
for epoch in range(12):
    model.zero_grad()
    scores = model(batch, lengths)
    loss = F.cross_entropy(scores.transpose(1, 2), pad_sequence(tags, True, -100))
    loss += sum(model.surprise(row, truth) for row, truth in zip(scores, tags)) / len(tags)
    loss.backward()
    optimizer.step()
    if epoch % 4 == 3:
        print(epoch, loss)
with torch.no_grad():
    print(F.log_softmax(model.eval()(batch, lengths)[0], dim=1))
