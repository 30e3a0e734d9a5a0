"""The visualizer tells the same story of a graph on "cuda" as on the CPU."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tests import devices
from tests.engine.op_examples import signed

pytestmark = pytest.mark.usefixtures("gpu")
F = tl.nn.functional


@pytest.fixture
def viz():
    for package in ("graphviz", "pygraphviz"):
        pytest.importorskip(package, reason="the visualizer needs the installed package's dependencies")
    return pytest.importorskip("tinygrad_lab.viz")


class Scale(tl.autograd.Function):
    @staticmethod
    def forward(ctx, x, factor):
        ctx.factor = factor
        return x * factor

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.factor, None


def hooked(x):
    y, mask = x * x, x.detach() > 0
    y.register_hook(lambda grad: grad * mask)
    return y


PROGRAMS = {
    "tie and pad": lambda x: tl.pad(tl.maximum(x, x.flip(0)), 0, 1, 4),
    "transfer": lambda x: (x.cpu() * x.cpu()).to(x.device) * x,
    "0-d on the CPU": lambda x: x * x.sum().cpu(),
    "fused": lambda x: F.cross_entropy(F.linear(F.gelu(x), x), x.new_tensor([0, 1], dtype=tl.long)),
    "large": lambda x: F.max_pool2d(F.conv2d(x.repeat(1, 1, 10, 7).cumsum(2), x[None, None]), 2).tanh(),
    "Function": lambda x: Scale.apply(x, x.new_tensor([1.0, 2, 3])),
    "hook": hooked,
    "hook on a large tensor": lambda x: hooked(x.repeat(10, 10).cpu().to(x.device) * 2) * 3,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_routes_add_up_to_the_gradient(viz, tmp_path, name):
    stories = []
    for device in (devices.current, "cpu"):
        x = tl.tensor(signed(2, 3) / 9, device=device, requires_grad=True)
        with viz.record():
            y = PROGRAMS[name](x)
            loss = (y * y).sum()
        view, arrived = viz.show(loss), np.zeros(x.shape)
        for route in view.routes(x):
            arrived[route.target] += route.amount
        loss.backward()
        np.testing.assert_allclose(arrived, x.grad.cpu().numpy(), atol=1e-9)
        stories.append(view.explain(x, (0, 0)))
        view.save(tmp_path / f"{device}.html")
    assert stories[0] == stories[1] or name in ("transfer", "0-d on the CPU", "hook on a large tensor")


def test_the_training_lab_measures_gradients(viz):
    pytest.importorskip("ipywidgets", reason="the labs need the notebook packages")
    layer = tl.nn.Linear(2, 3, bias=False).cuda()
    lab = viz.labs.training(layer)
    for _ in range(60):
        layer.zero_grad()
        loss = layer(tl.tensor([3.0, 4], device="cuda"))[0]
        loss.backward()
        lab.log(loss)
    assert (list(lab.norms.values()), list(lab.dead.values())) == ([5], [2])
