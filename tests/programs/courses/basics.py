"""A first hour with tensors and autograd."""

import math

import numpy as np
import torch

torch.manual_seed(1729)
x = torch.tensor([[1, 2], [3, 4]])
print(torch.ones_like(x), torch.rand_like(x, dtype=torch.float), torch.from_numpy(np.arange(3.0)), sep="\n")
t = torch.rand(3, 4)
print(f"{t.shape} {t.dtype} {t.device} {t.layout} {t.stride()} {t.T.is_contiguous()} {t.type()}")
if torch.accelerator.is_available():
    t = t.to(torch.accelerator.current_accelerator())
t[:, 1] = 0
product, squares = torch.rand_like(t @ t.T), torch.empty(3, 4)
torch.matmul(t, t.T, out=product)
print(product, torch.mul(t, t, out=squares) is squares, torch.mul(2, 3), torch.div(1, t[0, 2:]))
print(t[..., -1], t.sum().item(), type(t.sum().item()), t.add_(5), sep="\n")

ones = torch.ones(3)
array = ones.numpy()
ones.add_(1)
np.add(array, 1, out=array)
print(ones, array, torch.ones((2, 3), dtype=torch.int16), (t * 20).to(torch.int32))

r = (torch.rand(2, 2) - 0.5) * 2
print(torch.abs(r), torch.asin(r), torch.det(r), torch.svd(r).S, torch.std_mean(r), torch.max(r), sep="\n")
print(torch.ceil(r), torch.clamp(r, -0.5, 0.5), torch.bitwise_xor(x, x.T), torch.eq(x, 2), sep="\n")
print(torch.unique(torch.tensor([1, 2, 1, 2])), torch.linalg.cross(*torch.eye(3)[:2]), torch.prod(r))
angles = torch.tensor([0, math.pi / 4, math.pi / 2])
print(torch.sin_(angles), angles, angles.clone().unsqueeze_(0).shape, torch.median(t, 1), sep="\n")
print(torch.hstack([x, x]), torch.vstack([x, x]).shape, torch.arange(6).reshape(2, 3).flip(1), x.numel())
print(torch.einsum("ij,kj->ik", r, r), torch.linalg.norm(r), torch.mv(r, r[0]), torch.where(r > 0, r, 0.0))
print(torch.finfo(torch.float32).eps, torch.iinfo(torch.int8).max, torch.tensor(3.7).int(), len(t), x.size())

a = torch.linspace(0.0, 2.0 * math.pi, steps=5, requires_grad=True)
d = 2 * torch.sin(a) + 1
node = d.grad_fn
while node.next_functions:
    print(type(node).__name__, [type(source).__name__ for source, _ in node.next_functions])
    node = node.next_functions[0][0]
print(node.variable is a, a.grad_fn, d.is_leaf)
d.backward(torch.ones_like(d), retain_graph=True)
d.sum().backward()
print(a.grad, a.grad.zero_(), d.detach().requires_grad)

y = torch.randn(3, requires_grad=True) * 2
while y.data.norm() < 100:
    y = y * 2
print(y)
with torch.set_grad_enabled(False):
    print((y * 2).requires_grad)
pair = (torch.rand(2), torch.rand(2))
print(torch.autograd.functional.jacobian(lambda p, q: 2 * p.exp() + 3 * q, pair))
print(torch.autograd.functional.hessian(lambda p: p.pow(3).sum(), pair[0]))
try:
    y.numpy()
except RuntimeError:
    print("A tensor with a history must be detached first.")
