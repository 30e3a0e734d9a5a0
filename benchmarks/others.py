"""Training steps of other kinds and shapes, which show whether a gain on the main six is general."""

import numpy as np

from benchmarks.workloads import _data, _trainer


def _classifier(tl, model, shape, rows, classes, device):
    rng = np.random.default_rng(0)
    x, y = _data(tl, rng, *shape), tl.tensor(rng.integers(0, classes, rows))
    return _trainer(tl, rng, model, tl.optim.SGD(model.parameters(), lr=1e-4), x, y, device)


def batch_norm(tl, device="cpu"):
    """Two conv and batch norm stages on 32x32 colour images, batch 32."""
    nn = tl.nn
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(),
        nn.Conv2d(16, 32, 3, stride=2, padding=1), nn.BatchNorm2d(32), nn.ReLU(),
        nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10),
    )  # fmt: skip
    return _classifier(tl, model, (32, 3, 32, 32), 32, 10, device)


def one_image(tl, device="cpu"):
    """A single 128x128 image, with group norm, GELU and overlapping pools."""
    nn = tl.nn
    model = nn.Sequential(
        nn.Conv2d(3, 16, 5), nn.GroupNorm(4, 16), nn.GELU(), nn.MaxPool2d(3, 2),
        nn.Conv2d(16, 10, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten(),
    )  # fmt: skip
    return _classifier(tl, model, (1, 3, 128, 128), 1, 10, device)


def rnn(tl, device="cpu"):
    """A tanh network of width 64, unrolled over 200 steps, batch 32."""
    nn = tl.nn

    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.read, self.carry, self.answer = nn.Linear(16, 64), nn.Linear(64, 64), nn.Linear(64, 10)

        def forward(self, x):
            h = x.new_zeros(x.shape[1], 64)
            for token in self.read(x).unbind(0):
                h = (token + self.carry(h)).tanh()
            return self.answer(h)

    return _classifier(tl, Recurrent(), (200, 32, 16), 32, 10, device)


def long_attention(tl, device="cpu"):
    """Causal attention over 512 tokens, with 8 heads of width 32."""

    class Attend(tl.nn.Linear):
        def forward(self, x):
            q, k, v = super().forward(x).chunk(3, -1)
            return tl.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True).mean((1, 2))

    return _classifier(tl, Attend(32, 96), (2, 4, 512, 32), 2, 32, device)


def encoder(tl, device="cpu"):
    """A stock transformer encoder layer of width 96, on 8 sequences of 50 tokens."""
    layer = tl.nn.TransformerEncoderLayer(96, 3, 192, 0.0, batch_first=True)
    return _classifier(tl, tl.nn.Sequential(layer, tl.nn.Flatten(0, 1)), (8, 50, 96), 400, 96, device)


OTHERS = {f.__name__: f for f in (batch_norm, one_image, rnn, long_attention, encoder)}
