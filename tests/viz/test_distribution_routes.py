"""The player draws losses that are made with distributions, and leaves the random stream alone."""

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.viz.programs import leaf, summed
from tinygrad_lab import viz
from tinygrad_lab.distributions import Bernoulli, Categorical, Normal, Uniform, kl_divergence

KINDS = {
    "normal": lambda x: Normal(x, x.exp()),
    "uniform": lambda x: Uniform(x - 3, x * x + 3),
    "bernoulli": lambda x: Bernoulli(x.sigmoid()),
    "categorical": lambda x: Categorical(logits=x),
}


@pytest.mark.usefixtures("rough_layout")
@pytest.mark.parametrize("kind", KINDS)
def test_routes_sum_to_the_gradient(kind):
    x = leaf([[0.3, -0.8, 0.5], [1.1, 0.2, -0.4]], "x")
    with viz.record():
        p, q = KINDS[kind](x), KINDS[kind](x.detach() * 1.1)
        drawn = p.rsample((2,)) if p.has_rsample else p.sample((2,))
        loss = (p.log_prob(drawn) * drawn).sum() + p.entropy().sum() + kl_divergence(q, p).clamp(max=9).sum()
    state = tl.get_rng_state()
    view = viz.show(loss)
    loss.backward()
    np.testing.assert_allclose(summed(view.routes(x), x.shape), x.grad.numpy(), rtol=1e-4, atol=1e-5)
    assert "log_prob" in view.svg() and tl.equal(state, tl.get_rng_state())
