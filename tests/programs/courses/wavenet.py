"""A character model from hand-made layers, with batch norm and a tree of merges, and its health checks."""

import random

import torch
import torch.nn.functional as F

random.seed(1)
torch.manual_seed(42)
words = ["".join(random.choice("bdklmn") + random.choice("aeiou") for _ in range(3)) for _ in range(60)]
number = {letter: k for k, letter in enumerate(["."] + sorted(set("".join(words))))}
X, Y = [], []
for word in words:
    context = [0] * 4
    for letter in word + ".":
        X.append(context)
        Y.append(number[letter])
        context = context[1:] + [number[letter]]
X, Y = torch.tensor(X), torch.tensor(Y)
print(X.shape, X.dtype, Y.shape)


class Linear:
    def __init__(self, fan_in, fan_out):
        self.weight = torch.randn((fan_in, fan_out)) / fan_in**0.5
        self.params = [self.weight]

    def __call__(self, x):
        return x @ self.weight


class BatchNorm:
    def __init__(self, size):
        self.training = True
        self.gain, self.shift = self.params = torch.ones(size), torch.zeros(size)
        self.mean, self.var = torch.zeros(size), torch.ones(size)

    def __call__(self, x):
        mean, var = self.mean, self.var
        if self.training:
            axes = 0 if x.ndim == 2 else (0, 1)
            mean, var = x.mean(axes, keepdim=True), x.var(axes, keepdim=True)
            with torch.no_grad():
                self.mean, self.var = 0.9 * self.mean + 0.1 * mean, torch.lerp(self.var, var, 0.1)
        return self.gain * (x - mean) / torch.sqrt(var + 1e-5) + self.shift


class Tanh:
    params = ()

    def __call__(self, x):
        self.out = torch.tanh(x)
        return self.out


def merge(x):
    batch, time, channels = x.shape
    return x.view(batch, time // 2, channels * 2).squeeze(1)


table = torch.randn(len(number), 6)
layers = [merge, Linear(12, 24), BatchNorm(24), Tanh(), merge, Linear(48, 24), BatchNorm(24), Tanh()]
layers.append(Linear(24, len(number)))
with torch.no_grad():
    layers[-1].weight *= 0.1
parameters = [table] + [p for layer in layers for p in getattr(layer, "params", ())]
print(sum(p.nelement() for p in parameters))
for p in parameters:
    p.requires_grad = True


def model(x):
    x = table[x]
    for layer in layers:
        x = layer(x)
    return x


rates, losses, ratios = 10 ** torch.linspace(-0.5, -1.5, 60), [], []
for step in range(60):
    batch = torch.randint(0, X.shape[0], (32,))
    loss = F.cross_entropy(model(X[batch]), Y[batch])
    layers[3].out.retain_grad()
    for p in parameters:
        p.grad = None
    loss.backward()
    for p in parameters:
        p.data += -rates[step] * p.grad
    losses.append(loss.log10().item())
    with torch.no_grad():
        ratios.append([((rates[step] * p.grad).std() / p.data.std()).log10().item() for p in parameters[:2]])
print(torch.tensor(losses).view(-1, 20).mean(1), torch.tensor(ratios)[-1])

for t in (layers[3].out, layers[3].out.grad):
    print("mean %+.4f, std %e, saturated %.2f%%" % (t.mean(), t.std(), (t.abs() > 0.97).float().mean() * 100))
    heights, edges = torch.histogram(t, 5, density=True)
    print(edges[:-1].detach(), (heights * edges.diff()).detach())

layers[2].training = layers[6].training = False
with torch.no_grad():
    print(F.cross_entropy(model(X), Y))
    context = [0] * 4
    for _ in range(8):
        probs = F.softmax(model(torch.tensor([context[-4:]])), dim=1)
        context.append(torch.multinomial(probs, num_samples=1).item())
print(context)
