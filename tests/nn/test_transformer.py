"""Stacks of transformer layers, and the whole Transformer, under every mask."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.nn.helpers import agree, close, make, noise, ones, placed, refuses, same_call, twins
from tinygrad_lab import nn

pytestmark = pytest.mark.filterwarnings("ignore:.*(nested.tensor|mismatched)")

SOURCE, TARGET = noise(2, 4, 4), noise(2, 3, 4)
ENDS = np.array([[False] * 4, [False, False, True, True]])
LATER = np.triu(np.ones((4, 4), bool), 1)


@pytest.mark.parametrize(
    "options",
    [{"batch_first": True}, {"norm_first": True, "bias": False, "activation": "gelu", "layer_norm_eps": 0.1}],
)
def test_every_mask(torch, options):
    models = twins(torch, lambda lib: lib.nn.Transformer(4, 2, 2, 2, 5, **options).eval())
    inputs = [x if "batch_first" in options else x.swapaxes(0, 1) for x in (SOURCE, TARGET)]
    padding = {
        f"{name}_key_padding_mask": ENDS[:, : 4 - (name == "tgt")] for name in ("src", "tgt", "memory")
    }
    causal = {"src_mask": LATER, "tgt_mask": LATER[:3, :3], "memory_mask": LATER[:3]}
    hints = dict.fromkeys(("src_is_causal", "tgt_is_causal", "memory_is_causal"), True)
    same_call(torch, *models, *inputs, **causal, **hints)
    same_call(torch, *models, *inputs, **padding, **causal | {"src_mask": noise(4, 4, 4)})
    same_call(torch, *models, SOURCE[1], TARGET[1], **causal, **{k: mask[1] for k, mask in padding.items()})


def test_the_causal_mask(torch):
    for dtype in (None, "float64", "bool"):
        close(
            *(
                lib.nn.Transformer.generate_square_subsequent_mask(3, dtype=dtype and getattr(lib, dtype))
                for lib in (tl, torch)
            )
        )


@pytest.mark.parametrize(
    ("heads", "options", "nested", "padding"),
    [
        (2, {}, True, ENDS),
        (2, {}, True, np.where(ENDS, -np.inf, 0)),
        (2, {}, True, ENDS[:, ::-1]),
        (2, {}, False, ENDS),
        (1, {}, True, ENDS),
        (2, {"norm_first": True}, True, ENDS),
    ],
)
def test_an_encoder_leaves_zeros_at_the_padding_just_when_pytorchs_does(
    torch, heads, options, nested, padding
):
    def build(lib):
        layer = lib.nn.TransformerEncoderLayer(4, heads, 5, batch_first=True, **options)
        return lib.nn.TransformerEncoder(layer, 2, enable_nested_tensor=nested).eval()

    found = []
    for lib, model in zip((tl, torch), twins(torch, build)):
        with lib.no_grad():
            found.append(model(make(SOURCE, lib), src_key_padding_mask=make(padding, lib)))
    close(*found)


def test_a_stack_holds_copies_and_takes_part_in_a_transformer(torch):
    def build(lib):
        layer = lib.nn.TransformerDecoderLayer(4, 1, 3, 0.0, lib.tanh)
        stack = lib.nn.TransformerDecoder(layer, 2)
        assert stack.layers[0].linear1.weight.equal(layer.linear1.weight) and layer not in stack.layers
        return lib.nn.Transformer(4, 1, 1, 1, 3, 0.0, custom_decoder=stack)

    models = twins(torch, build)
    assert repr(models[0]) == repr(models[1]).replace("NonDynamicallyQuantizableLinear", "Linear")
    same_call(torch, *models, SOURCE[0], TARGET[0])


def test_attention_with_extra_keys_under_masks(torch):
    models = twins(torch, lambda lib: lib.nn.MultiheadAttention(4, 2, 0, False, True, True, 3, 2, True))
    inputs = TARGET, SOURCE[..., :3], SOURCE[..., :2]
    same_call(torch, *models, *inputs, attn_mask=LATER[:3], key_padding_mask=ENDS, average_attn_weights=False)


def test_heads_that_share_keys(torch):
    def attend(lib, *inputs):
        return lib.nn.functional.scaled_dot_product_attention(*inputs, is_causal=True, enable_gqa=True)

    agree(torch, attend, noise(4, 3, 2), noise(2, 3, 2), noise(1, 3, 2), order=1)


def test_slips():
    model = placed(nn.Transformer(4, 2, 1, 1, 3))
    refuses(RuntimeError, ["batch_first=False", "(2, 3, 4)"], lambda: model(ones(2, 5, 4), ones(2, 3, 4)))
    refuses(RuntimeError, ["Embedding", "(5, 2)"], lambda: model(ones(5, 2), ones(3, 2)))
    inputs = ones(5, 2, 4), ones(3, 2, 4)
    refuses(RuntimeError, ["(3, 3)", "(5, 5)"], lambda: model(*inputs, tgt_mask=ones(5, 5)))
    refuses(RuntimeError, ["is_causal"], lambda: model(*inputs, tgt_is_causal=True))
    refuses(AssertionError, ["(2, 5)", "(5, 2)"], lambda: model(*inputs, src_key_padding_mask=ones(5, 2)))
