"""A character bigram model: first by counting, then as one layer trained by gradient descent."""

import torch
import torch.nn.functional as F

words = "ana bruno carla dana elio fiona gale hana ivo juno kora lena milo nora otto pia".split()
letters = ["."] + sorted(set("".join(words)))
number = {letter: k for k, letter in enumerate(letters)}
pairs = [(number[a], number[b]) for word in words for a, b in zip("." + word, word + ".")]

counts = torch.zeros((len(letters), len(letters)), dtype=torch.int32)
for a, b in pairs:
    counts[a, b] += 1
print(counts[0], counts.max().item(), counts.sum(1)[:4])
table = (counts + 1).float()
table /= table.sum(1, keepdims=True)


def invent(next_letter, generator):
    name, k = "", 0
    while k := torch.multinomial(next_letter(k), num_samples=1, replacement=True, generator=generator).item():
        name += letters[k]
    return name


generator = torch.Generator().manual_seed(2024)
print([invent(lambda k: table[k], generator) for _ in range(4)])
log_likelihood = 0.0
for a, b in pairs:
    log_likelihood += torch.log(table[a, b])
print(f"{log_likelihood=}, mean {-log_likelihood / len(pairs):.4f}")

xs, ys = torch.tensor(pairs).T
W = torch.randn((len(letters), len(letters)), generator=generator, requires_grad=True)
for step in range(30):
    scores = (F.one_hot(xs, num_classes=len(letters)).float() @ W).exp()
    probs = scores / scores.sum(1, keepdims=True)
    loss = -probs[torch.arange(xs.nelement()), ys].log().mean() + 0.01 * (W**2).mean()
    W.grad = None
    loss.backward()
    W.data += -10 * W.grad
    if step % 10 == 0:
        print(step, loss.item())
print([invent(lambda k: W[k].softmax(0), generator) for _ in range(4)])
print(torch.unique(ys, return_counts=True), torch.bincount(xs))
