"""From a seed alone, every layer has PyTorch's first weights, masks, results and gradients."""

import pytest

import tinygrad_lab as tl
from tests.interop.seeded import same_from_a_seed
from tests.nn.helpers import flat, make, noise
from tests.nn.layers import BY_AXES, LAYERS, X, builder

pytestmark = [pytest.mark.usefixtures("pytorchs_stream"), pytest.mark.filterwarnings("ignore::UserWarning")]

STEPS = noise(3, 5, 4)
DRAWING = [
    *[
        row
        for row in LAYERS
        if any(word in row[0] for word in ("Linear", "linear", "Conv", "Embedding", "Attention"))
        and "Loss" not in row[0]
    ],
    *[(f"Dropout{n}d", (0.4,), {}, [x]) for n, batch in BY_AXES.items() for x in (batch, batch[0])],
    ("AlphaDropout", (0.3,), {}, [X]),
    *[(name, (4, 3), {}, [X]) for name in ("RNNCell", "GRUCell", "LSTMCell")],
    *[
        (name, (4, 3, 3), {"dropout": 0.3, "batch_first": first, "bidirectional": both}, [STEPS])
        for name, first, both in [
            ("RNN", True, False),
            ("GRU", False, True),
            ("LSTM", True, True),
            ("LSTM", True, False),
        ]
    ],
    ("LSTM", (4, 3, 2), {"dropout": 0.3, "proj_size": 2}, [X]),
    ("MultiheadAttention", (4, 2, 0.3), {"batch_first": True}, [STEPS] * 3),
    *[
        ("Transformer", (4, 2, 2, 1, 6, 0.3), {"batch_first": first, "norm_first": early}, [STEPS, STEPS])
        for first in (False, True)
        for early in (False, True)
    ],
    ("Transformer", (4, 2, 1, 1, 6, 0.3), {}, [X, X]),
]


@pytest.mark.parametrize(("name", "args", "options", "inputs"), DRAWING, ids=[row[0] for row in DRAWING])
def test_layers(torch, name, args, options, inputs):
    def program(lib):
        layer = builder(name, args, options)(lib)
        given = [make(x.astype("float32") if x.dtype.kind == "f" else x, lib) for x in inputs]
        outputs = flat(layer(*given))
        after = lib.nn.functional.dropout(outputs[0])  # its mask follows the output's layout in memory
        if weights := list(layer.parameters()):
            after.sin().sum().backward()
        return [*outputs, after, *weights, *(w.grad for w in weights)]

    same_from_a_seed(torch, program, looser=200)


def test_packed_sequences_with_dropout(torch):
    def program(lib):
        packed = lib.nn.utils.rnn.pack_padded_sequence(lib.randn(4, 3, 2), [2, 4, 1], enforce_sorted=False)
        return [lib.nn.GRU(2, 3, 2, dropout=0.5)(packed)[0].data]

    same_from_a_seed(torch, program, looser=20)


def test_functions_that_draw_and_one_that_does_not(torch):
    def program(lib):
        logits, F = lib.randn(3, 4, requires_grad=True), lib.nn.functional
        lib.nn.Embedding.from_pretrained(lib.ones(2, 2))
        drawn = [F.gumbel_softmax(logits, 0.5), F.gumbel_softmax(logits, hard=True, dim=0)]
        return [*drawn, *lib.autograd.grad(drawn[1][0].sum(), logits)]

    same_from_a_seed(torch, program, looser=20)


def test_a_reset_by_exact_type_passes_attentions_projection_by(torch):
    def program(lib):
        layer = lib.nn.TransformerEncoderLayer(4, 2, 3)
        layer.apply(lambda m: type(m) is lib.nn.Linear and lib.nn.init.normal_(m.weight))
        return list(layer.parameters())

    same_from_a_seed(torch, program)
    assert repr(tl.nn.Transformer(4, 2, 2, 2, 3)) == repr(torch.nn.Transformer(4, 2, 2, 2, 3))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("kind", ["Conv1d", "ConvTranspose1d"])
@pytest.mark.parametrize(
    ("norm", "options"), [("spectral_norm", {}), ("weight_norm", {}), ("weight_norm", {"dim": None})]
)
def test_normalized_weights_train_alike(torch, kind, norm, options):
    def program(lib):
        layer = getattr(lib.nn.utils, norm)(getattr(lib.nn, kind)(2, 3, 2), **options)
        optimizer, x, found = lib.optim.SGD(layer.parameters(), 0.1), lib.randn(2, 4), [layer.weight.clone()]
        for training in (True, True, False):
            optimizer.zero_grad()
            (layer.train(training)(x) * layer(x + 1)).sum().backward()
            lib.nn.utils.clip_grad_value_(layer.parameters(), 2)
            optimizer.step()
        vector = lib.nn.utils.parameters_to_vector(layer.parameters())
        lib.nn.utils.vector_to_parameters(vector.flip(0), layer.parameters())
        return [*found, vector, *layer.state_dict().values()]

    same_from_a_seed(torch, program, looser=200)
