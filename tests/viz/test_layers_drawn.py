"""The larger layers are drawn in their own terms."""

import tinygrad_lab as tl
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
