"""Draws of every kind that the first release had. samples/draws-1.json holds what it gave for them."""

import hashlib


def _draws(tl, dtype):
    def blank():
        return tl.zeros(9, 7, dtype=dtype).T

    weights, data = tl.rand(3, 40).to(dtype) + 0.01, tl.utils.data
    own = tl.Generator().manual_seed(4)
    yield from (tl.rand(50, dtype=dtype), tl.randn(50, dtype=dtype), tl.rand((), dtype=dtype))
    yield from (tl.rand_like(blank()), tl.randn_like(blank()), tl.normal(blank(), 2), tl.normal(1, 2, (20,)))
    yield from (tl.randint(-3, 9, (20,), dtype=dtype), tl.randint(2**40, (3,)), tl.randperm(30))
    yield from (blank().uniform_(-0.3, 1.1), blank().normal_(0.1, 0.7))
    yield from (blank().exponential_(3), blank().log_normal_(0.1, 0.3), (weights / 2).T.bernoulli())
    yield from (weights.multinomial(n, again) for n in (1, 30) for again in (False, True))
    yield from (tl.nn.functional.dropout(blank() + 1, p) for p in (0.3, 1.0, 0.5))
    for options in ({}, {"shuffle": True}, {"shuffle": True, "generator": own}):
        for _ in range(2):
            yield from data.DataLoader(range(10), 4, **options)
    yield tl.tensor(data.random_split(range(10), [7, 3])[0].indices)
    layer = tl.nn.TransformerDecoderLayer(4, 2, 8, batch_first=True)
    yield from (*layer.parameters(), *tl.nn.Conv2d(2, 3, 2).parameters(), tl.nn.Embedding(5, 4).weight)
    yield (layer(tl.randn(2, 3, 4), tl.randn(2, 5, 4)) * 10).round().long()
    yield tl.rand(3)


def digests(tl):
    tl.manual_seed(11)
    found = [x.detach() for dtype in (tl.float16, tl.float32, tl.float64) for x in _draws(tl, dtype)]
    # Five digits, because exp and log may round differently on another processor.
    texts = [" ".join(f"{cell:.4e}" for cell in x.flatten().tolist()) + x.dtype.name for x in found]
    return [hashlib.sha256(text.encode()).hexdigest()[:6] for text in texts]
