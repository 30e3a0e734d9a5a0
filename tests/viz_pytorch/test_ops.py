"""Over many of PyTorch's ops, the routes that are drawn add up to PyTorch's own gradient."""

import numpy as np
import pytest

from tinygrad_lab import viz

torch = pytest.importorskip("torch", reason="needs PyTorch: install the `torch` extra")
F, nn = torch.nn.functional, torch.nn
pytestmark = pytest.mark.usefixtures("rough_layout")


def written(a, write):
    y = a * 1
    write(y)
    return y


def rnn(kind, a, **options):
    layer = kind(3, 2, **options).to(a.dtype)
    return layer(a[:, None])[0]


# a and b are (2, 3), with ties between and within them. x is (1, 2, 3, 3), w is (2, 2, 2, 2), v is (2,).
TWINNED = """
a + b; a - 1; 1 - a; a * b; a * a; 3 * a; a / b; a + b[0]; -a; a ** 3; a.abs() ** b; 2 ** a; a.relu(); a.abs()
a.exp(); a.tanh(); a.sigmoid(); (a * a + 1).log(); a.sin(); a.erf(); F.gelu(a); a * i[:, None]; a.double() * b
torch.maximum(a, b); torch.minimum(a, b); a.amax(1); a.amin(); a.max(); a.max(1, keepdim=True)[0]; a.sum()
a.sum(-1, keepdim=True); a.mean(0); a.prod(1); a.cumsum(-1); a.cumprod(0); a.softmax(-1); a.log_softmax(0)
a @ b.T; a @ b[0]; a[0] @ b[1]; x @ x; torch.einsum("ij,kj->ik", a, b); F.linear(a, b, v); F.linear(x, b)
F.linear(x, b, v); torch.addmm(v, a, b.T); a.view(3, 2); a.t().reshape(-1); a[None].squeeze()
a[:1].expand(4, 3); x.permute(0, -1, 1, 2); x.transpose(-1, 1); a.flip(-1); a[-1]; a[:, 1:]; a[:, ::2]
a.split(2, 1)[1]; torch.cat(a.split([1, 2], -1)[::-1], 1); a.unbind(1)[2] * a.unbind(1)[0]
torch.cat([a, b, a]); a[i]; a[:, i]; a[i, i]; a.index_select(1, i); a.gather(1, i[:, None]); F.embedding(i, a)
F.embedding(i, a, padding_idx=0); torch.where(a > 0, a, b); a.masked_fill(b > 0, -2.0); F.pad(a, (1, 2))
F.conv2d(x, w, v); F.conv2d(x, w, stride=2, padding=1); F.conv2d(x, w[:, :1], dilation=2, groups=2)
F.conv1d(x[0].mT[:, :, :2].mT, w[0]); F.max_pool2d(x, 2, 1); F.max_pool2d(x, 3, 2, 1)
F.max_pool2d(x, 2, ceil_mode=True); F.max_pool1d(x[0], 2); F.batch_norm(x, None, None, v, v * 2, True)
F.batch_norm(x, torch.ones(2), torch.ones(2) * 2, v, v); F.batch_norm(a, None, None, training=True)
F.layer_norm(a, (3,), b[0], b[1]); F.layer_norm(a, (3,), eps=0.1); F.dropout(a, 0.5)
F.scaled_dot_product_attention(x, x * 2, x.flip(-1), is_causal=True)
F.scaled_dot_product_attention(x, x, x, x[0, 0] > -1); written(a, torch.relu_)
written(a, lambda y: y.mul_(b)); written(a, lambda y: y.add_(b).sigmoid_())
"""
OTHERS = """
torch.add(a, b, alpha=2); a.clamp(-0.5, 1); F.leaky_relu(a); F.silu(a); F.elu(a); F.softplus(a); F.relu6(a)
F.mish(a); a.floor(); F.gelu(a, approximate="tanh"); F.logsigmoid(a); F.glu(x, 1); F.prelu(x, v)
F.rrelu(a, training=True); torch.atan2(a, b); a.lerp(b, 0.3); torch.lgamma(a * a + 1); torch.special.i0(a)
1 / b; a.norm(); a.std(1); a.var(); a.logsumexp(1); a.max(1)[0]; a.median(); a.prod(); a.sort()[0]
a.topk(2)[0]; a.cummax(1)[0]; a.logcumsumexp(1); torch.stack([a, b], 1); a.roll(1, 1); a.repeat(2, 1)
a.tril(); a.diagonal(); a[a > 0]; a.unfold(1, 2, 1); a.scatter(1, i[:, None], b[:, :1])
a.scatter_add(1, i[:, None], b[:, :1]); a.index_add(0, i, b); torch.outer(v, a[0])
torch.linalg.inv(a @ a.T + torch.eye(2)); torch.linalg.det(a[:, :2]); torch.linalg.svdvals(a)
sum(p.sum() for p in torch.linalg.qr(a.T)); torch.linalg.cross(a, b); torch.cdist(a, b + 1)
torch.fft.rfft(a).abs(); torch.fft.irfft(torch.fft.rfft(a) * torch.fft.rfft(b)); F.cross_entropy(a, i)
F.cross_entropy(a, i, label_smoothing=0.1, reduction="none"); F.mse_loss(a, b); F.smooth_l1_loss(a, b * 3)
F.binary_cross_entropy_with_logits(a, b.sigmoid()); F.cosine_similarity(a, b); F.normalize(a)
F.group_norm(x, 1, v, v); F.instance_norm(x); F.avg_pool2d(x, 2, 1); F.adaptive_avg_pool2d(x, 2)
F.adaptive_max_pool2d(x, 2); F.interpolate(x, size=4, mode="bilinear"); F.pad(a, (1, 1), "reflect")
F.conv_transpose2d(x, w, v); F.pad(x, (1, 0, 0, 1), value=2.0)
F.grid_sample(x, w[:1] / 3, align_corners=False); F.embedding(i, a, sparse=True)
torch.native_dropout(a, 0.5, True)[0]; F.scaled_dot_product_attention(x, x, x, dropout_p=0.5)
written(a, lambda y: y.__setitem__(0, b[1])); written(a, lambda y: y[:, 1:].mul_(b[:, :2]))
written(a, lambda y: y.T[0].zero_()); written(a, lambda y: y.__setitem__(b > 0, 0))
written(a, lambda y: y.__setitem__(i, b)); written(a, lambda y: y[1].exp_())
written(torch.zeros(3, 3), lambda y: y[1:].copy_(a)); written(a, lambda y: y.copy_(b)); rnn(nn.LSTM, a)
rnn(nn.LSTM, a, num_layers=2, bidirectional=True); rnn(nn.GRU, a); rnn(nn.RNN, a)
nn.TransformerEncoderLayer(3, 1, 4)(a)
"""


def cases(text):
    return [case.strip() for line in text.split("\n") for case in line.split(";") if case.strip()]


def leaves():
    torch.manual_seed(0)
    a, b = (
        torch.tensor([[1.5, -0.5, 1.5], [0.0, 2.0, -1.0]]),
        torch.tensor([[1.5, 1.0, -2.0], [0.5, 2.0, -1.5]]),
    )
    found = {"a": a, "b": b, "x": torch.randn(1, 2, 3, 3).round(decimals=1), "w": torch.randn(2, 2, 2, 2)}
    return {name: leaf.requires_grad_() for name, leaf in {**found, "v": torch.randn(2)}.items()}


def loss_of(case, tensors):
    y = eval(case, {**globals(), **tensors, "i": torch.tensor([1, 0])})
    return (y * torch.linspace(-1, 2, y.numel()).reshape(y.shape)).sum()


def assert_routes_add_up(view, tensors):
    used = [leaf for leaf in tensors.values() if leaf.grad is not None]
    assert used
    for leaf in used:
        arrived = np.zeros(leaf.shape)
        for route in view.routes(leaf):
            arrived[route.target] += route.amount
        np.testing.assert_allclose(arrived, leaf.grad.to_dense(), rtol=1e-3, atol=1e-4)
        words = view.explain(leaf, (0,) * leaf.ndim) + view.explain(leaf)
        assert "not linear" not in words and "not known" not in words and "is not the gradient" not in words


@pytest.mark.parametrize("case", cases(TWINNED + OTHERS))
@pytest.mark.slow
def test_recorded_and_shown_after_backward(case):
    tensors = leaves()
    with viz.record():
        loss = loss_of(case, tensors)
    loss.backward()
    view = viz.show(loss)
    assert_routes_add_up(view, tensors)
    assert not any("not kept" in note for note in view._trace["notes"])
    for step in view._flow.program.steps:
        assert step.op.pure or case not in cases(TWINNED), f"{step.op.name} has no twin"
        if step.op.pure:
            np.testing.assert_allclose(step.op(*step.arrays[:-1]), step.arrays[-1], rtol=1e-3, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("case", cases(TWINNED + OTHERS))
def test_not_recorded(case):
    with viz.record():
        truth = viz.show(loss_of(case, leaves()))._flow.program
    tensors = leaves()
    loss = loss_of(case, tensors)
    view = viz.show(loss)
    loss.backward(retain_graph=True)
    assert_routes_add_up(view, tensors)
    steps = view._flow.program.steps
    for step, true in zip(steps, truth.steps) if len(steps) == len(truth.steps) else ():
        if step.output.is_known:  # a value that is drawn is never a wrong guess
            np.testing.assert_allclose(step.output.array, true.output.array, rtol=1e-3, atol=1e-5)
    loss.backward()
    late = viz.show(loss)
    assert "viz.record()" in repr(late)
    for leaf in (leaf for leaf in tensors.values() if leaf.grad is not None):
        value, backward = late._find(leaf), late._flow.backward
        if value not in backward.unknown:
            np.testing.assert_allclose(backward.gradient(value), leaf.grad.to_dense() / 2, 1e-3, 1e-4)
