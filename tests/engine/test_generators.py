"""Making tensors, drawing random ones, and showing them."""

import numpy as np
import pytest
from scipy import stats

import tinygrad_lab as tl
from tests import devices
from tests.engine.parity import agree, both_refuse, numpy

MAKERS = [
    lambda t: [t.tensor(data) for data in (1, 1.5, True, [], [[1, 2.5]], [True, 2], range(3), np.float64(2))],
    lambda t: [
        t.tensor(data) for data in (np.ones(2), np.ones(2, "int32"), [np.float64(1)], [t.ones(()), 2])
    ],
    lambda t: [t.tensor([1.7], dtype=t.long), t.as_tensor([1.0]), t.Tensor([1, 2]), t.scalar_tensor(3)],
    lambda t: t.tensor([t.ones(1), t.zeros(1)]),
    lambda t: [
        t.zeros(2, 3),
        t.ones((2, 0)),
        t.zeros(size=(1,), dtype=t.bool),
        t.ones(()),
        t.eye(2),
        t.eye(2, 3),
    ],
    lambda t: [t.full((2,), value) for value in (1, 1.5, True)],
    lambda t: [t.zeros_like(t.arange(2)), t.ones_like(t.eye(2), dtype=t.half), t.full_like(t.arange(2), 2.5)],
    lambda t: [
        t.arange(*a) for a in [(4,), (1, 6, 2), (5, 0, -2), (0, 1, 0.1), (2, 2), (1, 2.5), (0, 1, 0.3)]
    ],
    lambda t: [t.arange(t.tensor(1), t.tensor(7), t.tensor(2)), t.arange(t.tensor(2.0)), t.arange(end=3)],
    lambda t: [t.linspace(0, 1, steps) for steps in (0, 1, 5)],
]


@pytest.mark.parametrize("make", MAKERS)
def test_against_pytorch(torch, make):
    agree(torch, make, order=0)


def test_impossible_ranges_and_sizes(torch):
    for bounds in [(0, 5, 0), (0, 5, -1), (0, np.inf)]:
        both_refuse(torch, lambda lib, *bounds: lib.arange(*bounds), *bounds)
    both_refuse(torch, lambda lib: lib.zeros(-1))


def test_generators_have_no_gradient():
    end = tl.tensor(3.0, requires_grad=True)
    made = [
        tl.arange(0, end, 1),
        tl.scalar_tensor(end),
        tl.tensor(end),
        tl.zeros_like(end),
        tl.normal(end, 1),
    ]
    assert not any(x.requires_grad for x in made)
    with pytest.raises(ValueError, match="from 0 to 5 in steps of -1"):
        tl.arange(0, 5, -1)


def test_tensor_copies_and_from_numpy_shares():
    array = np.zeros(1)
    made = [tl.tensor(array), tl.from_numpy(array), tl.as_tensor(array)]
    array[0] = 1
    assert [x.item() for x in made] == [0, 1, 1]


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (tl.rand_like, stats.uniform()),
        (tl.randn_like, stats.norm()),
        (lambda x: tl.normal(x + 2, 3), stats.norm(2, 3)),
        (lambda x: tl.normal(2, 3, x.shape, device=x.device), stats.norm(2, 3)),
        (lambda x: x.uniform_(-1, 3), stats.uniform(-1, 4)),
        (lambda x: x.normal_(1, 2), stats.norm(1, 2)),
        (lambda x: x.exponential_(4), stats.expon(scale=0.25)),
        (lambda x: x.log_normal_(0.5, 2), stats.lognorm(2, scale=np.exp(0.5))),
    ],
)
def test_real_distributions(draw, law):
    values = draw(tl.zeros(4000, device=devices.current))
    assert values.dtype == tl.float32
    assert stats.kstest(numpy(values), law.cdf).pvalue > 0.001


@pytest.mark.parametrize(
    ("draw", "chances"),
    [
        (lambda w: tl.randint(1, 3, (4000,), device=w.device), [0, 0.5, 0.5]),
        (lambda w: tl.bernoulli(w.new_full((4000,), 0.2)), [0.8, 0.2, 0]),
        (lambda w: tl.multinomial(w, 4000, replacement=True), [0.25, 0, 0.75]),
        (lambda w: tl.multinomial(w.expand(4000, 3), 2)[:, 0], [0.25, 0, 0.75]),
    ],
)
def test_discrete_distributions(draw, chances):
    counts = np.bincount(numpy(draw(tl.tensor([1.0, 0, 3], device=devices.current)).long()), minlength=3)
    assert counts / 4000 == pytest.approx(chances, abs=0.03) and not counts[np.equal(chances, 0)].any()


def test_seeds_and_states_repeat_a_run():
    def run(**options):
        return tl.randn(2, **options).tolist(), tl.randperm(9, **options).tolist()

    tl.manual_seed(7)
    state, first = tl.get_rng_state(), run()
    assert first != run() and sorted(first[1]) == list(range(9))
    tl.set_rng_state(state)
    assert first == run(generator=tl.Generator().manual_seed(7)) == run()


@pytest.mark.parametrize("weights", [[1.0, -1.0], [1.0, np.nan], [0.0, 0.0], [1.0, 0.0]])
def test_multinomial_refuses_bad_weights(weights):
    with pytest.raises(RuntimeError, match="weights"):
        tl.multinomial(tl.tensor(weights), 2)


def test_text():
    x = tl.tensor([1.5, -2.0], requires_grad=True, name="x")
    assert repr(x) == "tensor([ 1.5, -2.0], name='x', requires_grad=True)"
    assert repr(x.sum().double()) == "tensor(-0.5, dtype=tl.float64, grad_fn=<copy>)"
    assert repr(tl.zeros(0, 2)) == "tensor([], size=(0, 2))"
    assert "e-09" in repr(tl.tensor([1.0, 1e-9])) and "size=(2000,)" in repr(tl.ones(2000))
    assert f"{x.sum():.2f}" == "-0.50"


def test_html_escapes_names_and_says_what_it_leaves_out():
    x = tl.tensor([np.nan, -np.inf, -2.0], requires_grad=True, name="<b>")
    x.backward(tl.tensor([7.0, 8.0, 9.0]))
    page = x._repr_html_()
    assert all(text in page for text in ("&lt;b&gt;", ">NaN<", ">−∞<", ">−2<", ">9<"))
    assert "240 of 50,000 cells shown" in tl.ones(5, 100, 100)._repr_html_()


def test_the_older_constructors_take_data_or_sizes():
    assert tl.LongTensor([2**40 + 1]).tolist() == [2**40 + 1]
    assert (tl.LongTensor(2, 3).shape, tl.LongTensor(2, 3).dtype) == ((2, 3), tl.int64)
    floats = tl.FloatTensor([[1, 2]])
    assert floats.dtype == tl.float32 and 2 in floats and 3 not in floats
