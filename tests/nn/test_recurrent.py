"""Recurrent layers and packed sequences give PyTorch's values, gradients, state and text."""

import copy

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.nn.helpers import agree, close, flat, make, noise, ones, placed, pull, refuses, same_state, twins
from tinygrad_lab import nn
from tinygrad_lab.nn.utils import rnn

LAYERS = [
    ("RNN", {}),
    ("RNN", {"num_layers": 2, "nonlinearity": "relu", "bias": False, "batch_first": True}),
    ("GRU", {"bias": False}),
    ("GRU", {"num_layers": 2, "bidirectional": True, "batch_first": True}),
    ("LSTM", {"batch_first": True}),
    ("LSTM", {"num_layers": 3, "bidirectional": True, "proj_size": 2, "dropout": 1.0}),
    ("LSTM", {"bidirectional": True, "proj_size": 3, "bias": False}),
]


def compare(torch, models, program, *inputs):
    found = []
    for lib, model in zip((tl, torch), models):
        tensors = [make(x, lib, grad=True) for x in inputs]
        outputs = [y for y in flat(program(lib, model, *tensors)) if y is not None]
        found.append([*outputs, *pull(lib, outputs, [*tensors, *model.parameters()], False)])
    for k, (a, b) in enumerate(zip(*found, strict=True)):
        close(a, b, f"result {k}")


def first_state(name, options, *batch):
    count = options.get("num_layers", 1) * (1 + options.get("bidirectional", False))
    h, c = noise(count, *batch, options.get("proj_size", 4)), noise(count, *batch, 4, seed=1)
    return [h, c] if name == "LSTM" else [h]


def call(lib, model, x, *state):
    return model(x, state if len(state) == 2 else state[0]) if state else model(x)


@pytest.mark.parametrize(("name", "options"), LAYERS)
def test_layers_batched_and_not(torch, name, options):
    models = twins(torch, lambda lib: getattr(lib.nn, name)(3, 4, **options))
    assert repr(models[0]) == repr(models[1])
    same_state(*(model.state_dict() for model in models))
    assert len({str([[tuple(w.shape) for w in ws] for ws in model.all_weights]) for model in models}) == 1
    x = noise(2, 5, 3) if options.get("batch_first") else noise(5, 2, 3)
    compare(torch, models, call, x)
    compare(torch, [model.eval() for model in models], call, x, *first_state(name, options, 2))
    compare(torch, models, call, noise(3, 3), *first_state(name, options))


@pytest.mark.parametrize(("name", "options"), LAYERS[1::2])
@pytest.mark.parametrize("lengths", [[4, 2, 2], [1, 3, 1]])
def test_layers_on_packed_sequences(torch, name, options, lengths):
    def program(lib, model, x, *state):
        packed = lib.nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=lengths[0] == 4)
        output, last = call(lib, model, packed, *state)
        return output, last, lib.nn.utils.rnn.pad_packed_sequence(output)

    models = twins(torch, lambda lib: getattr(lib.nn, name)(3, 4, **options).eval())
    compare(torch, models, program, noise(4, 3, 3), *first_state(name, options, 3))


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("RNNCell", ()),
        ("RNNCell", (False, "relu")),
        ("GRUCell", ()),
        ("LSTMCell", ()),
        ("LSTMCell", (False,)),
    ],
)
def test_cells(torch, name, args):
    models = twins(torch, lambda lib: getattr(lib.nn, name)(3, 4, *args))
    assert repr(models[0]) == repr(models[1])
    same_state(*(model.state_dict() for model in models))
    for batch in [(2,), ()]:
        compare(torch, models, call, noise(*batch, 3))
        state = [noise(*batch, 4, seed=k) for k in range(1 + (name == "LSTMCell"))]
        compare(torch, models, call, noise(*batch, 3), *state)


def test_second_derivatives_through_time(torch):
    ours, theirs = twins(torch, lambda lib: lib.nn.LSTM(2, 3))
    agree(torch, lambda lib, x: (ours if lib is tl else theirs)(x)[0], noise(3, 2, 2))


def test_weights_that_are_replaced_or_copied_are_the_ones_used():
    gru = placed(nn.GRU(1, 1, bias=False))
    gru.flatten_parameters()
    twin = copy.deepcopy(gru)
    twin.weight_ih_l0 = nn.Parameter(0 * ones(3, 1))
    assert gru(ones(2, 1))[0].all() and not twin(ones(2, 1))[0].any()


@pytest.mark.parametrize("batch_first", [False, True])
def test_padding_and_packing(torch, batch_first):
    def program(lib, *sequences):
        tools, lengths = lib.nn.utils.rnn, lib.tensor([len(x) for x in sequences])
        padded = tools.pad_sequence(sequences, batch_first, -2.0)
        packed = tools.pack_padded_sequence(padded, lengths, batch_first, enforce_sorted=False)
        in_order = tools.pack_sequence(sorted(sequences, key=len, reverse=True))
        remade = tools.PackedSequence(packed.data * 2, packed.batch_sizes, packed.sorted_indices)
        return (
            padded,
            tools.pad_sequence(sequences, batch_first, padding_side="left"),
            *packed,
            *tools.pad_packed_sequence(remade, batch_first, 7.0, total_length=6),
            *tools.pad_packed_sequence(in_order, batch_first),
            *tools.unpack_sequence(packed.to(lib.float32)),
            *tools.unpad_sequence(padded.clone(), lengths, batch_first),
        )

    agree(torch, program, noise(2, 3), noise(4, 3), noise(1, 3), noise(2, 3, seed=1), order=1)
    agree(torch, program, np.arange(3), np.arange(5))


def lstm(*inputs, **options):
    return placed(nn.LSTM(3, 4, **options))(*inputs)


@pytest.mark.parametrize(
    ("error", "words", "slip"),
    [
        (RuntimeError, ["(steps, batch, 3)", "(5, 2, 4)"], lambda: lstm(ones(5, 2, 4))),
        (ValueError, ["(batch, steps, 3)", "(3,)"], lambda: lstm(ones(3), batch_first=True)),
        (RuntimeError, ["one step"], lambda: lstm(ones(0, 2, 3))),
        (RuntimeError, ["float64", ".float()"], lambda: lstm(ones(5, 2, 3).double())),
        (RuntimeError, ["pair (h, c)"], lambda: lstm(ones(5, 2, 3), ones(1, 2, 4))),
        (RuntimeError, ["(1, 2, 4)", "(1, 1, 4)"], lambda: lstm(ones(5, 2, 3), [ones(1, 1, 4)] * 2)),
        (RuntimeError, ["(2, 4)", "(4,)"], lambda: placed(nn.GRUCell(3, 4))(ones(2, 3), ones(4))),
        (TypeError, ["tuple"], lambda: placed(nn.GRU(3, 4))(ones(2, 3), (ones(1, 4),) * 2)),
        (ValueError, ["proj_size", "GRU"], lambda: nn.GRU(3, 4, proj_size=2)),
        (ValueError, ["proj_size", "4"], lambda: nn.LSTM(3, 4, proj_size=4)),
        (ValueError, ["num_layers"], lambda: nn.LSTM(3, 4, 0)),
        (TypeError, ["bias", "0.5"], lambda: nn.LSTM(3, 4, 2, 0.5)),
        (ValueError, ["'gelu'", "'relu'"], lambda: nn.RNN(3, 4, nonlinearity="gelu")),
        (TypeError, ["RNN()", "'layers'"], lambda: nn.RNN(3, 4, layers=2)),
        (RuntimeError, ["[1, 2]", "enforce_sorted"], lambda: rnn.pack_padded_sequence(ones(2, 2), [1, 2])),
        (RuntimeError, ["from 1", "from 0"], lambda: rnn.pack_padded_sequence(ones(2, 2), [1, 0])),
        (RuntimeError, ["2 steps", "3"], lambda: rnn.pack_padded_sequence(ones(2, 2), [3, 1])),
        (RuntimeError, ["batch_first", "(2,)"], lambda: rnn.pack_padded_sequence(ones(2, 5), [1, 1])),
        (RuntimeError, ["(2, 3)", "(2, 4)"], lambda: rnn.pad_sequence([ones(2, 3), ones(2, 4)])),
        (
            ValueError,
            ["total_length"],
            lambda: rnn.pad_packed_sequence(rnn.pack_sequence([ones(2)]), 0, 0, 1),
        ),
    ],
)
def test_slips(error, words, slip):
    refuses(error, words, slip)


def test_dropout_on_one_layer_warns():
    with pytest.warns(UserWarning, match="num_layers=1"):
        nn.GRU(1, 1, dropout=0.5)
