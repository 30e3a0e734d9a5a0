"""`viz.watch` finds planted faults, and is silent on healthy runs."""

import pytest

from tests.viz import runs
from tinygrad_lab import nn

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("fault", runs.FAULTS, ids=lambda fault: fault.__name__)
def test_a_planted_fault_is_found(fault, seed):
    case = runs.Case(seed)
    kind, layers, step = fault(case)
    case.steps, case.batch = min(case.steps, step + 30), 32
    run = case.watch()
    assert runs.is_found(run, kind, layers, step), run
    assert len({finding.kind for finding in run.findings}) == len(run.findings)


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(k, marks=pytest.mark.slow) for k in range(6, 48))]
)
def test_a_healthy_run_has_no_findings(seed):
    """Not every seed is silent: docs/watch.md has the rate. In 48, a trained net resumes with 84% dead."""
    assert runs.healthy(seed).watch().findings == []


def test_the_cause_is_named():
    case = runs.Case(0)
    case.use(runs.mlp([16, 32, 32, 3], nn.Tanh), ("Adam", 0.003))
    case.steps = case.at(30, lambda: case.set_rate(3)) + 20
    findings = {finding.kind: finding for finding in case.watch().findings}
    assert "dead" not in findings and {"saturated", "steps too large"} <= findings.keys()
    assert "rose from 0.003 to 3 at step 30" in findings["saturated"].message
