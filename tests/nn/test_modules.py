"""Each layer loads PyTorch's state_dict, and then gives its outputs, gradients and new state."""

import inspect
import math
import re
from pathlib import Path

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.nn.helpers import close, make, noise, numpy, ones, placed, same_call, same_state, twins
from tests.nn.layers import IMAGE, LABELS, LAYERS, X, builder
from tinygrad_lab import nn
from tinygrad_lab.utils.checkpoint import checkpoint

EACH_LAYER = pytest.mark.parametrize(
    ("name", "args", "options", "inputs"), LAYERS, ids=[row[0] for row in LAYERS]
)


def test_every_layer_is_in_the_table():
    """Or it has tests of its own, in another file here."""
    others = "".join(path.read_text("utf-8") for path in Path(__file__).parent.glob("test_*.py"))
    missing = set(nn.__all__) - {row[0] for row in LAYERS} - {"RNNBase", "RNNCellBase"}
    assert not [name for name in missing if not re.search(rf'(nn\.|"){name}\b', others)]


@EACH_LAYER
def test_layer_matches_pytorch_in_training_and_then_in_eval(torch, name, args, options, inputs):
    ours, theirs = twins(torch, builder(name, args, options), *inputs * name.startswith("Lazy"))
    assert [key for key, _ in ours.named_parameters()] == [key for key, _ in theirs.named_parameters()]
    for training, scale in [(True, 1), (True, 0.5), (False, 1)]:
        scaled = [x * scale if x.dtype.kind == "f" else x for x in inputs]
        same_call(torch, ours.train(training), theirs.train(training), *scaled)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("Linear", (50, 300)),
        ("Conv2d", (4, 300, 3)),
        ("ConvTranspose2d", (8, 300, 2)),
        ("Embedding", (100, 50, 3)),
        ("TransformerDecoderLayer", (300, 2, 300)),
        ("BatchNorm2d", (3,)),
        ("PReLU", (2,)),
    ],
)
def test_layers_start_from_pytorchs_distribution(torch, name, args):
    torch.manual_seed(0)
    ours, theirs = (getattr(lib.nn, name)(*args).state_dict() for lib in (tl, torch))
    for key, truth in theirs.items():
        a, b = numpy(ours[key]), numpy(truth)
        assert a.dtype == b.dtype
        np.testing.assert_allclose([a.std(), abs(a).max()], [b.std(), abs(b).max()], rtol=0.2, err_msg=key)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("uniform_", {"a": -1, "b": 3}),
        ("normal_", {"mean": 2, "std": 0.5}),
        ("constant_", {"val": 0.3}),
        ("zeros_", {}),
        ("ones_", {}),
        ("xavier_uniform_", {"gain": 2}),
        ("xavier_normal_", {"gain": 0.5}),
        ("kaiming_uniform_", {"a": math.sqrt(5)}),
        ("kaiming_normal_", {}),
        ("kaiming_normal_", {"mode": "fan_out", "nonlinearity": "tanh"}),
    ],
)
def test_init_draws_from_pytorchs_distribution(torch, name, options):
    torch.manual_seed(0)
    deciles = []
    for lib in (tl, torch):
        weight = lib.nn.Parameter(make(np.full((200, 50, 2, 3), 9.0), lib))
        assert getattr(lib.nn.init, name)(weight, **options) is weight and weight.is_leaf
        deciles.append(np.quantile(numpy(weight), np.arange(1, 10) / 10))
    np.testing.assert_allclose(*deciles, atol=0.02 * np.ptp(deciles[1]))


def test_gains(torch):
    for args in [
        ("linear",),
        ("conv2d",),
        ("sigmoid",),
        ("tanh",),
        ("relu",),
        ("leaky_relu",),
        ("leaky_relu", 0.2),
    ]:
        assert nn.init.calculate_gain(*args) == torch.nn.init.calculate_gain(*args)


def test_reset_parameters_forgets_training():
    norm = placed(nn.BatchNorm1d(4))
    norm(make(X, dtype="float32"))
    nn.init.constant_(norm.weight, 3)
    norm.reset_parameters()
    same_state(norm.state_dict(), nn.BatchNorm1d(4).state_dict())


def test_pretrained_embeddings_are_frozen():
    table = nn.Embedding.from_pretrained(make(X))
    close(table(make(LABELS)), X[LABELS])
    assert not table.weight.requires_grad


def test_dropout_follows_the_mode():
    model, x = nn.Sequential(nn.Dropout(0.5)), ones(100)
    assert set(model(x).tolist()) == {0, 2}
    assert model.eval()(x) is x


FUTURE = np.triu(np.ones((3, 5), bool), 1)
PADDED = np.array([[False] * 5, [False, False, True, False, True]])


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"average_attn_weights": False},
        {"attn_mask": FUTURE, "key_padding_mask": PADDED},
        {"attn_mask": FUTURE, "is_causal": True, "need_weights": False},
        {"attn_mask": noise(2 * 3, 3, 5), "key_padding_mask": noise(2, 5)},
    ],
)
def test_multihead_attention(torch, batch_first, options):
    ours, theirs = twins(torch, lambda lib: lib.nn.MultiheadAttention(6, 3, batch_first=batch_first))
    inputs = [noise(2, 3, 6), noise(2, 5, 6), noise(2, 5, 6, seed=1)]
    same_call(torch, ours, theirs, *(x if batch_first else x.swapaxes(0, 1) for x in inputs), **options)
    alone = {key: x[:3] if key == "attn_mask" else x[1] for key, x in options.items() if "mask" in key}
    same_call(torch, ours, theirs, *(x[1] for x in inputs), **alone)


@pytest.mark.parametrize("norm_first", [False, True])
def test_transformer_layers_with_masks(torch, norm_first):
    target, memory, causal = noise(2, 3, 6), noise(2, 5, 6), np.triu(np.ones((5, 5), bool), 1)
    options = {"batch_first": True, "norm_first": norm_first}
    encoders = twins(torch, lambda lib: lib.nn.TransformerEncoderLayer(6, 2, 7, **options).eval())
    same_call(torch, *encoders, memory, src_mask=causal, src_key_padding_mask=PADDED, is_causal=True)
    decoders = twins(torch, lambda lib: lib.nn.TransformerDecoderLayer(6, 2, 7, **options).eval())
    masks = {"tgt_mask": causal[:3, :3], "memory_mask": FUTURE, "tgt_key_padding_mask": PADDED[:, :3]}
    same_call(torch, *decoders, target, memory, memory_key_padding_mask=PADDED, **masks)


def test_transformer_layers_drop_out_only_in_training():
    layer, x = placed(nn.TransformerEncoderLayer(4, 2, 8)).double(), make(X)
    assert not tl.equal(layer(x), layer(x))
    assert tl.equal(layer.eval()(x), layer(x))


def test_forward_mode_and_checkpointing_run_through_layers(torch):
    def build(lib):
        nn = lib.nn
        image = nn.Conv2d(4, 2, 2, padding=1), nn.BatchNorm2d(2), nn.ELU(inplace=True), nn.MaxPool2d(2)
        return nn.Sequential(*image, nn.Flatten(2), nn.TransformerEncoderLayer(9, 3, 4, 0.0))

    ours, theirs = twins(torch, build)
    direction = noise(*IMAGE.shape, seed=1)
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        truth = torch.autograd.functional.jvp(theirs, make(IMAGE, torch), make(direction, torch))
    for a, b in zip(tl.autograd.functional.jvp(ours, make(IMAGE), make(direction)), truth):
        close(a, b)
    for lib, model in ((tl, ours), (torch, theirs)):
        x = make(IMAGE, lib)
        (checkpoint(model, x) if lib is tl else model(x)).sin().sum().backward()
    for a, b in zip(ours.parameters(), theirs.parameters()):
        close(a.grad, b.grad)


def test_printing_a_model(torch):
    def build(nn):
        head = nn.ModuleDict({"out": nn.Linear(4, 2, bias=False), "loss": nn.CrossEntropyLoss()})
        convolutions = nn.Conv2d(1, 4, 3, padding=1), nn.ConvTranspose2d(4, 2, 3, 2, 1, 1, bias=False)
        plain = (
            nn.ReLU(),
            nn.ReLU(True),
            nn.GELU(),
            nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Dropout(),
            nn.Softmax(1),
        )
        return nn.Sequential(*convolutions, *plain, nn.Embedding(5, 2, 0), nn.ModuleList([head]))

    assert repr(build(nn)) == repr(build(torch.nn))
    assert repr(nn.Parameter(tl.ones(2))) == "Parameter containing:\ntensor([1., 1.], requires_grad=True)"


@EACH_LAYER
def test_every_layer_prints_as_pytorchs_does(torch, name, args, options, inputs):
    ours, theirs = (repr(builder(name, args, options)(lib)) for lib in (tl, torch))
    assert ours == theirs.replace("NonDynamicallyQuantizableLinear", "Linear")


# What PyTorch takes and we refuse, apart from the two that losses take by keyword alone.
LEFT_OUT = {
    "Embedding": {"_freeze"},
    "EmbeddingBag": {"scale_grad_by_freq"},
    "embedding_bag": {"scale_grad_by_freq"},
    "Hardtanh": {"min_value", "max_value"},
    "UninitializedBuffer": {"persistent"},
    "normalize": {"out"},
    "gumbel_softmax": {"eps"},
    **{name: {"_stacklevel"} for name in ("softmax", "log_softmax", "softmin")},
}


def arguments(function):
    """Names and defaults, or None if the function does not tell them."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:
        return None
    return None if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in found) else list(found)


def test_arguments_have_pytorchs_names_order_and_defaults(torch):
    pairs = [(name, getattr(nn, name), getattr(torch.nn, name, None)) for name in nn.__all__]
    pairs += [
        (name, getattr(nn.functional, name), getattr(torch.nn.functional, name))
        for name in nn.functional.__all__
    ]
    pairs = [
        pair
        for pair in pairs
        if callable(pair[2]) and pair[0] not in ("sigmoid", "tanh", "RNNBase", "RNNCellBase")
    ]
    pairs += [
        (name, a.forward, b.forward) for name, a, b in pairs if hasattr(a, "forward") and a is not nn.RMSNorm
    ]
    compared = 0
    for name, *functions in pairs:
        ours, theirs = map(arguments, functions)
        if ours is None or theirs is None:
            continue
        compared += 1
        by_position = [p.name for p in ours if p.kind is p.POSITIONAL_OR_KEYWORD]
        assert by_position == [p.name for p in theirs][: len(by_position)], name
        own = {p.name: p.default for p in ours}
        for p in theirs:
            if p.name not in {"size_average", "reduce", *LEFT_OUT.get(name, ())}:
                assert p.name in own and (callable(p.default) or own[p.name] == p.default), (name, p.name)
    assert compared > 250
