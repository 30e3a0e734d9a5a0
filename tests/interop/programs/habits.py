"""Looser and older ways of writing."""

import warnings

import numpy as np
import torch
import torch.nn.parallel

warnings.simplefilter("ignore")
torch.manual_seed(0)
x, w = torch.randn(2, 3), torch.randn(2, 3, requires_grad=True)
print(torch.add(x, 2, x), x.clone().add_(-0.1, x), x.clone().addcdiv_(0.5, x, x).sub_(2, x))
print(reversed(x), torch.range(1, 4), torch.range(0, 1, 0.25), torch.Tensor([1]), torch.Tensor(2, 1).shape)
print(np.exp(x), np.transpose(x, (1, 0)), np.clip(x, 0, 1), np.argmax(x), np.maximum(0, x))

(torch.Tensor(w) * torch.FloatTensor(w)).sum().backward()
torch.Tensor(x).zero_()
print(w.grad, x, x._version, torch.nn.Parameter(w).is_leaf)

g = torch.ones(2, 3)
with torch.no_grad():
    expected = w.exp()
print((w * w).grad_fn._saved_self, torch.equal(w.exp().grad_fn._saved_result, expected))
print((3 * w).grad_fn(g), (w + w[0]).grad_fn(g), w.sin().grad_fn(g).detach(), (3 * w).grad_fn._saved_self)
print([type(node).__name__ for node, _ in (2 * w.sin()).grad_fn.next_functions])

model = torch.nn.DataParallel(torch.nn.Linear(3, 1))
print(model, model(w), list(model.state_dict()))
print(w.median(), w.median(0), w.lerp(x, 0.5), torch.cdist(w, x), torch.addmm(x[:, :2], w, x.T))
print(w.masked_select(w > 0), w.atan2(g), w.clamp_min(0), w.swapaxes(0, 1), torch.mv(w, g[0]), w.lgamma())
print(torch.histogram(w.detach(), 2), g.mode(), torch.linalg.svdvals(w), torch.linalg.qr(g[:1]))
rows = torch.randint(3, (60, 3))  # enough ties for PyTorch's own sort to mix them
print(*rows.unique(dim=0, return_inverse=True, return_counts=True), rows.mode(0).values, rows.median(0))
torch.set_default_tensor_type(torch.DoubleTensor)
print(torch.ones(1).dtype)
