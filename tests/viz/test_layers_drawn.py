"""The larger layers are drawn in their own terms."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.nn.helpers import flat, make, noise
from tests.nn.layers import BY_AXES, LAYERS, X, builder
from tests.viz.programs import summed
from tinygrad_lab import nn, viz


def labels(view, level=0):
    trace = view._trace
    return [trace["items"][k]["label"] for k in trace["levels"][level]["items"]]


def test_an_lstm_folds_its_steps_and_names_its_gates_and_states():
    lstm = nn.LSTM(1, 1)
    loss = lstm(tl.ones(24, 1))[0].sum()
    assert labels(viz.show(loss)) == ["lstm_cell", "22 more rounds", "lstm_cell", "stack", "sum"]
    assert all(name in viz.describe(loss) for name in ("forget_gate", "h₂₂", "c₂₂", "weight_hh_l0"))


def test_each_pass_of_a_deep_network_is_a_box():
    gru = nn.GRU(1, 1, bidirectional=True)
    assert labels(viz.show(gru(tl.ones(2, 1))[0].sum())) == ["layer 0", "layer 0 reversed", "cat", "sum"]


def routes_sum_to_the_gradients(outputs, leaves):
    loss = sum((y * make(noise(*y.shape)).to(y.dtype)).sum() for y in flat(outputs) if y.requires_grad)
    view = viz.show(loss)
    loss.backward()
    for x in (x for x in leaves if x.grad is not None):
        np.testing.assert_allclose(summed(view.routes(x), x.shape), x.grad.numpy(), rtol=1e-5, atol=1e-6)
    assert any(x.grad is not None and x.grad.any() for x in leaves) and "<svg" in view.svg(1)


STEPS = noise(3, 2, 2)
MORE = [
    ("RNN", (2, 2, 2, "relu"), {"dropout": 0.3}, [STEPS]),
    ("GRU", (2, 2), {"bidirectional": True, "batch_first": True}, [STEPS]),
    ("LSTM", (2, 3), {"proj_size": 2}, [STEPS]),
    *[(name, (4, 2), {}, [X]) for name in ("RNNCell", "GRUCell", "LSTMCell")],
    *[(f"Dropout{n}d", (0.3,), {}, [x]) for n, x in BY_AXES.items()],
]


@pytest.mark.slow
@pytest.mark.usefixtures("rough_layout")
@pytest.mark.parametrize(
    ("name", "args", "options", "inputs"), LAYERS + MORE, ids=[row[0] for row in LAYERS + MORE]
)
def test_every_layers_routes_sum_to_its_gradients(name, args, options, inputs):
    layer, given = (
        builder(name, args, options)(tl).double(),
        [make(x, grad=x.dtype.kind == "f") for x in inputs],
    )
    with viz.record():
        outputs = layer(*given)
    routes_sum_to_the_gradients(outputs, [x for x in (*given, *layer.parameters()) if x.requires_grad])


@pytest.mark.usefixtures("rough_layout")
def test_the_picture_has_the_gradients_that_backward_hooks_make():
    layer, given = nn.Bilinear(2, 1, 2).double(), [make(noise(n), grad=True) for n in (2, 1)]
    layer.register_full_backward_pre_hook(lambda m, grads: (grads[0].abs(),))
    layer.register_full_backward_hook(lambda m, grads, _: (grads[0] ** 2, -grads[1]))
    routes_sum_to_the_gradients(layer(*given), [*given, layer.weight])


def test_a_packed_batch_is_drawn():
    x = make(STEPS, grad=True)
    output, _ = nn.GRU(2, 1).double()(nn.utils.rnn.pack_padded_sequence(x, [1, 3], enforce_sorted=False))
    routes_sum_to_the_gradients(nn.utils.rnn.pad_packed_sequence(output), [x])


def test_dropouts_mask_has_a_name():
    assert "dropout_mask" in viz.describe(nn.Dropout2d()(tl.ones(1, 2, 1, 1, requires_grad=True)).sum())
