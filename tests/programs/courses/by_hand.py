"""Backpropagation through a small network by hand, step by step, checked against autograd."""

import torch
import torch.nn.functional as F

g = torch.Generator().manual_seed(7)
n, classes = 16, 9
X, Y = torch.randint(0, classes, (n, 3), generator=g), torch.randint(0, classes, (n,), generator=g)
C, W = (torch.randn(shape, generator=g).requires_grad_() for shape in [(classes, 4), (12, classes)])

embedded = C[X]
hidden = embedded.view(n, -1).tanh()
logits = hidden @ W
peaks = logits.max(1, keepdim=True).values
counts = (logits - peaks).exp()
inverse = counts.sum(1, keepdims=True) ** -1
probs = counts * inverse
loss = -probs.log()[range(n), Y].mean()
for t in (embedded, hidden, logits, peaks, counts, inverse, probs):
    t.retain_grad()
loss.backward()
print(loss)


def compare(name, mine, t):
    print(
        f"{name:10s} | close: {torch.allclose(mine, t.grad, atol=1e-6)!s:5s} | size {mine.norm().item():.4f}"
    )


dlogs = torch.zeros_like(probs)
dlogs[range(n), Y] = -1.0 / n
dprobs = (1.0 / probs) * dlogs
dinverse = (counts * dprobs).sum(1, keepdim=True)
dcounts = inverse * dprobs
dcounts += torch.ones_like(counts) * -(inverse**2) * dinverse
dlogits = (counts * dcounts).clone()
dlogits += F.one_hot(logits.max(1).indices, num_classes=classes) * (-dlogits).sum(1, keepdim=True)
dhidden = dlogits @ W.T
dembedded = ((1.0 - hidden**2) * dhidden).view(embedded.shape)
dC = torch.zeros_like(C)
for row in range(X.shape[0]):
    for column in range(X.shape[1]):
        dC[X[row, column]] += dembedded[row, column]
short = F.softmax(logits, 1)
short[range(n), Y] -= 1
short /= n

compare("probs", dprobs, probs)
compare("counts", dcounts, counts)
compare("logits", dlogits, logits)
compare("shortcut", short, logits)
compare("W", hidden.T @ dlogits, W)
compare("C", dC, C)
compare("C at once", torch.zeros_like(C).index_add_(0, X.view(-1), dembedded.view(-1, 4)), C)
