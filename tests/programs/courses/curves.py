"""Fitting a sine with a cubic in five ways, from bare tensors to a module, with rules of our own."""

import math

import torch
from torch.autograd import Function, gradcheck
from torch.autograd.function import once_differentiable

torch.set_default_device(
    torch.accelerator.current_accelerator() if torch.accelerator.is_available() else "cpu"
)
torch.manual_seed(0)
x = torch.linspace(-math.pi, math.pi, 200, dtype=torch.float)
y = torch.sin(x)
powers = x.unsqueeze(-1).pow(torch.tensor([0, 1, 2, 3]))

weights = [torch.randn(()) for _ in range(4)]
for _ in range(100):
    error = sum(w * x**k for k, w in enumerate(weights)) - y
    for k, w in enumerate(weights):
        w -= 1e-5 * (2.0 * error * x**k).sum()
print(error.pow(2).sum().item(), [round(w.item(), 3) for w in weights])


class Legendre(Function):
    @staticmethod
    def forward(ctx, input):
        ctx.save_for_backward(input)
        return 0.5 * (5 * input**3 - 3 * input)

    @staticmethod
    def backward(ctx, grad):
        (input,) = ctx.saved_tensors
        return grad * 1.5 * (5 * input**2 - 1)


class Affine(Function):
    @staticmethod
    def forward(input, weight, scale):
        return input.mm(weight.t()) * scale

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs[:2])
        ctx.scale = inputs[2]
        ctx.set_materialize_grads(False)

    @staticmethod
    @once_differentiable
    def backward(ctx, grad):
        if grad is None:
            return None, None, None
        input, weight = ctx.saved_tensors
        to_input = grad.mm(weight) * ctx.scale if ctx.needs_input_grad[0] else None
        return to_input, grad.t().mm(input) * ctx.scale, None


operands = [torch.randn(3, 2, dtype=torch.double, requires_grad=True) for _ in range(2)]
print(gradcheck(Affine.apply, (*operands, 2), eps=1e-6, atol=1e-4))
b, d = (torch.full((), value, requires_grad=True) for value in (-1.0, 0.3))
for _ in range(100):
    loss = (b * Legendre.apply(d * x) - y).pow(2).sum()
    loss.backward()
    with torch.no_grad():
        b -= 5e-5 * b.grad
        d -= 5e-5 * d.grad
        b.grad = d.grad = None
print(f"{loss.item():.3f}: y = {b.item():.4f} P3({d.item():.4f} x)")


class Momentum(torch.optim.Optimizer):
    def __init__(self, params, lr):
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self, closure=None):
        for group in self.param_groups:
            for p in group["params"]:
                state = self.state[p]
                if len(state) == 0:
                    state["square"] = torch.zeros_like(p, memory_format=torch.preserve_format)
                state["square"].mul_(0.9).addcmul_(p.grad, p.grad, value=0.1)
                p.addcdiv_(p.grad, state["square"].sqrt().add_(1e-8), value=-group["lr"])


for kind, rate, steps in ((Momentum, 1e-3, 40), (torch.optim.RMSprop, 1e-3, 40), (torch.optim.LBFGS, 1, 2)):
    model = torch.nn.Sequential(torch.nn.Linear(3, 1), torch.nn.Flatten(0, 1))
    optimizer = kind(model.parameters(), lr=rate)

    def closure(model=model, optimizer=optimizer):
        optimizer.zero_grad()
        loss = torch.nn.MSELoss(reduction="sum")(model(powers[:, 1:]), y)
        loss.backward()
        return loss

    for _ in range(steps):
        closure()
        optimizer.step(closure)
    print(f"{kind.__name__}: {closure().item():.2f}, slope {model[0].weight[:, 0].item():.3f}")
print(torch.linalg.lstsq(powers, y[:, None]).solution[1::2].T)
