"""Under `as_torch`, a seed gives PyTorch's random numbers."""

import copy
import pickle

import pytest

import tinygrad_lab as tl
from tests.interop.seeded import assert_same, same_from_a_seed

pytestmark = pytest.mark.usefixtures("pytorchs_stream")

FLOATS = ("float16", "float32", "float64")
SHAPES = [(), (0,), (1,), (3, 5), (16,), (17,), (4, 8), (7, 9, 11)]
LAYOUTS = {
    "contiguous": lambda x: x,
    "transposed": lambda x: x.transpose(0, 2),
    "rotated": lambda x: x.permute(1, 2, 0),
    "with gaps": lambda x: x[:, ::2],
    "transposed, with gaps": lambda x: x[:, 1:].transpose(1, 2),
    "one row, transposed": lambda x: x[:1].transpose(0, 1),
    "a column": lambda x: x.flatten(0, 1)[:, 2],
}


@pytest.mark.parametrize("seed", [0, 1, 42, 2147483647, 2**32 + 5, 2**63 + 1, -1, -(2**40)])
def test_any_seed(torch, seed):
    same_from_a_seed(torch, lambda t: [t.rand(700), t.initial_seed()], seed, exact=True)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["rand", "randn"])
def test_real_numbers(torch, name, dtype):
    def program(t):
        return [getattr(t, name)(shape, dtype=getattr(t, dtype)) for shape in SHAPES * 2]

    same_from_a_seed(torch, program, exact=name == "rand")


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64", "float32", "float64"])
def test_whole_numbers(torch, dtype):
    def program(t):
        kind = getattr(t, dtype)
        yield from (t.randint(3, 100, shape, dtype=kind) for shape in SHAPES)
        yield from (t.randperm(n, dtype=kind) for n in (0, 1, 2, 200))
        yield from (t.zeros(4, 5, dtype=kind).T.random_(*bounds) for bounds in [(), (9,), (2, 9)])
        yield t.randint_like(t.zeros(4, 5, dtype=kind).T, 2, 50)

    same_from_a_seed(torch, lambda t: list(program(t)), exact=True)


@pytest.mark.parametrize("high", [1, 2**28 - 6, 2**28 - 5, 2**32 - 5, 2**32, 2**50, 2**63 - 1])
def test_wide_ranges(torch, high):
    same_from_a_seed(torch, lambda t: t.randint(-5, high, (40,)))


FILLS = {
    "uniform_": lambda t, x: x.uniform_(-0.3, 1.7),
    "normal_": lambda t, x: x.normal_(0.5, 0.3),
    "log_normal_": lambda t, x: x.log_normal_(0.1, 0.2),
    "exponential_": lambda t, x: x.exponential_(3),
    "bernoulli_": lambda t, x: x.bernoulli_(0.3),
    "bernoulli_ of a tensor": lambda t, x: x.bernoulli_(t.rand(x.shape[-1])),
    "bernoulli": lambda t, x: t.bernoulli(x.uniform_()),
    "bernoulli with p": lambda t, x: x.bernoulli(0.6),
    "rand_like": lambda t, x: t.rand_like(x),
    "randn_like": lambda t, x: t.randn_like(x),
    "normal of means": lambda t, x: t.normal(x, 2.0),
    "normal of spreads": lambda t, x: t.normal(1.0, x + 1),
    "normal of both": lambda t, x: t.normal(x, x + 1),
    "dropout": lambda t, x: t.nn.functional.dropout(x.fill_(1), 0.3),
    "dropout in place": lambda t, x: t.nn.functional.dropout(x.fill_(1), 0.6, inplace=True),
    "dropout of all or none": lambda t, x: [t.nn.functional.dropout(x + 1, p) for p in (0.0, 1.0)],
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", FILLS)
def test_draws_follow_the_layout_in_memory(torch, name, dtype):
    for shape in [(2, 2, 3), (4, 5, 6)]:
        for layout in LAYOUTS.values():

            def program(t, shape=shape, layout=layout):
                return FILLS[name](t, layout(t.zeros(shape, dtype=getattr(t, dtype))))

            same_from_a_seed(torch, program, exact=name in ("uniform_", "rand_like"))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("replacement", [False, True])
@pytest.mark.parametrize("count", [1, 2, 20])
def test_multinomial(torch, count, replacement, dtype):
    def program(t):
        weights = t.rand(27, 30, dtype=getattr(t, dtype)) ** 3
        tables = [weights, weights.T, weights[3], weights[:, 3], weights[:1], weights * (weights > 1e-4)]
        return [t.multinomial(table, count, replacement) for table in tables]

    same_from_a_seed(torch, program)


def test_own_generators_leave_the_default_one_alone(torch):
    def program(t):
        own, unseeded = t.Generator().manual_seed(2147483647), t.Generator()
        for g in (own, unseeded):
            yield from (t.randn(3, generator=g), t.rand(3, generator=g), t.randperm(9, generator=g))
            yield from (t.randint(9, (3,), generator=g), t.normal(0, 1, (20,), generator=g))
            yield from (t.ones(9).multinomial(1, generator=g), t.full((9,), 0.5).bernoulli(generator=g))

    same_from_a_seed(torch, lambda t: list(program(t)))


@pytest.mark.parametrize("drawn", [0, 1, 623, 624, 625])
def test_states_pass_between_the_two(torch, drawn):
    for t in (tl, torch):
        t.manual_seed(3)
        t.rand(drawn)
    assert tl.get_rng_state().tolist() == torch.get_rng_state().tolist()
    torch.randn(1)  # leaves the second of a pair waiting
    tl.set_rng_state(tl.tensor(torch.get_rng_state().numpy()))
    assert_same(tl.randn(4), torch.randn(4))
    torch.manual_seed(0)
    torch.set_rng_state(torch.tensor(tl.get_rng_state().numpy()))
    assert_same([tl.randn(2), tl.rand(700)], [torch.randn(2), torch.rand(700)])
    assert torch.initial_seed() == 3


def test_a_copied_generator_goes_on_alike():
    original = tl.Generator().manual_seed(1)
    tl.randn(1, generator=original)
    copies = [copy.deepcopy(original), pickle.loads(pickle.dumps(original))]
    expected = tl.randn(5, generator=original).tolist()
    assert [tl.randn(5, generator=g).tolist() for g in copies] == [expected, expected]


@pytest.mark.parametrize("state", [tl.zeros(5056, dtype=tl.uint8), tl.ones(9, dtype=tl.uint8), None])
def test_a_wrong_state_is_refused(state):
    with pytest.raises(ValueError, match="not a state"):
        tl.set_rng_state(state)


@pytest.mark.parametrize("shape", [(), (1,), (2,), (5, 4)])
@pytest.mark.parametrize("batch", [(), (3,), (6, 3)])
def test_distributions(torch, batch, shape):
    def program(t):
        d, x = t.distributions, t.rand(*batch, 4).requires_grad_()
        for kind in (d.Normal(x, 2.0), d.Normal(0, 1), d.Uniform(x.transpose(0, -1), 3), d.Uniform(-1, 1)):
            yield from (kind.sample(shape), kind.rsample(shape))
        for kind in (d.Bernoulli, d.Categorical):
            yield from (kind(x).sample(shape), kind(logits=x.transpose(0, -1)).sample(shape))
        yield from (d.Multinomial(9, x).sample(shape), d.MultivariateNormal(x, t.eye(4) + 0.5).sample(shape))
        yield d.Bernoulli(0.3).sample(shape)

    same_from_a_seed(torch, lambda t: list(program(t)))
