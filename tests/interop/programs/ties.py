"""Which of equal cells comes first, and which gets the gradient."""

import torch
import torch.nn.functional as F

torch.manual_seed(2)
for size in (1, 3, 4, 7, 16, 17, 40, 130, 700):
    for spread in (1, 3, 50):
        x = torch.randint(spread, (3, size)).float()
        x[0, size // 2] = torch.nan
        for down in (False, True):
            print(size, spread, x.sort(descending=down).indices.tolist(), x.T.argsort(0, down).T.tolist())
            print(torch.sort(x[1].long(), stable=True, descending=down)[1].tolist())
            for k in sorted({1, min(2, size), min(10, size), (size + 1) // 2, size}):
                print(
                    k,
                    x.topk(k, largest=down).indices.tolist(),
                    torch.topk(x.T, k, 0, down, False)[1].tolist(),
                )

x = torch.tensor([[1.0, 0.0, 1.0, 1.0], [0.0, 0.0, -1.0, 1.0]], requires_grad=True)
for y in (
    torch.maximum(x, x.flip(0)), torch.min(x, x.flip(0)), x.max(), x.amax(1), x.max(1).values, x.relu(),
    x.abs(), x.clamp(0, 1), F.max_pool2d(x[None], 2), F.leaky_relu(x), x.topk(2).values,
    x.sort().values[:, -1],
):  # fmt: skip
    print(torch.autograd.grad(y.sum(), x))
rows = torch.randint(3, (40, 2))  # functions that sort inside must not be upset
print(rows.unique(dim=0, return_inverse=True), rows.median(0), rows.mode(0).values)
print(torch.multinomial(torch.tensor([0.0, 10.0, 3.0, 0.0]), 4))
print(torch.normal(x, 1.0), torch.normal(0.0, x + 2), torch.normal(x, x + 2), torch.bernoulli(x.abs() / 2))
print(torch.autograd.grad(torch.normal(x, 1.0).sum(), x))
